"""Sets, splits and runs that release 0.2.0 wrote from drawn hands. Every release must open them: never remake them.

| set | holds |
|---|---|
| `set` | lazy, in colour, turned, with surroundings, generated palms and folds by photo |
| `open-set` | lazy and grey: the recipe `open-set` with three generated palms |
| `colour` | stored, from crops, with people, hands, sessions and folds by person |
| `generated` | what `synth` writes |
"""

import json
import runpy
from pathlib import Path

import pytest

import palmaug

FIXTURE = Path(__file__).parents[1] / "fixtures/format-2"
ASK = runpy.run_path(FIXTURE / "answers.py")
ANSWERS = json.loads((FIXTURE / "answers.json").read_text())
HANDS = FIXTURE.with_name("format-1") / "photos"
SOURCES = {"set": HANDS, "open-set": HANDS, "colour": FIXTURE / "crops", "generated": None}


@pytest.mark.parametrize("name", SOURCES)
def test_a_set_verifies_and_every_part_streams_as_it_did(name):
    assert ASK["set_answers"](FIXTURE / name) == ANSWERS[name]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", SOURCES)
def test_a_manifest_rebuilds_with_its_default_split(tmp_path, name, lazy):
    made = palmaug.rebuild(FIXTURE / name, SOURCES[name], tmp_path, lazy=lazy, jobs=1)
    expected = {key: value for key, value in ANSWERS[name].items() if not key.startswith(("cv-", "people-"))}
    assert made.fingerprint == expected["fingerprint"]
    assert ASK["set_answers"](tmp_path, ["default"]) == expected


@pytest.mark.parametrize("name", ASK["RUNS"])
def test_a_run_answers_as_it_did(name):
    found, expected = ASK["run_answers"](FIXTURE / name), dict(ANSWERS[name])
    assert found.pop("scores") == [pytest.approx(scores, abs=1e-3) for scores in expected.pop("scores")]
    assert found == pytest.approx(expected)


def test_the_run_on_a_turned_colour_set_evaluates():
    assert palmaug.evaluate(FIXTURE / "run", zhou=False).accuracy == 99.0
