"""Cutting the ROI out of a photo, in integers, so that every machine gets the same bytes."""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
import math

import numpy as np
from numpy import int32, uint16, uint32, uint64

from palmaug.roi.geometry import DEPTH_UNIT, UNIT, Geometry
from palmaug.sources.photos.stored import as_stored
from palmaug.system.jit import inlined, kernel

RED, GREEN, BLUE = 19595, 38470, 7471  # ITU-R BT.601 luma, in 1/65536
MAX_SAMPLES = 2048  # along a side; past it samples lie over a pixel apart, which bounds the time for any geometry
RECTIFIED_SAMPLES = 384  # along a side are enough for a rectified ROI: over three for each ridge of the skin
BITS = 24  # fractional bits of a sample's position
LUMA = -1  # in place of a colour plane's number


def cut(photo: np.ndarray, geometry: Geometry, size: int, margin: int = 0, colour: bool = False) -> np.ndarray:
    """The (size, size) ROI with `margin` more pixels of the photo on every side; grey, or RGB along a last axis.

    A pixel is the mean of bilinear samples spread evenly over its area. Beyond the photo its edge repeats.
    """
    x, y, ax, ay, bx, by, *depths = geometry
    flat, layout = _in_memory(photo)
    sideways = abs(ax * layout[4] + ay * layout[3]) > abs(bx * layout[4] + by * layout[3])
    if sideways:  # lines of samples should run along the memory's rows, so the ROI is cut transposed
        ax, ay, bx, by, depths = bx, by, ax, ay, depths[::-1]
    longest = math.isqrt(max(ax * ax + ay * ay, bx * bx + by * by))
    taps = min(max(1, -(-longest // (UNIT * size))), max(1, MAX_SAMPLES // size))  # samples along a pixel's side
    if depths:
        taps = min(taps, max(2, -(-RECTIFIED_SAMPLES // size)))
        p, q = depths
        ax, ay, bx, by = (DEPTH_UNIT + p) * ax, (DEPTH_UNIT + p) * ay, (DEPTH_UNIT + q) * bx, (DEPTH_UNIT + q) * by
        perspective = p, q, 2 * size * taps * DEPTH_UNIT, 1 - 2 * margin * taps
    else:
        scale = (1 << BITS) // UNIT
        ax, ay, bx, by = (edge * scale // (size * taps) for edge in (ax, ay, bx, by))
        half = 1 << (BITS - 9)  # rounds positions to the 8 bits that weigh the neighbours
        x = x * scale + (ax + bx) // 2 + half - margin * taps * (ax + bx)
        y = y * scale + (ay + by) // 2 + half - margin * taps * (ay + by)
        perspective = 0, 0, 0, 0

    def plane(number: int) -> np.ndarray:
        picture = np.empty((size + 2 * margin,) * 2, np.uint8)
        _sample(flat, layout, number, (x, y, ax, ay, bx, by), perspective, taps, picture)
        return np.ascontiguousarray(picture.T) if sideways else picture

    if photo.ndim == 2:
        return np.dstack([plane(0)] * 3) if colour else plane(0)
    return np.dstack([plane(0), plane(1), plane(2)]) if colour else plane(LUMA)


def _in_memory(photo: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Its bytes; and its height, its width, its first pixel's byte, and the bytes to the next row and column."""
    stored = as_stored(photo)
    flat, upright = stored.block.reshape(-1), stored.upright(stored.block)
    flat.flags.writeable = False  # one compiled signature, whoever owns the pixels
    return flat, (*photo.shape[:2], upright.ctypes.data - flat.ctypes.data, *upright.strides[:2])


@kernel
def _sample(
    flat: np.ndarray, layout: tuple[int, ...], plane: int, grid: tuple[int, ...], perspective: tuple[int, ...],
    taps: int, picture: np.ndarray,
) -> None:  # fmt: skip
    """Works a line of samples at a time, in three passes, of which only the middle one cannot be vectorised."""
    height, width, origin, below, right = layout
    x, y, ax, ay, bx, by = grid
    p, q, distance, first = perspective  # no distance: a parallelogram. `first` is the first sample, in half steps
    count, weight = len(picture) * taps, taps * taps << 16
    across, down, cells = np.empty(count, int32), np.empty(count, int32), np.empty(count, uint32)
    sums = np.empty(count, uint32)  # of at most 128 samples, each below 2²⁴
    totals = np.empty(len(picture))
    for row in range(len(picture)):
        sums[:] = 0
        for line in range(row * taps, (row + 1) * taps):
            if distance:
                v = first + 2 * line
                depths = distance + first * p + v * q, 2 * p
                _projected(x, (first * ax + v * bx, 2 * ax), depths, width, across)
                _projected(y, (first * ay + v * by, 2 * ay), depths, height, down)
            else:
                _positions(x + line * bx, ax, width, across)
                _positions(y + line * by, ay, height, down)
            for k in range(count):
                cells[k] = _byte(_cell(across[k], width), _cell(down[k], height), origin, right, below)
            if plane == LUMA:
                _grey_neighbours(flat, right * (width > 1), below * (height > 1), cells)
            elif right == 1 and width > 1:  # grey, and as it lies in memory
                for k in range(count):
                    cells[k] = _two(flat, cells[k]) | _two(flat, cells[k] + below * (height > 1)) << 16
            else:
                _neighbours(flat, plane, right * (width > 1), below * (height > 1), cells)
            for k in range(count):
                fx, fy = (
                    int32(across[k] - (_cell(across[k], width) << 8)),
                    int32(down[k] - (_cell(down[k], height) << 8)),
                )
                quad = cells[k]
                top = _lerp(int32(quad & 255), int32(quad >> 8 & 255), fx)
                sums[k] += uint32(_lerp(top, _lerp(int32(quad >> 16 & 255), int32(quad >> 24), fx), fy))
        totals[:] = weight // 2
        for tap in range(taps):
            for column in range(len(picture)):
                totals[column] += sums[uint64(column * taps + tap)]
        for column in range(len(picture)):
            picture[row, column] = int32(totals[column] / weight)  # exact, and unlike a whole division vectorised


@kernel
def _positions(start: int, step: int, pixels: int, positions: np.ndarray) -> None:
    """Along one axis of the photo, in 1/256 pixel, and never beyond its edge."""
    last = (pixels - 1) << BITS
    if min(start, start + step * len(positions)) >= 0 and max(start, start + step * len(positions)) <= last:
        for k in range(len(positions)):
            positions[k] = uint64(start + k * step) >> uint64(BITS - 8)
    else:
        for k in range(len(positions)):
            positions[k] = min(max(start + k * step, 0), last) >> (BITS - 8)


@kernel
def _projected(
    corner: int, spans: tuple[int, int], depths: tuple[int, int], pixels: int, positions: np.ndarray
) -> None:
    """The same in perspective: `corner + span // depth`. Each of the two is given by its start and its step.

    For integers below 2⁵³ a floating-point division, rounded down, is exactly their quotient, and it is vectorised.
    """
    last = (pixels - 1) * UNIT
    for k in range(len(positions)):
        quotient = np.floor((spans[0] + k * spans[1]) / max(depths[0] + k * depths[1], 1))
        positions[k] = int32(min(max(corner + quotient, 0.0), last))


@inlined
def _cell(position: int, pixels: int) -> int:
    """The pixel before a position. The last pixel is reached from the one before it, so a next one always exists."""
    return min(int32(position >> 8), int32(max(pixels - 2, 0)))


@inlined
def _byte(x: int, y: int, origin: int, right: int, below: int) -> int:
    """Where a pixel lies in memory. Cast at each step, the sum stays in 32-bit vector lanes."""
    return uint32(int32(origin) + int32(x * int32(right)) + int32(y * int32(below)))


@inlined
def _two(flat: np.ndarray, at: int) -> int:
    """Two pixels side by side, which the compiler fetches with one load."""
    return uint16(flat[uint64(at)] | flat[uint64(at + 1)] << 8)


@kernel
def _neighbours(flat: np.ndarray, plane: int, right: int, below: int, cells: np.ndarray) -> None:
    """Replace the place of each cell's first pixel with its four pixels, a byte each."""
    for k in range(len(cells)):
        at = cells[k] + plane
        top = flat[uint32(at)] | flat[uint32(at + right)] << 8
        cells[k] = top | flat[uint32(at + below)] << 16 | flat[uint32(at + below + right)] << 24


@kernel
def _grey_neighbours(flat: np.ndarray, right: int, below: int, cells: np.ndarray) -> None:
    """The same for the luma of RGB pixels. In short loops the processor waits for many places in memory at once."""
    reds, greens, blues = cells.copy(), cells.copy(), cells.copy()
    for plane, colours in enumerate((reds, greens, blues)):
        _neighbours(flat, plane, right, below, colours)
    cells[:] = 0
    for shift in (0, 8, 16, 24):
        for k in range(len(cells)):
            red, green, blue = reds[k] >> shift & 255, greens[k] >> shift & 255, blues[k] >> shift & 255
            cells[k] |= uint32(RED * red + GREEN * green + BLUE * blue + 32768) >> 16 << shift


@inlined
def _lerp(start: int, end: int, weight: int) -> int:
    return int32(int32(start << 8) + int32(int32(end - start) * weight))
