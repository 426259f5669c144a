"""Bilinear resampling in integers; beyond the edge lies black, or the picture mirrored.

Pixels are counted in halves from the centre, so a matrix turned by a quarter gives exactly the turned picture. Three
quarters of a photo's rotations are therefore copies of one made before, their twin.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
# Numba widens every result to 64 bits; casting it back is what lets the loops use narrow vector lanes.
from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint8, uint16, uint32, uint64

from palmaug.augment.planes import Pictures, flat
from palmaug.augment.strips import STRIP, fill_ramp, on_stack, scratch
from palmaug.augment.turns import half_turn, quarter_turn
from palmaug.system.jit import inlined, lean_kernel

BITS = 18  # fractional bits of a position
WEIGHT_BITS = 11  # of those, the ones that weigh the neighbours
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1
DEPTH_BITS = 24  # fractional bits of the perspective divisor
TWIN, TURNS = 9, 10  # columns of the settings, after the matrix
UNITS = np.array([[1 << (BITS - 1)] * 2 + [1 << BITS]] * 2 + [[1 << (DEPTH_BITS - 1)] * 2 + [1 << DEPTH_BITS]])

_three_strips = on_stack(uint8, 3 * STRIP)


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


class _Work(NamedTuple):
    """Scratch for one strip."""

    ramps: np.ndarray  # three rows of the matrix, and two for positions in perspective
    cells: np.ndarray
    weights: np.ndarray
    words: np.ndarray  # three for each sample in colour


def warp(
    pictures: Pictures, table: np.ndarray, pick: np.ndarray, rows: np.ndarray, mirror: bool, images: np.ndarray
) -> None:
    """Make `images[rows[k]]` from its picture with the settings `table[pick[k]]`.

    A picture may be larger than an image; their centres coincide.
    """
    (_, planes, size, _), side, strips = images.shape, pictures.side, scratch(int32, 10, STRIP)
    pairs, made = np.empty((side + 2) * (side + 3) * planes, uint16), np.full(len(table), -1)
    work = _Work(strips[:5], strips[5], strips[6], strips[7:].ravel())
    _warp(pictures, table, pick, rows, mirror, flat(images), size, pairs, made, work)


@lean_kernel
def _warp(
    pictures: Pictures, table: np.ndarray, pick: np.ndarray, rows: np.ndarray, mirror: bool, images: np.ndarray,
    size: int, pairs: np.ndarray, made: np.ndarray, work: _Work,
) -> None:  # fmt: skip
    (memory, starts, side), planes = pictures, images.shape[1]
    packed, packed_rim = -1, 0
    for k, row in enumerate(rows):
        setting = table[pick[k]]
        twin = made[setting[TWIN]] if setting[TWIN] >= 0 else -1
        made[pick[k]] = row
        if twin >= 0 and starts[twin] == starts[row] and (setting[TURNS] == 2 or size % 8 == 0):
            for plane in range(planes):
                if setting[TURNS] == 2:
                    half_turn(images[twin, plane], images[row, plane])
                else:
                    quarter_turn(images[twin, plane].view(uint64), size // 8, images[row, plane].view(uint64))
            continue
        rim = _unseen_rim(setting, size, side)
        if packed != starts[row] or rim < packed_rim:
            packed, packed_rim = starts[row], rim
            _pack(memory[packed:], side, planes, rim, mirror, pairs)
        _resample(pairs, setting, size, side, mirror and not rim, work, images[row])


@inlined
def _resample(
    pairs: np.ndarray, setting: np.ndarray, size: int, side: int, mirror: bool, work: _Work, image: np.ndarray
) -> None:
    lines = STRIP // size
    for axis in range(3 if setting[6] or setting[7] else 2):
        fill_ramp(2 * setting[3 * axis], 2 * setting[3 * axis + 1], size, work.ramps[axis, : lines * size])
    for top in range(0, size, lines):
        cells = work.cells[: min(lines, size - top) * size]
        _locate(setting, size, side, mirror, top, work.ramps, cells, work.weights)
        if len(image) == 1:
            _blend_grey(pairs, cells, work.weights, image[0, top * size :])
        else:
            _blend_colour(pairs, cells, work.weights, work.words, image, top * size)


@inlined
def _unseen_rim(setting: np.ndarray, size: int, side: int) -> int:
    """Pixels at each edge of the picture that no sample touches. In perspective any may be."""
    a, b, c, d, e, f, g, h, _ = setting[:TWIN]
    reach = max((abs(a) + abs(b)) * size + abs(c), (abs(d) + abs(e)) * size + abs(f)) >> BITS
    return 0 if g or h else max(side // 2 - reach - 3, 0)


@inlined
def _pack(picture: np.ndarray, side: int, planes: int, rim: int, mirror: bool, pairs: np.ndarray) -> None:
    """Put each byte of the bordered picture beside the one below it, so that all that a sample needs lies together."""
    line = side * planes
    for y in range(rim, side + 2 - rim):
        upper, lower = min(max(y - 1, 0), side - 1) * line, min(y, side - 1) * line
        shown = uint16((0x00FF if mirror or 0 < y <= side else 0) | (0xFF00 if mirror or y < side else 0))
        start, skipped = (y * (side + 3) + 1) * planes, rim * planes
        for k in range(line - 2 * skipped):
            at = skipped + k
            pairs[uint64(start + at)] = (picture[uint64(upper + at)] | picture[uint64(lower + at)] << 8) & shown
        for k in range(0 if rim else planes):
            first, last = uint64(start + k), uint64(start + line - planes + k)
            pairs[first - uint64(planes)], pairs[last + uint64(planes)] = pairs[first] * mirror, pairs[last] * mirror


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


@inlined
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


@inlined
def _sample(left: int, right: int, weights: int) -> int:
    """From the pairs to the left and to the right of a position, in the lower halves of two words."""
    fx, fy = int32(weights & WEIGHT_MASK), int32(weights >> 16)
    top = _lerp(int32(left & 255), int32(right & 255), fx)
    low = _lerp(int32(left >> 8 & 255), int32(right >> 8 & 255), fx)
    return int32(_lerp(top, low, fy) + (1 << (2 * WEIGHT_BITS - 1))) >> (2 * WEIGHT_BITS)


@inlined
def _word(pairs: np.ndarray, at: int) -> int:
    """Two pairs, which the compiler fetches with one load."""
    return uint32(pairs[uint64(at)]) | uint32(pairs[uint64(at + 1)]) << 16


@inlined
def _blend_grey(pairs: np.ndarray, cells: np.ndarray, weights: np.ndarray, strip: np.ndarray) -> None:
    for k in range(len(cells)):  # a pass of its own, as it alone is not vectorised; a vector gather is no quicker
        cells[k] = _word(pairs, uint32(cells[k]))
    for k in range(len(cells)):
        strip[k] = _sample(cells[k], int32(cells[k] >> 16), weights[k])


@inlined
def _blend_colour(
    pairs: np.ndarray, cells: np.ndarray, weights: np.ndarray, words: np.ndarray, image: np.ndarray, start: int
) -> None:
    """A sample's six pairs are red, green and blue to its left, and then to its right."""
    for k in range(len(cells)):
        at = 3 * uint32(cells[k])
        words[3 * k], words[3 * k + 1], words[3 * k + 2] = _word(pairs, at), _word(pairs, at + 2), _word(pairs, at + 4)
    levels = _three_strips()
    for k in range(len(cells)):
        first, second, third, weight = words[3 * k], words[3 * k + 1], words[3 * k + 2], weights[k]
        levels[k] = _sample(first, int32(second >> 16), weight)
        levels[STRIP + k] = _sample(int32(first >> 16), third, weight)
        levels[2 * STRIP + k] = _sample(second, int32(third >> 16), weight)
    for plane in range(3):
        strip = image[plane, start:]
        for k in range(len(cells)):
            strip[k] = levels[plane * STRIP + k]
