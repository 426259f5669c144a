"""How far two captures of one palm lie apart. It counts in whole numbers, so every machine gets the same."""

import numpy as np

from palmaug.sources.photos.shrink import shrunk
from palmaug.system.jit import kernel

CELLS, REACH = 48, 8  # across a ROI, and the largest offset that is tried
SURROUND = 2  # cells on each side, against whose mean a cell is dark or bright


def offsets(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of ROIs, the length of the shift that best lays one on the other, in sides of the ROI."""
    shifts = np.empty((len(first), 2), np.int64)
    _best_shifts(_dark(first), _dark(second), shifts)
    return np.sqrt((shifts * shifts).sum(axis=1)) / CELLS


def _dark(rois: np.ndarray) -> np.ndarray:
    """1 for the cells that are darker than their neighbours, as lines are."""
    cells = shrunk(rois, CELLS).reshape(len(rois), CELLS, CELLS, -1).sum(axis=3, dtype=np.int32)
    padded, span = np.pad(cells, [(0, 0), (SURROUND,) * 2, (SURROUND,) * 2], "edge"), range(2 * SURROUND + 1)
    rows = np.sum([padded[:, k : k + CELLS] for k in span], axis=0)
    return (cells * len(span) ** 2 < np.sum([rows[:, :, k : k + CELLS] for k in span], axis=0)).view(np.uint8)


@kernel
def _best_shifts(first: np.ndarray, second: np.ndarray, shifts: np.ndarray) -> None:
    side = CELLS - 2 * REACH
    for k in range(len(first)):
        fewest = side * side + 1
        for down in range(2 * REACH + 1):
            for across in range(2 * REACH + 1):
                unlike = 0
                for y in range(side):
                    one, other = first[k, REACH + y, REACH:], second[k, down + y, across:]
                    for x in range(side):
                        unlike += one[x] ^ other[x]
                if unlike < fewest:
                    fewest, shifts[k, 0], shifts[k, 1] = unlike, across - REACH, down - REACH
