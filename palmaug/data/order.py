"""The order of the images in every epoch, and each rank's batches. Nothing is stored, so any batch is at hand."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from palmaug.data.options import check_known
from palmaug.data.selection import Joined, by_range, firsts
from palmaug.errors import PalmaugError
from palmaug.recipe.keys import key_of, word

ROUNDS = 8  # of the Feistel network
PLANNED_IMAGES = 1 << 14  # whose order is worked out at a time
MAX_WEIGHT = 10_000

Arrangement = Callable[[np.ndarray], np.ndarray]
"""From positions in an epoch to the dataset's indices: one index for each position, or a row of them."""

Views = Callable[[np.ndarray, int, int], np.ndarray]
"""From indices, a number of views and a key to a row for each index: itself, and then other views of its palm."""


def permute(positions: np.ndarray, count: int, key: int) -> np.ndarray:
    """What stands at these positions in the shuffle of range(count) that `key` names.

    A Feistel network shuffles the cells of a square that holds `count`; what lands outside is shuffled again.
    """
    side = max(math.isqrt(max(count, 1) - 1) + 1, 4)
    keys = word(np.array([key], np.uint64), np.arange(ROUNDS, dtype=np.uint64))
    steps = (word(keys[:, None], np.arange(side, dtype=np.uint64)) % np.uint64(side)).astype(np.int64)
    wrapped = np.tile(np.arange(side), 2)
    values, outside = np.array(positions, np.int64), np.arange(len(positions))
    while len(outside):
        row, column = np.divmod(values[outside], side)
        for step in steps:
            row, column = column, wrapped[row + step[column]]
        values[outside] = cells = row * side + column
        outside = outside[cells >= count]
    return values


