"""These run the real models, which are downloaded through the package index on first use."""

import dataclasses
import math

import cv2
import numpy as np
import pytest

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.roi.finders import find
from palmaug.roi.landmarks import networks, search
from palmaug.roi.landmarks.hands import INDEX, THUMB, WRIST, find_hands
from palmaug.roi.landmarks.model_files import LANDMARKER
from palmaug.roi.landmarks.valleys import refined
from palmaug.roi.outline.frame import Frame
from palmaug.synthetic.hands import draw_hand

SKIN = np.array([1.2, 0.85, 0.7])


def error(left, right, true):
    """The worse valley's distance from the truth, in valley distances."""
    return max(math.dist(left, true.left), math.dist(right, true.right)) / math.dist(true.left, true.right)


def on_wood(photo):
    grain = 0.75 + 0.1 * np.sin(np.arange(photo.shape[1]) / 3 + 4 * np.sin(np.arange(len(photo)) / 60)[:, None])
    scene = np.where(photo[..., None] > 70, photo[..., None] * SKIN, grain[..., None] * (105, 65, 35))
    return scene.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "change",
    [lambda scene: scene, lambda scene: scene[..., ::-1], lambda scene: cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)],
    ids=["colour", "red and blue swapped", "grey"],
)
def test_finds_the_valleys_and_the_side_of_a_hand_on_wood(change):
    for palm in range(4):
        photo, true = draw_hand(palm, 1, degrees=100 * palm)
        found = find(change(on_wood(photo)), "landmarks")
        assert error(found.left, found.right, true) < 0.08, palm
        assert found.hand == ("left" if palm % 2 else "right")  # odd palms are drawn with the thumb on the left


@pytest.mark.parametrize("size", [180, 1900])
def test_size_does_not_matter(size):
    photo, true = draw_hand(2, 1)
    found = find(cv2.resize(photo, (size, size), interpolation=cv2.INTER_AREA), "landmarks")
    left, right = ((np.array(point) + 0.5) * len(photo) / size - 0.5 for point in (found.left, found.right))
    assert error(left, right, true) < 0.07


@pytest.mark.parametrize("light_background", [False, True])
def test_refining_draws_a_poor_estimate_towards_the_true_valleys(light_background):
    for palm in range(6):
        photo, true = draw_hand(palm, 1, degrees=60 * palm, light_background=light_background)
        exact = Frame(complex(*true.left), complex(*true.right))
        frame = refined(photo, Frame(exact.to_picture(-0.5 + 0.06j), exact.to_picture(0.5 - 0.06j)))
        assert max(abs(exact.to_hand(frame.left).imag), abs(exact.to_hand(frame.right).imag)) < 0.045, palm


def test_two_hands_are_refused_unless_one_is_clearly_the_larger():
    (first, true), (second, _) = draw_hand(2, 1), draw_hand(3, 1)
    with pytest.raises(PhotoRefused, match=r"^two hands: "):
        find(np.hstack([first, second]), "landmarks")
    both = np.hstack([first, np.pad(second[::2, ::2], ((120, 120), (0, 0)), "edge")])
    assert len(find_hands(both)) == 2
    found = find(both, "landmarks")
    assert error(found.left, found.right, true) < 0.07


def test_a_back_or_a_pose_that_hides_the_palm_is_refused(monkeypatch):
    """There are no drawn backs or fists, so the model's real answer for a palm is altered."""
    photo, _ = draw_hand(2, 1)
    (hand,) = find_hands(photo)

    def moved(joint, point):
        return dataclasses.replace(hand, joints=np.where(np.arange(21) == joint, point, hand.joints))

    for reason, altered in [
        ("back of hand", dataclasses.replace(hand, rightness=1 - hand.rightness)),
        ("palm covered", moved(INDEX[-1], hand.centre + 0.3 * (hand.joints[WRIST] - hand.centre))),
        ("palm covered", moved(THUMB[-1], hand.centre)),
        ("palm turned away", moved(WRIST, hand.centre)),
    ]:
        monkeypatch.setattr(search, "find_hands", lambda _, altered=altered: [altered])
        with pytest.raises(PhotoRefused, match=f"^{reason}: "):
            find(photo, "landmarks")
    monkeypatch.setattr(search, "find_hands", lambda _: [dataclasses.replace(hand, rightness=0.6)])
    assert find(photo, "landmarks").hand is None


@pytest.mark.parametrize("shape", [(0, 0), (1, 1, 3), (48, 40000), (48, 48), (300, 400, 3)])
def test_pictures_without_a_hand_are_refused(shape):
    for picture in (np.zeros(shape, np.uint8), np.random.default_rng(0).integers(0, 256, shape, np.uint8)):
        with pytest.raises(PhotoRefused, match=r"^no hand: "):
            find(picture, "landmarks")


def test_a_runtime_that_is_slightly_off_is_refused(monkeypatch):
    right = networks.Network.__call__
    monkeypatch.setattr(networks.Network, "__call__", lambda *given: [output + 0.2 for output in right(*given)])
    with pytest.raises(PalmaugError, match=r"computes hand_landmark_full\.tflite wrongly"):
        networks.load.__wrapped__(LANDMARKER)
