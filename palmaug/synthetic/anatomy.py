"""The creases that palms have in common.

Places are in sides of the ROI, from its top left corner, with the fingers above and the thumb on the left.
"""

from typing import NamedTuple

import numpy as np

Point = tuple[float, float]


class Crease(NamedTuple):
    """A line in the skin, and the broad fold in which it lies. The depths are averages."""

    course: tuple[Point, Point, Point]  # start, control point and end
    line: float  # how much darker each strand of the line is, as a share of the skin's brightness
    shadow: float  # the same for the fold
    fold: float  # how deep the fold is, in sides of the ROI
    radius: float  # of the fold


CREASES = {
    "heart line": Crease(((1.3, 0.3), (0.55, 0.42), (0.2, -0.04)), 0.05, 0.03, 0.0022, 0.08),
    "head line": Crease(((-0.3, 0.28), (0.42, 0.27), (0.76, 0.72)), 0.043, 0.03, 0.0015, 0.08),
    "life line": Crease(((-0.3, 0.24), (0.28, 0.33), (0.52, 1.25)), 0.04, 0.08, 0.005, 0.11),
    "fate line": Crease(((0.58, 0.25), (0.64, 0.7), (0.56, 1.25)), 0.013, 0.0, 0.0015, 0.1),
    "root of the thumb": Crease(((-0.3, 0.66), (0.15, 0.8), (0.55, 1.0)), 0.005, 0.1, 0.005, 0.14),
    "edge of the heel": Crease(((1.0, 0.3), (0.8, 0.65), (0.66, 1.25)), 0.005, 0.08, 0.0045, 0.14),
    "below the index finger": Crease(((0.27, -0.2), (0.27, 0.15), (0.42, 0.5)), 0.0025, 0.05, 0.002, 0.1),
    "below the middle finger": Crease(((0.64, -0.2), (0.64, 0.15), (0.66, 0.5)), 0.0025, 0.1, 0.002, 0.07),
    "below the ring finger": Crease(((0.9, -0.2), (0.9, 0.15), (0.88, 0.5)), 0.0025, 0.08, 0.002, 0.08),
}
COURSES, LINE_DEPTHS, SHADOW_DEPTHS, FOLD_DEPTHS, FOLD_RADII = map(np.array, zip(*CREASES.values(), strict=True))
