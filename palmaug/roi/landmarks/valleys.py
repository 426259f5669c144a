"""From a hand's joints to its palm's plane: the valleys and the palm's sides are found in the picture, and fitted too.

The joints say where to sample the skin and the background, beside each valley and each side of the palm. From those
samples comes a field in which `outline`'s own refining can work.
"""

import math
import statistics

import cv2
import numpy as np

from palmaug.roi.landmarks.hands import FINGERS, KNUCKLES, PLANE_JOINTS, USUAL_JOINTS, WRIST, Hand, within
from palmaug.roi.landmarks.plane import Plane, fitted
from palmaug.roi.outline.frame import Frame, Span
from palmaug.roi.outline.refine import EDGE_LEVEL, gap_end, side
from palmaug.roi.outline.silhouettes import LOGARITHM

Statistics = tuple[np.ndarray, np.ndarray]  # of a sample's colour planes: their mean and their covariance

# Each valley, from the little finger's on, as a weighted mean of the wrist, the knuckles and the next joints. The
# weights are a least-squares fit to the valleys in photos with a plain background.
JOINTS = [WRIST, *KNUCKLES, *FINGERS[1:, 1]]
VALLEYS_FROM_JOINTS = np.array(
    [
        [-0.06, -0.06, 0.04, 0.44, 0.47, 0.0, -0.01, 0.11, 0.07],
        [0.0, 0.0, 0.34, 0.29, 0.0, 0.0, 0.16, 0.21, 0.0],
        [-0.04, 0.46, 0.42, 0.04, -0.03, 0.06, 0.09, 0.0, 0.0],
    ]
)

# The usual places on the plane, with the thumb on the right, and their weights as in `USUAL_JOINTS`.
USUAL_VALLEYS = dict.fromkeys([-0.5 + 0.03j, -0.14j, 0.5 - 0.03j], 2.3 + 2.3j)
USUAL_SIDES = dict.fromkeys([-0.92 + 0.38j, -0.94 + 0.8j, -0.93 + 1.22j, 0.91 + 0.25j], 1.8)  # they tell only x
SCANNED_LENGTH = 0.95  # of a hand in a scanner, over the usual. With it, the crops match those of `outline`
UNSEEN_WEIGHT = 0.35  # the share of its weight that a point keeps if it is only estimated, or lies beyond the picture

# In valley distances. Of a pair of spans the first is x, counted from the valley or outwards, and the second y.
STEP = 0.0125
VIEW_CORNER, VIEW_SIZE = -1.4 - 0.5j, (224, 160)  # the size is in steps
BELOW_VALLEY, ABOVE_VALLEY = ((-0.2, 0.2), (0.08, 0.2)), ((-0.12, 0.12), (-0.3, -0.08))
INSIDE, OUTSIDE = ((0.55, 0.75), (0.04, 0.36)), ((1.1, 1.25), (0.04, 0.36))  # of a stretch of the palm's side
SIDE_ROWS, SIDE_MIDDLE = 9, 0.2  # of those that `side` gives, the rows of such a stretch; and its middle's y
MAX_MOVE = 0.15  # of a valley from its estimate; further off, it is a crease or a shadow

GAP_WIDTH = 2  # samples in each row above a valley that stand for the gap: those least like skin
NOISE = 3.0  # levels; added to every spread of shades, so that a flat patch does not look certain
MIN_SEPARATION = 2.0  # standard deviations between skin and background, under which the picture does not tell


