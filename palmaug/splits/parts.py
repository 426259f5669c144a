"""The parts, and how many units go to each. A unit is what stays together: a capture, a palm or a person."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from palmaug.recipe.split_rule import SplitRule

PARTS = ("train", "val", "test")
PARTS_AND_UNUSED = (*PARTS, "unused")
TRAIN, VAL, TEST, UNUSED = range(4)
VAL_SHARE, TEST_SHARE, PAPER_TEST_SHARE = 1 / 8, 1 / 4, 1 / 6
SLACK = 1e-9  # 5 × 0.7 must count as 3.5


class Fold(NamedTuple):
    """One round of a cross-validation."""

    number: int  # from 1
    of: int

    def tests(self, place: int, count: int) -> bool:
        """Whether this fold tests the unit at `place` in a row of `count`. Each fold takes one stretch of the row."""
        return place * self.of // count == self.number - 1


def sizes(count: int, rule: SplitRule, val_share: float = VAL_SHARE, test_share: float = TEST_SHARE) -> list[int]:
    """How many of `count` things go to train, val, test and nowhere. Train is never left empty."""

    def amount(size: float, rounding: float) -> int:
        if isinstance(size, int):
            return size
        return max(math.floor(count * size + rounding + SLACK), 1 if size and rounding else 0)

    if rule.train is None or all(isinstance(size, float) for size in (rule.train, rule.val, rule.test)):
        test = min(amount(test_share if rule.test is None else rule.test, 0.5), count - 1)
        val = min(amount(val_share if rule.val is None else rule.val, 0), count - 1 - test)
        return [count - val - test, val, test, 0]
    test = 0 if rule.test is None else amount(rule.test, 0.5)
    spare = min(test, count - 1) if isinstance(rule.train, float) else 0  # a count for train is met before all else
    train = min(amount(rule.train, 0.5), count - spare)
    test = min(test, count - train)
    val = min(amount(rule.val or 0, 0), count - train - test)
    rest = count - train - val - test
    if rule.test is None:
        return [train, val, rest, 0]
    return [train, rest, test, 0] if rule.val is None else [train, val, test, rest]


def fill_parts(counts: Sequence[int], kept: Sequence[int | None]) -> list[int]:
    """The part of each unit in a row: the one that it keeps, or else the first that is still short of its count."""
    taken = Counter(kept)
    free = (part for part, count in enumerate(counts) for _ in range(count - taken[part]))
    return [next(free) if part is None else part for part in kept]


def commonest(names: Iterable[str | None]) -> int | None:
    """The part that is named most often; of equals the earliest, so that what may have trained never tests."""
    votes = Counter(PARTS_AND_UNUSED.index(name) for name in names if name)
    return max(sorted(votes), key=votes.__getitem__, default=None)
