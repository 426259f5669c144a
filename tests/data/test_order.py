import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from palmaug.data.order import Sharding, permute


@given(st.integers(0, 3000), st.integers(0, 2**64 - 1))
def test_permute_is_a_permutation(count, key):
    assert sorted(permute(np.arange(count), count, key)) == list(range(count))


def test_the_order_is_pinned():
    assert permute(np.arange(5), 1_858_500, 1).tolist() == [989009, 1775847, 640559, 1470678, 1508517]


def test_every_element_is_as_likely_at_every_place():
    counts = np.zeros((10, 10))
    for key in range(3000):
        counts[np.arange(10), permute(np.arange(10), 10, key)] += 1
    assert stats.chisquare(counts.ravel(), ddof=18).pvalue > 0.001


def test_batches_are_as_mixed_as_a_uniform_shuffle_to_the_end():
    count = 2000 * 750
    for first in (0, count // 2, count - 200 * 256):
        photos = permute(np.arange(first, first + 200 * 256), count, 7).reshape(200, 256) // 750
        distinct = np.mean([len(set(batch)) for batch in photos])
        assert abs(distinct - 2000 * (1 - (1 - 1 / 2000) ** 256)) < 1


def batches(sharding):
    places, bounds = sharding.positions(0, sharding.steps)
    return [places[start:stop].tolist() for start, stop in zip(bounds, bounds[1:], strict=False)]  # noqa: RUF007


@given(st.integers(0, 200), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_ranks_get_equal_numbers_of_batches_and_each_position_once(count, size, world, pad):
    ranks = [batches(Sharding(count, size, rank, world, pad)) for rank in range(world)]
    assert len({len(own) for own in ranks}) == 1
    every = [batch for own in ranks for batch in own]
    seen = sorted(place for batch in every for place in batch)
    assert all(len(batch) <= size for batch in every)
    if count >= len(every) or not pad:
        assert seen == list(range(count))
    if count >= len(every) or pad:
        assert all(every)
        assert set(seen) == set(range(count))


@given(st.integers(0, 200), st.integers(1, 9), st.integers(1, 9))
def test_drop_last_leaves_whole_batches(count, size, world):
    for rank in range(world):
        found = batches(Sharding(count, size, rank, world, True, drop_last=True))
        assert [len(batch) for batch in found] == [size] * (count // (size * world))
