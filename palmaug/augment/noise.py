"""Gaussian and salt-and-pepper noise: rounded and clipped, never wrapped."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import int32, uint64

from palmaug.augment.tables import NORMAL, NORMAL_BITS, fixed
from palmaug.recipe.keys import word
from palmaug.system.jit import inlined, kernel

SIGMA_BITS = 8
NOISE_BITS = SIGMA_BITS + 12  # of sigma times a quantile

_word = inlined(word)


@kernel
def fill(key: np.uint64, words: np.ndarray) -> None:
    for k in range(len(words)):
        words[k] = _word(key, uint64(k))


def gaussian_settings(sigma_levels: np.ndarray) -> np.ndarray:
    return fixed(sigma_levels, SIGMA_BITS)


@kernel
def gaussian(images: np.ndarray, rows: np.ndarray, sigmas: np.ndarray, keys: np.ndarray) -> None:
    words = np.empty((images[0].size + 3) // 4, uint64)
    draws, noise = words.view(np.uint16), np.empty(images[0].size, np.int16)
    for k, row in enumerate(rows):
        image, sigma = images[row].reshape(-1), sigmas[k]
        fill(keys[k], words)
        for at in range(len(image)):
            noise[at] = NORMAL[draws[at] >> (16 - NORMAL_BITS)]
        for at in range(len(image)):
            level = int32(image[at] + (int32(noise[at] * sigma + (1 << (NOISE_BITS - 1))) >> NOISE_BITS))
            image[at] = min(max(level, int32(0)), int32(255))


def salt_pepper_settings(density: np.ndarray) -> np.ndarray:
    """Of the 65,536 values of a draw, how many give black; as many give white."""
    return fixed(density / 2, 16)


@kernel
def salt_pepper(images: np.ndarray, rows: np.ndarray, limits: np.ndarray, keys: np.ndarray) -> None:
    words = np.empty((images[0].size + 3) // 4, uint64)
    draws = words.view(np.uint16)
    for k, row in enumerate(rows):
        image, black, white = images[row].reshape(-1), limits[k], int32(2 * limits[k])
        fill(keys[k], words)
        for at in range(len(image)):
            draw, level = int32(draws[at]), image[at]
            image[at] = 0 if draw < black else 255 if draw < white else level
