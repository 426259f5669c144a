import hashlib
import shutil
from collections import Counter

import numpy as np
import pytest
from helpers import write_crops
from hypothesis import given
from hypothesis import strategies as st

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.split_rule import SplitRule
from palmaug.sources.source import Source
from palmaug.splits.protocols import assign, sizes


def sources(people, captures=8):
    return [
        Source(path=path, sha256=hashlib.sha256(path.encode()).hexdigest(), palm=f"{person}{hand}", subject=str(person))
        for person in people
        for hand in "lr"
        for capture in range(captures)
        for path in [f"{person}{hand}/{capture}.jpg"]
    ]


def build(tmp_path, paths, recipe="originals"):
    palmaug.build(write_crops(tmp_path / "src", paths), tmp_path / "set", recipe, input="roi", jobs=1)
    return tmp_path / "set"


def parts(set, split="default"):
    opened = {part: palmaug.open(set, split, part) for part in ("train", "val", "test")}
    return {part: [data.manifest.sources[index] for index in data.photos] for part, data in opened.items()}


@pytest.mark.parametrize(
    ("count", "rule", "expected"),
    [
        (8, {}, [5, 1, 2, 0]), (1, {}, [1, 0, 0, 0]), (2, {}, [1, 0, 1, 0]),
        (6, {}, [4, 0, 2, 0]), (10, {}, [6, 1, 3, 0]),
        (8, {"train": 6, "test": 2}, [6, 0, 2, 0]),
        (10, {"train": 6, "test": 2}, [6, 2, 2, 0]),
        (10, {"train": 6, "val": 0, "test": 2}, [6, 0, 2, 2]),
        (7, {"train": 6, "test": 2}, [6, 0, 1, 0]),
        (7, {"train": 3}, [3, 0, 4, 0]),
        (2, {"test": 2}, [1, 0, 1, 0]),
        (5, {"train": 0.5, "test": 0.5}, [2, 0, 3, 0]),
        (10, {"train": 0.7, "val": 0.1, "test": 0.2}, [7, 1, 2, 0]),
    ],
)  # fmt: skip
def test_sizes(count, rule, expected):
    assert sizes(count, SplitRule(**rule)) == expected


SIZE = st.none() | st.integers(1, 12) | st.floats(0.01, 0.3)


@given(st.integers(1, 40), st.integers(1, 12) | st.none(), SIZE, SIZE)
def test_sizes_add_up_and_train_is_never_empty(count, train, val, test):
    found = sizes(count, SplitRule(train=train, val=val, test=test))
    assert sum(found) == count
    assert found[0] >= 1
    assert min(found) >= 0


def test_membership_is_pinned():
    found = assign(sources([1]), "photo", SplitRule(), 0)
    assert [found[index] for index in range(16)] == [0, 0, 0, 2, 2, 0, 0, 1, 0, 0, 0, 2, 0, 0, 1, 2]


@pytest.mark.parametrize("protocol", ["photo", "subject"])
def test_adding_palms_moves_no_other_photo(protocol):
    def by_path(people, seed=0):
        listed = sources(people)
        return {listed[index].path: part for index, part in assign(listed, protocol, SplitRule(), seed).items()}

    assert by_path(range(50, 100)).items() <= by_path(range(200)).items()
    assert by_path(range(50)) != by_path(range(50), seed=1)
    shares = Counter(by_path(range(1000)).values())
    assert [shares[part] / 16_000 for part in range(3)] == pytest.approx([5 / 8, 1 / 8, 1 / 4], abs=0.04)


def test_subjects_are_disjoint_with_both_hands_together(tmp_path):
    set = build(tmp_path, [f"{n:04}/{n:04}_m_{hand}_01.jpg" for n in range(1, 11) for hand in "lr"])
    palmaug.split(set, "subject", "people", train=6, val=1, test=3)
    people = [Counter(source.subject for source in part) for part in parts(set, "people").values()]
    assert [len(part) for part in people] == [6, 1, 3]
    assert {count for part in people for count in part.values()} == {2}


