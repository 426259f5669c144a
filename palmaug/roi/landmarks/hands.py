"""Finding the hands in a picture: one model proposes palms, and the other places 21 joints on each.

Points are complex numbers, x + iy, in the picture's pixels.
"""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from palmaug.roi.landmarks.colours import balanced, natural, sepia, set_off, swapped
from palmaug.roi.landmarks.model_files import DETECTOR, LANDMARKER
from palmaug.roi.landmarks.networks import load

# The model's joints. Each finger's run from its knuckle to its tip.
WRIST = 0
THUMB, INDEX, MIDDLE, RING, LITTLE = FINGERS = np.arange(1, 21).reshape(5, 4)
KNUCKLES, TIPS = FINGERS[1:, 0], FINGERS[1:, 3]
STEADY = [WRIST, *THUMB[:3], *FINGERS[1:, :2].ravel()]  # the joints that frame a hand, whether it is open or not

# The detector's views of a picture, tried until one shows a hand: colours, side over the picture's, and radians.
VIEWS = (
    (natural, 1.4, 0.0),  # a hand that fills the frame is found only with room around it
    (swapped, 1.4, 0.0),
    (sepia, 1.4, 0.0),
    (balanced, 1.3, 0.75 * np.pi),
    (natural, 0.9, 0.5 * np.pi),
    (set_off, 1.8, np.pi),
    (balanced, 0.9, -0.5 * np.pi),
)
GRIDS = (24, 2), (12, 6)  # the detector's anchors: cells along a side, and anchors in a cell
MIN_LOGIT = -1.0  # of a proposed palm; low, because the second model is the stricter judge
MIN_RIVAL_LOGIT = -3.5  # once a hand is found: the detector rates a second one far lower
MAX_PROPOSALS = 6
SAME_PALM = 0.5  # palm sizes between the centres of two proposals, or of two hands, that are one
PALM_ZOOM, PALM_SHIFT = 2.6, 0.5  # MediaPipe's box around a proposed palm, and its shift to the fingers
HAND_ZOOM, HAND_SHIFT = 2.0, 0.1  # MediaPipe's box around the steady joints
MIN_PRESENCE = 0.9  # real hands get 0.95 or more
SCATTER = 0.04  # hand sizes by which two looks' joints may differ on average; each further look allows as much again
MAX_LOOKS = 4


@dataclass(frozen=True)
class Hand:
    joints: np.ndarray
    presence: float  # the model's belief that this is a hand at all, 0 to 1
    rightness: float  # its belief that this is a right hand, whichever side of it shows

    @property
    def size(self) -> float:
        """From the wrist to the middle knuckle."""
        return float(abs(self.joints[MIDDLE[0]] - self.joints[WRIST]))

    @property
    def centre(self) -> complex:
        return complex(self.joints[[WRIST, *KNUCKLES]].mean())

    @property
    def thumb_on_right(self) -> bool:
        """With the fingers pointing up. That is so of a right palm, and of the back of a left hand."""
        across, up = self.joints[INDEX[0]] - self.joints[LITTLE[0]], self.joints[MIDDLE[0]] - self.joints[WRIST]
        return bool((across / up).imag > 0)

    @property
    def palmness(self) -> float:
        """The belief that the palm shows and not the back, 0 to 1."""
        return self.rightness if self.thumb_on_right else 1 - self.rightness


@dataclass(frozen=True)
class Box:
    """A square in the picture. `across` runs along its top edge."""

    centre: complex
    across: complex

    def view(self, picture: np.ndarray, side: int) -> np.ndarray:
        """Its pixels. The picture's edge repeats: a black border makes the models mistake a palm for a back."""
        step = self.across / (2 * side)
        origin = self.centre - (1 + 1j) * step * (side - 0.5)
        matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        double = cv2.warpAffine(picture, matrix, (2 * side, 2 * side), None, flags, cv2.BORDER_REPLICATE)
        return cv2.resize(double, (side, side), interpolation=cv2.INTER_AREA)

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """From shares of the box's side, counted from its top left corner."""
        return self.centre + (points - 0.5 - 0.5j) * self.across


