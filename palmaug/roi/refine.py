"""From two rough notches to valleys that fall on the same skin in every photo of a hand."""

import cv2
import numpy as np

from palmaug.roi.frame import Frame

# In valley distances.
STEP = 0.01
PATCH = (-0.25, 0.25), (-0.16, 0.15)  # about a notch; no taller, or a short finger lets the gap join the next
GAP, SKIN = np.s_[2:15, 19:32], np.s_[22:, 15:36]  # the patch's samples just above the notch, and below it
BAND = 0.06  # a valley's x is the middle of this much of the gap's end
SIDES = (-1.3, 1.3), (0.2, 0.6)  # where the palm's sides are sought: below the fingers and above the thumb
HALF_WIDTH = 0.91  # of the usual palm
NARROWEST, WIDEST = 0.7, 1.06  # half widths are clipped to these
THUMB = 1.16  # a side further out than this is the thumb's, lying against the palm

EDGE_LEVEL = 0.6  # an edge lies this far from the gap's level to the skin's
WIDTH_WEIGHT, CENTRE_WEIGHT = 0.8, 0.4  # the sides' say in the scale, and in the position across the palm
MAX_RESCALE = 0.1  # share by which the sides may change the valley distance


def refine(field: np.ndarray, rough: Frame) -> Frame:
    """The valleys on their common tangent, moved along it to agree with the sides of the palm."""
    (left, left_level), (right, right_level) = (_valley(field, rough, x) for x in (-0.5, 0.5))
    tangent = Frame(left, right)
    # Spreading the fingers moves the valleys over the palm, but leaves its width alone.
    view = tangent.view(field, *SIDES, STEP)[::4]
    first, second = _side(view[:, ::-1], left_level), _side(view, right_level)
    rescale = WIDTH_WEIGHT * ((first + second) / 2 / HALF_WIDTH - 1)
    half = (1 + min(max(rescale, -MAX_RESCALE), MAX_RESCALE)) / 2
    centre = CENTRE_WEIGHT * (second - first) / 2
    return Frame(tangent.to_picture(centre - half), tangent.to_picture(centre + half))


def _valley(field: np.ndarray, rough: Frame, x: float) -> tuple[complex, float]:
    """The lowest point of the gap near (x, 0), by a threshold of its own, and that threshold."""
    (left, right), (top, _) = PATCH
    patch = cv2.GaussianBlur(rough.view(field, (x + left, x + right), PATCH[1], STEP), (3, 3), 0)
    low, _, (column, row), _ = cv2.minMaxLoc(patch[GAP])
    level = low + EDGE_LEVEL * max(0, cv2.mean(patch[SKIN])[0] - low)
    filled = (patch <= level).view(np.uint8)
    seed = column + GAP[1].start, row + GAP[0].start
    _, _, _, (_, first, _, rows) = cv2.floodFill(filled, None, seed, (2,), flags=8)
    gap, last = filled == 2, first + rows - 1
    if last == len(patch) - 1:  # the gap drained into a crease or a shadow
        return rough.to_picture(x), level
    inside, below = patch[last : last + 2, gap[last]].astype(float)
    bottom = last + float(((level - inside) / (below - inside)).max())
    weights = np.maximum(1 - (bottom - np.arange(len(patch))) * STEP / BAND, 0) @ gap
    middle = float(weights @ np.arange(len(weights)) / weights.sum())
    return rough.to_picture(complex(x + left + middle * STEP, top + bottom * STEP)), level


def _side(view: np.ndarray, level: float) -> float:
    """From the hand's middle to its side on the view's right; the usual half width where no side shows."""
    start = round((NARROWEST - SIDES[0][0]) / STEP)
    outside = view[:, start:] < level
    sides = NARROWEST + outside.argmax(axis=1) * STEP
    return float(np.where(outside.any(axis=1) & (sides < THUMB), np.minimum(sides, WIDEST), HALF_WIDTH).mean())
