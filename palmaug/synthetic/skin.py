"""What makes a generated palm itself: its lines, its wrinkles and its mottled skin.

Nothing broad belongs to a palm. Real palms share their broad shadows, so a network that learnt to tell palms apart by
them would find all real ones alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from palmaug.augment.tables import cos_sin
from palmaug.synthetic.anatomy import COURSES, LINE_DEPTHS, WRINKLE_BUNDLES
from palmaug.synthetic.chance import Chance
from palmaug.synthetic.strokes import Strokes


class Wrinkles(NamedTuple):
    """A kind of wrinkle."""

    each: int  # in every bundle
    stray: float  # the standard deviation of their directions, in degrees
    length: float  # in sides of the ROI, as is the radius
    radius: float
    depth: float  # as a share of the skin's brightness


# Standard deviations, in sides of the ROI: of all creases together, across and down, and of each of their points.
LAYOUT_SHIFT, COURSE_SHIFT = (0.015, 0.065), 0.03
STRANDS = 3  # of one line
WRINKLES = Wrinkles(2, 25, 0.5, 0.018, 0.05), Wrinkles(8, 10, 0.33, 0.0085, 0.065)
# Smooth fields: for each number of cells across the canvas, the standard deviation.
MOTTLE = {12: 0.007, 24: 0.019, 44: 0.019, 80: 0.014, 160: 0.014, 320: 0.014}
CREASE_DEPTH = {14: 0.35}


@dataclass(frozen=True)
class Skin:
    """Of n palms. Every capture weighs the two canvases anew."""

    mottle: np.ndarray  # (n, side, side)
    creases: np.ndarray  # (n, side, side)
    courses: np.ndarray  # (n, creases, 3, 2)
    mirrored: np.ndarray  # (n,): whether the thumb is shown on the right


def draw_skin(chance: Chance, side: int) -> Skin:
    courses = COURSES + chance.normal(1, 1, 2) * LAYOUT_SHIFT + chance.normal(*COURSES.shape) * COURSE_SHIFT
    creases = np.zeros((len(chance), side, side), np.float32)
    _lines(chance, courses).add_to(creases)
    for kind in WRINKLES:
        _wrinkles(chance, kind).add_to(creases)
    creases *= chance.field(side, CREASE_DEPTH, about=1)
    mottle = chance.field(side, MOTTLE)
    mottle *= chance.uniform(0.6, 1.2, 1, 1).astype(np.float32)
    return Skin(mottle, creases, courses, chance.uniform(0, 1) < 0.5)


def _lines(chance: Chance, courses: np.ndarray) -> Strokes:
    """Each line is a few strands that run together, part and fork."""
    count = STRANDS * len(COURSES)
    fray = chance.uniform(0, 0.2, count, 1, 1)
    points = np.repeat(courses, STRANDS, axis=1) + fray * fray * chance.normal(count, 3, 2)
    depths = np.repeat(LINE_DEPTHS, STRANDS) * chance.uniform(0, 2, count) * chance.uniform(0.4, 1.5, 1)
    return Strokes(points, chance.uniform(0.008, 0.032, count), depths)


def _wrinkles(chance: Chance, kind: Wrinkles) -> Strokes:
    each, stray, length, radius, depth = kind
    count, bundles = len(WRINKLE_BUNDLES) * each, np.repeat(WRINKLE_BUNDLES, each, axis=0)
    middles = bundles[:, :2] + 0.14 * chance.normal(count, 2)
    degrees = bundles[:, 2] + stray * chance.normal(count)
    directions = np.stack(cos_sin(degrees.ravel()), axis=1).reshape(middles.shape)
    half = directions * (length / 2 * chance.uniform(0.4, 1.6, count, 1))
    bow = 0.08 * length * chance.normal(count, 2)
    points = np.stack([middles - half, middles + bow, middles + half], axis=2)
    strength = chance.uniform(0.4, 1.3, count)
    depths = depth * strength * strength * chance.uniform(0.4, 1.4, 1)
    return Strokes(points, radius * chance.uniform(0.6, 1.4, count), depths)
