"""Finding the two outer finger valleys in a photo: guess silhouettes, pair their notches, refine the best pair."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.geometry import Point, Valleys
from palmaug.roi.lines import check_lines
from palmaug.roi.outline.frame import Frame
from palmaug.roi.outline.pairs import Pair, best_pair
from palmaug.roi.outline.proportions import USUAL
from palmaug.roi.outline.refine import refine
from palmaug.roi.outline.scene import doubts, on_dark_ground, second_hand
from palmaug.roi.outline.seams import parted
from palmaug.roi.outline.silhouettes import (
    LOGARITHM,
    SOFT,
    Silhouette,
    brightness,
    silhouettes,
    steepness,
    without_glow,
)
from palmaug.roi.pictures import MIN_SIDE, detailed_picture, rescale, working_picture

# Sums of misfits (see proportions.py).
CERTAIN = 0.5  # needs no look at the scene
GOOD = 1.5  # ends the search
BETTER = 1.0  # by how much a later, less likely silhouette must win
DOUBTFUL = 7.0  # refused from here on
HOPELESS = 16.0  # not even a candidate

MAX_PARTED = 4  # silhouettes that are searched for closed fingers
USUAL_MOVE, MAX_MOVE = 0.1, 0.25  # valley distances by which refining moves a valley; more lowers the confidence

FINGER_BAND = (-0.7, 0.7), (0.05, 0.45)  # valley distances: skin on the palm's side, fingers and gaps on the other
CLEARLY = 1.15  # the ratio by which one side must be the smoother

BY_HAND = "or give its two valleys in the labels file"
NO_HAND = "no hand: nothing like one stands out from the background; if this is a cropped palm, pass --input roi"
TOO_SMALL = "no hand: the photo is too small or too thin to show one; use the full-size photo"
NO_VALLEYS = f"no finger valleys: the gaps beside the index and little fingers must show; retake it, {BY_HAND}"
OUT_OF_FRAME = "palm out of frame: too much of the palm lies beyond the photo's edge; retake it from further away"
TWO_HANDS = f"two hands: neither is clearly the larger; crop the photo to one, {BY_HAND}"
UNSURE = (
    "doubtful: the best valleys do not fit a hand; try --finder landmarks, retake it with spread fingers on a plain "
    f"background, {BY_HAND}"
)


def find_valleys(photo: np.ndarray) -> Valleys:
    """The valleys of the hand in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    if min(photo.shape[:2]) < MIN_SIDE or min((picture := working_picture(photo)).shape[:2]) < MIN_SIDE:
        raise PhotoRefused(TOO_SMALL)
    pair = best_fit(picture)
    misfit = pair.misfit
    if misfit > CERTAIN and not on_dark_ground(picture, pair.silhouette.mask):
        misfit += sum(doubts(pair).values())
    if misfit >= DOUBTFUL:
        raise PhotoRefused(UNSURE)
    if pair.misfits.get("unseen") == USUAL["unseen"].most:  # capped, so that a wrong pair in full view cannot win
        raise PhotoRefused(OUT_OF_FRAME)
    if second_hand(pair, picture):
        raise PhotoRefused(TWO_HANDS)
    field = pair.silhouette.field
    steady = refine(without_glow(field) if steepness(picture) < SOFT else field, pair.frame)
    moves = abs(pair.frame.to_hand(steady.left) + 0.5), abs(pair.frame.to_hand(steady.right) - 0.5)
    if max(moves) > MAX_MOVE:
        raise PhotoRefused(UNSURE)
    ends, detailed = [(end.real, end.imag) for end in (steady.left, steady.right)], detailed_picture(photo)
    check_lines(detailed, Frame(*(complex(*rescale(end, picture, detailed)) for end in ends)))
    confidence = math.exp(-(misfit + (max(moves) / USUAL_MOVE) ** 2) / DOUBTFUL)
    left, right = (rescale(end, picture, photo) for end in ends)
    return Valleys(left, right, confidence)


def orient(photo: np.ndarray, a: Point, b: Point) -> Valleys:
    """Two valleys given in either order, as left and right. If the photo does not tell, the order stands.

    The palm lies on the side that is in the photo, and failing that on the smoother side.
    """
    grey = cv2.LUT(brightness(working_picture(photo)), LOGARITHM)
    first, second = (complex(*rescale(point, photo, grey)) for point in (a, b))
    frames = Frame(first, second), Frame(second, first)
    given, turned = (1 - frame.unseen(grey) for frame in frames)
    if abs(given - turned) < 0.5:
        bands = (cv2.blur(frame.view(grey, *FINGER_BAND, 0.01).astype(np.float32), (3, 15)) for frame in frames)
        given, turned = (1 / (1 + np.std(band[:, 6:] - band[:, :-6])) for band in bands)
    return Valleys(b, a) if turned > CLEARLY * given else Valleys(a, b)


def best_fit(picture: np.ndarray) -> Pair:
    """The pair of notches that is most like a hand's outer valleys, over all silhouettes of a working picture."""
    grey = brightness(picture)
    best, any_hand = None, False
    for silhouette in _guesses(picture, grey):
        any_hand |= sum(silhouette.misfits.values()) < DOUBTFUL / 2
        best = best_pair(silhouette, grey, best.misfit - BETTER if best else HOPELESS) or best
        if best and best.misfit < GOOD:
            break
    if best is None or (best.misfit >= DOUBTFUL and not any_hand):
        raise PhotoRefused(NO_VALLEYS if any_hand else NO_HAND)
    return best


def _guesses(picture: np.ndarray, grey: np.ndarray) -> Iterator[Silhouette]:
    """Every silhouette as it is, and then the likeliest with their fingers parted."""
    tried = []
    for silhouette in silhouettes(picture):
        yield silhouette
        if (misfit := sum(silhouette.misfits.values())) < DOUBTFUL:
            tried.append((misfit - silhouette.sharpness / 10, silhouette))
    for _, silhouette in sorted(tried, key=lambda entry: entry[0])[:MAX_PARTED]:
        yield parted(silhouette, grey)
