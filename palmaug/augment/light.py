"""Lighting: gamma, then gain and a gradient across the picture. Black stays black."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import int32, uint8, uint16, uint32, uint64

from palmaug.augment.tables import DARKNESS, EXP_BITS, EXP_UNIT, HALVING, fixed
from palmaug.system.jit import kernel

LEVEL_BITS, SLOPE_BITS = 6, 13  # fractional bits of a lit level and of the gradient's factor


def lighting_settings(
    gain: np.ndarray, gamma: np.ndarray, x_gradient: np.ndarray, y_gradient: np.ndarray
) -> np.ndarray:
    return fixed(np.stack([gain, gamma, x_gradient, y_gradient], axis=1), 16)


@kernel
def lighting(images: np.ndarray, rows: np.ndarray, settings: np.ndarray, keys: np.ndarray) -> None:
    size = images.shape[1]
    curve, lit, ramp = np.zeros(256, uint32), np.empty(size * size, uint16), np.empty(size, int32)
    for k, row in enumerate(rows):
        gain, gamma, x_gradient, y_gradient = settings[k]
        for level in range(1, 256):
            halvings = (DARKNESS[level] * gamma) >> (32 - EXP_BITS)
            share = HALVING[halvings & ((1 << EXP_BITS) - 1)] >> (halvings >> EXP_BITS)
            curve[level] = (255 * share * gain // EXP_UNIT) >> (16 - LEVEL_BITS)
        image = images[row].reshape(-1)
        _look_up(image, curve, lit)
        across, down = (x_gradient << 8) // size, (y_gradient << 8) // size  # for half a pixel, in 2^−24
        for x in range(size):
            ramp[x] = across * (2 * x + 1 - size)
        for y in range(size):
            start, middle = uint64(y * size), int32((1 << 24) + down * (2 * y + 1 - size))
            for x in range(size):
                factor = int32(int32(middle + ramp[x]) >> (24 - SLOPE_BITS))
                product = int32(int32(lit[start + uint64(x)] * factor) + (1 << (LEVEL_BITS + SLOPE_BITS - 1)))
                image[start + uint64(x)] = min(max(int32(product >> (LEVEL_BITS + SLOPE_BITS)), int32(0)), int32(255))


@kernel
def _look_up(image: np.ndarray, curve: np.ndarray, lit: np.ndarray) -> None:
    """Two pixels in each little-endian word: this loop cannot be vectorised, and its loads and stores limit it."""
    even, upper = len(image) // 2 * 2, curve << uint32(16)
    pairs, lit_pairs = image[:even].view(uint16), lit[:even].view(uint32)
    for at in range(len(pairs)):
        lit_pairs[at] = curve[uint8(pairs[at])] | upper[uint8(pairs[at] >> 8)]
    lit[-1] = curve[image[-1]]
