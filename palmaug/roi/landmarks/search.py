"""Finding the two outer finger valleys in a photo: find the hand's joints, judge its pose, refine the valleys."""

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.geometry import Valleys
from palmaug.roi.landmarks.hands import THUMB, TIPS, WRIST, Hand, find_hands
from palmaug.roi.landmarks.hands import Hand as Side
from palmaug.roi.landmarks.valleys import estimate, refined
from palmaug.roi.outline.frame import Frame, rescale, shrink
from palmaug.roi.outline.scene import DOMINANT
from palmaug.roi.outline.search import BY_HAND, MIN_SIDE, NO_HAND, OUT_OF_FRAME, TOO_SMALL, TWO_HANDS

LONG_SIDE = 800  # pixels; larger photos are searched at this size
MIN_PALMNESS, CLEAR_PALMNESS = 0.5, 0.65  # to be cut, and to be called left or right; backs get under 0.2
MAX_UNSEEN = 0.4  # share of the palm beyond the photo's edge
MIN_ACROSS = 12  # pixels between the valleys

# In valley distances.
WRIST_DEPTH = 1.3, 4.0  # below the valleys: about 2 on a palm that faces the camera
FINGERS_COVER = 0.35  # a fingertip this far below the valleys lies on the palm
THUMB_COVERS = 0.3  # as does the thumb's tip, this near to the palm's middle line

BACK = f"back of hand: the palm must face the camera; if it does, retake it, {BY_HAND}"
TILTED = "palm turned away: it must face the camera; retake it"
COVERED = "palm covered: fingers or the thumb lie over it; retake it with the hand open"
FAR = "hand too small: its palm is only a few pixels wide; retake it from nearer"


def find_valleys(photo: np.ndarray) -> Valleys:
    """The valleys of the hand in a uint8 grey or RGB photo. Raises PhotoRefused rather than guess."""
    height, width = photo.shape[:2]
    scale = LONG_SIDE / max(height, width, LONG_SIDE)
    if min(height, width) * scale < MIN_SIDE:
        raise PhotoRefused(TOO_SMALL)
    picture = shrink(photo, round(width * scale), round(height * scale)) if scale < 1 else photo
    hand = _only(find_hands(picture))
    rough = estimate(hand)
    _check_pose(hand, rough, picture)
    frame = refined(picture, rough)
    left, right = (rescale((end.real, end.imag), picture, photo) for end in (frame.left, frame.right))
    confidence = hand.presence * hand.palmness * (1 - frame.unseen(picture))
    return Valleys(left, right, confidence, _side(hand))


def _only(hands: list[Hand]) -> Hand:
    if not hands:
        raise PhotoRefused(NO_HAND)
    if len(hands) > 1 and hands[0].size < DOMINANT * hands[1].size:
        raise PhotoRefused(TWO_HANDS)
    return hands[0]


def _check_pose(hand: Hand, frame: Frame, picture: np.ndarray) -> None:
    """Refuse a hand whose crop would not show a palm."""
    if abs(frame.across) < MIN_ACROSS:
        raise PhotoRefused(FAR)
    joints = np.array([frame.to_hand(joint) for joint in hand.joints])
    thumb = joints[THUMB[-1]]
    if not WRIST_DEPTH[0] < joints[WRIST].imag < WRIST_DEPTH[1]:
        raise PhotoRefused(TILTED)
    if hand.palmness < MIN_PALMNESS:
        raise PhotoRefused(BACK)
    if joints[TIPS].imag.max() > FINGERS_COVER or (abs(thumb.real) < THUMB_COVERS and thumb.imag > 0):
        raise PhotoRefused(COVERED)
    if frame.unseen(picture) > MAX_UNSEEN:
        raise PhotoRefused(OUT_OF_FRAME)


def _side(hand: Hand) -> Side | None:
    if hand.palmness < CLEAR_PALMNESS:
        return None
    return "right" if hand.thumb_on_right else "left"
