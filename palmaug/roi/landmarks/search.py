"""Finding the palm in a photo: find the hand's joints, fit its plane, and judge its pose."""

import contextlib

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.recipe.recipes import Hand as Side
from palmaug.roi.geometry import Valleys
from palmaug.roi.landmarks.hands import MAX_STRETCH, THUMB, TIPS, Hand, confirmed, find_hands, hand_at, hand_filling
from palmaug.roi.landmarks.padding import unpadded
from palmaug.roi.landmarks.plane import Plane
from palmaug.roi.landmarks.valleys import palm_plane
from palmaug.roi.lines import check_lines
from palmaug.roi.outline import search as outline
from palmaug.roi.outline.frame import Frame
from palmaug.roi.outline.scene import DOMINANT
from palmaug.roi.outline.search import BY_HAND, NO_HAND, OUT_OF_FRAME, TOO_SMALL, TWO_HANDS
from palmaug.roi.pictures import MIN_SIDE, detailed_picture, rescale

MIN_PALMNESS, CLEAR_PALMNESS = 0.3, 0.65  # to be cut, and to be called left or right; backs get under 0.2
MAX_UNSEEN = 0.4  # share of the palm beyond the photo's edge
MIN_ACROSS = 12  # pixels between the valleys

# In valley distances.
MAX_DISAGREEMENT = 0.3  # between a valley that the user gave and the one that the joints put there
FINGERS_COVER = 0.35  # a fingertip this far below the valleys lies on the palm
THUMB_COVERS = 0.3  # as does the thumb's tip, this near to the palm's middle line

BACK = f"back of hand: the palm must face the camera; if it does, retake it, {BY_HAND}"
TILTED = "palm turned away: it must face the camera; retake it"
COVERED = "palm covered: fingers or the thumb lie over it; retake it with the hand open"
FAR = "hand too small: its palm is only a few pixels wide; retake it from nearer"


def find_valleys(photo: np.ndarray) -> Valleys:
    """The valleys and the plane of the palm in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    picture = _picture(photo)
    hand = confirmed(picture, _only_hand(picture))
    plane = palm_plane(picture, hand)
    _check_pose(hand, plane, picture)
    check_lines(picture, _frame(plane))
    confidence = hand.presence * hand.palmness * (1 - _frame(plane).unseen(picture))
    return _in_photo(plane, picture, photo, confidence, _side(hand))


def with_plane(photo: np.ndarray, given: Valleys) -> Valleys:
    """Valleys that the user gave, on the plane of their hand. They stay as they are if the model sees none there."""
    try:
        picture = _picture(photo)
    except PhotoRefused:
        return given
    ends = np.array([complex(*rescale(point, photo, picture)) for point in (given.left, given.right)])
    for hand in filter(None, [*find_hands(picture), hand_at(picture, Frame(*ends.tolist()))]):
        plane = palm_plane(picture, confirmed(picture, hand))
        left, right = plane.to_plane(ends).tolist()
        if plane.stretch < MAX_STRETCH and max(abs(left + 0.5), abs(right - 0.5)) < MAX_DISAGREEMENT:
            return _in_photo(plane.part((left + right) / 2, right - left), picture, photo, given.confidence, None)
    return given


def _picture(photo: np.ndarray) -> np.ndarray:
    if min(photo.shape[:2]) < MIN_SIDE or min((picture := detailed_picture(photo)).shape[:2]) < MIN_SIDE:
        raise PhotoRefused(TOO_SMALL)
    return unpadded(picture)


def _only_hand(picture: np.ndarray) -> Hand:
    hands = find_hands(picture)
    if len(hands) > 1 and hands[0].size < DOMINANT * hands[1].size:
        raise PhotoRefused(TWO_HANDS)
    if hand := hands[0] if hands else _outlined_hand(picture) or hand_filling(picture):
        return hand
    raise PhotoRefused(NO_HAND)


def _outlined_hand(picture: np.ndarray) -> Hand | None:
    """The hand that the other finder points out."""
    with contextlib.suppress(PhotoRefused):
        found = outline.find_valleys(picture)
        return hand_at(picture, Frame(complex(*found.left), complex(*found.right)))
    return None


def _check_pose(hand: Hand, plane: Plane, picture: np.ndarray) -> None:
    """Refuse a hand whose crop would not show a palm."""
    frame, joints = _frame(plane), plane.to_plane(hand.joints)
    thumb = joints[THUMB[-1]]
    if abs(frame.across) < MIN_ACROSS:
        raise PhotoRefused(FAR)
    if plane.stretch > MAX_STRETCH:
        raise PhotoRefused(TILTED)
    if hand.palmness < MIN_PALMNESS:
        raise PhotoRefused(BACK)
    if joints[TIPS].imag.max() > FINGERS_COVER or (abs(thumb.real) < THUMB_COVERS and thumb.imag > 0):
        raise PhotoRefused(COVERED)
    if frame.unseen(picture) > MAX_UNSEEN:
        raise PhotoRefused(OUT_OF_FRAME)


def _frame(plane: Plane) -> Frame:
    return Frame(plane.to_picture(-0.5 + 0j), plane.to_picture(0.5 + 0j))


def _in_photo(plane: Plane, picture: np.ndarray, photo: np.ndarray, confidence: float, side: Side | None) -> Valleys:
    """From the picture's pixels to the photo's."""
    (x, y), (next_x, next_y) = (rescale(point, picture, photo) for point in ((0, 0), (1, 1)))
    matrix = np.array([[next_x - x, 0, x], [0, next_y - y, y], [0, 0, 1]]) @ plane.matrix
    frame = _frame(Plane(matrix))
    return Valleys((frame.left.real, frame.left.imag), (frame.right.real, frame.right.imag), confidence, side, matrix)


def _side(hand: Hand) -> Side | None:
    if hand.palmness < CLEAR_PALMNESS:
        return None
    return "right" if hand.thumb_on_right else "left"
