"""Judging the picture as a whole. In a busy one, some silhouette will fit a hand by chance, so more proof is needed."""

import dataclasses

import cv2
import numpy as np

from palmaug.roi.outline.pairs import PALM_CENTRE, STEP, Pair, best_pair
from palmaug.roi.outline.proportions import Misfits, misfits
from palmaug.roi.outline.silhouettes import FEATURELESS, NEIGHBOURS, brightness, rim, slope_of, square, steepness
from palmaug.roi.pictures import CELL

# A scanner's background, against the brightness of the hand.
MAX_GREY_GROUND, MAX_COLOUR_GROUND = 0.5, 0.3  # its level; infrared scanners are the lightest
MAX_TEXTURE = 0.1  # its mean slope
MAX_BRIGHT_RIM = 0.65  # share of the picture's edge that is bright

DOMINANT = 1.5  # a hand must be this many times as wide as any other in the picture
SECOND_HAND_MISFIT = 4.0  # under which another hand counts

# In valley distances.
HAND_CENTRE, HAND_REACH = 0.3j, 1.5
ROI = (-0.6, 0.6), (0.2, 1.4)


def featureless(picture: np.ndarray) -> bool:
    """Whether the picture lacks any edge as steep as a hand's, as a blank one or a cropped palm does."""
    return steepness(picture) < FEATURELESS


def on_dark_ground(picture: np.ndarray, hand: np.ndarray | None = None) -> bool:
    """Whether the mask `hand`, or else the picture's bright part, lies on a dark, plain ground, as in a scanner."""
    grey = brightness(picture)
    _, bright = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    hand = bright if hand is None else hand
    level, ground = cv2.mean(grey, hand)[0], _background(hand)
    return (
        rim(bright) < MAX_BRIGHT_RIM
        and cv2.mean(grey, ground)[0] < level * (MAX_GREY_GROUND if picture.ndim == 2 else MAX_COLOUR_GROUND)
        and cv2.mean(slope_of(grey), ground)[0] < level * MAX_TEXTURE
    )


def doubts(pair: Pair) -> Misfits:
    """The signs that the pair's silhouette is a patch of the scene, or a hand that has run into it."""
    mask, field, contrast = pair.silhouette.mask, pair.silhouette.field, pair.silhouette.contrast
    distance = abs(pair.frame.across)
    near = mask[square(pair.frame.to_picture(HAND_CENTRE), HAND_REACH * distance)]
    darkest, brightest = np.percentile(pair.frame.view(field, *ROI, STEP), [3, 97]).tolist()
    return misfits(
        {
            "busy": float(cv2.meanStdDev(field, mask=_background(mask))[1][0, 0]) / contrast,
            "ragged": int(np.count_nonzero(near - cv2.erode(near, NEIGHBOURS))) / distance,
            "uneven": (brightest - darkest) / contrast,
        }
    )


def second_hand(pair: Pair, picture: np.ndarray) -> bool:
    """Whether the pair's silhouette holds another hand, which this one does not dominate."""
    silhouette, distance = pair.silhouette, abs(pair.frame.across)
    centre, reach = pair.frame.to_picture(PALM_CENTRE), HAND_REACH * distance
    radius = float(_erased(silhouette.clearance, centre / CELL, reach / CELL).max())
    if radius * DOMINANT < silhouette.radius:  # no room for one, as in nearly every photo
        return False
    rest = dataclasses.replace(silhouette, mask=_erased(silhouette.mask, centre, reach), radius=radius, misfits={})
    other = best_pair(rest, brightness(picture), SECOND_HAND_MISFIT)
    return other is not None and abs(other.frame.across) * DOMINANT > distance


def _erased(image: np.ndarray, centre: complex, radius: float) -> np.ndarray:
    return cv2.circle(image.copy(), (round(centre.real), round(centre.imag)), round(radius), (0,), cv2.FILLED)


def _background(mask: np.ndarray) -> np.ndarray:
    """Away from the outline, which is blurred."""
    return cv2.erode(cv2.bitwise_not(mask), NEIGHBOURS, iterations=3)
