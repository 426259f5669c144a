"""Shuffling, and sharding over ranks. Nothing is stored, so any batch can be reached at once."""

import math
from dataclasses import dataclass

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.recipe.keys import word

ROUNDS = 8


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
        return places % max(self.count, 1), (bounds - bounds[0]).tolist()
