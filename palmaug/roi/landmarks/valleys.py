"""From a hand's joints to its two outer valleys: estimated from the joints, then refined on the picture.

The joints also say where to sample the skin and the background, beside each valley and each side of the palm. From
those samples comes a field in which `outline`'s own refining can work, so that both finders' crops have one geometry.
"""

import cv2
import numpy as np

from palmaug.roi.landmarks.hands import FINGERS, KNUCKLES, WRIST, Hand
from palmaug.roi.outline.frame import Frame, Span
from palmaug.roi.outline.refine import EDGE_LEVEL, USUAL_SIDE, gap_end, side, steadied
from palmaug.roi.outline.silhouettes import LOGARITHM

# Each valley as a weighted mean of the wrist, the knuckles and the next joints, from the index finger's on.
# The weights are a least-squares fit to `outline`'s valleys in photos with a plain background.
JOINTS = [WRIST, *KNUCKLES, *FINGERS[1:, 1]]
INDEX_VALLEY = np.array([-0.04, 0.46, 0.42, 0.04, -0.03, 0.06, 0.09, 0.0, 0.0])
LITTLE_VALLEY = np.array([-0.06, -0.06, 0.04, 0.44, 0.47, 0.0, -0.01, 0.11, 0.07])

# In valley distances. Of a pair of spans the first is x, counted from the valley or outwards, and the second y.
STEP = 0.0125
VIEW = (-1.5, 1.5), (-0.5, 0.8)
BELOW_VALLEY, ABOVE_VALLEY = ((-0.2, 0.2), (0.08, 0.2)), ((-0.12, 0.12), (-0.3, -0.08))
INSIDE, OUTSIDE = ((0.5, 0.75), (0.15, 0.6)), ((1.08, 1.25), (0.2, 0.5))  # of a side of the palm
MAX_MOVE = 0.15  # of a valley from its estimate; further off, it is a crease or a shadow

GAP_WIDTH = 2  # samples in each row above a valley that stand for the gap: those least like skin
NOISE = 3.0  # levels; added to every spread of shades, so that a flat patch does not look certain
MIN_SEPARATION = 2.0  # standard deviations between skin and background, under which the picture does not tell
PICTURE_WEIGHT = 0.5  # against the joints. The two err independently, so their mean is steadier than either.


def estimate(hand: Hand) -> Frame:
    index, little = complex(INDEX_VALLEY @ hand.joints[JOINTS]), complex(LITTLE_VALLEY @ hand.joints[JOINTS])
    return Frame(little, index) if hand.thumb_on_right else Frame(index, little)


def refined(picture: np.ndarray, rough: Frame) -> Frame:
    """The estimate, moved towards the valleys and the palm's sides wherever the picture shows them."""
    smooth = cv2.blur(rough.view(picture, *VIEW, STEP / 2), (3, 3))[::2, ::2]
    shades = np.atleast_3d(cv2.LUT(smooth, LOGARITHM)).astype(np.float32)
    origin = -complex(VIEW[0][0], VIEW[1][0])
    upright = Frame((origin - 0.5) / STEP, (origin + 0.5) / STEP)  # `rough`, in the pixels of `shades`
    tangent = Frame(_valley(shades, upright.left, upright.across), _valley(shades, upright.right, upright.across))
    steady = steadied(tangent, _side(shades, tangent, -1), _side(shades, tangent, 1))
    left, right = (
        rough.to_picture(x + PICTURE_WEIGHT * (upright.to_hand(end) - x))
        for x, end in ((-0.5, steady.left), (0.5, steady.right))
    )
    return Frame(left, right)


def _valley(shades: np.ndarray, estimated: complex, across: complex) -> complex:
    """The end of the gap near the estimate, or the estimate if none shows."""

    def about(point: complex) -> Frame:
        return Frame(point - across / 2, point + across / 2)

    skin, above = (_samples(shades, about(estimated), *spans) for spans in (BELOW_VALLEY, ABOVE_VALLEY))
    offsets = above - skin.mean(axis=(0, 1))
    distances = (offsets @ np.linalg.inv(_covariance(skin)) * offsets).sum(axis=2)
    gap = np.take_along_axis(above, np.argsort(distances)[:, -GAP_WIDTH:, None], axis=1)
    if (weights := _discriminant(skin, gap)) is None:
        return estimated
    field = shades @ weights
    first, _ = gap_end(field, about(estimated), 0)
    end = None if first is None else gap_end(field, about(first), 0)[0]  # its threshold is right only when centred
    return estimated if end is None or abs(end - estimated) > MAX_MOVE * abs(across) else end


def _side(shades: np.ndarray, frame: Frame, sign: int) -> np.ndarray:
    skin, ground = (_samples(shades, frame, (sign * x[0], sign * x[1]), y) for x, y in (INSIDE, OUTSIDE))
    if (weights := _discriminant(skin, ground)) is None:
        return USUAL_SIDE
    low, high = float(np.median(ground @ weights)), float(np.median(skin @ weights))
    return side(shades @ weights, frame, sign, low + EDGE_LEVEL * (high - low))


def _discriminant(skin: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """Fisher's weights for the colour planes, high on skin; None if the two samples are too alike."""
    difference = skin.mean(axis=(0, 1)) - other.mean(axis=(0, 1))
    weights = np.linalg.solve((_covariance(skin) + _covariance(other)) / 2, difference)
    return weights.astype(np.float32) if weights @ difference >= MIN_SEPARATION**2 else None


def _covariance(samples: np.ndarray) -> np.ndarray:
    planes = samples.shape[2]
    return np.cov(samples.reshape(-1, planes).T) + NOISE**2 * np.eye(planes)


def _samples(shades: np.ndarray, frame: Frame, x: Span, y: Span) -> np.ndarray:
    return np.atleast_3d(frame.view(shades, (min(x), max(x)), y, STEP))
