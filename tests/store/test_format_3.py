"""Files of format 3, made from drawn hands. Every release must open them: never remake them.

| folder | holds |
|---|---|
| `set` | lazy, from `photos`: rectified ROIs, and the recipe `open-set` |
| `messy` | stored, from `crops`, with `--reuse`: devices, a mirrored photo, a misfiled one and a palm under two names |
| `rebuilt` | a set of format 2 that was rebuilt |
| `run` | a `cnn` that trained on `set` and generated palms |
"""

import json
import runpy
from pathlib import Path

import pytest

import palmaug

FIXTURE = Path(__file__).parents[1] / "fixtures/format-3"
ASK = runpy.run_path(FIXTURE / "answers.py")
ANSWERS = json.loads((FIXTURE / "answers.json").read_text())
SOURCES = {"set": FIXTURE / "photos", "messy": FIXTURE / "crops", "rebuilt": None}


@pytest.mark.parametrize("name", SOURCES)
def test_a_set_verifies_and_every_part_streams_as_it_did(name):
    assert ASK["set_answers"](FIXTURE / name) == ANSWERS[name]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", SOURCES)
def test_a_manifest_rebuilds_with_its_findings_and_default_split(tmp_path, name, lazy):
    made = palmaug.rebuild(FIXTURE / name, SOURCES[name], tmp_path, lazy=lazy, jobs=1)
    assert ASK["set_answers"](tmp_path) == ANSWERS[name]
    kept = json.loads((FIXTURE / name / "manifest.json").read_text())["sources"]
    for field in ("device", "mirrored", "twin_of", "finding", "kept_part"):
        assert [getattr(source, field) for source in made.sources] == [source[field] for source in kept]


def test_the_run_and_the_result_answer_as_they_did():
    assert ASK["run_answers"]() == pytest.approx(ANSWERS["run"], abs=1e-3)
    assert ASK["result_answers"]() == ANSWERS["result"]
    assert f"{ANSWERS['result']['accuracy']:.2f}" in palmaug.table([FIXTURE / "result.json"])
