"""The two ways to find a hand's finger valleys, and the choice between them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.roi.geometry import Valleys
from palmaug.roi.outline.search import find_valleys, orient

__all__ = ["Finder", "choose", "find", "orient", "prepare", "shows_whole_hand", "suited"]

Finder = Literal["outline", "landmarks"]


def find(photo: np.ndarray, finder: Finder) -> Valleys:
    """The valleys of the hand in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    prepare(finder)
    return find_valleys(photo)


def suited(photo: np.ndarray) -> Finder:
    """One photo's vote for `auto`."""
    return "outline"


def choose(votes: Sequence[Finder]) -> Finder:
    """The finder for a whole set, from the votes of a spread sample."""
    return "landmarks" if 4 * votes.count("landmarks") > len(votes) else "outline"


def prepare(finder: Finder) -> list[str]:
    """Get what the finder needs, or raise PalmaugError. Returns notes for the user."""
    if finder == "landmarks":
        raise PalmaugError("the finder `landmarks` is not available; pass --finder outline")
    return []


def shows_whole_hand(photo: np.ndarray) -> bool:
    """Whether this is a raw photo and not a cropped palm. Needs no model."""
    try:
        find_valleys(photo)
    except PhotoRefused:
        return False
    return True
