import io
import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import flip, snapshot
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

import palmaug
from palmaug import PalmaugError
from palmaug.learn.arrays import read_arrays, write_arrays
from palmaug.store.manifest import FORMAT, digest


@pytest.fixture
def home(small_set, tmp_path):
    """A folder with a set and a run of it."""
    shutil.copytree(small_set, tmp_path / "home" / "set")
    palmaug.train(tmp_path / "home" / "set", "ar-elm", tmp_path / "home" / "run", order=20, seed=3)
    return tmp_path / "home"


def amend(run, **fields):
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | fields))


def test_a_run_says_how_it_came_about_in_json_and_plain_arrays(home):
    text = (home / "run" / "run.json").read_text()
    record = json.loads(text)
    plan = record["plan"]
    assert (record["format"], record["set"], plan["seed"], plan["split"]) == (FORMAT, "../set", 3, "default")
    assert plan["fingerprint"] == palmaug.open(home / "set").manifest.fingerprint
    assert (plan["settings"]["order"], plan["palms"][:2], plan["input"]) == (20, ["p0", "p1"], "roi")
    assert str(home) not in text
    with np.load(home / "run" / "model.npz", allow_pickle=False) as arrays:
        assert arrays["output"].shape == (40, 8)


def test_the_same_command_changes_nothing_and_another_is_refused(home):
    before = snapshot(home)
    palmaug.train(home / "set", "ar-elm", home / "run", order=20, seed=3)
    for model, options, message in [
        ("ar-elm", {"order": 21, "seed": 3}, "order is 20 there and 21 here"),
        ("ar-elm", {"order": 20}, "seed is "),
        ("ar-elm", {"order": 20, "seed": 3, "split": "paper"}, "split is "),
        ("pca", {}, "model is "),
    ]:
        with pytest.raises(PalmaugError, match=message):
            palmaug.train(home / "set", model, home / "run", **options)
    for folder in (home, home / "set", home / "set" / "manifest.json"):
        with pytest.raises(PalmaugError, match=r"new or empty|belongs to the set"):
            palmaug.train(home / "set", "ar-elm", folder)
    assert snapshot(home) == before


def test_a_run_moves_with_its_set_or_is_told_where_that_is(home, shuffled_set):
    accuracy = palmaug.evaluate(home / "run", zhou=False).accuracy
    home = home.rename(home.with_name("elsewhere"))
    assert palmaug.evaluate(home / "run", zhou=False).accuracy == accuracy
    moved = (home / "set").rename(home / "moved")
    with pytest.raises(PalmaugError, match="--set"):
        palmaug.evaluate(home / "run")
    assert palmaug.evaluate(home / "run", set=moved, zhou=False).accuracy == accuracy
    with pytest.raises(PalmaugError, match="fingerprint"):
        palmaug.evaluate(home / "run", set=shuffled_set)


def test_a_split_made_anew_cannot_leak_training_photos_into_the_test(home):
    before = palmaug.evaluate(home / "run")
    (home / "set" / "splits" / "default.json").unlink()
    palmaug.split(home / "set", "photo", "default", seed=1, train=1)
    assert palmaug.evaluate(home / "run") == before
    shutil.copy(home / "set" / "splits" / "default.json", home / "run" / "split.json")
    with pytest.raises(PalmaugError, match="not the split"):
        palmaug.evaluate(home / "run")


def test_damage_is_named(home):
    run = home / "run"
    arrays = dict(np.load(run / "model.npz"))
    flip(run / "model.npz", 500)
    with pytest.raises(PalmaugError, match=r"model\.npz: the file has changed"):
        palmaug.evaluate(run)
    for name, array in {
        "output": arrays["output"][1:],
        "classes": arrays["classes"] + 1,
        "mean": np.ones(20, int),
    }.items():
        amend(run, weights_digest=write_arrays(run / "model.npz", arrays | {name: array}))
        with pytest.raises(PalmaugError, match=f"the array '{name}'"):
            palmaug.evaluate(run)
    amend(run, format=99)
    with pytest.raises(PalmaugError, match="format 99"):
        palmaug.evaluate(run)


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
        read_arrays(path, digest(path.read_bytes()))


