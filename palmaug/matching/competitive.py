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
    down, across, to_flat = _filters(size)
    # A few large products. With one for each image, BLAS's threads wait for each other wherever a core is busy.
    rows = down.reshape(-1, size) @ images.swapaxes(0, 1).astype(np.float32, order="C").reshape(size, count * size)
    terms = (rows.reshape(len(down), CELLS * count, size) @ across).reshape(len(down), CELLS, count, CELLS)
    grey, at_0, even_30, even_60, at_90, odd_30, odd_60 = terms
    waves = np.stack([at_0, even_30 - odd_30, even_60 - odd_60, at_90, even_60 + odd_60, even_30 + odd_30])
    waves -= to_flat[:, :, None] * grey
    return waves.transpose(2, 0, 1, 3)


@functools.cache
def _filters(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Seven separable terms, as (7, 32, size) matrices for the left and their mates; and the answers to flat grey.

    A direction and its mirror image, such as 30° and 150°, are the difference and the sum of the same two terms.
    """
    sigma = SIGMA_SIDES * size
    offsets = np.arange(size) - ((np.arange(CELLS)[:, None] + 0.5) * size / CELLS - 0.5)
    bell = np.exp(-(offsets**2) / (2 * sigma**2)) * (abs(offsets) <= RADIUS_SIGMAS * sigma)
    bell /= bell.sum(1, keepdims=True)
    angles = np.pi * np.arange(ORIENTATIONS)[:, None, None] / ORIENTATIONS
    waves = [bell * np.exp(2j * np.pi * CYCLES_A_SIDE / size * part(angles) * offsets) for part in (np.sin, np.cos)]
    down, across = (np.array([bell, *wave[:4].real, *wave[1:3].imag], np.float32) for wave in waves)
    # At the edge the bell is cut off, so the answer to flat grey differs from cell to cell.
    to_flat = (waves[0].sum(2)[:, :, None] * waves[1].sum(2)[:, None]).real
    return down, np.ascontiguousarray(across.swapaxes(1, 2)), to_flat.astype(np.float32)
