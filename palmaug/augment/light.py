"""Lighting: gamma, then gain and a gradient across the picture. Black stays black."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import int32, uint8, uint16, uint32

from palmaug.augment.planes import flat
from palmaug.augment.strips import STRIP, fill_ramp, scratch
from palmaug.augment.tables import DARKNESS, EXP_BITS, EXP_UNIT, HALVING, fixed, high_half
from palmaug.system.jit import inlined, lean_kernel

LEVEL_BITS, SLOPE_BITS = 6, 13  # fractional bits of a lit level and of the gradient's factor
SPARE_BITS = LEVEL_BITS + SLOPE_BITS - 16  # and of the upper half of their product


def lighting_settings(
    gain: np.ndarray, gamma: np.ndarray, x_gradient: np.ndarray, y_gradient: np.ndarray
) -> np.ndarray:
    return fixed(np.stack([gain, gamma, x_gradient, y_gradient], axis=1), 16)


def lighting(images: np.ndarray, rows: np.ndarray, settings: np.ndarray, keys: np.ndarray) -> None:
    size = images.shape[2]
    curves, ramp = np.zeros((2, 256), uint32), scratch(int32, STRIP // size * size)
    _light(flat(images), size, rows, settings, curves, ramp, *scratch(uint16, 2, STRIP))


@lean_kernel
def _light(
    images: np.ndarray, size: int, rows: np.ndarray, settings: np.ndarray,
    curves: np.ndarray, ramp: np.ndarray, factors: np.ndarray, lit: np.ndarray,
) -> None:  # fmt: skip
    lines = len(ramp) // size
    for k, row in enumerate(rows):
        _fill_curves(settings[k, 0], settings[k, 1], curves)
        across, down = (settings[k, 2] << 8) // size, (settings[k, 3] << 8) // size  # for half a pixel, in 2^−24
        fill_ramp(2 * across, 2 * down, size, ramp)
        for top in range(0, size, lines):
            first = int32((1 << 24) + across * (1 - size) + down * (2 * top + 1 - size))
            for at in range(len(ramp)):
                factors[at] = int32(first + ramp[at]) >> (24 - SLOPE_BITS)
            for plane in range(images.shape[1]):
                strip = images[row, plane, top * size : (top + lines) * size]
                _look_up(strip, curves, lit.view(uint32))
                for at in range(len(strip)):
                    level = uint16(high_half(lit[at], factors[at]) + (1 << (SPARE_BITS - 1)))
                    strip[at] = min(uint16(level >> SPARE_BITS), uint16(255))


@inlined
def _fill_curves(gain: int, gamma: int, curves: np.ndarray) -> None:
    """Each level once it is lit, in the lower and in the upper half of a word."""
    for level in range(1, 256):
        halvings = (DARKNESS[level] * gamma) >> (32 - EXP_BITS)
        share = HALVING[halvings & ((1 << EXP_BITS) - 1)] >> (halvings >> EXP_BITS)
        lit = (255 * share * gain // EXP_UNIT) >> (16 - LEVEL_BITS)
        curves[0, level], curves[1, level] = lit, lit << 16


@inlined
def _look_up(strip: np.ndarray, curves: np.ndarray, lit: np.ndarray) -> None:
    """Two pixels in each little-endian word: this loop cannot be vectorised, and its loads and stores limit it."""
    pairs = strip[: len(strip) // 2 * 2].view(uint16)
    for at in range(len(pairs)):
        lit[at] = curves[0, uint8(pairs[at])] | curves[1, uint8(pairs[at] >> 8)]
    if len(strip) % 2:
        lit[len(pairs)] = curves[0, strip[-1]]
