"""Where the ROI lies in a photo. Pixel centres have whole coordinates; x runs right and y down."""

import math
from dataclasses import dataclass, field

import numpy as np

from palmaug.recipe.recipes import Hand

UNIT = 256  # fixed-point steps in a pixel
DEPTH_UNIT = 65536  # fixed-point steps in the distance from the camera to the ROI's top left corner
MIN_VALLEY_PIXELS, MIN_VALLEY_SHARE = 12, 0.03  # the least distance between the valleys; a share of the shorter side

Point = tuple[float, float]
Geometry = tuple[int, ...]
"""In 1/UNIT pixel: the ROI's top left corner (x, y), its top edge a (dx, dy) and its left edge b (dx, dy).

A rectified ROI has two numbers more, p and q in 1/DEPTH_UNIT: how much further from the camera the ends of those edges
lie than the corner. The point that is u across the ROI and v down it, both from 0 to 1, then lies in the photo at

    corner + (u (1 + p) a + v (1 + q) b) / (1 + p u + q v)
"""


@dataclass(frozen=True)
class Valleys:
    """The two outer finger valleys: left and right as seen with the fingers pointing up."""

    left: Point
    right: Point
    confidence: float = 1.0  # 0 (a guess) to 1
    hand: Hand | None = None  # where the picture tells it clearly
    plane: np.ndarray | None = field(default=None, compare=False)  # 3×3, from the palm seen square-on to the photo


def valley_fault(valleys: tuple[float, float, float, float], height: int, width: int) -> str | None:
    """Why two points (x, y, x, y) that a user gave cannot be the valleys in a photo of this size, if they cannot."""
    if not all(0 <= x < width for x in valleys[::2]) or not all(0 <= y < height for y in valleys[1::2]):
        return f"valleys outside the photo: it is {width}×{height} pixels"
    distance = math.dist(valleys[:2], valleys[2:])
    if distance < max(MIN_VALLEY_PIXELS, MIN_VALLEY_SHARE * min(height, width)):
        return f"implausible valleys: they are only {distance:.0f} pixels apart, and two fingers must fit between them"
    if distance > min(height, width):
        return f"implausible valleys: they are {distance:.0f} pixels apart, so the palm would not fit in the photo"
    return None


def below(valleys: Valleys, offset: float, side: float) -> Geometry:
    """The square of `side` that starts `offset` below the valleys, both in valley distances.

    Where the palm's plane is known, it is a square on that plane, and so a quadrilateral in the photo.
    """
    if valleys.plane is not None:
        return _rectified(valleys.plane @ [[side, 0, -side / 2], [0, side, offset], [0, 0, 1]])
    (x0, y0), (x1, y1) = valleys.left, valleys.right
    dx, dy = x1 - x0, y1 - y0
    x = (x0 + x1 - side * dx) / 2 - offset * dy
    y = (y0 + y1 - side * dy) / 2 + offset * dx
    across, down = round(side * dx * UNIT), round(side * dy * UNIT)
    return round(x * UNIT), round(y * UNIT), across, down, -down, across


def whole(height: int, width: int) -> Geometry:
    """All of a picture that is an ROI already."""
    return -UNIT // 2, -UNIT // 2, width * UNIT, 0, 0, height * UNIT


def corners(geometry: Geometry) -> list[Point]:
    """In pixels, clockwise from the ROI's top left."""
    points = _matrix(geometry) @ [[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
    return [(x / depth, y / depth) for x, y, depth in points.T.tolist()]


def valleys_above(geometry: Geometry, offset: float, side: float) -> Valleys:
    """The inverse of `below`."""
    points = _matrix(geometry) @ [[(side - 1) / 2, (side + 1) / 2], [-offset, -offset], [side, side]]
    left, right = ((x / depth, y / depth) for x, y, depth in points.T.tolist())
    return Valleys(left, right)


def _matrix(geometry: Geometry) -> np.ndarray:
    """From the ROI, whose side is 1, to the photo."""
    corner, top, left = np.reshape(geometry[:6], (3, 2)) / UNIT
    p, q = np.divide(geometry[6:] or (0, 0), DEPTH_UNIT)
    return np.array([[*(top * (1 + p) + corner * p), p], [*(left * (1 + q) + corner * q), q], [*corner, 1]]).T


def _rectified(matrix: np.ndarray) -> Geometry:
    """The inverse of `_matrix`."""
    points = matrix @ [[0, 1, 0], [0, 0, 1], [1, 1, 1]] / matrix[2, 2]
    corner, top_right, bottom_left = (points[:2] / points[2]).T * UNIT
    depths = (points[2, 1:] - 1) * DEPTH_UNIT
    return tuple(round(value) for value in (*corner, *(top_right - corner), *(bottom_left - corner), *depths))
