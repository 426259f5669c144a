"""Finding the hands in a picture: one model proposes palms, and the other places 21 joints on each.

Points are complex numbers, x + iy, in the picture's pixels.
"""

import cmath
import functools
from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np

from palmaug.roi.landmarks.colours import balanced, natural, sepia, set_off, skin_coloured, swapped
from palmaug.roi.landmarks.model_files import DETECTOR, LANDMARKER
from palmaug.roi.landmarks.networks import load
from palmaug.roi.landmarks.plane import Plane, fitted, nearest_square_on
from palmaug.roi.outline.frame import Frame

# The model's joints. Each finger's run from its knuckle to its tip.
WRIST = 0
THUMB, INDEX, MIDDLE, RING, LITTLE = FINGERS = np.arange(1, 21).reshape(5, 4)
KNUCKLES, TIPS = FINGERS[1:, 0], FINGERS[1:, 3]
STEADY = [WRIST, *THUMB[:3], *FINGERS[1:, :2].ravel()]  # the joints that frame a hand, whether it is open or not

# The joints that tell the palm's plane: their usual place on it with the thumb on the right, and how far their x and
# their y are trusted. Fingers bend and spread, so their further joints tell nothing.
USUAL_JOINTS = {
    WRIST: (-0.25 + 2j, 1 + 0.5j),
    THUMB[0]: (0.45 + 1.83j, 1 + 1j),
    THUMB[1]: (1.01 + 1.35j, 1.2 + 0.7j),
    INDEX[0]: (0.64 + 0.26j, 0.8 + 1j),
    MIDDLE[0]: (0.19 + 0.11j, 0.8 + 1j),
    RING[0]: (-0.24 + 0.15j, 0.8 + 1j),
    LITTLE[0]: (-0.67 + 0.32j, 0.8 + 1j),
    INDEX[1]: (0.88 - 0.44j, 0.35 + 0.25j),
    MIDDLE[1]: (0.34 - 0.69j, 0.35 + 0.25j),
    RING[1]: (-0.2 - 0.6j, 0.35 + 0.25j),
    LITTLE[1]: (-0.75 - 0.25j, 0.35 + 0.25j),
}
PLANE_JOINTS, (JOINT_PLACES, JOINT_WEIGHTS) = list(USUAL_JOINTS), np.array(list(USUAL_JOINTS.values())).T
SQUARE_ON, MAX_STRETCH = 1.2, 2.4  # of a plane: what hands' own proportions explain, and a palm turned by 65°

# The detector's views of a picture, tried until one shows a hand: colours, side over the picture's, radians, stretch.
VIEWS = (
    (natural, 1.4, 0.0, 1),  # a hand that nearly fills the frame is found only with room around it
    (swapped, 1.4, 0.0, 1),
    (sepia, 1.4, 0.0, 1),
    (balanced, 1.3, 0.75 * np.pi, 1),
    (natural, 0.9, 0.5 * np.pi, 1),
    (set_off, 1.8, np.pi, 1),
    (balanced, 0.9, -0.5 * np.pi, 1),
    *((skin_coloured, 1.4, eighth * np.pi / 4, 1.6) for eighth in (0, 2, 3, 5)),  # for a hand that leans far away
)
GRIDS = (24, 2), (12, 6)  # the detector's anchors: cells along a side, and anchors in a cell
MIN_LOGIT = -1.0  # of a proposed palm; low, because the second model is the stricter judge
MIN_RIVAL_LOGIT = -3.5  # once a hand is found: the detector rates a second one far lower
MAX_PROPOSALS = 6
SAME_PALM = 0.5  # palm sizes between the centres of two proposals, or of two hands, that are one
PALM_ZOOM, PALM_SHIFT = 2.6, 0.5  # MediaPipe's box around a proposed palm, and its shift to the fingers
HAND_ZOOM, HAND_SHIFT = 2.0, 0.1  # MediaPipe's box around the steady joints
HAND_CENTRE, HAND_SIDE = 0.4j, 5.0  # the same box, in valley distances
FILLING_ZOOM = 1.7  # the same box, over the side of a picture that the hand fills
SURE_PALMNESS = 0.93  # which nine in ten open, whole palms reach
FURTHER_ZOOM, FURTHER_WEIGHT = 1.25, 0.7  # of the further looks' box, and their share beside the first
MIN_FINGERS = 3  # whose first joint past the knuckle lies in the picture
MIN_PRESENCE = 0.9  # real hands get 0.95 or more
SCATTER = 0.04  # hand sizes by which two looks' joints may differ on average; each further look allows as much again
MAX_LOOKS = 4
CENTRED = 0.25  # of its side, by which the next look's box would lie beside the first one's
BOX_CENTRE, BOX_CORNERS = 0.5 + 0.5j, np.array([0, 1, 1j, 1 + 1j])  # a box is a plane on which it runs from 0 to 1
PICTURE = Plane(np.eye(3))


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

    def usual(self, places: np.ndarray) -> np.ndarray:
        """Places on the plane of a hand whose thumb is on the right, for this hand."""
        return places if self.thumb_on_right else -places.conj()

    @functools.cached_property
    def plane(self) -> Plane:
        """By its joints alone. Where they fit no plane that could be undone, one that faces the camera."""
        joints, usual = self.joints[PLANE_JOINTS], self.usual(JOINT_PLACES)
        plane = fitted(joints, usual, JOINT_WEIGHTS)
        return plane if plane.stretch < MAX_STRETCH else nearest_square_on(joints, usual)


