"""Ergen and Tümen's features: an autoregressive model of the image's spectrum, read along a spiral."""

import functools
from collections.abc import Callable
from typing import Literal

import numpy as np
import scipy.fft
import scipy.ndimage

Filter = Literal["none", "median", "gaussian"]
Part = Literal["real", "imaginary", "absolute"]
PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"real": np.real, "imaginary": np.imag, "absolute": np.abs}
FILTER_PIXELS, FILTER_SIGMA_PIXELS = 3, 0.8
TRANSFORM_IMAGES = 16  # at once, so that the spectra stay in the cache
SILENCE = 1e-20  # a mean square below this, in grey levels squared, is rounding: a flat image has no imaginary part


def denoised(images: np.ndarray, kind: Filter) -> np.ndarray:
    if kind == "median":
        return scipy.ndimage.median_filter(images, (1, FILTER_PIXELS, FILTER_PIXELS))
    if kind == "gaussian":
        return scipy.ndimage.gaussian_filter(images.astype(float), (0, FILTER_SIGMA_PIXELS, FILTER_SIGMA_PIXELS))
    return images


@functools.cache
def spiral(size: int) -> np.ndarray:
    """Flat indices into an unshifted (size, size) spectrum, from the zero frequency outwards.

    Each step goes to a neighbour in the shifted spectrum: left, up, right, right, down, down and so on.
    """
    y, x = np.indices((size, size)) - size // 2
    ring = np.maximum(abs(y), abs(x))
    left, top, right = (x == -ring) & (y < ring), y == -ring, x == ring
    along = np.select([left, top, right], [ring - y, 3 * ring + x, 5 * ring + y], 7 * ring - x)
    order = np.lexsort((along.ravel(), ring.ravel()))
    return ((y % size) * size + x % size).ravel()[order]


def ar_features(images: np.ndarray, part: Part, order: int) -> np.ndarray:
    """(n, order) Yule-Walker coefficients.

    Neither the image nor the signal loses its mean, and the autocorrelation is the biased one: the zero frequency at
    the head of the signal is what ties the coefficients to the spectrum's values.
    """
    count, size, _ = images.shape
    length = scipy.fft.next_fast_len(size * size + order, real=True)
    lags = np.empty((order + 1, count))
    for start in range(0, count, TRANSFORM_IMAGES):
        some = slice(start, start + TRANSFORM_IMAGES)
        spectra = scipy.fft.fft2(images[some].astype(np.float64), norm="forward").reshape(-1, size * size)
        transform = scipy.fft.rfft(PARTS[part](spectra)[:, spiral(size)], length)
        lags[:, some] = scipy.fft.irfft(transform.real**2 + transform.imag**2, length)[:, : order + 1].T
    return _levinson(lags / (size * size)).T


def _levinson(lags: np.ndarray) -> np.ndarray:
    """Solve the Yule-Walker equations of every column at once. SciPy's Toeplitz solver takes one system a call."""
    coefficients = np.zeros_like(lags[1:])
    error = np.where(lags[0] > SILENCE, lags[0], np.inf)  # a silent signal gets zeros
    for k in range(len(coefficients)):
        known = coefficients[:k]
        reflection = (lags[k + 1] - np.einsum("ij,ij->j", known, lags[k:0:-1])) / error
        known -= reflection * known[::-1]
        coefficients[k] = reflection
        error *= 1 - reflection**2
    return coefficients
