"""What makes a generated palm itself: principal lines, wrinkles, mottled skin and the mounds beneath.

Places are in sides of the ROI, from its top left corner, with the fingers above and the thumb on the left. Depths are
shares of the skin's brightness.
"""

from dataclasses import dataclass

import numpy as np

from palmaug.augment.tables import cos_sin
from palmaug.synthetic.chance import Chance
from palmaug.synthetic.strokes import Strokes

SPAN = 1.25  # the side of the skin that is drawn, so that a capture may move over it

# The usual course of each line: its start, control point and end.
HEART = (1.3, 0.27), (0.55, 0.40), (0.15, -0.02)
HEAD = (-0.3, 0.26), (0.40, 0.30), (0.78, 0.78)
LIFE = (-0.3, 0.22), (0.35, 0.38), (0.46, 1.25)
FATE = (0.55, 0.25), (0.60, 0.70), (0.52, 1.25)
THUMB = (-0.3, 0.70), (0.15, 0.85), (0.55, 1.15)
HEEL = (1.05, 0.25), (0.72, 0.65), (0.62, 1.25)
FINGER_GAPS = [((x, -0.25), (x, 0.05), (x, 0.35)) for x in (0.25, 0.55, 0.8)]
COURSES = np.array([HEART, HEAD, LIFE, FATE, THUMB, HEEL, *FINGER_GAPS])
LINE_DEPTHS = np.array([1, 0.8, 0.9, 0.25, 0.1, 0.1, 0.1, 0.1, 0.1]) * 0.095
FOLD_DEPTHS = np.array([0.4, 0.3, 1, 0.3, 0.7, 0.8, 0.5, 0.5, 0.5]) * 0.005
STRANDS = 3  # of one line
MOTTLE = {2: 0.06, 4: 0.035, 7: 0.025, 12: 0.02, 24: 0.02, 44: 0.022, 80: 0.02, 160: 0.02, 320: 0.02}


@dataclass(frozen=True)
class Skin:
    """Layers of n palms, each (n, side, side). Every capture weighs them anew."""

    mottle: np.ndarray
    creases: np.ndarray
    height: np.ndarray  # in sides of the ROI
    mirrored: np.ndarray  # (n,): whether the thumb is on the right


def draw_skin(chance: Chance, side: int) -> Skin:
    count = len(COURSES)
    courses = COURSES + 0.04 * chance.normal(1, 1, 2) + 0.055 * chance.normal(count, 3, 2)
    creases = np.zeros((len(chance), side, side), np.float32)
    for strokes in (
        _lines(chance, courses),
        _wrinkles(chance, bundles=14, each=1, length=0.55, radius=0.016, depth=0.06),
        _wrinkles(chance, bundles=8, each=14, length=0.3, radius=0.008, depth=0.075),
    ):
        strokes.add_to(creases)
    creases *= np.maximum(1 + chance.field(side, {14: 0.35}), 0)
    height = chance.field(side, {3: 0.006, 7: 0.0012})
    _strokes(courses, chance.uniform(0.09, 0.22, count), -FOLD_DEPTHS * chance.uniform(0, 2, count)).add_to(height)
    mottle = chance.field(side, MOTTLE) * chance.uniform(0.6, 1.2, 1, 1).astype(np.float32)
    return Skin(mottle, creases, height, chance.uniform(0, 1) < 0.5)


def _lines(chance: Chance, courses: np.ndarray) -> Strokes:
    """Each line is a few strands that run together, part and fork."""
    count = STRANDS * len(COURSES)
    fray = chance.uniform(0, 0.2, count, 1, 1)
    points = np.repeat(courses, STRANDS, axis=1) + fray * fray * chance.normal(count, 3, 2)
    depths = np.repeat(LINE_DEPTHS, STRANDS) * chance.uniform(0, 1, count) * chance.uniform(0.4, 1.5, 1)
    return _strokes(points, chance.uniform(0.008, 0.032, count), depths)


def _wrinkles(chance: Chance, bundles: int, each: int, length: float, radius: float, depth: float) -> Strokes:
    """Bundles of wrinkles that lie near each other and run about the same way."""
    count = bundles * each
    middles = np.repeat(chance.uniform(0, 1, bundles, 2), each, axis=1) + 0.15 * chance.normal(count, 2)
    degrees = np.repeat(chance.uniform(0, 180, bundles), each, axis=1) + 8 * chance.normal(count)
    cos, sin = (part.reshape(degrees.shape) for part in cos_sin(degrees.ravel()))
    half = np.stack([cos, sin], axis=2) * (length / 2 * chance.uniform(0.4, 1.6, count, 1))
    bow = 0.08 * length * chance.normal(count, 2)
    points = np.stack([middles - half, middles + bow, middles + half], axis=2)
    strength = chance.uniform(0.4, 1.3, count)
    depths = depth * strength * strength * chance.uniform(0.4, 1.4, 1)
    return _strokes(points, radius * chance.uniform(0.6, 1.4, count), depths)


def _strokes(points: np.ndarray, radii: np.ndarray, depths: np.ndarray) -> Strokes:
    return Strokes((points - 0.5) / SPAN + 0.5, radii / SPAN, depths)