def find_hands(picture: np.ndarray) -> list[Hand]:
    """The hands that the detector sees in a uint8 grey or RGB picture, largest first."""
    for colours, zoom, angle, stretch in VIEWS:
        if (shown := colours(picture)) is None:
            continue
        hands: list[Hand] = []
        for box, logit in _proposals(shown, _whole(picture, zoom, angle, stretch)):
            centre = box.to_picture(BOX_CENTRE)
            if (logit < MIN_LOGIT and not hands) or any(abs(centre - hand.centre) < hand.size for hand in hands):
                continue
            first = _look(shown, box, mirrored=False)
            hand = first if _seen_well(first, shown, box) else _settle(shown, first)
            if hand and all(abs(hand.centre - other.centre) > SAME_PALM * other.size for other in hands):
                hands.append(hand)
        if hands:
            return sorted(hands, key=lambda hand: -hand.size)
    return []


def hand_at(picture: np.ndarray, valleys: Frame) -> Hand | None:
    """The hand that has these valleys, if the second model sees one there."""
    return _guessed(skin_coloured(picture), _box(valleys.to_picture(HAND_CENTRE), HAND_SIDE * valleys.across))


def hand_filling(picture: np.ndarray) -> Hand | None:
    """A hand that fills the picture, and so shows the detector too little of its outline."""
    shown = skin_coloured(picture)
    boxes = (_whole(picture, FILLING_ZOOM, quarter * np.pi / 2, 1) for quarter in range(4))
    return next(filter(None, (_guessed(shown, box) for box in boxes)), None)


def confirmed(picture: np.ndarray, hand: Hand) -> Hand:
    """Where the model is less than sure that this is a palm, two more looks from further off.

    It is then often wrong about the wrist and the thumb too, and with more room around the hand it does better.
    """
    if hand.palmness >= SURE_PALMNESS:
        return hand
    box, shown = _around(hand).part(BOX_CENTRE * (1 - FURTHER_ZOOM), FURTHER_ZOOM), skin_coloured(picture)
    looks = [_look(shown, box, mirrored) for mirrored in (False, True)]
    if min(look.presence for look in looks) < MIN_PRESENCE / 2:  # it was found in other colours
        return hand
    return _between(hand, _between(looks[0], looks[1]), FURTHER_WEIGHT)


def _guessed(picture: np.ndarray, box: Plane) -> Hand | None:
    """A hand that the detector has not vouched for must show its fingers, or the model invents them."""
    hand = _settle(picture, _look(picture, box, mirrored=False))
    return hand if hand and within(picture, hand.joints[FINGERS[1:, 1]]).sum() >= MIN_FINGERS else None


