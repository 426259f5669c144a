"""Gaussian blur. Beyond the edge, the edge repeats."""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
import numpy as np
from numpy import uint16

from palmaug.augment.tables import EXP_BITS, HALVING, fixed, high_half
from palmaug.system.jit import inlined, kernel

SIGMA_BITS, LEVEL_BITS = 12, 7  # fractional bits
MAX_RADIUS = 24  # pixels: three times the largest sigma
HALF_LOG2_E = 47274  # log2(e) / 2, in 1/65536

Pair = tuple[np.ndarray, np.ndarray, int]


def blur_settings(sigma_pixels: np.ndarray) -> np.ndarray:
    return fixed(sigma_pixels, SIGMA_BITS)


@kernel
def blur(images: np.ndarray, rows: np.ndarray, sigmas: np.ndarray, keys: np.ndarray) -> None:
    size = images.shape[2]
    scratch = np.zeros((2, (size + 2 * MAX_RADIUS) ** 2), uint16)
    for k, row in enumerate(rows):
        taps = taps_of(sigmas[k])
        for plane in range(images.shape[1]):
            smooth = _smooth(images[row, plane], taps, scratch)
            for y in range(size):
                line, levels = images[row, plane, y], smooth[y]
                for x in range(size):
                    line[x] = uint16(levels[x] + (1 << (LEVEL_BITS - 1))) >> LEVEL_BITS


@kernel
def _smooth(image: np.ndarray, taps: np.ndarray, scratch: np.ndarray) -> np.ndarray:
    """The blurred image in 2^−LEVEL_BITS levels: the first columns of a view of `scratch`."""
    size, radius = len(image), len(taps) - 1
    width, first, second = size + 2 * radius, scratch[0], scratch[1]
    for y in range(width):
        source, line = image[min(max(y - radius, 0), size - 1)], first[y * width :]
        middle, end = line[radius:], line[radius + size :]
        for x in range(size):
            middle[x] = source[x] << LEVEL_BITS
        for x in range(radius):
            line[x], end[x] = middle[0], middle[size - 1]
    _convolve(first, taps, width, second[: size * width])
    _convolve(second, taps, 1, first[: size * width - 2 * radius])
    return first[: size * width].reshape(size, width)


@kernel
def taps_of(sigma: int) -> np.ndarray:
    """Weights in 1/65536 from the centre out to three sigmas. The centre's is halved, as it is added twice."""
    weights = np.zeros(1 + ((3 * sigma + (1 << SIGMA_BITS) - 1) >> SIGMA_BITS), np.int64)
    for k in range(len(weights)):
        halvings = (k * k * HALF_LOG2_E << (2 * SIGMA_BITS + EXP_BITS - 16)) // max(sigma * sigma, 1)
        weights[k] = HALVING[halvings & ((1 << EXP_BITS) - 1)] >> min(halvings >> EXP_BITS, 31)
    total, taps = 2 * weights.sum() - weights[0], np.empty(len(weights), uint16)
    taps[0] = 1 << 15
    for k in range(1, len(weights)):
        taps[k] = ((weights[k] << 16) + total // 2) // total
        taps[0] -= taps[k]
    return taps


@inlined
def _convolve(source: np.ndarray, taps: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Several taps in each pass, which spares loading and storing `out`."""
    radius = len(taps) - 1
    lost = uint16(radius // 2)  # what the products lose by being cut, on average
    first, second, third, fourth = (
        _pair(source, taps, stride, 0), _pair(source, taps, stride, 1),
        _pair(source, taps, stride, 2), _pair(source, taps, stride, 3),
    )  # fmt: skip
    for at in range(len(out)):
        out[at] = lost + _weigh(first, at) + _weigh(second, at) + _weigh(third, at) + _weigh(fourth, at)
    for k in range(4, len(taps), 3):
        first, second = _pair(source, taps, stride, k), _pair(source, taps, stride, k + 1)
        third = _pair(source, taps, stride, k + 2)
        for at in range(len(out)):
            out[at] += _weigh(first, at) + _weigh(second, at) + _weigh(third, at)


@inlined
def _pair(source: np.ndarray, taps: np.ndarray, stride: int, k: int) -> Pair:
    """The pixels `k` before and `k` after, and their weight, which is 0 past the last tap."""
    radius = len(taps) - 1
    reach, tap = (k, taps[k]) if k <= radius else (0, uint16(0))
    return source[(radius - reach) * stride :], source[(radius + reach) * stride :], tap


@inlined
def _weigh(pair: Pair, at: int) -> int:
    before, after, tap = pair
    # This is 0, but the compiler cannot tell. It would widen a constant tap to 32 bits, which halves the loop's speed.
    zero = before[at] >> (8 + LEVEL_BITS)
    return high_half(uint16(before[at] + after[at]), uint16(tap | zero))