@pytest.mark.parametrize(("name", "message"), [("model.npz", "has changed"), ("split.json", "split.json")])
def test_training_again_notices_that_a_finished_run_is_damaged(home, name, message):
    file = home / "run" / name
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(PalmaugError, match=message):
        palmaug.train(home / "set", "ar-elm", home / "run", order=20, seed=3)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_second_training_into_one_folder_is_refused(small_set, tmp_path, seed):
    refusals = []

    def intrude(*progress):
        with pytest.raises(PalmaugError, match="another palmaug command") as refusal:
            palmaug.train(small_set, "compcode", tmp_path, seed=seed)
        refusals.append(refusal)

    palmaug.train(small_set, "compcode", tmp_path, progress=intrude)
    assert refusals and palmaug.learn.open_run(tmp_path).plan.seed == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse names that are not Unicode")
def test_folder_names_in_latin_1(small_set, tmp_path):
    folder = shutil.copytree(small_set, tmp_path / os.fsdecode(b"Zo\xeb"))
    palmaug.train(folder, "compcode", out := tmp_path / os.fsdecode(b"r\xe9sultat"))
    assert palmaug.train(folder, "compcode", out).find_set().samefile(folder)


def test_a_run_records_the_photos_of_its_palms(small_set, tmp_path):
    run = palmaug.train(small_set, "compcode", tmp_path, palms=3)
    data = palmaug.open(small_set, part="train")
    expected = [
        (source.sha256, source.roi_digest, source.label, index in data.photos, None)
        for index, source in enumerate(data.manifest.sources[:24])
    ]
    assert [astuple(photo) for photo in palmaug.learn.open_run(tmp_path).trained_on()] == expected
    amend(tmp_path, photos=None)
    assert palmaug.learn.open_run(tmp_path).trained_on() == run.trained_on()


@pytest.fixture(scope="module", params=["compact", "compcode", "cnn", "ar-elm", "pca"])
def saved(request, small_set, tmp_path_factory):
    options = {"images": 20, "batch": 20} if request.param in ("compact", "cnn") else {}
    run = palmaug.train(small_set, request.param, tmp_path_factory.mktemp("fuzz"), palms=2, **options)
    return run.folder, dict(np.load(run.folder / "model.npz")), (run.folder / "model.npz").read_bytes()


CHANGES = [
    lambda array: array.astype(np.float16),
    lambda array: array.astype(str),
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: array.ravel()[:0],
    lambda array: array[None],
    lambda array: np.atleast_1d(array)[1:],
    lambda array: np.zeros_like(array),
    lambda array: array + 7,
    np.asfortranarray,
]


@settings(max_examples=25)
@given(data=st.data())
def test_weights_with_a_right_digest_give_scores_or_a_clear_error(saved, data):
    folder, arrays, original = saved
    if data.draw(st.booleans()):
        name = data.draw(st.sampled_from(sorted(arrays)[::-1]))
        with np.errstate(over="ignore"):
            changed = arrays | {name: data.draw(st.sampled_from(CHANGES))(arrays[name])}
        np.savez(folder / "model.npz", **changed)
    else:
        at = data.draw(st.integers(0, 200) | st.integers(len(original) - 300, len(original)))
        filler = data.draw(st.binary(min_size=1, max_size=4))
        (folder / "model.npz").write_bytes(original[:at] + filler + original[at + len(filler) :])
    amend(folder, weights_digest=digest((folder / "model.npz").read_bytes()))
    try:
        model = palmaug.learn.open_run(folder).model()
    except PalmaugError as error:
        assert "model.npz" in str(error) and "has changed" not in str(error)
    else:
        assert model.scores(np.full((1, 32, 32), 99, np.uint8)).shape == (1, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_training_maps_each_shard_once(small_set, tmp_path):
    folder, counts = shutil.copytree(small_set, tmp_path / "set"), []

    def count(*progress):
        counts.append(Path("/proc/self/maps").read_text().count(str(folder / "shard-00000.h5")))

    palmaug.train(folder, "vnn", tmp_path / "run", images=2000, batch=20, units=4, progress=count)
    assert max(counts) == 1