def within(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    return (points.real >= 0) & (points.real < width) & (points.imag >= 0) & (points.imag < height)


def _whole(picture: np.ndarray, zoom: float, angle: float, stretch: float) -> Plane:
    """A box about the picture, in which it looks `stretch` times as tall."""
    height, width = picture.shape[:2]
    square = Plane.square_on(complex(width - 1, height - 1) / 2, cmath.rect(zoom * max(height, width), angle))
    return Plane(square.matrix @ np.diag([stretch**0.5, stretch**-0.5, 1])).part(-BOX_CENTRE, 1)


def _proposals(picture: np.ndarray, whole: Plane) -> Iterator[tuple[Plane, float]]:
    """An upright box around each likely hand, and the logit of that likelihood; likeliest first."""
    detector = load(DETECTOR)
    numbers, logits = detector(_view(picture, whole, detector.side))
    likely = np.flatnonzero(logits[:, 0] > MIN_RIVAL_LOGIT)
    likely = likely[np.argsort(-logits[likely, 0])]
    # Each row: the palm's centre, its size, the wrist, and the knuckles from the index finger's on.
    rows = numbers[likely].view(np.complex64) / detector.side
    sizes, points = rows[:, 1].real, rows + _anchors()[likely, None]
    for _ in range(MAX_PROPOSALS):
        if not len(points) or sizes[0] <= 0:
            return
        same = abs(points[:, 0] - points[0, 0]) < SAME_PALM * sizes[0]
        centre, _, wrist, _, knuckle = points[same, :5].mean(axis=0)
        up = cmath.rect(sizes[same].mean(), cmath.phase(knuckle - wrist))
        yield _box(centre + PALM_SHIFT * up, PALM_ZOOM * 1j * up, whole), float(logits[likely[0], 0])
        likely, points, sizes = likely[~same], points[~same], sizes[~same]


def _anchors() -> np.ndarray:
    middles = [(np.arange(cells) + 0.5) / cells for cells, _ in GRIDS]
    return np.concatenate(
        [np.repeat(at + 1j * at[:, None], each) for at, (_, each) in zip(middles, GRIDS, strict=True)]
    )


def _seen_well(hand: Hand, picture: np.ndarray, box: Plane) -> bool:
    """Whether a first look showed a sure palm, whole, square-on and centred. A second is then no more exact."""
    if hand.presence < MIN_PRESENCE or hand.palmness < SURE_PALMNESS or hand.plane.stretch > SQUARE_ON:
        return False
    moves = np.abs(box.to_plane(_around(hand).to_picture(BOX_CORNERS)) - BOX_CORNERS)
    return bool(moves.mean() < CENTRED and within(picture, hand.joints[THUMB[2:]]).all())


def _settle(picture: np.ndarray, last: Hand) -> Hand | None:
    """Look again and again, each time centred by the last look, until a plain and a mirrored look agree."""
    for count in range(1, MAX_LOOKS):
        if last.presence < MIN_PRESENCE / 2:
            break
        hand = _look(picture, _around(last), mirrored=count % 2 == 1)
        scatter = np.abs(hand.joints - last.joints)[STEADY].mean()
        if min(hand.presence, last.presence) >= MIN_PRESENCE and scatter < count * SCATTER * hand.size:
            return _between(last, hand)
        last = hand
    return None


def _between(one: Hand, other: Hand, share: float = 0.5) -> Hand:
    """The mean of two looks, of which the other has this share."""
    return Hand(*((1 - share) * a + share * b for a, b in zip(astuple(one), astuple(other), strict=True)))


def _look(picture: np.ndarray, box: Plane, mirrored: bool) -> Hand:
    landmarker = load(LANDMARKER)
    view = _view(picture, box, landmarker.side)
    numbers, presence, rightness, _ = landmarker(view[:, ::-1] if mirrored else view)
    x, y, _ = numbers.reshape(-1, 3).T.astype(float) / landmarker.side
    if mirrored:
        x, rightness = 1 - x, 1 - rightness
    return Hand(box.to_picture(x + 1j * y), float(presence[0]), float(rightness[0]))


def _around(hand: Hand) -> Plane:
    """A box on the hand's plane, so that the model sees the hand square-on and errs as it does on any other photo."""
    joints = hand.plane.to_plane(hand.joints)
    right = 1j * cmath.rect(1, cmath.phase(joints[KNUCKLES[:3]].mean() - joints[WRIST]))
    upright = joints[STEADY] / right
    width, height = np.ptp(upright.real), np.ptp(upright.imag)
    centre = complex(upright.real.min() + width / 2, upright.imag.min() + (0.5 - HAND_SHIFT) * height)
    return _box(centre * right, HAND_ZOOM * max(width, height) * right, hand.plane)


def _box(centre: complex, across: complex, on: Plane = PICTURE) -> Plane:
    """A square on a plane. `across` runs along its top edge."""
    return on.part(centre - BOX_CENTRE * across, across)


def _view(picture: np.ndarray, box: Plane, side: int) -> np.ndarray:
    """Its pixels. The picture's edge repeats: a black border makes the models mistake a palm for a back."""
    return box.part(BOX_CENTRE / side, 1 / side).view(picture, side, side)
