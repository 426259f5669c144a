"""Functions that maths libraries round differently, in forms that give the same integers everywhere.

No entry of a table lies near enough to a rounding tie for a library's last digits to tip it; a test holds that.
"""

from statistics import NormalDist

import numpy as np

from palmaug.system.jit import inlined

NORMAL_BITS, NORMAL_UNIT = 14, 1 << 12
EXP_BITS, EXP_UNIT = 12, 1 << 15


def unrounded() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, quantile = 1 << NORMAL_BITS, NormalDist().inv_cdf
    lower = np.array([quantile((k + 0.5) / count) for k in range(count // 2)])
    normal = np.concatenate([lower, -lower[::-1]]) * NORMAL_UNIT
    halving = np.exp2(-np.arange(1 << EXP_BITS) / (1 << EXP_BITS)) * EXP_UNIT
    darkness = -np.log2(np.maximum(np.arange(256), 1) / 255) * (1 << 16)
    return normal, halving, darkness


# NORMAL: evenly spaced quantiles of the standard normal distribution, in 1/NORMAL_UNIT.
# HALVING: 2 to the power of −k/2^EXP_BITS, in 1/EXP_UNIT.  DARKNESS: −log2(level/255), in 1/65536.
NORMAL, HALVING, DARKNESS = (
    np.rint(table).astype(kind) for table, kind in zip(unrounded(), (np.int16, np.int32, np.int32), strict=True)
)


def fixed(values: np.ndarray, bits: int) -> np.ndarray:
    """As whole multiples of 2^−bits."""
    return np.rint(values * 2.0**bits).astype(np.int32)


@inlined
def high_half(first: np.uint16, second: np.uint16) -> np.uint16:
    """The upper 16 bits of a product: one vector instruction for sixteen pixels."""
    return np.uint16(np.uint32(first * second) >> 16)


def cos_sin(degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By Taylor series, since IEEE 754 fixes the result of + − × ÷ alone. Quarter turns only swap and negate."""
    quarters = np.floor(degrees / 90)
    angle = (degrees - 90 * quarters) * (np.pi / 180)
    square, cos, sin = angle * angle, np.ones_like(angle), np.ones_like(angle)
    for n in range(18, 0, -2):
        cos, sin = 1 - cos * square / (n * (n - 1)), 1 - sin * square / (n * (n + 1))
    cycle = np.stack([cos, -sin * angle, -cos, sin * angle])
    turns, each = quarters.astype(np.intp), np.arange(len(angle))
    return cycle[turns % 4, each], cycle[(turns - 1) % 4, each]
