"""From two rough notches to valleys that fall on the same skin in every photo of a hand."""

import cmath

import cv2
import numpy as np

from palmaug.roi.outline.frame import Frame
from palmaug.system.jit import kernel

# In valley distances.
STEP = 0.01
PATCH = (-0.25, 0.25), (-0.16, 0.15)  # about a notch; no taller, or a short finger lets the gap join the next
GAP, SKIN = np.s_[2:15, 19:32], np.s_[22:, 15:36]  # the patch's samples just above the notch, and below it
BAND = 0.05  # a valley's x is the middle of this much of the gap's end
SIDES = (-1.3, 1.3), (0.04, 0.68)  # where the palm's sides are sought: below the fingers and above the thumb
ROW_STEPS = 4  # between two rows there
TOP, BODY, BOTTOM = np.s_[:4], np.s_[4:15], np.s_[12:]  # of those 17 rows
HALF_WIDTH = 0.91  # of the usual palm
NARROWEST, WIDEST = 0.7, 1.06  # half widths are clipped to these
THUMB = 1.16  # a side further out than this is the thumb's, lying against the palm

EDGE_LEVEL = 0.6  # an edge lies this far from the gap's level to the skin's
WIDTH_WEIGHT, CENTRE_WEIGHT = 0.8, 0.4  # of the sides, in the scale and in the position across the palm
TURN_WEIGHT = 0.6  # radians for each valley distance by which the top rows lie beside the bottom ones
MAX_TURN = 0.1  # radians
MAX_RESCALE = 0.1  # share by which the sides may change the valley distance


def refine(field: np.ndarray, rough: Frame) -> Frame:
    """The valleys on their common tangent, moved a little to agree with the sides of the palm.

    Spreading or bending the fingers moves the valleys over the palm, but hardly its sides.
    """
    (left, left_level), (right, right_level) = (gap_end(field, rough, x) for x in (-0.5, 0.5))
    tangent = Frame(rough.left if left is None else left, rough.right if right is None else right)
    return steadied(tangent, side(field, tangent, -1, left_level), side(field, tangent, 1, right_level))


def steadied(tangent: Frame, first: np.ndarray, second: np.ndarray) -> Frame:
    """The frame scaled, turned and shifted a little, to agree with the palm's left and right `side`."""
    halves, middles = (first + second) / 2, (second - first) / 2
    rescale = _limit(WIDTH_WEIGHT * (halves[BODY].mean() / HALF_WIDTH - 1), MAX_RESCALE)
    turn = _limit(TURN_WEIGHT * (middles[TOP].mean() - middles[BOTTOM].mean()), MAX_TURN)
    centre, half = CENTRE_WEIGHT * float(middles[BODY].mean()), cmath.rect((1 + rescale) / 2, turn)
    return Frame(tangent.to_picture(centre - half), tangent.to_picture(centre + half))


def gap_end(field: np.ndarray, rough: Frame, x: float) -> tuple[complex | None, float]:
    """The lowest point of the gap near (x, 0), by a threshold of its own, and that threshold."""
    (left, right), (top, _) = PATCH
    patch = cv2.GaussianBlur(rough.view(field, (x + left, x + right), PATCH[1], STEP), (3, 3), 0)
    low, _, (column, row), _ = cv2.minMaxLoc(patch[GAP])
    level = low + EDGE_LEVEL * max(0, cv2.mean(patch[SKIN])[0] - low)
    filled = (patch <= level).view(np.uint8)
    seed = column + GAP[1].start, row + GAP[0].start
    _, _, _, (_, first, _, rows) = cv2.floodFill(filled, None, seed, (2,), flags=8)
    last = first + rows - 1
    if last == len(patch) - 1 or not rough.shows(field, x):  # the gap drained into a crease, or is out of sight
        return None, level
    end = _end_of(filled == 2, patch.astype(float), last, level)
    return rough.to_picture(complex(x + left, top) + end * STEP), level


@kernel
def _end_of(gap: np.ndarray, patch: np.ndarray, last: int, level: float) -> complex:
    """In samples: the middle of the gap's lowest band, and how far below its last row the level is crossed."""
    bottom, moment, mass = 0.0, 0.0, 0.0
    for column in range(gap.shape[1]):
        if gap[last, column]:
            inside, below = patch[last, column], patch[last + 1, column]
            bottom = max(bottom, last + (level - inside) / (below - inside))
    for row in range(last + 1):
        weight = max(1 - (bottom - row) * STEP / BAND, 0.0)
        for column in range(gap.shape[1]):
            moment, mass = moment + gap[row, column] * weight * column, mass + gap[row, column] * weight
    return complex(moment / mass, bottom)


def side(field: np.ndarray, frame: Frame, sign: int, level: float, unseen: float = HALF_WIDTH) -> np.ndarray:
    """For each row, from the hand's middle to its left (-1) or right (1) side; `unseen` if none shows."""
    outward = frame.view(field, (NARROWEST, SIDES[0][1]) if sign > 0 else (SIDES[0][0], -NARROWEST), SIDES[1], STEP)
    outside = outward[::ROW_STEPS, ::sign] < level
    sides = NARROWEST + outside.argmax(axis=1) * STEP
    return np.where(outside.any(axis=1) & (sides < THUMB), np.minimum(sides, WIDEST), unseen)


def _limit(value: float, most: float) -> float:
    return min(max(float(value), -most), most)
