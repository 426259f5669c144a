"""Bilinear resampling in integers; samples beyond the edge count as 0.

Pixels are counted in halves from the centre, so a matrix turned by a quarter gives exactly the turned picture. Three
quarters of a photo's rotations are therefore copies of one made before, their twin.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload"
# Numba widens every result to 64 bits; casting it back is what lets the loops use narrow vector lanes.
import numpy as np
from numpy import float32, int32, uint8, uint32, uint64

from palmaug.jit import kernel

BITS = 18  # fractional bits of a position
WEIGHT_BITS = 11  # of those, the ones that weigh the neighbours
DEPTH_BITS = 24  # fractional bits of the perspective divisor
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
    rois: np.ndarray, which: np.ndarray, table: np.ndarray, pick: np.ndarray, rows: np.ndarray, images: np.ndarray
) -> None:
    """Make `images[rows[k]]` from `rois[which[rows[k]]]` with the settings `table[pick[k]]`."""
    size = rois.shape[1]
    padded, quads = np.zeros((size + 3) ** 2, uint8), np.empty((size + 2) * (size + 3) - 1, uint32)
    xs, ys = np.empty(size * size, int32), np.empty(size * size, int32)
    cells = np.empty(size * size, uint32)
    made, packed = np.full(len(table), -1), -1
    for k, row in enumerate(rows):
        setting, image = table[pick[k]], images[row].reshape(-1)
        twin = made[setting[TWIN]] if setting[TWIN] >= 0 else -1
        if twin >= 0 and which[twin] == which[row]:
            _turn(images[twin].reshape(-1), size, setting[TURNS], image)
        else:
            if packed != which[row]:
                packed = which[row]
                _pack(rois[packed], padded, quads)
            _locate(setting, size, xs, ys)
            _blend(quads, size, xs, ys, cells, image)
        made[pick[k]] = row


@kernel
def _pack(roi: np.ndarray, padded: np.ndarray, quads: np.ndarray) -> None:
    """Put each 2×2 neighbourhood of the black-bordered ROI into one word, so that a sample takes one load."""
    size = len(roi)
    for y in range(size):
        source, line = roi[y], padded[(y + 1) * (size + 3) + 1 :]
        for x in range(size):
            line[x] = source[x]
    right, below, across = padded[1:], padded[size + 3 :], padded[size + 4 :]
    for k in range(len(quads)):
        quads[k] = padded[k] | right[k] << 8 | below[k] << 16 | across[k] << 24


@kernel
def _locate(setting: np.ndarray, size: int, xs: np.ndarray, ys: np.ndarray) -> None:
    """Where in the ROI each pixel is sampled, from the centre, in 2^−BITS pixel."""
    a, b, c, d, e, f, g, h, i = setting[:TWIN]
    far, near = float32(size << BITS), int32(1 << (DEPTH_BITS - 4))
    for y in range(size):
        u, v, xs_row, ys_row = 1 - size, 2 * y + 1 - size, xs[y * size :], ys[y * size :]
        x0, y0, w0 = a * u + b * v + c, d * u + e * v + f, g * u + h * v + i
        if g == 0 and h == 0:
            for x in range(size):
                xs_row[x], ys_row[x] = x0 + 2 * a * x, y0 + 2 * d * x
        else:  # one division and one product, whose results IEEE 754 fixes to the bit
            for x in range(size):
                shrink = float32(1 << DEPTH_BITS) / float32(max(int32(w0 + 2 * g * x), near))
                xs_row[x] = int32(min(max(float32(int32(x0 + 2 * a * x)) * shrink, -far), far))
                ys_row[x] = int32(min(max(float32(int32(y0 + 2 * d * x)) * shrink, -far), far))


@kernel
def _blend(quads: np.ndarray, size: int, xs: np.ndarray, ys: np.ndarray, cells: np.ndarray, image: np.ndarray) -> None:
    """Three passes, because only the middle one cannot be vectorised."""
    centre = int32(((size + 1) << (BITS - 1)) + (1 << (BITS - WEIGHT_BITS - 1)))
    last, stride, zero = int32((size + 1) << BITS), int32(size + 3), int32(0)
    for k in range(len(image)):
        x, y = min(max(int32(xs[k] + centre), zero), last), min(max(int32(ys[k] + centre), zero), last)
        xs[k], ys[k], cells[k] = x, y, (y >> BITS) * stride + (x >> BITS)
    for k in range(len(image)):
        cells[k] = quads[cells[k]]
    for k in range(len(image)):
        fx = (xs[k] >> (BITS - WEIGHT_BITS)) & ((1 << WEIGHT_BITS) - 1)
        fy = (ys[k] >> (BITS - WEIGHT_BITS)) & ((1 << WEIGHT_BITS) - 1)
        quad = int32(cells[k])
        p, q, r, s = quad & 255, quad >> 8 & 255, quad >> 16 & 255, quad >> 24 & 255
        top, low = (p << WEIGHT_BITS) + (q - p) * fx, (r << WEIGHT_BITS) + (s - r) * fx
        image[k] = int32((top << WEIGHT_BITS) + (low - top) * fy + (1 << (2 * WEIGHT_BITS - 1))) >> (2 * WEIGHT_BITS)


@kernel
def _turn(source: np.ndarray, size: int, turns: int, image: np.ndarray) -> None:
    if turns == 2:
        for k in range(len(image)):
            image[k] = source[uint64(len(image) - 1 - k)]
    else:
        for y in range(size):
            line, column = image[y * size :], source[size - 1 - y :]
            for x in range(size):
                line[x] = column[uint64(x * size)]
