"""Groups and orders, against plain references."""

import re

import numpy as np
import pytest
from scipy.sparse import coo_array, csgraph

from palmaug.sources.groups import connected
from palmaug.sources.source import natural


@pytest.mark.parametrize("links", [0, 1, 100, 250, 2000])
def test_groups_are_scipys(links):
    one, other = np.random.default_rng(links).integers(400, size=(2, links), dtype=np.int32)
    expected = csgraph.connected_components(coo_array((np.ones(links), (one, other)), (400, 400)), directed=False)[1]
    assert np.array_equal(connected(400, one, other), expected)


@pytest.mark.parametrize("order", [np.arange(100_000), np.random.default_rng(0).permutation(100_000)])
def test_a_long_chain_is_one_group(order):
    assert not connected(len(order), order[1:], order[:-1]).any()


def test_names_sort_by_their_words_and_numbers():
    def parts(name):
        return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"([0-9]+)", name))]

    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("0019 _/aZé"), random.integers(7))) for _ in range(3000)]
    assert sorted(names, key=natural) == sorted(names, key=parts)
