"""The competitive code of Kong and Zhang (2004): the direction of the darkest line at each of 32×32 places."""

import functools

import numpy as np

from palmaug.matching import codes
from palmaug.matching.codes import CELLS, PLANES

ORIENTATIONS = 2 * PLANES
# The round Gabor filter that palmprint codes commonly use at 128 pixels, scaled to any size.
SIGMA_SIDES = 5.6179 / 128
CYCLES_A_SIDE = 0.0916 * 128
RADIUS_SIGMAS = 3
REACH_CELLS = 2  # how far a code is shifted either way, unless the caller says


def encode(images: np.ndarray) -> np.ndarray:
    """(n, 3, 4, 4) uint64 codes of grey ROIs (n, size, size). Two directions k steps of 30° apart differ in k bits."""
    winner = responses(images).argmin(1)
    return codes.pack((winner[:, None] - np.arange(1, PLANES + 1)[:, None, None]) % ORIENTATIONS < PLANES)


def similarity(probes: np.ndarray, gallery: np.ndarray, reach: int = REACH_CELLS) -> np.ndarray:
    """(probes, gallery): 1 minus the angular distance, so 1 for the same code and a little over ½ for strangers."""
    return 1 - codes.least_distances(probes, gallery, reach)


def responses(images: np.ndarray) -> np.ndarray:
    """(n, 6, 32, 32): the real part of each Gabor filter, less its answer to flat grey, at the centre of each cell."""
    count, size = images.shape[:2]
    down, across = _filters(size)
    # A few large products. With one for each image, BLAS's threads wait for each other wherever a core is busy.
    rows = down.reshape(-1, size) @ images.swapaxes(0, 1).astype(np.float32, order="C").reshape(size, count * size)
    rows = rows.reshape(*down.shape[:2], CELLS * count, size)
    return (rows @ across).sum(1).reshape(ORIENTATIONS, CELLS, count, CELLS).transpose(2, 0, 1, 3)


@functools.cache
def _filters(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each filter is a sum of four separable ones: (6, 4, 32, size) matrices for the left, and their mates."""
    sigma = SIGMA_SIDES * size
    offsets = np.arange(size) - ((np.arange(CELLS)[:, None] + 0.5) * size / CELLS - 0.5)
    bell = np.exp(-(offsets**2) / (2 * sigma**2)) * (abs(offsets) <= RADIUS_SIGMAS * sigma)
    bell /= bell.sum(1, keepdims=True)
    angles = np.pi * np.arange(ORIENTATIONS)[:, None, None] / ORIENTATIONS
    factors = []
    for part in (np.sin(angles), np.cos(angles)):
        wave = bell * np.exp(2j * np.pi * CYCLES_A_SIDE / size * part * offsets)
        factors.append((wave, wave.sum(2, keepdims=True) * bell))
    # At the edge the bell is cut off, so the answer to flat grey differs from cell to cell.
    (wave_y, flat_y), (wave_x, flat_x) = factors
    down = np.stack([wave_y.real, -wave_y.imag, -flat_y.real, flat_y.imag], 1)
    across = np.stack([wave_x.real, wave_x.imag, flat_x.real, flat_x.imag], 1)
    return down.astype(np.float32), np.ascontiguousarray(across.swapaxes(2, 3), np.float32)
