"""Cutting the ROI out of a photo, in integers, so that every machine gets the same bytes."""

import math

import numpy as np

from palmaug.roi.geometry import UNIT, Geometry
from palmaug.system.jit import inlined, kernel

RED, GREEN, BLUE = 19595, 38470, 7471  # ITU-R BT.601 luma, in 1/65536
MAX_SAMPLES = 2048  # along a side; past it samples lie over a pixel apart, which bounds the time for any geometry
BITS = 24  # fractional bits of a sample's position


def cut(photo: np.ndarray, geometry: Geometry, size: int) -> np.ndarray:
    """The grey (size, size) ROI. A pixel is the mean of bilinear samples spread evenly over its area.

    Beyond the photo its edge repeats.
    """
    x, y, ax, ay, bx, by = geometry
    longest = math.isqrt(max(ax * ax + ay * ay, bx * bx + by * by))
    taps = min(max(1, -(-longest // (UNIT * size))), max(1, MAX_SAMPLES // size))
    scale = (1 << BITS) // UNIT
    ax, ay, bx, by = (edge * scale // (size * taps) for edge in (ax, ay, bx, by))
    half = 1 << (BITS - 9)  # rounds positions to the 8 bits that weigh the neighbours
    x, y = x * scale + (ax + bx) // 2 + half, y * scale + (ay + by) // 2 + half
    flat = np.ascontiguousarray(photo).reshape(-1)
    flat.flags.writeable = False  # one compiled signature, whoever owns the pixels
    roi = np.empty((size, size), np.uint8)
    _sample(flat, photo.shape[0], photo.shape[1], photo.ndim == 3, x, y, ax, ay, bx, by, taps, roi)
    return roi


@inlined
def _grey(flat: np.ndarray, at: int, colour: bool) -> int:
    if colour:
        at = np.uint32(3 * at)  # type: ignore[assignment]
        return (RED * flat[at] + GREEN * flat[at + 1] + BLUE * flat[at + 2] + 32768) >> 16
    return np.int64(flat[np.uint32(at)])  # type: ignore[return-value]


@kernel
def _sample(
    flat: np.ndarray, height: int, width: int, colour: bool,
    x: int, y: int, ax: int, ay: int, bx: int, by: int, taps: int, roi: np.ndarray,
) -> None:  # fmt: skip
    size, weight = len(roi), taps * taps << 16
    sums = np.empty(size, np.int64)
    for row in range(size):
        sums[:] = weight // 2
        for line in range(row * taps, (row + 1) * taps):
            px, py = x + line * bx, y + line * by
            for column in range(size):
                total = 0
                for _ in range(taps):
                    u = min(max(px >> (BITS - 8), 0), (width - 1) << 8)
                    v = min(max(py >> (BITS - 8), 0), (height - 1) << 8)
                    fx, fy, at = u & 255, v & 255, (v >> 8) * width + (u >> 8)
                    right, lower = at + (fx > 0), width * (fy > 0)
                    top = _grey(flat, at, colour) * (256 - fx) + _grey(flat, right, colour) * fx
                    low = _grey(flat, at + lower, colour) * (256 - fx) + _grey(flat, right + lower, colour) * fx
                    total += top * (256 - fy) + low * fy
                    px, py = px + ax, py + ay
                sums[column] += total
        for column in range(size):
            roi[row, column] = sums[column] // weight