def palm_plane(picture: np.ndarray, hand: Hand) -> Plane:
    """The plane that best fits the hand's joints, its valleys and its sides. What the picture shows counts most."""
    grid, usual_sides = hand.plane.part(VIEW_CORNER, STEP), hand.usual(np.array(list(USUAL_SIDES))).tolist()
    shades = np.atleast_3d(cv2.LUT(grid.view(picture, *VIEW_SIZE), LOGARITHM)).astype(np.float32)
    estimates = grid.to_plane(VALLEYS_FROM_JOINTS @ hand.joints[JOINTS]).tolist()
    found = [_valley(shades, each, 1 / STEP) for each in estimates] + [_side(shades, each) for each in usual_sides]
    estimates += [(each - VIEW_CORNER) / STEP for each in usual_sides]
    marks = [estimate if mark is None else mark for mark, estimate in zip(found, estimates, strict=True)]

    pixels = np.append(hand.joints[PLANE_JOINTS], grid.to_picture(np.array(marks)))
    seen = within(picture, pixels) & ([True] * len(PLANE_JOINTS) + [mark is not None for mark in found])
    places, weights = np.array([*USUAL_JOINTS.values(), *USUAL_VALLEYS.items(), *USUAL_SIDES.items()]).T
    places = hand.usual(places.real + 1j * SCANNED_LENGTH * places.imag)
    return fitted(pixels, places, np.where(seen, weights, UNSEEN_WEIGHT * weights))


def _valley(shades: np.ndarray, estimated: complex, across: complex) -> complex | None:
    """The end of the gap near the estimate, in a view of the hand from square-on; None if none shows."""

    def about(point: complex) -> Frame:
        return Frame(point - across / 2, point + across / 2)

    below, above = (_samples(shades, about(estimated), *spans) for spans in (BELOW_VALLEY, ABOVE_VALLEY))
    mean, covariance = skin = _statistics(below)
    offsets = above - mean
    distances = np.einsum("ijk,ijk->ij", offsets @ np.linalg.inv(covariance), offsets)
    gap = np.take_along_axis(above, np.argsort(distances)[:, -GAP_WIDTH:, None], axis=1)
    if (weights := _discriminant(skin, _statistics(gap))) is None:
        return None
    field = cv2.transform(shades, weights[None])
    first, _ = gap_end(field, about(estimated), 0)
    end = None if first is None else gap_end(field, about(first), 0)[0]  # its threshold is right only when centred
    return None if end is None or abs(end - estimated) > MAX_MOVE * abs(across) else end


def _side(shades: np.ndarray, usual: complex) -> complex | None:
    """The point of the palm's side that is level with its usual place, in the same view; None if no side shows."""
    sign, top = (1 if usual.real > 0 else -1), 1j * (usual.imag - SIDE_MIDDLE) - VIEW_CORNER
    frame = Frame((top - 0.5) / STEP, (top + 0.5) / STEP)
    skin, ground = (_statistics(_samples(shades, frame, (sign * x[0], sign * x[1]), y)) for x, y in (INSIDE, OUTSIDE))
    if (weights := _discriminant(skin, ground)) is None:
        return None
    level = float((ground[0] + EDGE_LEVEL * (skin[0] - ground[0])) @ weights)
    rows = side(cv2.transform(shades, weights[None]), frame, sign, level, math.inf)[:SIDE_ROWS]
    half_width = statistics.median(rows.tolist())
    return frame.to_picture(complex(sign * half_width, SIDE_MIDDLE)) if half_width < math.inf else None


def _discriminant(skin: Statistics, other: Statistics) -> np.ndarray | None:
    """Fisher's weights for the colour planes, high on skin; None if the two samples are too alike."""
    difference = skin[0] - other[0]
    weights = np.linalg.solve((skin[1] + other[1]) / 2, difference)
    return weights if weights @ difference >= MIN_SEPARATION**2 else None


def _statistics(samples: np.ndarray) -> Statistics:
    planes = samples.shape[2]
    mean = np.array(cv2.mean(samples)[:planes])
    offsets = samples.reshape(-1, planes) - mean
    return mean, offsets.T @ offsets / len(offsets) + NOISE**2 * np.eye(planes)


def _samples(shades: np.ndarray, frame: Frame, x: Span, y: Span) -> np.ndarray:
    return np.atleast_3d(frame.view(shades, (min(x), max(x)), y, STEP))
