"""Bilinear resampling in integers; beyond the edge lies black, or the picture mirrored.

Pixels are counted in halves from the centre, so a matrix turned by a quarter gives exactly the turned picture. Three
quarters of a photo's rotations are therefore copies of one made before, their twin.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
# Numba widens every result to 64 bits; casting it back is what lets the loops use narrow vector lanes.
import numpy as np
from numpy import float32, int32, uint8, uint16, uint32, uint64

from palmaug.augment.turns import half_turn, quarter_turn
from palmaug.system.jit import inlined, kernel

BITS = 18  # fractional bits of a position
WEIGHT_BITS = 11  # of those, the ones that weigh the neighbours
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1
DEPTH_BITS = 24  # fractional bits of the perspective divisor
STRIP = 1024  # pixels resampled at a time, so that their scratch stays in the nearest cache
TWIN, TURNS = 9, 10  # columns of the settings, after the matrix
UNITS = np.array([[1 << (BITS - 1)] * 2 + [1 << BITS]] * 2 + [[1 << (DEPTH_BITS - 1)] * 2 + [1 << DEPTH_BITS]])


def settings(matrices: np.ndarray) -> np.ndarray:
    """A row for each matrix: its nine integers, and no twin."""
    rows = np.full((len(matrices), 11), -1, np.int32)
    rows[:, :TWIN] = np.rint(matrices * UNITS).reshape(-1, 9)
    return rows


def find_twins(rows: np.ndarray) -> None:
    """Point each row at an earlier one whose picture gives its own by a half turn or, failing that, a quarter."""
    earlier: dict[tuple[int, ...], int] = {}
    for index, (a, b, c, d, e, f, g, h, i) in enumerate(rows[:, :TWIN].tolist()):
        for turns, twin in ((1, (-b, a, c, -e, d, f, -h, g, i)), (2, (-a, -b, c, -d, -e, f, -g, -h, i))):
            if twin in earlier:
                rows[index, TWIN:] = earlier[twin], turns
        earlier[a, b, c, d, e, f, g, h, i] = index


@kernel
def warp(
    pictures: np.ndarray, which: np.ndarray, table: np.ndarray, pick: np.ndarray, rows: np.ndarray, mirror: bool,
    images: np.ndarray,
) -> None:  # fmt: skip
    """Make `images[rows[k]]` from `pictures[which[rows[k]]]` with the settings `table[pick[k]]`.

    A picture may be larger than an image; their centres coincide.
    """
    size, side, flat = images.shape[1], pictures.shape[1], images.reshape(len(images), -1)
    lines = max(STRIP // size, 1)
    padded, pairs = np.zeros((side + 3) ** 2, uint8), np.empty((side + 2) * (side + 3), uint16)
    cells, weights = np.empty(lines * size, uint32), np.empty(lines * size, uint32)
    ramps = np.empty((5, lines * size), int32)  # three rows of the matrix, and two for positions in perspective
    made, packed = np.full(len(table), -1), -1
    for k, row in enumerate(rows):
        setting, image = table[pick[k]], flat[row]
        twin = made[setting[TWIN]] if setting[TWIN] >= 0 else -1
        made[pick[k]] = row
        if twin >= 0 and which[twin] == which[row] and setting[TURNS] == 2:
            half_turn(flat[twin], image)
        elif twin >= 0 and which[twin] == which[row] and size % 8 == 0:
            quarter_turn(flat[twin].view(uint64), size // 8, image.view(uint64))
        else:
            if packed != which[row]:
                packed = which[row]
                _pack(pictures[packed], mirror, padded, pairs)
            _ramps(setting, size, ramps)
            for top in range(0, size, lines):
                _locate(setting, size, side, mirror, top, ramps, cells, weights)
                _blend(pairs, cells, weights, image[top * size : (top + lines) * size])


@kernel
def _pack(picture: np.ndarray, mirror: bool, padded: np.ndarray, pairs: np.ndarray) -> None:
    """Put each pixel of the bordered picture beside the one below it, so that a sample's four take one load."""
    size, flat = len(picture), picture.reshape(-1)
    for y in range(-1 if mirror else 0, size + mirror):
        start, line = uint64((y + 1) * (size + 3) + 1), uint64(min(max(y, 0), size - 1) * size)
        for x in range(size):
            padded[start + uint64(x)] = flat[line + uint64(x)]
        if mirror:
            padded[start - uint64(1)], padded[start + uint64(size)] = flat[line], flat[line + uint64(size - 1)]
    below = padded[size + 3 :]
    for k in range(len(pairs)):
        pairs[k] = padded[k] | below[k] << 8


