"""These run the real models, which are downloaded through the package index on first use."""

import dataclasses
import math

import cv2
import numpy as np
import pytest
from roi.scenes import SKIN, on_wood, tilted

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.roi.finders import find, given
from palmaug.roi.geometry import Valleys, below, corners
from palmaug.roi.landmarks import hands, networks, search
from palmaug.roi.landmarks.hands import INDEX, KNUCKLES, THUMB, WRIST, find_hands
from palmaug.roi.landmarks.model_files import LANDMARKER
from palmaug.roi.landmarks.padding import unpadded
from palmaug.roi.landmarks.plane import Plane, fitted
from palmaug.roi.landmarks.valleys import palm_plane
from palmaug.synthetic.hands import draw_hand


def error(left, right, true):
    """The worse valley's distance from the truth, in valley distances."""
    return max(math.dist(left, true.left), math.dist(right, true.right)) / math.dist(true.left, true.right)


@pytest.mark.parametrize(
    "change",
    [lambda scene: scene, lambda scene: scene[..., ::-1], lambda scene: cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)],
    ids=["colour", "red and blue swapped", "grey"],
)
def test_finds_the_valleys_and_the_side_of_a_hand_on_wood(change):
    for palm in range(2):
        photo, true = draw_hand(palm, 1, degrees=200 * palm)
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
def test_the_picture_draws_poor_joints_towards_the_true_valleys(light_background):
    for palm in range(3):
        photo, true = draw_hand(palm, 1, degrees=120 * palm, light_background=light_background)
        (hand,) = find_hands(photo)
        across = complex(*true.right) - complex(*true.left)
        shifted = dataclasses.replace(hand, joints=hand.joints + 0.08j * across)
        moved = palm_plane(photo, shifted).to_picture(0j) - palm_plane(photo, hand).to_picture(0j)
        assert abs(moved / across) < 0.06, palm


def test_only_a_plain_hand_gets_by_with_one_look(monkeypatch):
    looks, look = [], hands._look
    monkeypatch.setattr(hands, "_look", lambda *given, **named: looks.append(1) or look(*given, **named))
    monkeypatch.setattr(hands, "SURE_PALMNESS", 0.5)  # the model is less sure of drawn palms
    scene = cv2.resize(on_wood(draw_hand(2, 1)[0]), None, fx=1, fy=1.15)  # and takes them for short
    find_hands(scene)
    assert len(looks) == 1
    find_hands(cv2.resize(scene, None, fx=1, fy=0.7))
    assert len(looks) >= 3


def test_the_fit_recovers_a_perspective():
    usual = np.random.default_rng(0).uniform(-1, 1, (12, 2)) @ [1, 1j]
    plane = Plane(np.array([[80, 30, 200], [-20, 100, 300], [0.08, -0.1, 1]]))
    found = fitted(plane.to_picture(usual), usual, np.full(12, 10 + 10j))
    assert np.abs(found.to_picture(usual) - plane.to_picture(usual)).max() < 0.05
    assert Plane(np.diag([2.0, 3, 1])).stretch == pytest.approx(1.5)
    assert Plane(np.diag([-1.0, 1, 1])).stretch == np.inf


def roi_of(valleys):
    return np.array(corners(below(valleys, 0.2, 1.2)))


