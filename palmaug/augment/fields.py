"""Smooth random fields: a lattice of random values under a quadratic B-spline.

A field depends on its key and its number of cells, not on the size it is drawn at. The arithmetic is float32 sums and
products in a fixed order, whose results IEEE 754 fixes to the bit.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import float32, uint64

from palmaug.augment.noise import fill
from palmaug.system.jit import kernel

LATTICE_SPREAD = 40.6  # the standard deviation of random bytes (73.9) under the spline (0.55)


@kernel
def add_fields(keys: np.ndarray, cells: int, spreads: np.ndarray, out: np.ndarray) -> None:
    """Add to each square `out[k]` the field of `keys[k]`: `cells` across, of standard deviation `spreads[k]`."""
    size, knots = out.shape[1], cells + 2
    firsts, weights = _spline(cells, size)
    words, lines = np.empty((knots * knots + 7) // 8, uint64), np.empty((knots, size), float32)
    lattice = np.empty(knots * knots, float32)
    draws = words.view(np.uint8)
    for k in range(len(keys)):
        fill(keys[k], words)
        gain = float32(spreads[k] / LATTICE_SPREAD)
        for at in range(len(lattice)):
            lattice[at] = (float32(draws[at]) - float32(127.5)) * gain
        for x in range(size):
            first, a, b, c = firsts[x], weights[x, 0], weights[x, 1], weights[x, 2]
            for knot in range(knots):
                at = uint64(knot * knots + first)
                lines[knot, x] = a * lattice[at] + b * lattice[at + uint64(1)] + c * lattice[at + uint64(2)]
        for y in range(size):
            a, b, c = weights[y, 0], weights[y, 1], weights[y, 2]
            line, above, middle, below = out[k, y], lines[firsts[y]], lines[firsts[y] + 1], lines[firsts[y] + 2]
            for x in range(size):
                line[x] += a * above[x] + b * middle[x] + c * below[x]


@kernel
def _spline(cells: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of a line, the first of its three knots, and their weights."""
    firsts, weights = np.empty(size, np.int64), np.empty((size, 3), float32)
    for x in range(size):
        place = (x + 0.5) * cells / size
        firsts[x] = int(place)
        past = place - firsts[x]
        weights[x, 0], weights[x, 1], weights[x, 2] = (
            (1 - past) * (1 - past) / 2,
            0.5 + past * (1 - past),
            past * past / 2,
        )
    return firsts, weights
