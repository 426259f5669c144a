"""Counting any number of scores against fixed thresholds, so that no score has to be kept."""

import numpy as np

from palmaug.evaluation.results import WORST_PAIRS
from palmaug.system.jit import inlined, kernel

GRID_STEPS = 1000  # evenly spaced thresholds, which give the curves their shape where no genuine score lies
GRID_MARGIN = 0.1  # of the scores' range, added on each side for scores that the sample missed
LOOKUP_CELLS = 1 << 18
LEVELS = 192  # genuine scores, spaced evenly by rank and as many again by the rank's logarithm


class Thresholds:
    """Where the error rates are measured. A score at a threshold is accepted.

    The false-reject rate changes only at a genuine score, so with a threshold at each and another just above it the
    ROC is exact. `levels` indexes the few hundred thresholds at which each palm's errors are also kept.
    """

    def __init__(self, genuine: np.ndarray, impostors: np.ndarray) -> None:
        """`impostors` are a few of those scores, to show their range."""
        genuine = np.sort(genuine).astype(float)
        low, high = float(impostors.min(initial=genuine[0])), float(impostors.max(initial=genuine[-1]))
        margin = GRID_MARGIN * (high - low) or 1.0
        self.low, self.cells_per_unit = low - margin, LOOKUP_CELLS / (high - low + 2 * margin)
        self.grid = np.linspace(low - margin, high + margin, GRID_STEPS + 1)
        self.values = np.union1d(_at_and_above(genuine), self.grid)
        ranks = np.append(np.linspace(1, len(genuine), LEVELS), np.geomspace(1, len(genuine), LEVELS))
        self.levels = np.searchsorted(self.values, _at_and_above(genuine[ranks.round().astype(int) - 1]))
        self.level_of_slot = np.searchsorted(self.levels, np.arange(len(self.values) + 1)).astype(np.int16)
        self.first_in_cell = _first_in_cell(self.values, self.low, self.cells_per_unit)


class Worst:
    """The pairs with the lowest genuine scores or the highest impostor scores so far, the worst first."""

    def __init__(self, genuine: bool) -> None:
        self.genuine = genuine
        self.scores, self.rows, self.columns = np.empty(0), np.empty(0, int), np.empty(0, int)

    def add(self, scores: np.ndarray, wanted: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        if len(self.scores) == WORST_PAIRS:
            mildest = scores.dtype.type(self.scores[-1])
            wanted = wanted & (scores < mildest if self.genuine else scores > mildest)
        places = np.flatnonzero(wanted)
        if len(places) > WORST_PAIRS:
            places = places[np.argpartition(self._goodness(scores.ravel()[places]), WORST_PAIRS)[:WORST_PAIRS]]
        down, across = np.divmod(places, len(columns))
        known = (self.scores, self.rows, self.columns)
        joined = list(map(np.append, known, (scores[down, across], rows[down], columns[across])))
        order = np.argsort(self._goodness(joined[0]), kind="stable")[:WORST_PAIRS]
        self.scores, self.rows, self.columns = (each[order] for each in joined)

    def _goodness(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.genuine else -scores


class Counts:
    """Scores of one kind, genuine or impostor. Slot k holds those that reach exactly k thresholds."""

    def __init__(self, thresholds: Thresholds, palms: int, genuine: bool) -> None:
        self.thresholds, self.worst = thresholds, Worst(genuine)
        self.slots = np.zeros(len(thresholds.values) + 1, np.int64)
        self.by_palm = np.zeros((palms, len(thresholds.levels) + 1), np.int64)  # a pair counts for both of its palms
        self._sums = np.zeros(2)  # of the scores' distances from `thresholds.low`, and of their squares

    def add(self, scores: np.ndarray, wanted: np.ndarray, row_palms: np.ndarray, column_palms: np.ndarray) -> None:
        """Count the `wanted` ones in a matrix of scores."""
        at = self.thresholds
        lookup = at.values, at.first_in_cell, at.low, at.cells_per_unit, at.level_of_slot
        self._sums += _count(scores, wanted, row_palms, column_palms, lookup, self.slots, self.by_palm)

    @property
    def total(self) -> int:
        return int(self.slots.sum())

    @property
    def mean(self) -> float:
        return self.thresholds.low + float(self._sums[0]) / self.total

    @property
    def variance(self) -> float:
        first, second = self._sums / self.total
        return max(float(second - first**2), 0.0)


def _at_and_above(scores: np.ndarray) -> np.ndarray:
    """Begins with −∞, at which every pair is accepted."""
    return np.unique(np.concatenate([[-np.inf], scores, np.nextafter(scores, np.inf)]))


@inlined
def _cell(score: float, low: float, cells_per_unit: float) -> int:
    return int(min(max((score - low) * cells_per_unit, 0.0), LOOKUP_CELLS - 1.0))


@kernel
def _first_in_cell(thresholds: np.ndarray, low: float, cells_per_unit: float) -> np.ndarray:
    """The index of the first threshold in each cell of an even grid, which spares most scores a search."""
    first, index = np.empty(LOOKUP_CELLS + 1, np.int32), 0
    for cell in range(len(first)):
        while index < len(thresholds) and _cell(thresholds[index], low, cells_per_unit) < cell:
            index += 1
        first[cell] = index
    return first


@kernel
def _count(
    scores: np.ndarray,
    wanted: np.ndarray,
    row_palms: np.ndarray,
    column_palms: np.ndarray,
    lookup: tuple,
    slots: np.ndarray,
    by_palm: np.ndarray,
) -> tuple[float, float]:
    thresholds, first_in_cell, low, cells_per_unit, level_of_slot = lookup
    total = squares = 0.0
    for row in range(len(row_palms)):
        for column in range(len(column_palms)):
            if not wanted[row, column]:
                continue
            score = np.float64(scores[row, column])
            cell = _cell(score, low, cells_per_unit)
            slot, stop = first_in_cell[cell], first_in_cell[cell + 1]
            while slot < stop:
                middle = (slot + stop) // 2
                slot, stop = (middle + 1, stop) if thresholds[middle] <= score else (slot, middle)
            slots[slot] += 1
            by_palm[row_palms[row], level_of_slot[slot]] += 1
            by_palm[column_palms[column], level_of_slot[slot]] += 1
            total += score - low
            squares += (score - low) ** 2
    return total, squares
