"""Gains on the three frequency bands that two Gaussian blurs divide.

The blurs have the bytes of `blur.py`'s. Their weights and the distance between two lines are constants here, which lets
one loop add all the taps of both.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
import numpy as np
from numpy import int32, uint16, uint32, uint64

from palmaug.augment.blur import LEVEL_BITS, SIGMA_BITS, taps_of
from palmaug.augment.planes import flat
from palmaug.augment.strips import on_stack, scratch
from palmaug.augment.tables import fixed, high_half
from palmaug.recipe.recipes import MAX_SIZE
from palmaug.system.jit import inlined, lean_kernel

GAIN_BITS = 10  # fractional bits
# Blurs of 1 and 3 pixels part the high, mid and low bands.
FINE, COARSE = (taps_of.py_func(sigma << SIGMA_BITS) for sigma in (1, 3))  # type: ignore[attr-defined]
RADIUS = len(COARSE) - 1
LINES = 8  # that are blurred at a time
LANES = 32  # levels in the widest vector. A line is worked in whole vectors, and has a spare one before it
PITCH = MAX_SIZE + LANES  # levels from one line of scratch to the next

_halfway = on_stack(uint16, (LINES + 1) * PITCH)  # for a blur after its first pass


def frequency_settings(low_gain: np.ndarray, mid_gain: np.ndarray, high_gain: np.ndarray) -> np.ndarray:
    return fixed(np.stack([low_gain, mid_gain, high_gain], axis=1), GAIN_BITS)


def frequency(images: np.ndarray, rows: np.ndarray, gains: np.ndarray, keys: np.ndarray) -> None:
    size = images.shape[2]
    levels = scratch(uint16, (size + 2 * RADIUS) * PITCH)
    _frequency(flat(images), size, rows, gains, levels, scratch(uint16, 2, LINES * size + LANES))


@lean_kernel
def _frequency(
    images: np.ndarray, size: int, rows: np.ndarray, gains: np.ndarray, levels: np.ndarray, blurs: np.ndarray
) -> None:
    for k, row in enumerate(rows):
        for plane in range(images.shape[1]):
            image = images[row, plane]
            mean = _load(image, size, levels)
            for top in range(0, size, LINES):
                _blur_twice(levels[top * PITCH :], min(LINES, size - top), size, blurs)
                _mix(blurs, mean, gains[k], image[top * size : (top + LINES) * size])


@inlined
def _load(image: np.ndarray, size: int, levels: np.ndarray) -> int:
    """Put the image's lines into `levels`, with the first and the last repeated; and give the mean level."""
    for y in range(size + 2 * RADIUS):
        start = min(max(y - RADIUS, 0), size - 1) * size
        for x in range(size):
            levels[uint64(y * PITCH + x)] = image[uint64(start + x)] << LEVEL_BITS
    total = uint32(0)
    for at in range(len(image)):
        total = uint32(total + image[at])
    return (total << LEVEL_BITS) // len(image)


@inlined
def _blur_twice(levels: np.ndarray, lines: int, size: int, blurs: np.ndarray) -> None:
    """Fill `blurs` with the fine and the coarse blur of so many lines: first down, and then across."""
    fine, coarse, width = _halfway(), _halfway(), -(-size // LANES) * LANES
    for y in range(lines):
        for x in range(width):
            at, to = (y + RADIUS) * PITCH + x, uint64(y * PITCH + LANES + x)
            fine[to], coarse[to] = _both(levels, levels, at, PITCH)
    for y in range(lines):
        _repeat_ends(fine, y * PITCH + LANES, size, len(FINE) - 1)
        _repeat_ends(coarse, y * PITCH + LANES, size, RADIUS)
    for y in range(lines):
        for x in range(width):
            to = uint64(y * size + x)
            blurs[0, to], blurs[1, to] = _both(fine, coarse, y * PITCH + LANES + x, 1)


@inlined
def _repeat_ends(levels: np.ndarray, start: int, size: int, count: int) -> None:
    first, last = levels[uint64(start)], levels[uint64(start + size - 1)]
    for k in range(count):
        levels[uint64(start - 1 - k)], levels[uint64(start + size + k)] = first, last


@inlined
def _both(fine: np.ndarray, coarse: np.ndarray, at: int, step: int) -> tuple[int, int]:
    """One pass of each blur. The taps are spelt out, since a loop over them would be the one that is vectorised."""
    near = _tap(fine, at, 0, FINE[0]) + _three_taps(fine, at, step, FINE, 1)
    far = uint16(_tap(coarse, at, 0, COARSE[0]) + _three_taps(coarse, at, step, COARSE, 1))
    far = uint16(far + _three_taps(coarse, at, step, COARSE, 4) + _three_taps(coarse, at, step, COARSE, 7))
    return uint16(near + (len(FINE) - 1) // 2), uint16(far + RADIUS // 2)  # plus what the products lose by being cut


@inlined
def _three_taps(levels: np.ndarray, at: int, step: int, taps: np.ndarray, k: int) -> int:
    first, second = _tap(levels, at, k * step, taps[k]), _tap(levels, at, (k + 1) * step, taps[k + 1])
    return uint16(first + second + _tap(levels, at, (k + 2) * step, taps[k + 2]))


@inlined
def _tap(levels: np.ndarray, at: int, reach: int, weight: int) -> int:
    return high_half(uint16(levels[uint64(at - reach)] + levels[uint64(at + reach)]), weight)


@inlined
def _mix(blurs: np.ndarray, mean: int, gains: np.ndarray, strip: np.ndarray) -> None:
    low, mid, high, bits = gains[0], gains[1], gains[2], LEVEL_BITS + GAIN_BITS
    base = int32(mean * ((1 << GAIN_BITS) - low) + (1 << (bits - 1)))
    coarse_gain, fine_gain, own_gain = int32(low - mid), int32(mid - high), int32(high << LEVEL_BITS)
    for at in range(len(strip)):
        smooth = int32(int32(fine_gain * int32(blurs[0, at])) + int32(coarse_gain * int32(blurs[1, at])))
        level = int32(int32(base + smooth + int32(own_gain * int32(strip[at]))) >> bits)
        strip[at] = min(max(level, int32(0)), int32(255))
