import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from helpers import flip, snapshot

import palmaug
from palmaug import PalmaugError, learn
from palmaug.learn.arrays import read_arrays, write_arrays


@pytest.fixture
def home(small_set, tmp_path):
    """A folder with a set and a run of it."""
    shutil.copytree(small_set, tmp_path / "home" / "set")
    learn.train(tmp_path / "home" / "set", "ar-elm", tmp_path / "home" / "run", order=20, seed=3)
    return tmp_path / "home"


def amend(run, **fields):
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | fields))


def test_a_run_says_how_it_came_about_in_json_and_plain_arrays(home):
    text = (home / "run" / "run.json").read_text()
    record = json.loads(text)
    plan = record["plan"]
    assert (record["format"], record["set"], plan["seed"], plan["split"]) == (1, "../set", 3, "default")
    assert plan["fingerprint"] == palmaug.open(home / "set").manifest.fingerprint
    assert (plan["settings"]["order"], plan["palms"][:2], plan["input"]) == (20, ["p0", "p1"], "roi")
    assert str(home) not in text
    with np.load(home / "run" / "model.npz", allow_pickle=False) as arrays:
        assert arrays["output"].shape == (40, 8)


def test_the_same_command_changes_nothing_and_another_is_refused(home):
    before = snapshot(home)
    learn.train(home / "set", "ar-elm", home / "run", order=20, seed=3)
    for model, options, message in [
        ("ar-elm", {"order": 21, "seed": 3}, r"another order \(20, not 21\)"),
        ("ar-elm", {"order": 20}, "another seed"),
        ("ar-elm", {"order": 20, "seed": 3, "split": "paper"}, "another split"),
        ("pca", {}, "another model"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            learn.train(home / "set", model, home / "run", **options)
    for folder in (home, home / "set", home / "set" / "manifest.json"):
        with pytest.raises(PalmaugError, match="new or empty"):
            learn.train(home / "set", "ar-elm", folder)
    assert snapshot(home) == before


def test_a_run_moves_with_its_set_or_is_told_where_that_is(home, shuffled_set):
    accuracy = learn.evaluate(home / "run", zhou=False).accuracy
    home = home.rename(home.with_name("elsewhere"))
    assert learn.evaluate(home / "run", zhou=False).accuracy == accuracy
    moved = (home / "set").rename(home / "moved")
    with pytest.raises(PalmaugError, match="--set"):
        learn.evaluate(home / "run")
    assert learn.evaluate(home / "run", set=moved, zhou=False).accuracy == accuracy
    with pytest.raises(PalmaugError, match="fingerprint"):
        learn.evaluate(home / "run", set=shuffled_set)


def test_a_split_made_anew_cannot_leak_training_photos_into_the_test(home):
    before = learn.evaluate(home / "run")
    (home / "set" / "splits" / "default.json").unlink()
    palmaug.split(home / "set", "photo", "default", seed=1, train=1)
    assert learn.evaluate(home / "run") == before
    shutil.copy(home / "set" / "splits" / "default.json", home / "run" / "split.json")
    with pytest.raises(PalmaugError, match="not the split"):
        learn.evaluate(home / "run")


def test_damage_is_named(home):
    run = home / "run"
    arrays = read_arrays(run / "model.npz")
    flip(run / "model.npz", 500)
    with pytest.raises(PalmaugError, match=r"model\.npz: the file has changed"):
        learn.evaluate(run)
    for name, array in {
        "output": arrays["output"][1:],
        "classes": arrays["classes"] + 1,
        "mean": np.ones(20, int),
    }.items():
        amend(run, weights_digest=write_arrays(run / "model.npz", arrays | {name: array}))
        with pytest.raises(PalmaugError, match=f"the array '{name}'"):
            learn.evaluate(run)
    amend(run, format=2)
    with pytest.raises(PalmaugError, match="format 2"):
        learn.evaluate(run)


@pytest.mark.parametrize("kind", ["pickle", "huge", "bomb", "nan", "text"])
def test_only_plain_arrays_are_read(tmp_path, kind):
    path = tmp_path / "model.npz"
    if kind == "huge":
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.npy", header.getvalue())
    elif kind == "text":
        path.write_text("no archive")
    else:
        array = {"pickle": np.array([print]), "bomb": np.zeros(10**6), "nan": np.array([np.nan])}[kind]
        (np.savez_compressed if kind == "bomb" else np.savez)(path, a=array)
    with pytest.raises(PalmaugError, match="not an archive of plain arrays"):
        read_arrays(path)
