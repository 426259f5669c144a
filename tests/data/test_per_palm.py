import itertools
from collections import Counter

import numpy as np
import pytest
from helpers import write_crops
from hypothesis import given
from hypothesis import strategies as st

import palmaug
from palmaug import PalmaugError
from palmaug.data.per_palm import Captures, PalmOrder


def made_up(palms, size, per_palm, seed=0):
    """An order over palms that are given as the sizes of their captures, and each index's (palm, capture)."""
    owners, spans = [], []
    for palm, sizes in enumerate(palms):
        spans.append([])
        for capture, count in enumerate(sizes):
            spans[-1].append([range(len(owners), len(owners) + count)])
            owners += [(palm, capture)] * count
    return PalmOrder(size, True, seed, False, False, Captures(spans), per_palm), owners


@given(st.lists(st.lists(st.integers(1, 12), min_size=1, max_size=7), min_size=1, max_size=9), st.data())
def test_batches_hold_different_palms_and_as_many_captures_as_each_has(palms, data):
    columns, per_palm, world = (data.draw(st.integers(1, most)) for most in (len(palms), 5, 3))
    order, owners = made_up(palms, columns * per_palm, per_palm)
    ranks = [[batch.tolist() for batch in order.batches(0, rank, world)] for rank in range(world)]
    assert len({len(own) for own in ranks}) == 1
    assert ranks[0]
    for batch in itertools.chain(*ranks):
        groups = [{owners[index] for index in group} for group in np.reshape(batch, (columns, per_palm))]
        labels = [palm for group in groups for palm in {palm for palm, _ in group}]
        assert len(labels) == len(set(labels)) == columns
        assert [len(group) for group in groups] == [min(per_palm, len(palms[palm])) for palm in labels]
    if len(order.steps(0, 0, 1)) >= world:
        seen = Counter(index for own in ranks for batch in own for index in batch)
        for index in (index for index, times in seen.items() if times > 1):
            sizes = palms[owners[index][0]]
            assert min(sizes) * len(sizes) < per_palm
    assert [batch.tolist() for batch in order.batches(0, world - 1, world, start=1)] == ranks[-1][1:]


def test_an_epoch_of_even_palms_holds_each_image_once_and_mixes_them():
    order, owners = made_up([[150] * 8] * 64, 32, 4)
    batches = np.array(list(order.batches(0, 0, 1)))
    assert sorted(batches.ravel()) == list(range(len(owners)))
    palms, captures = np.array(owners)[batches.reshape(-1, 8, 4)].transpose(3, 0, 1, 2)
    assert len(set(palms[(palms == 0).any((1, 2))].ravel())) == 57  # all but the seven others in its column
    groups = captures[palms[..., 0] == 0]
    assert len({pair for group in groups for pair in itertools.combinations(sorted(group), 2)}) > 20  # of 28


def test_what_an_epoch_leaves_out_comes_in_others():
    order, owners = made_up([[1] * 7] * 5 + [[1] * 30], 8, 4)
    seen = {index for epoch in range(40) for batch in order.batches(epoch, 0, 1) for index in batch.tolist()}
    assert seen == set(range(len(owners)))


def test_files_of_one_capture_do_not_pair(tmp_path):
    names = [f"{palm}/{capture}-{band}.png" for palm in "abc" for capture in range(3) for band in "rg"]
    rows = "".join(f"{name},{name[0]},{name[2]}\n" for name in names)
    (tmp_path / "labels.csv").write_text("path,palm,capture\n" + rows, "utf-8")
    src = write_crops(tmp_path / "src", names)
    palmaug.build(src, tmp_path / "set", "originals", input="roi", labels=tmp_path / "labels.csv", jobs=1)
    data = palmaug.open(tmp_path / "set")
    batches = list(data.batches(6, per_palm=3))
    assert sorted(source for batch in batches for source in batch.source) == list(range(18))
    for batch in batches:
        assert len({data.sources[source].path[:3] for source in batch.source}) == 6


def test_a_narrowed_dataset_gives_only_its_own_images(shards):
    data = palmaug.open(shards, part="train", recipe="robust", where={"gain": (0.7, 0.72)})
    _, sources, variants = data.index(slice(None))
    own = set(zip(sources, variants, strict=True))
    orders = [
        [set(zip(b.source, b.variant, strict=True)) for b in data.batches(8, seed=s, per_palm=4)] for s in (0, 0, 1)
    ]
    assert orders[0] == orders[1] != orders[2]
    assert all(len({source for source, _ in batch}) == 8 and batch <= own for batch in orders[0])


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [(10, {}, "multiple of"), (20, {}, "needs 5 palms"), (8, {"weights": {"gaussian": 2}}, "no `weights`")],
)
def test_what_cannot_be_had_is_refused(shards, size, options, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.open(shards).batches(size, per_palm=4, **options)
