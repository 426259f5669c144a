"""The two ways to find a hand's finger valleys, and which of them suits a photo.

`outline` needs no model and takes a millisecond or two, but it needs a plain background, takes every palm as
square-on, and cannot tell a palm from the back of a hand. `landmarks` runs pretrained models, which cope with any scene
and any tilt but need most of the hand in view. `both` also asks `landmarks` where `outline` suits but is unsure.
"""

import contextlib

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.recipe.recipes import Finder
from palmaug.roi.geometry import Valleys
from palmaug.roi.landmarks import model_files, networks
from palmaug.roi.landmarks import search as landmarks
from palmaug.roi.outline import search as outline
from palmaug.roi.outline.scene import featureless, on_dark_ground
from palmaug.roi.outline.silhouettes import HAZY, steepness
from palmaug.roi.pictures import working_picture

UNSURE = 0.3  # a confidence of `outline` under which the other finder is asked


def find(photo: np.ndarray, finder: Finder) -> Valleys:
    """The valleys of the hand in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    first = suited(photo) if finder in ("auto", "both") else finder
    if first == "landmarks":
        return landmarks.find_valleys(photo)
    return _outline_or_else_landmarks(photo) if finder == "both" else outline.find_valleys(photo)


def _outline_or_else_landmarks(photo: np.ndarray) -> Valleys:
    """Where the models see no hand, the answer or the reason of `outline` stands. Where they see one, theirs does."""
    with contextlib.suppress(PhotoRefused):
        if (found := outline.find_valleys(photo)).confidence >= UNSURE:
            return found
    try:
        return landmarks.find_valleys(photo)
    except PhotoRefused as refusal:
        if str(refusal) != outline.NO_HAND:
            raise
    return outline.find_valleys(photo)


def given(photo: np.ndarray, valleys: Valleys, ordered: bool, finder: Finder) -> Valleys:
    """Valleys that the user gave, in their order and with the plane that the finder would have given them."""
    valleys = valleys if ordered else outline.orient(photo, valleys.left, valleys.right)
    first = suited(photo) if finder in ("auto", "both") else finder
    return landmarks.with_plane(photo, valleys) if first == "landmarks" else valleys


def suited(photo: np.ndarray) -> Finder:
    """`outline` for a bright hand on a dark, plain ground, as palm scanners take it; else `landmarks`.

    A picture with nothing in it also gets `outline`, so that no model is downloaded just to refuse it.
    """
    picture = working_picture(photo)
    scanned = on_dark_ground(picture) and (photo.ndim == 2 or shows_whole_hand(photo))
    return "outline" if scanned or featureless(picture) else "landmarks"


def hazy(photo: np.ndarray) -> bool:
    """Whether the hand's edges are soft, as in the glow of infrared light. `outline` is then less exact."""
    return steepness(working_picture(photo)) < HAZY


def load_models() -> str:
    """Get and check what `landmarks` needs, or raise PalmaugError. Returns a note for the user."""
    for name in model_files.SHA256:
        networks.load(name)
    return model_files.NOTE


def shows_whole_hand(photo: np.ndarray) -> bool:
    """Whether this is a raw photo and not a cropped palm. Needs no model."""
    if featureless(working_picture(photo)):
        return False
    try:
        outline.find_valleys(photo)
    except PhotoRefused:
        return False
    return True
