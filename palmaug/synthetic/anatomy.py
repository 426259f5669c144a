"""The creases and wrinkles that palms have in common.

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
    "heart line": Crease(((1.45, 0.26), (0.5, 0.4), (0.2, -0.08)), 0.048, 0.03, 0.0022, 0.08),
    "head line": Crease(((-0.6, 0.22), (0.45, 0.22), (0.76, 0.68)), 0.043, 0.03, 0.0015, 0.08),
    "life line": Crease(((-0.5, 0.15), (0.28, 0.18), (0.54, 1.21)), 0.04, 0.08, 0.005, 0.11),
    "fate line": Crease(((0.58, 0.21), (0.66, 0.66), (0.55, 1.21)), 0.013, 0.0, 0.0015, 0.1),
    "root of the thumb": Crease(((-0.4, 0.66), (0.15, 0.78), (0.6, 1.0)), 0.012, 0.1, 0.005, 0.14),
    "edge of the heel": Crease(((1.02, 0.26), (0.8, 0.61), (0.66, 1.21)), 0.008, 0.08, 0.0045, 0.14),
    "below the index finger": Crease(((0.28, -0.24), (0.28, 0.11), (0.43, 0.46)), 0.0025, 0.05, 0.002, 0.1),
    "below the middle finger": Crease(((0.65, -0.24), (0.65, 0.11), (0.67, 0.46)), 0.0025, 0.1, 0.002, 0.07),
    "below the ring finger": Crease(((0.98, -0.2), (0.93, 0.11), (0.86, 0.46)), 0.0025, 0.08, 0.002, 0.08),
}
COURSES, LINE_DEPTHS, SHADOW_DEPTHS, FOLD_DEPTHS, FOLD_RADII = map(np.array, zip(*CREASES.values(), strict=True))

# Where bundles of wrinkles lie: x, y, and the way they run, in degrees clockwise from the x axis.
WRINKLE_BUNDLES = np.array([
    (0.1, 0.65, -35), (0.1, 0.65, 10), (0.15, 0.8, 15), (0.2, 0.95, 3),  # the ball of the thumb
    (0.2, 0.3, 15), (0.45, 0.65, 55), (0.6, 0.75, 92),  # the hollow
    (0.88, 0.65, -68), (0.85, 0.7, 35),  # the heel
    (0.2, 0.08, 12), (0.75, 0.15, 0), (0.9, 0.15, -45),  # below the fingers
])  # fmt: skip
