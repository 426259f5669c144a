"""Runs that release 0.1.0 wrote answer as they did then."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import snapshot

from palmaug import learn

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "tests/fixtures/format-1"
RELEASE = "f6a2856"


def assert_answers(run, expected):
    found = runpy.run_path(FIXTURE / "answers.py")["answers"](run)
    assert found.pop("scores") == [pytest.approx(scores, abs=1e-3) for scores in expected.pop("scores")]
    assert found == pytest.approx(expected)


def assert_left_alone(set, model, run, **settings):
    before = snapshot(run)
    assert learn.train(set, model, run, **settings).record.format == 1
    assert snapshot(run) == before


@pytest.mark.parametrize("model", ["cnn", "compcode"])
def test_a_committed_run_answers_as_it_did(model):
    assert_answers(FIXTURE / f"run-{model}", json.loads((FIXTURE / f"answers-{model}.json").read_text()))


def test_a_compact_run_answers_as_it_did(tmp_path):
    """Its weights are too large to commit, so the release itself trains it here."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "palmaug", "manifests"], capture_output=True)
    if archive.returncode:
        pytest.skip("needs a clone with the project's history")
    (tmp_path / "release.tar").write_bytes(archive.stdout)
    shutil.unpack_archive(tmp_path / "release.tar", tmp_path)

    def released(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment)

    released("-m", "palmaug", "train", FIXTURE / "robust", "--model", "compact", "--out", "run", "--images", "1500")
    assert_answers(tmp_path / "run", json.loads(released(FIXTURE / "answers.py", "run")))
    assert_left_alone(FIXTURE / "robust", "compact", tmp_path / "run", images=1500)


@pytest.mark.parametrize("model", ["cnn", "compcode"])
def test_training_again_leaves_a_committed_run_as_it_is(tmp_path, model):
    run = shutil.copytree(FIXTURE / f"run-{model}", tmp_path / "run")
    given = {name: value for name, value in learn.open_run(run).plan.settings.items() if name in ("images", "batch")}
    assert_left_alone(FIXTURE / "robust", model, run, **given)
