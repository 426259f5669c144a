"""Where the ROI lies in a photo. Pixel centres have whole coordinates; x runs right and y down."""

import math
from dataclasses import dataclass

from palmaug.recipe.recipes import Hand

UNIT = 256  # fixed-point steps in a pixel
MIN_VALLEY_PIXELS, MIN_VALLEY_SHARE = (
    12,
    0.03,
)  # how far apart two valleys lie at least; the share is of the shorter side

Point = tuple[float, float]
Geometry = tuple[int, int, int, int, int, int]
"""In 1/UNIT pixel: the ROI's top left corner (x, y), its top edge (dx, dy) and its left edge (dx, dy)."""


@dataclass(frozen=True)
class Valleys:
    """The two outer finger valleys: left and right as seen with the fingers pointing up."""

    left: Point
    right: Point
    confidence: float = 1.0  # 0 (a guess) to 1
    hand: Hand | None = None  # where the picture tells it clearly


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
    """The square of `side` that starts `offset` below the valleys, both in valley distances."""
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
    x, y, ax, ay, bx, by = (value / UNIT for value in geometry)
    return [(x, y), (x + ax, y + ay), (x + ax + bx, y + ay + by), (x + bx, y + by)]
