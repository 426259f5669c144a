"""The broad light and shade of a capture, from the folds of the hand as it is held just then."""

import numpy as np

from palmaug.synthetic.anatomy import COURSES, FOLD_DEPTHS, FOLD_RADII, SHADOW_DEPTHS
from palmaug.synthetic.chance import Chance
from palmaug.synthetic.strokes import SPAN, Strokes

SIDE = 40  # pixels of the canvas, at any size of the capture: nothing here is fine
MARGIN = 3  # of them on each side; the rest are the knots of a lattice over the ROI
SWAY = 0.03  # the standard deviation of a fold's points about its line's, in sides of the ROI
MOUNDS = {3: 0.006, 7: 0.0012}  # smooth fields of height


def draw_relief(chance: Chance, courses: np.ndarray, lamps: np.ndarray) -> np.ndarray:
    """Lattices of brightness about 0. A slope is brighter by its rise along `lamps[k]`, a vector across and down."""
    count = len(COURSES)
    height, shadow = chance.field(SIDE, MOUNDS), np.zeros((len(chance), SIDE, SIDE), np.float32)
    points = courses + SWAY * chance.normal(count, 3, 2)
    Strokes(points, FOLD_RADII * chance.uniform(1, 2, count), -FOLD_DEPTHS * chance.uniform(0, 2, count)).add_to(height)
    darkness = SHADOW_DEPTHS * chance.uniform(0, 2, count) * chance.uniform(0.3, 1.7, 1)
    Strokes(points, FOLD_RADII * chance.uniform(0.6, 1.4, count), darkness).add_to(shadow)
    before, knots, after = (slice(MARGIN + step, step - MARGIN) for step in (-1, 0, 1))
    across, down = (lamps * (SIDE / SPAN / 2)).astype(np.float32).T[:, :, None, None]
    sideways = across * (height[:, knots, after] - height[:, knots, before])
    downwards = down * (height[:, after, knots] - height[:, before, knots])
    return sideways + downwards - shadow[:, knots, knots]
