"""Smooth random fields: a square lattice of random values, the knots, under a quadratic B-spline.

A field depends on its key and its number of cells, not on the size it is drawn at. The arithmetic is float32 sums and
products in a fixed order, whose results IEEE 754 fixes to the bit.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import float32, uint64

from palmaug.augment.noise import fill
from palmaug.system.jit import inlined, kernel

KNOT_SPREAD = 40.6  # the standard deviation of random bytes (73.9) under the spline (0.55)

Spline = tuple[np.ndarray, np.ndarray]  # for each pixel of a line: the first of its three knots, and their weights


@kernel
def add_fields(keys: np.ndarray, cells: int, spread: float, out: np.ndarray) -> None:
    """Add to each square `out[k]` the field of `keys[k]`, with `cells` across and the standard deviation `spread`."""
    size, side, gain = out.shape[1], cells + 2, float32(spread / KNOT_SPREAD)
    curve, words = spline(cells, size), np.empty((side * side + 7) // 8, uint64)
    draws, knots, lines = words.view(np.uint8), np.empty(side * side, float32), np.empty((side, size), float32)
    for k in range(len(keys)):
        fill(keys[k], words)
        for at in range(len(knots)):
            knots[at] = (float32(draws[at]) - float32(127.5)) * gain
        _add(knots, curve, lines, out[k])


@kernel
def add_lattices(lattices: np.ndarray, out: np.ndarray) -> None:
    """Add to each square `out[k]` the spline of `lattices[k]`, whose outermost knots lie half a cell outside it."""
    size, side = out.shape[1], lattices.shape[1]
    curve, lines = spline(side - 2, size), np.empty((side, size), float32)
    for k in range(len(out)):
        _add(lattices[k].ravel(), curve, lines, out[k])


@kernel
def _add(knots: np.ndarray, curve: Spline, lines: np.ndarray, out: np.ndarray) -> None:
    widen(knots, curve, lines)
    for y in range(len(out)):
        first, a, b, c = weights_at(curve, y)
        for x in range(len(out)):
            out[y, x] += a * lines[first, x] + b * lines[first + uint64(1), x] + c * lines[first + uint64(2), x]


@kernel
def spline(cells: int, size: int) -> Spline:
    firsts, weights = np.empty(size, uint64), np.empty((size, 3), float32)
    for x in range(size):
        place = (x + 0.5) * cells / size
        past = place - int(place)
        firsts[x] = int(place)
        weights[x] = (1 - past) * (1 - past) / 2, 0.5 + past * (1 - past), past * past / 2
    return firsts, weights


@inlined
def weights_at(curve: Spline, pixel: int) -> tuple[np.uint64, float, float, float]:
    firsts, weights = curve
    return firsts[pixel], weights[pixel, 0], weights[pixel, 1], weights[pixel, 2]


@kernel
def widen(knots: np.ndarray, curve: Spline, lines: np.ndarray) -> None:
    """Spread each row of the flattened lattice over a line of pixels."""
    side, size = lines.shape
    for x in range(size):
        first, a, b, c = weights_at(curve, x)
        for row in range(side):
            at = uint64(row * side) + first
            lines[row, x] = a * knots[at] + b * knots[at + uint64(1)] + c * knots[at + uint64(2)]
