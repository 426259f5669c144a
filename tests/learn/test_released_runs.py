"""Runs that earlier releases wrote answer as they did then.

A `compact` run is too large to commit. So its release was given `seeded` numbers in place of its large weights before
it enrolled its photos and answered, and the fixture holds all the other arrays.
"""

import hashlib
import json
import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import snapshot

import palmaug
from palmaug.learn.arrays import write_arrays

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1 = FIXTURES / "format-1"


def seeded(name, shape):
    """Even noise that keeps a layer's outputs about as large as its inputs, the same with every NumPy."""
    noise = np.frombuffer(hashlib.shake_128(name.encode()).digest(math.prod(shape)), np.int8).reshape(shape)
    return (noise / 64 / math.sqrt(math.prod(shape[1:]))).astype(np.float32)


def answers(run, **options):
    result = palmaug.evaluate(run, sample=200, zhou=False, **options)
    photos = sorted(FORMAT_1.glob("photos/*/0[1-3].jpg"))
    rankings = [{each.palm: each.score for each in found.candidates} for found in palmaug.identify(run, photos)]
    return {"accuracy": result.accuracy, "accuracy_originals": result.accuracy_originals, "scores": rankings}


def assert_answers(found, expected):
    scores, recorded = found.pop("scores"), expected.pop("scores")
    assert found == pytest.approx(expected)
    if cv2.__version__.startswith("4."):
        pytest.skip("the scores are of OpenCV 5's crops; under OpenCV 4 the releases too crop a little differently")
    assert scores == [pytest.approx(each, abs=1e-3) for each in recorded]


@pytest.mark.parametrize("model", ["cnn", "compcode"])
def test_a_committed_run_answers_as_it_did(model):
    assert_answers(answers(FORMAT_1 / f"run-{model}"), json.loads((FORMAT_1 / f"answers-{model}.json").read_text()))


@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_a_compact_run_answers_as_it_did(tmp_path, format):
    run = shutil.copytree(FIXTURES / format / "seeded-compact", tmp_path / "run")
    record, kept = (json.loads((run / name).read_text()) for name in ("record.json", "answers.json"))
    large = {name: seeded(name, shape) for name, shape in kept.pop("shapes").items()}
    with np.load(run / "small-arrays.npz") as small:
        record["weights_digest"] = write_arrays(run / "model.npz", {**small, **large})
    (run / "run.json").write_text(json.dumps(record))
    found = answers(run, set=FORMAT_1 / "robust")
    assert found.pop("accuracy") == pytest.approx(kept.pop("accuracy"), abs=2)  # such weights leave some near ties
    assert_answers(found, kept)


@pytest.mark.parametrize("model", ["cnn", "compcode"])
def test_training_again_leaves_a_committed_run_as_it_is(tmp_path, model):
    run = shutil.copytree(FORMAT_1 / f"run-{model}", tmp_path / "run")
    settings, before = palmaug.learn.open_run(run).plan.settings, snapshot(run)
    given = {name: settings[name] for name in ("images", "batch") if name in settings}
    assert palmaug.train(FORMAT_1 / "robust", model, run, **given).record.format == 1
    assert snapshot(run) == before