@kernel
def _ramps(setting: np.ndarray, size: int, ramps: np.ndarray) -> None:
    """How each row of the matrix grows from a strip's first pixel to its others."""
    for axis in range(3 if setting[6] or setting[7] else 2):
        ramp, across, down = ramps[axis], 2 * setting[3 * axis], 2 * setting[3 * axis + 1]
        for x in range(size):
            ramp[x] = across * x
        done = size
        while done < len(ramp):  # doubling keeps the loops long
            rest, rise = ramp[done : 2 * done], int32(down * (done // size))
            for k in range(len(rest)):
                rest[k] = ramp[k] + rise
            done *= 2


@inlined
def _place(x: int, y: int, size: int) -> tuple[int, int]:
    """From a position about the centre to its cell among the pairs, and its two weights in the halves of a word."""
    centre = int32(((size + 1) << (BITS - 1)) + (1 << (BITS - WEIGHT_BITS - 1)))
    last, zero = int32((size + 1) << BITS), int32(0)
    x, y = uint32(min(max(int32(x + centre), zero), last)), uint32(min(max(int32(y + centre), zero), last))
    fx, fy = uint32(x >> (BITS - WEIGHT_BITS) & WEIGHT_MASK), uint32(y >> (BITS - WEIGHT_BITS) & WEIGHT_MASK)
    return uint32(uint32(y >> BITS) * ((size + 3) & 0x7FFF) + uint32(x >> BITS)), uint32(fx | uint32(fy << 16))


@inlined
def _reflect(position: int, side: int) -> int:
    """Folds a position about the centre into the picture, from as far as nine times its half side."""
    return _fold(_fold(position, int32(3 * side << BITS)), int32(side << BITS))


@inlined
def _fold(position: int, span: int) -> int:
    return max(min(position, int32(span - position)), int32(-span - position))


@kernel
def _locate(
    setting: np.ndarray, size: int, side: int, mirror: bool, top: int,
    ramps: np.ndarray, cells: np.ndarray, weights: np.ndarray,
) -> None:  # fmt: skip
    """Where in a picture of `side` pixels the strip from line `top` is sampled."""
    a, b, c, d, e, f, g, h, i = setting[:TWIN]
    u, v = 1 - size, 2 * top + 1 - size
    x0, y0, w0 = int32(a * u + b * v + c), int32(d * u + e * v + f), int32(g * u + h * v + i)
    xs, ys, ws = ramps[0], ramps[1], ramps[2]
    if g or h:  # one division and one product, whose results IEEE 754 fixes to the bit
        far, near = float32(4 * side << BITS), int32(1 << (DEPTH_BITS - 4))
        for k in range(len(cells)):
            shrink = float32(1 << DEPTH_BITS) / float32(max(int32(w0 + ws[k]), near))
            ramps[3, k] = int32(min(max(float32(int32(x0 + xs[k])) * shrink, -far), far))
            ramps[4, k] = int32(min(max(float32(int32(y0 + ys[k])) * shrink, -far), far))
        x0, y0, xs, ys = int32(0), int32(0), ramps[3], ramps[4]
    if mirror:
        for k in range(len(cells)):
            cells[k], weights[k] = _place(_reflect(int32(x0 + xs[k]), side), _reflect(int32(y0 + ys[k]), side), side)
    else:
        for k in range(len(cells)):
            cells[k], weights[k] = _place(int32(x0 + xs[k]), int32(y0 + ys[k]), side)


@inlined
def _lerp(start: int, end: int, weight: int) -> int:
    return int32(int32(start << WEIGHT_BITS) + int32(int32(end - start) * weight))


@kernel
def _blend(pairs: np.ndarray, cells: np.ndarray, weights: np.ndarray, strip: np.ndarray) -> None:
    for k in range(len(strip)):  # a pass of its own, as it alone cannot be vectorised
        cell = uint64(cells[k])
        cells[k] = uint32(pairs[cell]) | uint32(pairs[cell + uint64(1)]) << 16
    for k in range(len(strip)):
        fx, fy = int32(weights[k] & WEIGHT_MASK), int32(weights[k] >> 16)
        quad = cells[k]
        top = _lerp(int32(quad & 255), int32(quad >> 16 & 255), fx)
        low = _lerp(int32(quad >> 8 & 255), int32(quad >> 24), fx)
        strip[k] = int32(_lerp(top, low, fy) + (1 << (2 * WEIGHT_BITS - 1))) >> (2 * WEIGHT_BITS)