def scatter(positions: np.ndarray, counts: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Like `permute` with a count and a key for each position, but cruder: it steps round in equal strides."""
    start, stride = (
        (word(keys, np.array([draw], np.uint64)) % counts.astype(np.uint64)).astype(np.int64) for draw in range(2)
    )
    while (shared := np.gcd(stride, counts) > 1).any():  # such a stride would miss some values
        stride += shared
    return (start + positions * stride) % counts


@dataclass(frozen=True)
class Sharding:
    """How `count` positions are shared out to one of `world_size` ranks, in batches of at most `size`.

    Every rank gets `steps` batches, and every position goes to one rank. Only where there are fewer positions than
    batches is a batch left with none; `pad` then gives it one that another batch has too.
    """

    count: int
    size: int
    rank: int
    world_size: int
    pad: bool
    drop_last: bool = False
    first: int = 0  # the positions run from here

    def __post_init__(self) -> None:
        if self.size < 1:
            raise PalmaugError(f"the batch size is {self.size}; give at least 1")
        if not 0 <= self.rank < self.world_size:
            raise PalmaugError(
                f"rank is {self.rank} and world_size {self.world_size}; ranks run from 0 to world_size - 1"
            )

    @property
    def steps(self) -> int:
        whole, rest = divmod(self.count, self.size * self.world_size)
        return whole + (rest > 0 and not self.drop_last)

    def positions(self, first: int, stop: int) -> tuple[np.ndarray, list[int]]:
        """The positions in the batches from `first` to before `stop`, and where each batch starts and ends in them."""
        own, steps = len(range(self.rank, self.count, self.world_size)), np.arange(first, stop + 1)
        if own >= self.steps or self.pad:  # leave one for each later batch
            bounds = np.minimum(steps * self.size, max(own, self.steps) - (self.steps - steps))
        else:
            bounds = np.minimum(steps * self.size, own)
        places = self.rank + np.arange(bounds[0], bounds[-1]) * self.world_size
        return self.first + places % max(self.count, 1), (bounds - bounds[0]).tolist()


@dataclass(frozen=True)
class Order(ABC):
    """A pure function from an epoch and a rank to batches of a dataset's indices.

    A *round* goes through the dataset once, and is cut into `epochs`. In a batch each image is followed by its
    other `views`.
    """

    size: int
    shuffle: bool
    seed: int
    drop_last: bool
    fresh: bool
    epochs: int = field(default=1, kw_only=True)
    views: int = field(default=1, kw_only=True)
    find_views: Views | None = field(default=None, kw_only=True)

    @abstractmethod
    def round_sharding(self, rank: int, world_size: int) -> Sharding: ...

    @abstractmethod
    def arrange(self, round: int) -> Arrangement: ...

    @property
    def in_sequence(self) -> bool:
        """Whether it runs through the images from the first to the last, as an evaluation does."""
        return False

    @property
    def width(self) -> int:
        """Indices in a full batch."""
        return self.size * self.views

    def settings(self) -> dict[str, int]:
        """Those that change which images a batch holds."""
        cut = {"epochs": self.epochs} if self.epochs > 1 else {}
        return {"batch_size": self.size, "shuffle": self.shuffle, "seed": self.seed, **cut}

    def salt(self, epoch: int) -> int:
        """What `Dataset.take` needs to give this epoch's draws."""
        return key_of("fresh", self.seed, epoch // self.epochs) | 1 if self.fresh else 0

    def sharding(self, epoch: int, rank: int, world_size: int) -> Sharding:
        """The first epochs of a round are the longest, so a schedule that is made from the first never runs out."""
        whole = self.round_sharding(rank, world_size)
        each, longer = divmod(whole.count, self.epochs)
        number = epoch % self.epochs
        return replace(whole, count=each + (number < longer), first=number * each + min(number, longer))

    def steps(self, epoch: int, rank: int, world_size: int, start: int = 0) -> range:
        """The numbers of a rank's batches after the first `start`."""
        steps = self.sharding(epoch, rank, world_size).steps
        if not 0 <= start <= steps:
            raise PalmaugError(f"start is {start}, and the epoch has {steps:,} batches; count within one epoch")
        return range(start, steps)

    def batches(self, epoch: int, rank: int, world_size: int, start: int = 0) -> Iterator[np.ndarray]:
        steps = self.steps(epoch, rank, world_size, start)
        sharding, arrangement = self.sharding(epoch, rank, world_size), self.arrange(epoch // self.epochs)
        span, key = max(1, PLANNED_IMAGES // self.size), key_of("views", self.seed, epoch)

        def planned(first: int) -> list[np.ndarray]:
            positions, bounds = sharding.positions(first, min(first + span, steps.stop))
            indices = arrangement(positions)
            if self.find_views:
                indices = self.find_views(indices.ravel(), self.views, key).reshape(*indices.shape, self.views)
            return [indices[begin:end].ravel() for begin, end in itertools.pairwise(bounds)]

        return itertools.chain.from_iterable(map(planned, steps[::span]))


@dataclass(frozen=True)
class ImageOrder(Order):
    """One shuffle of all images. Each of `groups` is some of `images`, and how often each of them comes in an epoch."""

    images: Joined
    groups: Sequence[tuple[Joined, float]]

    @property
    def in_sequence(self) -> bool:
        return not self.shuffle and self.epochs == self.views == 1

    def round_sharding(self, rank: int, world_size: int) -> Sharding:
        return Sharding(sum(self._draws()), self.size, rank, world_size, self.shuffle, self.drop_last)

    def arrange(self, round: int) -> Arrangement:
        key, starts = ("epoch", self.seed, round), firsts(self._draws())

        def indices_at(positions: np.ndarray) -> np.ndarray:
            if self.shuffle:
                positions = permute(positions, int(starts[-1]), key_of(*key))
            if len(self.groups) == 1:
                return positions
            found = np.empty(len(positions), np.int64)
            for k, rows in by_range(positions, starts):
                group, weight = self.groups[k]
                indices = (positions[rows] - starts[k]) % len(group)
                if weight % 1:  # the fraction falls on other images in every epoch
                    indices = permute(indices, len(group), key_of(*key, k))
                found[rows] = self.images.find(*group.locate(indices))
            return found

        return indices_at

    def _draws(self) -> list[int]:
        """How many images each group adds to an epoch."""
        return [round(len(group) * weight) for group, weight in self.groups]


def weighted(images: Joined, families: Sequence[str], weights: Mapping[str, float]) -> list[tuple[Joined, float]]:
    """The groups of an `ImageOrder`: the images without a weight, and then each family that has one."""
    check_known("family", weights, families)
    for family, weight in weights.items():
        if not 0 <= weight <= MAX_WEIGHT:
            raise PalmaugError(f"the weight of {family} is {weight}; give one from 0 to {MAX_WEIGHT:,}")
    if not weights:
        return [(images, 1.0)]
    named = [(images.of_variants(np.isin(families, [name])), weights[name]) for name in sorted(weights)]
    return [(images.of_variants(~np.isin(families, list(weights))), 1.0), *named]
