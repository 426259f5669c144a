"""Gaussian and salt-and-pepper noise: rounded and clipped, never wrapped."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import int16, int32, uint16, uint32, uint64

from palmaug.augment.planes import flat
from palmaug.augment.strips import scratch
from palmaug.augment.tables import NORMAL, NORMAL_BITS, fixed
from palmaug.recipe.keys import word
from palmaug.system.jit import inlined, kernel, lean_kernel

SIGMA_BITS = 8
NOISE_BITS = SIGMA_BITS + 12  # of sigma times a quantile

_word = inlined(word)


@kernel
def fill(key: np.uint64, words: np.ndarray) -> None:
    for k in range(len(words)):
        words[k] = _word(key, uint64(k))


def gaussian_settings(sigma_levels: np.ndarray) -> np.ndarray:
    return fixed(sigma_levels, SIGMA_BITS)


def gaussian(images: np.ndarray, rows: np.ndarray, sigmas: np.ndarray, keys: np.ndarray) -> None:
    """A pixel's planes share its noise."""
    words = _words_for(images)
    _gaussian(flat(images), rows, sigmas, keys, NORMAL.view(uint16), words, words.view(uint32), words.view(int16))


@lean_kernel
def _gaussian(
    images: np.ndarray, rows: np.ndarray, sigmas: np.ndarray, keys: np.ndarray, quantiles: np.ndarray,
    words: np.ndarray, pairs: np.ndarray, noise: np.ndarray,
) -> None:  # fmt: skip
    """`words`, `pairs` and `noise` are one memory. The table is an argument, or its look-up is vectorised, badly."""
    for k, row in enumerate(rows):
        fill(keys[k], words)
        for at in range(len(pairs)):
            first, second = uint16(pairs[at]) >> (16 - NORMAL_BITS), pairs[at] >> (32 - NORMAL_BITS)
            pairs[at] = quantiles[uint32(first)] | quantiles[uint32(second)] << 16
        sigma = sigmas[k]
        for at in range(len(noise)):
            noise[at] = int32(noise[at] * sigma + (1 << (NOISE_BITS - 1))) >> NOISE_BITS
        for plane in range(images.shape[1]):
            image = images[row, plane]
            for at in range(len(image)):
                image[at] = min(max(int16(image[at] + noise[at]), int16(0)), int16(255))


def salt_pepper_settings(density: np.ndarray) -> np.ndarray:
    """Of the 65,536 values of a draw, how many give black; as many give white."""
    return fixed(density / 2, 16)


def salt_pepper(images: np.ndarray, rows: np.ndarray, limits: np.ndarray, keys: np.ndarray) -> None:
    words = _words_for(images)
    _salt_pepper(flat(images), rows, limits, keys, words, words.view(uint16))


@lean_kernel
def _salt_pepper(
    images: np.ndarray, rows: np.ndarray, limits: np.ndarray, keys: np.ndarray, words: np.ndarray, draws: np.ndarray
) -> None:
    for k, row in enumerate(rows):
        black, white = limits[k], int32(2 * limits[k])
        fill(keys[k], words)
        for plane in range(images.shape[1]):
            image = images[row, plane]
            for at in range(len(image)):
                draw, level = int32(draws[at]), image[at]
                image[at] = 0 if draw < black else 255 if draw < white else level


def _words_for(images: np.ndarray) -> np.ndarray:
    """Room for 16 random bits a pixel."""
    return scratch(uint64, (images[0, 0].size + 3) // 4)
