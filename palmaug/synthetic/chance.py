"""Random draws for many palms at once, each from its own key."""

import math

import numpy as np

from palmaug.augment.fields import KNOT_SPREAD, add_fields
from palmaug.augment.tables import NORMAL, NORMAL_BITS, NORMAL_UNIT
from palmaug.recipe.keys import word


class Chance:
    """Each call gives new values with one row for each key. A row depends on its key and on the order of the calls."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, self._used = keys, 0

    def __len__(self) -> int:
        return len(self._keys)

    def words(self, *shape: int) -> np.ndarray:
        start, self._used = self._used, self._used + math.prod(shape)
        counters = np.arange(start, self._used, dtype=np.uint64)
        return word(self._keys[:, None], counters).reshape(len(self), *shape)

    def below(self, counts: np.ndarray | int, *shape: int) -> np.ndarray:
        return (self.words(*shape) >> np.uint64(1)).astype(np.int64) % counts

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return low + (high - low) * ((self.words(*shape) >> np.uint64(11)) * 2.0**-53)

    def normal(self, *shape: int) -> np.ndarray:
        return NORMAL[self.words(*shape) >> np.uint64(64 - NORMAL_BITS)] / NORMAL_UNIT

    def lattices(self, cells: int, spread: float) -> np.ndarray:
        """The knots of smooth fields with so many cells across, and with this standard deviation."""
        knots = cells + 2
        draws = self.words(-(-knots * knots // 8)).view(np.uint8)[:, : knots * knots].reshape(-1, knots, knots)
        return (draws - np.float32(127.5)) * np.float32(spread / KNOT_SPREAD)

    def field(self, side: int, spreads: dict[int, float], about: float = 0) -> np.ndarray:
        """Sums of smooth fields, `side` pixels square: for each number of cells across, its standard deviation.

        Cells smaller than a pixel would average out, and are left out.
        """
        total = np.full((len(self), side, side), about, np.float32)
        for cells, spread in spreads.items():
            keys = self.words()
            if cells <= side:
                add_fields(keys, cells, spread, total)
        return total
