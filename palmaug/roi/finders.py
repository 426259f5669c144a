"""The two ways to find a hand's finger valleys, and the choice between them.

`outline` needs no model and takes a millisecond or two, but it needs a plain background and cannot tell a palm from
the back of a hand. `landmarks` runs pretrained models, which cope with any scene but need most of the hand in view.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.geometry import Valleys
from palmaug.roi.landmarks import model_files, networks
from palmaug.roi.landmarks import search as landmarks
from palmaug.roi.outline import search as outline
from palmaug.roi.outline.scene import featureless, on_dark_ground
from palmaug.roi.outline.search import orient

__all__ = ["Finder", "choose", "find", "orient", "prepare", "shows_whole_hand", "suited"]

Finder = Literal["outline", "landmarks"]

LANDMARKS_SHARE = 0.25  # of the votes. It is low because `landmarks` also crops most photos that suit `outline`.


def find(photo: np.ndarray, finder: Finder) -> Valleys:
    """The valleys of the hand in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    return landmarks.find_valleys(photo) if finder == "landmarks" else outline.find_valleys(photo)


def suited(photo: np.ndarray) -> Finder:
    """One photo's vote for `auto`: `outline` for a bright hand on a dark, plain ground, as palm scanners take it.

    A picture with nothing in it also gets `outline`, so that no model is downloaded just to refuse it.
    """
    picture = outline.working_picture(photo)
    scanned = on_dark_ground(picture) and (photo.ndim == 2 or shows_whole_hand(photo))
    return "outline" if scanned or featureless(picture) else "landmarks"


def choose(votes: Sequence[Finder]) -> Finder:
    """The finder for a whole set, from the votes of a spread sample."""
    return "landmarks" if votes.count("landmarks") > LANDMARKS_SHARE * len(votes) else "outline"


def prepare(finder: Finder) -> list[str]:
    """Get and check what the finder needs, or raise PalmaugError. Returns notes for the user."""
    if finder == "outline":
        return []
    for name in model_files.SHA256:
        networks.load(name)
    return [model_files.NOTE]


def shows_whole_hand(photo: np.ndarray) -> bool:
    """Whether this is a raw photo and not a cropped palm. Needs no model."""
    if featureless(outline.working_picture(photo)):
        return False
    try:
        outline.find_valleys(photo)
    except PhotoRefused:
        return False
    return True
