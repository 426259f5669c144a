"""Splits of real sets."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import write_crops

import palmaug
from palmaug import PalmaugError
from palmaug.pipeline.verify import split_faults
from palmaug.splits.overlap import overlap
from palmaug.splits.split_files import read_split
from palmaug.store.manifest import read_manifest

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"
PEOPLE = [f"{n:04}/{n:04}_m_{hand}_0{k}.jpg" for n in range(1, 11) for hand in "lr" for k in (1, 2)]


def members(set, split="default"):
    opened = {part: palmaug.open(set, split, part) for part in ("train", "val", "test")}
    return {part: [data.manifest.sources[index] for index in data.photos] for part, data in opened.items()}


def edit(set, name, change):
    path = set / f"splits/{name}.json"
    split = json.loads(path.read_bytes())
    change(split)
    path.write_text(json.dumps(split))


def test_subjects_are_disjoint_with_both_hands_together(build):
    set = build([f"{n:04}/{n:04}_m_{hand}_01.jpg" for n in range(1, 11) for hand in "lr"])
    palmaug.split(set, "subject", "people", train=6, val=1, test=3)
    people = [Counter(source.subject for source in part) for part in members(set, "people").values()]
    assert [len(part) for part in people] == [6, 1, 3]
    assert {count for part in people for count in part.values()} == {2}


def test_sessions_split_by_default_and_bands_stay_together(build):
    set = build([f"001_l_{band}_{n:02}.jpg" for band in (460, 940, "WHT") for n in range(1, 7)])
    assert {part: {each.session for each in photos} for part, photos in members(set).items()} == {
        "train": {"1"}, "val": {*()}, "test": {"2"},
    }  # fmt: skip
    assert len(palmaug.open(set, part="val")) == 0
    assert list(palmaug.open(set, part="val").batches(4)) == []
    palmaug.split(set, "photo", "photos", val=1)
    captures = [Counter(source.capture for source in part) for part in members(set, "photos").values()]
    assert [sorted(part.values()) for part in captures] == [[3, 3, 3], [3], [3, 3]]


def test_val_comes_out_of_the_first_session(build):
    found = members(build([f"session{session}/{n:05}.bmp" for session in (1, 2) for n in range(1, 11)]))
    assert [[source.session for source in part] for part in found.values()] == [["1"] * 9, ["1"], ["2"] * 10]


def test_the_iit_delhi_protocol(build):
    set = build([f"Left/001_{n}.bmp" for n in (1, 2, 3, 10, 11)], "iitd")
    assert [{source.capture for source in part} for part in members(set).values()] == [
        {"1", "2", "3"},
        {*()},
        {"10", "11"},
    ]


def test_one_picture_in_two_files_is_never_parted(build, tmp_path):
    write_crops(tmp_path / "set-photos", [f"{palm}/{n}.png" for palm in "ab" for n in range(3)])
    (tmp_path / "set-photos/a/copy.png").write_bytes((tmp_path / "set-photos/a/0.png").read_bytes() + b"\0")
    set = build([])
    for seed in range(10):
        made = palmaug.split(set, "photo", f"s{seed}", seed=seed)
        assert (0 in made.test) == (3 in made.test)


def test_a_palm_with_one_capture_only_trains_and_the_summary_says_so(build):
    set = build(["a/1.png", "a/2.png", "b/1.png"])
    assert "b/1.png" in [source.path for source in members(set)["train"]]
    assert palmaug.info(set).splits["default"].notes == ["1 palm can only train, for want of a capture to spare"]


def test_the_papers_split(shards, cli):
    assert (
        "variants of the same photos are on both sides"
        in cli("split", shards, "--protocol", "paper", "--name", "zhou").stdout
    )
    assert (shards / "splits/zhou.json").stat().st_size < 500
    train, test = (palmaug.open(shards, "zhou", part) for part in ("train", "test"))
    (labels, *seen), (test_labels, *unseen) = (data.index(range(len(data))) for data in (train, test))
    assert (np.bincount(labels).tolist(), np.bincount(test_labels).tolist()) == ([5000] * 4, [1000] * 4)
    assert len({*zip(*seen, strict=True), *zip(*unseen, strict=True)}) == 24_000
    assert len(np.unique(unseen[0])) == 32
    noisy = palmaug.open(shards, "zhou", "test", families=["gaussian"])
    assert len(noisy) == np.sum((unseen[1] >= 719) & (unseen[1] < 735))


def test_refusals(shards, build):
    other = build(["a/1.png", "b/1.png"])
    shutil.copy(shards / "splits/default.json", other / "splits/foreign.json")
    before = (other / "splits/default.json").read_bytes()
    for call, message in [
        (lambda: palmaug.open(other, "foreign", "test"), "belongs to another set"),
        (lambda: palmaug.open(other, "defualt", "test"), "did you mean 'default'"),
        (lambda: palmaug.open(other, part="valid"), "did you mean 'val'"),
        (lambda: palmaug.split(other, "photo", "default", seed=5), "exists"),
        (lambda: palmaug.split(other, "photo", "../escape"), "cannot name a split"),
        (lambda: palmaug.split(other, "given"), "part, and that of a/1.png is unknown"),
        (lambda: palmaug.split(other, "palm", folds=3), "3 folds need as many palms"),
        (lambda: palmaug.split(other, "photo", folds=2), "too few captures"),
        (lambda: palmaug.split(other, "palm", folds=2, test=1), "the folds decide"),
        (lambda: palmaug.split(other, "palm", folds=1), "folds"),
        (lambda: palmaug.split(other, "palm", from_=shards), "not both"),
        (lambda: palmaug.split(other, name="x"), "say how to split"),
        (lambda: palmaug.split(other, "subject", "x"), "subject, and that of a/1.png is unknown"),
        (lambda: palmaug.split(other, "session", "x"), "session, and that of a/1.png is unknown"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            call()
    assert (other / "splits/default.json").read_bytes() == before


def test_a_split_fits_a_twin_set_that_skipped_other_files(build, tmp_path):
    paths = [f"{palm}/{n}.png" for palm in "ab" for n in range(1, 5)]
    one = build(paths, name="one")
    write_crops(tmp_path / "two-photos", paths).joinpath("a/0.png").touch()
    two = build([], name="two")
    found = (members(set, one / "splits/default.json")["test"] for set in (one, two))
    assert [source.path for source in next(found)] == [source.path for source in next(found)]


def test_the_users_own_folders_are_the_default(build, parts):
    paths = [f"{part}/{palm}/{n}.png" for part in ("train", "test") for palm in ("anna", "bob") for n in range(9)]
    assert parts(build(paths)) == {path: path.split("/")[0] for path in paths}


def test_the_summary_names_the_training_session_and_the_strays(build, tmp_path):
    rows = [f"{palm}/{n}.png,{palm},{session}" for palm in "ab" for n, session in enumerate(["before", "after", ""])]
    (tmp_path / "labels.csv").write_text("\n".join(["path,palm,session", *rows]))
    paths = [row.split(",")[0] for row in rows]
    with pytest.raises(PalmaugError, match="'after', 'before' do not tell which came first"):
        build(paths, labels=tmp_path / "labels.csv")
    set = build(paths, labels=tmp_path / "labels.csv", train_session="before")
    assert palmaug.info(set).splits["default"].notes == [
        "training session: before; test session: after",
        "2 photos without a session can only train: a/2.png, b/2.png",
    ]
    assert palmaug.split(set, "session").test == read_split(set, read_manifest(set), "default").test


def test_folds_numpy_scalars_and_the_same_command_again(build):
    set = build(PEOPLE)
    folds = palmaug.split(set, "subject", "cv", folds=np.int64(5), val=np.int32(1), seed=np.uint8(3), first=np.False_)
    assert [(fold.name, len(fold.train), len(fold.val), len(fold.test)) for fold in folds] == [
        (f"cv-{k}", 28, 4, 8) for k in range(1, 6)
    ]
    assert palmaug.split(set, "subject", "cv", folds=5, val=1, seed=3) == folds
    assert len(palmaug.split(set, "palm", first=True, train=np.float32(0.5)).train) == 20
    with pytest.raises(PalmaugError, match="exists"):
        palmaug.split(set, "subject", "cv", folds=6)
    assert not (set / "splits/cv-6.json").exists()


DAMAGES = {
    "past the end": lambda split: split["test"].append(split["test"].pop() + 1000),
    "just past the end": lambda split: split["train"].__setitem__(0, len(PEOPLE)),
    "in two parts": lambda split: split["test"].append(split["train"][0]),
    "for another": lambda split: split["test"].__setitem__(0, split["train"][0]),
    "left out": lambda split: split["train"].pop(),
    "another protocol": lambda split: split.update(protocol="paper"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_split_is_refused(build, tmp_path, damage):
    for set in (build(PEOPLE), shutil.copytree(FORMAT_1 / "set", tmp_path / "old")):
        edit(set, "default", DAMAGES[damage])
        for read in (lambda set: palmaug.open(set, part="test"), palmaug.verify):
            with pytest.raises(PalmaugError, match=r"default\.json is damaged or was edited"):
                read(set)


def test_what_is_said_of_a_split_comes_from_its_members(build):
    set = build(PEOPLE)
    manifest, made = read_manifest(set), palmaug.split(set, "subject", train=6, test=4)
    honest = overlap(manifest, made)
    assert (honest.open_set, honest.palms, honest.trained_people, honest.caveat) == (True, 8, 0, None)
    assert overlap(manifest, palmaug.split(set, "palm", train=3, first=True)).trained_people == 1
    assert split_faults(set, manifest) == []

    edit(set, "subject", lambda split: split["train"].append(split["test"].pop()))
    edited = overlap(manifest, read_split(set, manifest, "subject"))
    assert not edited.open_set
    assert "1 palm on both sides" in edited.caveat
    assert edited.caveat in palmaug.info(set).splits["subject"].notes
    (set / "splits/default.json").unlink()
    missing, broken, _ = split_faults(set, manifest)
    assert "default.json is missing" in missing
    assert edited.caveat in broken


def test_a_partial_copy_keeps_the_whole_sets_parts(build, parts, tmp_path):
    whole, copy = build([f"{palm}/{n}.png" for palm in "abc" for n in range(8)]), tmp_path / "copy"
    gone = ["a/0.png", "a/5.png", *(f"b/{n}.png" for n in range(8))]
    for path in gone:
        (tmp_path / "set-photos" / path).unlink()
    palmaug.rebuild(whole, tmp_path / "set-photos", copy, allow_missing=True, jobs=1)
    for set in (whole, copy):
        palmaug.split(set, "photo", seed=4)
    assert (copy / "splits/photo.json").read_bytes() == (whole / "splits/photo.json").read_bytes()
    for name in ("default", whole / "splits/photo.json"):
        assert parts(copy, name) == {path: part for path, part in parts(whole, name).items() if path not in gone}
    about = palmaug.info(copy)
    assert (about.photos, about.absent, about.skipped) == (14, 10, 0)
    assert any("lacks 10 photos" in note for note in about.notes)


def test_a_set_of_format_1_gets_the_default_split_that_it_had(tmp_path, parts):
    palmaug.rebuild(FORMAT_1 / "set", FORMAT_1 / "photos", tmp_path, jobs=1)
    assert parts(tmp_path) == parts(FORMAT_1 / "set")
    assert palmaug.split(shutil.copytree(FORMAT_1 / "set", tmp_path / "old"), "paper").name == "paper"
