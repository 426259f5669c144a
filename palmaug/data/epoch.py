"""One rank's batches of one epoch, as photos and variants."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from palmaug.data.order import Deal, permute
from palmaug.data.selection import Selection
from palmaug.errors import PalmaugError
from palmaug.recipe.keys import key_of

PLANNED_IMAGES = 1 << 14  # whose order is worked out at a time
MAX_WEIGHT = 10_000

Group = tuple[Selection, float]
"""Images, and how often each comes in an epoch."""


def draws(groups: Sequence[Group]) -> list[int]:
    """How many images each group adds to an epoch."""
    return [round(len(selection) * weight) for selection, weight in groups]


@dataclass(frozen=True)
class Epoch:
    groups: Sequence[Group]
    deal: Deal
    shuffle: bool
    seed: int
    number: int

    def __len__(self) -> int:
        return self.deal.steps

    def at(self, number: int) -> "Epoch":
        return replace(self, number=number)

    def steps_from(self, start: int) -> range:
        if not 0 <= start <= len(self):
            raise PalmaugError(f"start is {start}, and the epoch has {len(self):,} batches; count within one epoch")
        return range(start, len(self))

    def onwards(self, start: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The photos and variants of each batch after the first `start`."""
        span = max(1, PLANNED_IMAGES // self.deal.size)
        firsts = self.steps_from(start)[::span]
        return (batch for first in firsts for batch in self._plan(first, min(first + span, len(self))))

    def _plan(self, first: int, stop: int) -> list[tuple[np.ndarray, np.ndarray]]:
        key = "epoch", operator.index(self.seed), operator.index(self.number)
        places, bounds = self.deal.positions(first, stop)
        if self.shuffle:
            places = permute(places, self.deal.count, key_of(*key))
        starts = np.cumsum([0, *draws(self.groups)])
        photos, variants = np.empty((2, len(places)), np.int64)
        for group, (selection, weight) in enumerate(self.groups):
            rows = np.flatnonzero((places >= starts[group]) & (places < starts[group + 1]))
            indices = (places[rows] - starts[group]) % max(len(selection), 1)
            if weight % 1:  # the fraction falls on other images in every epoch
                indices = permute(indices, len(selection), key_of(*key, group))
            photos[rows], variants[rows] = selection.locate(indices)
        return [(photos[a:b], variants[a:b]) for a, b in itertools.pairwise(bounds)]
