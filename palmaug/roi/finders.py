"""The two ways to find a hand's finger valleys, and the choice between them.

`outline` needs no model and takes a millisecond or two, but it needs a plain background and cannot tell a palm from
the back of a hand. `landmarks` runs pretrained models, which cope with any scene but need most of the hand in view.
"""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.geometry import Valleys
from palmaug.roi.landmarks import model_files, networks
from palmaug.roi.landmarks import search as landmarks
from palmaug.roi.outline import search as outline
from palmaug.roi.outline.search import orient
from palmaug.roi.outline.silhouettes import LOGARITHM, NEIGHBOURS, brightness, rim

__all__ = ["Finder", "choose", "find", "orient", "prepare", "shows_whole_hand", "suited"]

Finder = Literal["outline", "landmarks"]

LANDMARKS_SHARE = 0.25  # of the votes. It is low because `landmarks` also crops most photos that suit `outline`.
MIN_EDGE = 14  # logarithmic grey levels: the steepest hundredth of a cropped palm has about 7, a hand's outline 30
# A scanner's background, against the brightness of the hand.
MAX_GREY_GROUND, MAX_COLOUR_GROUND = 0.5, 0.3  # its level; infrared scanners are the lightest
MAX_TEXTURE = 0.1  # its mean slope
MAX_BRIGHT_RIM = 0.65  # share of the picture's edge that is bright


def find(photo: np.ndarray, finder: Finder) -> Valleys:
    """The valleys of the hand in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    return landmarks.find_valleys(photo) if finder == "landmarks" else outline.find_valleys(photo)


def suited(photo: np.ndarray) -> Finder:
    """One photo's vote for `auto`: `outline` for a bright hand on a dark, plain ground, as palm scanners take it.

    A picture with nothing in it also gets `outline`, so that no model is downloaded just to refuse it.
    """
    grey = brightness(outline.working_picture(photo))
    if _featureless(grey):
        return "outline"
    if photo.ndim == 2:
        return "outline" if _on_dark_ground(grey, MAX_GREY_GROUND) else "landmarks"
    return "outline" if _on_dark_ground(grey, MAX_COLOUR_GROUND) and shows_whole_hand(photo) else "landmarks"


def choose(votes: Sequence[Finder]) -> Finder:
    """The finder for a whole set, from the votes of a spread sample."""
    return "landmarks" if votes.count("landmarks") > LANDMARKS_SHARE * len(votes) else "outline"


def prepare(finder: Finder) -> list[str]:
    """Get and check what the finder needs, or raise PalmaugError. Returns notes for the user."""
    if finder == "outline":
        return []
    note = model_files.ensure()
    for name in model_files.SHA256:
        networks.load(name)
    return [note]


def shows_whole_hand(photo: np.ndarray) -> bool:
    """Whether this is a raw photo and not a cropped palm. Needs no model."""
    if _featureless(brightness(outline.working_picture(photo))):
        return False
    try:
        outline.find_valleys(photo)
    except PhotoRefused:
        return False
    return True


def _featureless(grey: np.ndarray) -> bool:
    slope = cv2.morphologyEx(cv2.LUT(grey, LOGARITHM), cv2.MORPH_GRADIENT, NEIGHBOURS)
    return bool(np.percentile(slope, 99) < MIN_EDGE)


def _on_dark_ground(grey: np.ndarray, most: float) -> bool:
    _, bright = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)
    hand = cv2.mean(grey, bright)[0]
    ground = cv2.erode(cv2.bitwise_not(bright), NEIGHBOURS, iterations=3)
    texture = cv2.mean(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS), ground)[0]
    return rim(bright) < MAX_BRIGHT_RIM and cv2.mean(grey, ground)[0] < most * hand and texture < MAX_TEXTURE * hand
