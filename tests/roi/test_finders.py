import cv2
import numpy as np
import pytest

from palmaug.roi.cut import cut
from palmaug.roi.finders import find, shows_whole_hand, suited
from palmaug.roi.geometry import below
from palmaug.synthetic.hands import draw_hand

SKIN = np.array([1.2, 0.85, 0.7])


@pytest.fixture(autouse=True)
def no_models(tmp_path, monkeypatch):
    """Nothing here may need a model."""
    monkeypatch.setattr("palmaug.roi.landmarks.model_files.ensure", None)
    monkeypatch.setattr("palmaug.roi.landmarks.hands.load", None)


@pytest.mark.parametrize("option", ["ring", "sleeve", "peg", "clutter", "closed", "cut_fingers"])
def test_a_scanner_photo_suits_outline_in_grey_and_in_colour(option):
    photo, _ = draw_hand(1, 1, **{option: True})
    assert suited(photo) == suited((photo[..., None] * SKIN).clip(0, 255).astype(np.uint8)) == "outline"
    assert find(photo, "both").plane is None


def test_a_light_or_busy_ground_suits_landmarks_whatever_the_colours():
    photo, _ = draw_hand(2, 1)
    tiles = np.random.default_rng(0).integers(0, 130, (60, 60, 3)).repeat(8, axis=0).repeat(8, axis=1)
    for ground in (tiles, 235):
        scene = np.where(photo[..., None] > 70, photo[..., None] * SKIN, ground).clip(0, 255).astype(np.uint8)
        for picture in (scene, scene[..., ::-1], cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)):
            assert suited(picture) == "landmarks"


@pytest.mark.parametrize("shape", [(1, 1), (2, 40000), (480, 640, 3)])
def test_a_blank_picture_asks_for_no_model_and_shows_no_hand(shape):
    blank = np.full(shape, 200, np.uint8)
    assert suited(blank) == "outline"
    assert not shows_whole_hand(blank)


def test_a_raw_photo_shows_a_whole_hand_and_its_crop_does_not():
    for palm in range(6):
        photo, true = draw_hand(palm, 1, light_background=palm % 2 == 1)
        assert shows_whole_hand(photo)
        assert not shows_whole_hand(cut(photo, below(true, 0.2, 1.2), 128))