def find_hands(picture: np.ndarray) -> list[Hand]:
    """The hands in a uint8 grey or RGB picture, largest first."""
    height, width = picture.shape[:2]
    for colours, zoom, angle in VIEWS:
        if (shown := colours(picture)) is None:
            continue
        whole = Box(complex(width - 1, height - 1) / 2, cmath.rect(zoom * max(height, width), angle))
        hands: list[Hand] = []
        for box, logit in _proposals(shown, whole):
            if (logit < MIN_LOGIT and not hands) or any(abs(box.centre - hand.centre) < hand.size for hand in hands):
                continue
            hand = _settle(shown, box)
            if hand and all(abs(hand.centre - other.centre) > SAME_PALM * other.size for other in hands):
                hands.append(hand)
        if hands:
            return sorted(hands, key=lambda hand: -hand.size)
    return []


def _proposals(picture: np.ndarray, whole: Box) -> Iterator[tuple[Box, float]]:
    """An upright box around each likely hand, and the logit of that likelihood; likeliest first."""
    detector = load(DETECTOR)
    numbers, logits = detector(whole.view(picture, detector.side))
    likely = np.flatnonzero(logits[:, 0] > MIN_RIVAL_LOGIT)
    likely = likely[np.argsort(-logits[likely, 0])]
    # Each row: the palm's centre, its size, the wrist, and the knuckles from the index finger's on.
    rows = numbers[likely].view(np.complex64) / detector.side
    sizes, points = rows[:, 1].real * abs(whole.across), whole.to_picture(rows + _anchors()[likely, None])
    for _ in range(MAX_PROPOSALS):
        if not len(points) or sizes[0] <= 0:
            return
        same = abs(points[:, 0] - points[0, 0]) < SAME_PALM * sizes[0]
        centre, _, wrist, _, knuckle = points[same, :5].mean(axis=0)
        up = cmath.rect(sizes[same].mean(), cmath.phase(knuckle - wrist))
        yield Box(centre + PALM_SHIFT * up, PALM_ZOOM * 1j * up), float(logits[likely[0], 0])
        likely, points, sizes = likely[~same], points[~same], sizes[~same]


def _anchors() -> np.ndarray:
    middles = [(np.arange(cells) + 0.5) / cells for cells, _ in GRIDS]
    return np.concatenate(
        [np.repeat(at + 1j * at[:, None], each) for at, (_, each) in zip(middles, GRIDS, strict=True)]
    )


def _settle(picture: np.ndarray, box: Box) -> Hand | None:
    """Look again and again, each time centred by the last look, until a plain and a mirrored look agree."""
    last = _look(picture, box, mirrored=False)
    for count in range(1, MAX_LOOKS):
        if last.presence < MIN_PRESENCE / 2:
            break
        hand = _look(picture, _around(last), mirrored=count % 2 == 1)
        scatter = np.abs(hand.joints - last.joints)[STEADY].mean()
        presence = min(hand.presence, last.presence)
        if presence >= MIN_PRESENCE and scatter < count * SCATTER * hand.size:
            return Hand((hand.joints + last.joints) / 2, presence, (hand.rightness + last.rightness) / 2)
        last = hand
    return None


def _look(picture: np.ndarray, box: Box, mirrored: bool) -> Hand:
    landmarker = load(LANDMARKER)
    view = box.view(picture, landmarker.side)
    numbers, presence, rightness, _ = landmarker(view[:, ::-1] if mirrored else view)
    x, y, _ = numbers.reshape(-1, 3).T.astype(float) / landmarker.side
    if mirrored:
        x, rightness = 1 - x, 1 - rightness
    return Hand(box.to_picture(x + 1j * y), float(presence[0]), float(rightness[0]))


def _around(hand: Hand) -> Box:
    right = 1j * cmath.rect(1, cmath.phase(hand.joints[KNUCKLES[:3]].mean() - hand.joints[WRIST]))
    upright = hand.joints[STEADY] / right
    width, height = np.ptp(upright.real), np.ptp(upright.imag)
    centre = complex(upright.real.min() + width / 2, upright.imag.min() + (0.5 - HAND_SHIFT) * height)
    return Box(centre * right, HAND_ZOOM * max(width, height) * right)
