"""The classical features of Zhou et al.'s comparison, from grey ROIs (n, size, size). Needs scikit-image."""

import functools

import numpy as np
import scipy.fft
from skimage.feature import local_binary_pattern
from skimage.filters import gabor_kernel
from skimage.measure import block_reduce

GABOR_CYCLES, GABOR_DIRECTIONS, GABOR_CELLS = (4, 8, 16), 6, 8  # cycles and cells along the ROI's side
LBP_NEIGHBOURS, LBP_RADIUS_PIXELS, LBP_CODES = 8, 2, 59  # 58 uniform patterns and one code for the rest


def gabor_magnitudes(images: np.ndarray) -> np.ndarray:
    """The root of the mean magnitude of each Gabor filter's response in each cell of a grid."""
    spectra, cell = scipy.fft.fft2(standardised(images)), images.shape[1] // GABOR_CELLS
    responses = (abs(scipy.fft.ifft2(spectra * gains)) for gains in _gabor_bank(images.shape[1]))
    cells = [block_reduce(response, (1, cell, cell), np.mean).reshape(len(images), -1) for response in responses]
    return np.sqrt(np.hstack(cells))


def lbp_histograms(images: np.ndarray, blocks: int) -> np.ndarray:
    """The root of the histogram of uniform local binary patterns in each of `blocks` × `blocks` parts."""
    along = np.arange(images.shape[1]) * blocks // images.shape[1]
    first_bin = (along[:, None] * blocks + along) * LBP_CODES
    codes = (local_binary_pattern(image, LBP_NEIGHBOURS, LBP_RADIUS_PIXELS, "nri_uniform") for image in images)
    counts = [np.bincount((first_bin + code.astype(int)).ravel(), minlength=blocks**2 * LBP_CODES) for code in codes]
    return np.sqrt(np.array(counts, np.float32))


def standardised(images: np.ndarray) -> np.ndarray:
    pixels = images.astype(np.float32)
    return (pixels - pixels.mean((1, 2), keepdims=True)) / np.maximum(pixels.std((1, 2), keepdims=True), 1)


@functools.cache
def _gabor_bank(size: int) -> list[np.ndarray]:
    """Each filter's spectrum. A kernel is folded about the origin, so that it shifts nothing."""
    bank = []
    for cycles in GABOR_CYCLES:
        for direction in range(GABOR_DIRECTIONS):
            kernel = gabor_kernel(cycles / size, np.pi * direction / GABOR_DIRECTIONS)
            folded = np.zeros((size, size), np.complex64)
            np.add.at(folded, np.ix_(*((np.arange(side) - side // 2) % size for side in kernel.shape)), kernel)
            bank.append(scipy.fft.fft2(folded))
    return bank