@pytest.mark.parametrize("axis", [0, 45, 90, 135])
def test_the_roi_of_a_tilted_hand_lies_on_the_same_skin(axis):
    photo, true = draw_hand(axis // 45, 1)
    leaning, matrix = tilted(on_wood(photo), axis, 40)
    expected = cv2.perspectiveTransform(roi_of(find(on_wood(photo), "landmarks"))[None], matrix)[0]
    found, distance = find(leaning, "landmarks"), math.dist(true.left, true.right)
    rectified, square = (
        np.linalg.norm(roi_of(each) - expected, axis=1).mean() / distance
        for each in (found, dataclasses.replace(found, plane=None))
    )
    assert rectified < 0.1 and rectified < 0.6 * square


@pytest.mark.parametrize("axis", [0, 90])
def test_a_hand_that_leans_far_away_is_found(axis):
    photo, true = draw_hand(2, 1)
    leaning, matrix = tilted(on_wood(photo), axis, 55)
    found = find(leaning, "landmarks")
    back = cv2.perspectiveTransform(np.array([[found.left, found.right]]), np.linalg.inv(matrix))[0]
    assert error(*back, true) < 0.12


def test_a_hand_that_fills_the_frame_with_its_fingers_down_is_found():
    photo, true = draw_hand(2, 1, degrees=180, size=900)
    x, y = (round(value) for value in np.mean([true.left, true.right], axis=0) - (240, 360))
    found = find(on_wood(photo)[y : y + 600, x : x + 460], "landmarks")
    assert error(np.add(found.left, (x, y)), np.add(found.right, (x, y)), true) < 0.1


def test_given_valleys_stay_where_they_are_on_the_plane_of_their_hand():
    leaning, _ = tilted(on_wood(draw_hand(2, 1)[0]), 45, 35)
    found = find(leaning, "landmarks")
    clicked = Valleys(tuple(np.add(found.left, (2, -1))), tuple(np.add(found.right, (0, 2))))
    placed = given(leaning, clicked, True, "landmarks")
    assert error(placed.left, placed.right, clicked) < 1e-6
    assert np.abs(roi_of(placed) - roi_of(found)).max() < 8 < np.abs(roi_of(clicked) - roi_of(found)).max()
    assert given(np.full_like(leaning, 90), clicked, True, "landmarks").plane is None


def test_black_padding_is_filled_but_a_black_ground_is_not():
    photo, _ = draw_hand(2, 1, closed=True)
    padded = cv2.warpAffine(photo, cv2.getRotationMatrix2D((240, 240), 30, 0.9), photo.shape)
    filled = unpadded(padded)
    assert (padded == 0).mean() > 0.2 and filled.min() > 5
    assert np.array_equal(filled[120:360, 120:360], padded[120:360, 120:360])
    for picture in (photo, np.where(photo > 70, photo, 0), np.zeros_like(photo)):
        assert unpadded(picture) is picture


@pytest.mark.parametrize("finder", ["outline", "landmarks"])
def test_a_glove_is_refused_for_its_lack_of_lines(finder):
    photo, _ = draw_hand(2, 1)
    shape = cv2.GaussianBlur((photo > 70).astype(np.float32), (0, 0), 1.5)[..., None]
    glove = 20 + shape * 150 * SKIN + np.random.default_rng(0).normal(0, 2, shape.shape)
    with pytest.raises(PhotoRefused, match=r"^no lines: "):
        find(glove.clip(0, 255).astype(np.uint8), finder)


@pytest.mark.parametrize(("level", "noise"), [(60, 0), (60, 4), (140, 6), (230, 2)])
def test_a_shaded_glove_in_a_grey_photo_is_refused_however_noisy(level, noise):
    photo, _ = draw_hand(2, 1)
    shape = cv2.GaussianBlur((photo > 70).astype(np.float32), (0, 0), 1.5)
    glove = 10 + shape * level * (0.5 + cv2.GaussianBlur(shape, (0, 0), 25) / 2)
    with pytest.raises(PhotoRefused, match=r"^no lines: "):
        find((glove + np.random.default_rng(0).normal(0, noise, shape.shape)).clip(0, 255).astype(np.uint8), "outline")


def test_the_faint_lines_of_a_tinted_infrared_photo_are_enough():
    photo, _ = draw_hand(2, 1)
    faint = np.where(photo > 70, 150 + 0.08 * (photo - 150.0), photo)
    assert find((faint[..., None] * (1, 0.6, 1.1)).astype(np.uint8), "outline").confidence > 0.5
    with pytest.raises(PhotoRefused, match=r"^no lines: "):  # in daylight, skin has deeper ones
        find(np.where(photo[..., None] > 70, faint[..., None] * SKIN, (10, 30, 60)).astype(np.uint8), "outline")


def test_both_asks_landmarks_where_outline_is_unsure(monkeypatch):
    photo, true = draw_hand(2, 1)
    assert find(photo, "both").plane is None
    monkeypatch.setattr("palmaug.roi.outline.search.MAX_MOVE", -1)  # so that it doubts every hand
    found = find(photo, "both")
    assert found.plane is not None and error(found.left, found.right, true) < 0.08


def test_an_unsure_outline_stands_only_where_the_models_see_no_hand(monkeypatch):
    photo, _ = draw_hand(2, 1)
    monkeypatch.setattr("palmaug.roi.finders.UNSURE", 2)
    monkeypatch.setattr(search, "MIN_PALMNESS", 2)
    with pytest.raises(PhotoRefused, match=r"^back of hand: "):
        find(photo, "both")
    monkeypatch.setattr(hands, "MIN_PRESENCE", 3)
    assert find(photo, "both").plane is None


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

    knuckles = hand.joints[KNUCKLES].mean()
    down = (hand.joints[WRIST] - knuckles) / abs(hand.joints[WRIST] - knuckles)
    edge_on = hand.joints - 0.8 * ((hand.joints - knuckles) / down).real * down
    monkeypatch.setattr(search, "confirmed", lambda _, hand: hand)
    for reason, altered in [
        ("back of hand", dataclasses.replace(hand, rightness=1 - hand.rightness)),
        ("palm covered", moved(INDEX[-1], hand.centre + 0.3 * (hand.joints[WRIST] - hand.centre))),
        ("palm covered", moved(THUMB[-1], hand.centre)),
        ("palm turned away", dataclasses.replace(hand, joints=edge_on)),
    ]:
        monkeypatch.setattr(search, "find_hands", lambda _, altered=altered: [altered])
        with pytest.raises(PhotoRefused, match=f"^{reason}: "):
            find(photo, "landmarks")
    monkeypatch.setattr(search, "find_hands", lambda _: [dataclasses.replace(hand, rightness=0.6)])
    assert find(photo, "landmarks").hand is None


def test_a_palm_that_first_seems_a_back_is_looked_at_again(monkeypatch):
    photo, _ = draw_hand(2, 1)
    (hand,) = find_hands(photo)
    monkeypatch.setattr(search, "find_hands", lambda _: [dataclasses.replace(hand, rightness=0.3)])
    assert find(photo, "landmarks").hand == "right"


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
