"""Splits to and from lists of paths."""

import contextlib
import csv
import shutil

import pytest
from helpers import texture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.splits.lists import match, read_list
from palmaug.store.manifest import read_manifest

PATHS = [f"{palm}/{n}.png" for palm in ("=1+1", "Zoë b") for n in range(4)]


def test_a_split_goes_out_as_a_csv_and_comes_back(build, parts, tmp_path):
    set, file = build(PATHS), tmp_path / "split.csv"
    palmaug.split(set, csv=file)
    with file.open(encoding="utf-8") as text:
        rows = {row["path"]: row["part"] for row in csv.DictReader(text)}
    assert rows == {path.replace("=", "./="): part for path, part in parts(set).items()}
    palmaug.split(set, from_=file)
    assert parts(set, "given") == parts(set)

    for out, message in [(file, "holds something else"), (tmp_path / "set-photos/x.csv", "inside the source")]:
        with pytest.raises(PalmaugError, match=message):
            palmaug.split(set, "palm", csv=out)
    assert not (set / "splits/palm.json").exists()
    palmaug.split(set, "palm", folds=2, csv=file)
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["split-1.csv", "split-2.csv", "split.csv"]


def test_published_lists_with_other_folders_and_suffixes(build, parts, tmp_path, cli):
    set = build(PATHS)
    (tmp_path / "train_db.txt").write_text("/home/x/db/=1+1/0.bmp 0\nD:\\db\\Zoë b\\1.bmp 1\n\n", encoding="utf-8")
    (tmp_path / "test_db.txt").write_text("./Zoë b/2.png\n./carl/2.png\t2\n", encoding="utf-8")
    said = cli(
        "split", set, "--from", tmp_path / "train_db.txt", "--from", tmp_path / "test_db.txt", "--name", "a"
    ).stdout
    assert "5 photos left in no part" in said
    assert "no photo of the set fits 1 listed path" in said
    palmaug.split(set, name="b", from_=tmp_path)
    assert parts(set, "a") == parts(set, "b") == {"=1+1/0.png": "train", "Zoë b/1.png": "train", "Zoë b/2.png": "test"}


def test_lists_stand_as_they_are_and_their_leak_is_told(build, tmp_path):
    set = build([f"001_l_{band}_01.jpg" for band in (460, 940)])
    (tmp_path / "list.csv").write_text("file;split\n001_l_460_01.jpg;Training\n001_l_940_01.jpg;TEST\n")
    made = palmaug.split(set, from_=tmp_path / "list.csv")
    assert (made.train, made.test) == ((0,), (1,))
    assert "another band of 1 of the 1 test photos is in train" in palmaug.info(set).splits["given"].notes[0]


def test_an_earlier_sets_parts_follow_its_photos_even_if_renamed(build, parts, tmp_path):
    old = build(PATHS)
    palmaug.split(old, "photo", "other", seed=9)
    src = shutil.copytree(tmp_path / "set-photos", tmp_path / "new-photos")
    for n in reversed(range(4)):
        (src / f"Zoë b/{n}.png").rename(src / f"Zoë b/{n + 1}.png")
    Image.fromarray(texture(16, seed=99)).save(src / "Zoë b/0.png")  # a new photo under an old one's name
    (src / "=1+1/1.png").replace(src / "=1+1/0.png")  # and an old one under the name of one that is gone
    new = build([], name="new", seed=1)
    for name, origin in [("default", old), ("other", old / "splits/other.json")]:
        palmaug.split(new, name=f"as-{name}", from_=origin)
        moved = {f"Zoë b/{n}.png": f"Zoë b/{n + 1}.png" for n in range(4)} | {"=1+1/1.png": "=1+1/0.png"}
        expected = {moved.get(path, path): part for path, part in parts(old, name).items() if path != "=1+1/0.png"}
        assert parts(new, f"as-{name}") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,part\n0.png,train", "line 2: '0.png' fits several photos"),
        ("path,part\n=1+1/0.png,train\n=1+1/0.PNG,test", "line 2 and .* line 3 put the photo"),
        ("path,part\n=1+1/0.png,tset", "line 2: the part is 'tset'"),
        ("path,part\n=1+1/0.png", "line 2: the part is ''"),
        ("path,part\nx.png,train", "no listed path, such as 'x.png', fits"),
        ("=1+1/0.png 0", "no header row names the columns `path` and `part`"),
    ],
)
def test_a_list_in_doubt_is_refused(build, tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(PalmaugError, match=message):
        palmaug.split(build(PATHS), from_=tmp_path / "list.csv")


WORDS = ["path,part\n", "palm-001/01.jpg", "palm-002/", "01", ".jpg", "train", "test", *',;" \t\r\n\0\\7']


@given(st.sampled_from(["list.csv", "train.txt", "test.csv"]), st.lists(st.sampled_from(WORDS) | st.text(max_size=3)))
def test_any_list_gives_a_part_for_each_photo_or_a_message(shards, tmp_path, name, words):
    (tmp_path / name).write_text("".join(words), encoding="utf-8")
    manifest = read_manifest(shards)
    with contextlib.suppress(PalmaugError):
        assert sorted(match(read_list(tmp_path / name), manifest.sources)[0]) == manifest.photos
