"""The rules alone, on made-up entries of a manifest."""

import hashlib
import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmaug import PalmaugError
from palmaug.recipe.split_rule import SplitRule
from palmaug.sources.source import Source
from palmaug.splits.parts import TEST, TRAIN, UNUSED, VAL, Fold, sizes
from palmaug.splits.protocols import Assignment, check_default_split, protocol_for


def sources(people, captures=8):
    return [
        Source(path=path, sha256=hashlib.sha256(path.encode()).hexdigest(), palm=f"{person}{hand}", subject=str(person))
        for person in people
        for hand in "lr"
        for capture in range(captures)
        for path in [f"{person}{hand}/{capture}.jpg"]
    ]


def assign(listed, protocol, rule, seed=0, **options):
    return Assignment(listed, protocol, rule, seed, **options).parts()


def palm(*photos):
    """One palm's photos, each given by its fields."""
    return [Source(path=f"{n}.jpg", sha256=f"{n:064}", palm="anna", **fields) for n, fields in enumerate(photos)]


def default_parts(listed, format_1=False, **rule):
    rule = SplitRule(**rule)
    check_default_split(listed, rule, format_1=format_1)
    found = assign(listed, protocol_for(listed, rule, format_1=format_1), rule, keep=True, format_1=format_1)
    return [found[index] for index in sorted(found)]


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


@pytest.mark.parametrize("protocol", ["photo", "subject", "palm"])
def test_adding_palms_moves_no_other_photo(protocol):
    def by_path(people, seed=0):
        listed = sources(people)
        return {listed[index].path: part for index, part in assign(listed, protocol, SplitRule(), seed).items()}

    assert by_path(range(50, 100)).items() <= by_path(range(200)).items()
    assert by_path(range(50)) != by_path(range(50), seed=1)
    shares = Counter(by_path(range(1000)).values())
    assert [shares[part] / 16_000 for part in range(3)] == pytest.approx([5 / 8, 1 / 8, 1 / 4], abs=0.04)


@pytest.mark.parametrize("protocol", ["subject", "palm"])
def test_a_few_people_still_fill_train_and_test(protocol):
    for seed in range(30):
        assert {TRAIN, TEST} <= set(assign(sources(range(2)), protocol, SplitRule(), seed).values())


def test_the_first_half_of_the_palms_trains():
    found = assign(sources(range(10)), "palm", SplitRule(train=0.5, val=0, first=True))
    assert [found[index] for index in range(160)] == [TRAIN] * 80 + [TEST] * 80


@given(st.sampled_from(["photo", "session", "subject", "palm"]), st.integers(2, 4), st.integers(4, 9), st.booleans())
def test_folds_test_each_unit_once_and_evenly(protocol, folds, count, first):
    listed = [each.having(session=str(n % 4), label=n // count) for n, each in enumerate(sources(range(count), count))]
    made = [assign(listed, protocol, SplitRule(first=first), fold=Fold(k + 1, folds)) for k in range(folds)]
    tests = [[index for index, part in each.items() if part == TEST] for each in made]
    assert sorted(index for test in tests for index in test) == list(range(len(listed)))

    def unit(index):
        each = listed[index]
        return {"photo": index, "session": (each.palm, each.session)}.get(protocol) or getattr(each, protocol, index)

    for parts in made:
        assert len({(unit(index), part == TEST) for index, part in parts.items()}) == len(set(map(unit, parts)))
        assert TRAIN in parts.values()
    if protocol in ("subject", "palm"):
        units = [len(set(map(unit, test))) for test in tests]
        assert max(units) - min(units) <= 1


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(0, 9)), max_size=10), st.integers(0, 99))
def test_no_chain_of_copies_bands_and_equal_rois_is_parted(marks, seed):
    listed = palm(*({"capture": str(a), "roi_digest": f"{b:032}"} for a, b, _ in marks))
    originals = {n for n, (_, _, c) in enumerate(marks) if c >= n or marks[c][2] < c}
    listed = [each if n in originals else each.having(copy_of=f"{marks[n][2]}.jpg") for n, each in enumerate(listed)]
    found = assign(listed, "photo", SplitRule(), seed)
    for (k, one), (n, other) in itertools.permutations(enumerate(listed), 2):
        if one.capture == other.capture or one.roi_digest == other.roi_digest or one.copy_of == other.path:
            assert found[k] == found[n]


