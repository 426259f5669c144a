"""Shrinking pictures. It uses whole numbers, so every machine gets the same."""

import numpy as np

from palmaug.sources.photos.stored import as_stored, thinned
from palmaug.system.jit import kernel

CELL_SAMPLES = 32  # pixels of a large photo that are read along a cell
WEIGHTS = {1: [256], 3: [77, 150, 29], 4: [77, 150, 29, 0]}  # BT.601, by the number of channels


def grey_cells(photo: np.ndarray, side: int) -> np.ndarray:
    """The photo's mean grey in `side`×`side` cells, in 1/256 grey level."""
    stored, cells = as_stored(thinned(photo, CELL_SAMPLES * side)), np.empty((side, side), np.uint16)
    rows = stored.block.reshape(len(stored.block), -1)
    rows.flags.writeable = False  # one compiled signature, whoever owns the pixels
    _shrink(rows, np.array(WEIGHTS[stored.block.shape[2]]), cells)
    return stored.upright(cells)


@kernel
def _shrink(rows: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> None:
    """Fill the square `cells` with the mean of the area that each covers, parts of pixels included.

    `rows` is (height, width × channels), and `weights` gives each channel's share of grey.
    """
    side, channels = len(cells), len(weights)
    height, width = len(rows), rows.shape[1] // channels
    sums = np.empty(rows.shape[1], np.uint32)
    # Lengths are in 1/side of a pixel: a pixel is then `side` long, and a cell `height` tall and `width` wide.
    for i in range(side):
        sums[:] = 0
        y, end = i * height // side, ((i + 1) * height + side - 1) // side
        while y < end:
            tall = np.uint32(min((y + 1) * side, (i + 1) * height) - max(y * side, i * height))
            if tall == side and y + 4 < end:  # four whole rows at once, which is twice as fast
                a, b, c, d = rows[y], rows[y + 1], rows[y + 2], rows[y + 3]
                for k in range(len(sums)):
                    sums[k] += tall * np.uint32(np.uint16(a[k] + b[k]) + np.uint16(c[k] + d[k]))
                y += 4
            else:
                row = rows[y]
                for k in range(len(sums)):
                    sums[k] += tall * np.uint32(row[k])
                y += 1
        for j in range(side):
            total = 0
            for x in range(j * width // side, ((j + 1) * width + side - 1) // side):
                wide = min((x + 1) * side, (j + 1) * width) - max(x * side, j * width)
                for channel in range(channels):
                    total += wide * weights[channel] * np.int64(sums[x * channels + channel])
            cells[i, j] = total // (height * width)


def shrunk(pictures: np.ndarray, side: int) -> np.ndarray:
    """A stack of uint8 pictures, grey or RGB, scaled to squares of this side by the mean of each pixel's area."""
    if pictures.ndim == 4:
        return np.stack([shrunk(pictures[..., plane], side) for plane in range(pictures.shape[3])], axis=3)
    halves = np.empty((len(pictures), side, side), np.uint16)  # half levels, so that the mean can be rounded
    rows = np.ascontiguousarray(pictures).view()
    rows.flags.writeable = False
    _shrink_each(rows, np.array([2]), halves)
    return ((halves + 1) >> 1).astype(np.uint8)


@kernel
def _shrink_each(pictures: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> None:
    for k in range(len(pictures)):
        _shrink(pictures[k], weights, cells[k])