def test_sessions_split_by_default_and_bands_stay_together(tmp_path):
    set = build(tmp_path, [f"001_l_{band}_{n:02}.jpg" for band in (460, 940, "WHT") for n in range(1, 7)])
    assert {part: {each.session for each in photos} for part, photos in parts(set).items()} == {
        "train": {"1"}, "val": {*()}, "test": {"2"},
    }  # fmt: skip
    assert len(palmaug.open(set, part="val")) == 0
    assert list(palmaug.open(set, part="val").batches(4)) == []
    palmaug.split(set, "photo", "photos", val=1)
    captures = [Counter(source.capture for source in part) for part in parts(set, "photos").values()]
    assert [sorted(part.values()) for part in captures] == [[3, 3, 3], [3], [3, 3]]


def test_val_comes_out_of_the_first_session(tmp_path):
    found = parts(build(tmp_path, [f"session{session}/{n:05}.bmp" for session in (1, 2) for n in range(1, 11)]))
    assert [[source.session for source in part] for part in found.values()] == [["1"] * 9, ["1"], ["2"] * 10]


def test_the_iit_delhi_protocol(tmp_path):
    set = build(tmp_path, [f"Left/001_{n}.bmp" for n in (1, 2, 3, 10, 11)], "iitd")
    assert [{source.capture for source in part} for part in parts(set).values()] == [
        {"1", "2", "3"},
        {*()},
        {"10", "11"},
    ]
    assert palmaug.open(set)[0][0].shape == (128, 128)


def test_one_picture_in_two_files_is_never_parted(tmp_path):
    write_crops(tmp_path / "src", [f"{palm}/{n}.png" for palm in "ab" for n in range(3)])
    (tmp_path / "src/a/copy.png").write_bytes((tmp_path / "src/a/0.png").read_bytes() + b"\0")
    set = build(tmp_path, [])
    for seed in range(10):
        made = palmaug.split(set, "photo", f"s{seed}", seed=seed)
        assert (0 in made.test) == (3 in made.test)


def test_a_palm_with_one_capture_only_trains_and_the_summary_says_so(tmp_path, cli):
    set = build(tmp_path, ["a/1.png", "a/2.png", "b/1.png"])
    assert "b/1.png" in [source.path for source in parts(set)["train"]]
    assert "1 palm can only train" in cli("info", set).stdout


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


def test_refusals(shards, tmp_path):
    other = build(tmp_path, ["a/1.png", "b/1.png"])
    shutil.copy(shards / "splits/default.json", other / "splits/foreign.json")
    before = (other / "splits/default.json").read_bytes()
    for call, message in [
        (lambda: palmaug.open(other, "foreign", "test"), "belongs to another set"),
        (lambda: palmaug.open(other, "defualt", "test"), "did you mean 'default'"),
        (lambda: palmaug.open(other, part="valid"), "did you mean 'val'"),
        (lambda: palmaug.split(other, "photo", "default", seed=5), "exists"),
        (lambda: palmaug.split(other, "photo", "../escape"), "cannot name a split"),
        (lambda: palmaug.split(other, "subject", "x"), "subject, and that of a/1.png is unknown"),
        (lambda: palmaug.split(other, "session", "x"), "session, and that of a/1.png is unknown"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            call()
    assert (other / "splits/default.json").read_bytes() == before


def test_a_split_fits_a_twin_set_that_skipped_other_files(tmp_path):
    paths = [f"{palm}/{n}.png" for palm in "ab" for n in range(1, 5)]
    one = build(tmp_path / "one", paths)
    write_crops(tmp_path / "two/src", paths).joinpath("a/0.png").touch()
    two = build(tmp_path / "two", [])
    found = (parts(set, one / "splits/default.json")["test"] for set in (one, two))
    assert [source.path for source in next(found)] == [source.path for source in next(found)]
