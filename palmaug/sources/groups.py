"""Joining things into groups, where a chain of links is enough."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Items = TypeVar("Items", np.ndarray, Sequence[Any])


def connected(count: int, one: ArrayLike, other: ArrayLike) -> np.ndarray:
    """The group of each of `count` things, where each `one` is linked to its `other`.

    Groups count from 0, in the order of their first members.
    """
    # SciPy can do this, but loading it would be a quarter of a small command's time.
    firsts, links = np.arange(count), np.array([one, other], np.int64)
    while (links := links[:, links[0] != links[1]]).size:  # two rounds at least halve the groups that have links
        np.minimum.at(firsts, links.max(0), links.min(0))
        while ((earlier := firsts[firsts]) != firsts).any():
            firsts = earlier
        links = firsts[links]
    return np.unique(firsts, return_inverse=True)[1]


def sharing(marks: Sequence[Iterable[Hashable]]) -> np.ndarray:
    """The group of each thing, where things that have a mark in common are linked."""
    first: dict[Hashable, int] = {}
    links = [(thing, first.setdefault(mark, thing)) for thing, own in enumerate(marks) for mark in own]
    return connected(len(marks), *np.reshape(links, (-1, 2)).T)


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The indices at which each of the numbers 0, 1, 2 and so on stands."""
    order, ends = np.argsort(groups, kind="stable"), np.bincount(groups).cumsum().tolist()
    return [order[start:end] for start, end in itertools.pairwise([0, *ends])]


def numbered(names: Iterable[Hashable]) -> np.ndarray:
    """A number for each name, from 0 in the order in which they first stand."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], int)


def spread(items: Items, most: int) -> Items:
    """All of a group, or so many of its members at even steps."""
    if len(items) <= most:
        return items
    places = [k * len(items) // most for k in range(most)]
    return items[places] if isinstance(items, np.ndarray) else [items[place] for place in places]