def test_a_stray_without_a_session_only_trains():
    listed = palm({}, *[{"session": "1"}] * 8, {"session": "2"}, {"copy_of": "9.jpg"})
    found = default_parts(listed)
    assert (found[0], sorted(found[1:9]), found[9:]) == (TRAIN, [TRAIN] * 7 + [VAL], [TEST, TEST])
    assert protocol_for(listed, SplitRule(), format_1=True) == "photo"


@pytest.mark.parametrize("names", [("train", "test"), ("before", "after"), ("25/2/2021", "4/3/2021")])
def test_sessions_that_do_not_sort_must_be_told(names):
    listed = palm(*({"session": name} for name in names))
    with pytest.raises(PalmaugError, match="--train-session"):
        default_parts(listed)
    assert default_parts(listed, train_session=names[0].upper()) == [TRAIN, TEST]
    assert default_parts(listed, format_1=True) == [TEST, TRAIN]
    with pytest.raises(PalmaugError, match="unknown session 'other'"):
        default_parts(listed, train_session="other")


@pytest.mark.parametrize("names", [("2", "10"), ("2021-2-25", "2021-03-04"), ("day9", "day10")])
def test_numbers_and_iso_dates_sort(names):
    assert default_parts(palm(*({"session": name} for name in reversed(names)))) == [TEST, TRAIN]


def test_given_parts_stand_but_for_what_would_leak():
    train, test = {"part": "train", "capture": "1"}, {"part": "test", "capture": "1"}
    assert default_parts(palm(*[{"part": "train"}] * 9, {"part": "test"}, {})) == [TRAIN] * 9 + [TEST, TRAIN]
    assert default_parts(palm(train, test)) == [TRAIN, TEST]  # each folder numbers its files from 1
    assert default_parts(palm(train, {"part": "test", "copy_of": "0.jpg"})) == [TEST, TEST]
    assert default_parts(palm(train | {"band": "red"}, test | {"band": "nir"})) == [TEST, TEST]
    assert default_parts(palm(test, {})) == [TEST, UNUSED]
    assert sorted(default_parts(palm(*[{"part": "train"}] * 3, test), val=1)) == [TRAIN, TRAIN, VAL, TEST]


@pytest.mark.parametrize("rule", [{}, {"protocol": "subject"}, {"protocol": "palm", "test": 2}])
def test_kept_parts_stay_and_new_photos_fill_the_gaps(rule):
    listed = sources(range(6))
    before = default_parts(listed, **rule)
    kept = [each.having(kept_part=("train", "val", "test")[part]) for each, part in zip(listed, before, strict=True)]
    redrawn = [each.having(sha256=each.sha256[::-1], palm=f"{each.palm}'", subject=f"{each.subject}'") for each in kept]
    redrawn[3] = redrawn[3].having(kept_part=None)
    assert default_parts(redrawn, **rule) == before


@pytest.mark.parametrize(
    "rule", [{}, {"protocol": "subject", "test": 2}, {"protocol": "palm"}, {"protocol": "session"}]
)
def test_generated_palms_train_and_move_no_photo(rule):
    real = [each.having(session=str(n % 2)) for n, each in enumerate(sources(range(6)))]
    generated = [each.having(synthetic=True, subject=None) for each in sources(range(6, 9))]
    assert default_parts(real + generated, **rule) == default_parts(real, **rule) + [TRAIN] * len(generated)
    assert default_parts(generated, **rule) == [TRAIN] * len(generated)
