import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palmaug.errors import PhotoRefused
from palmaug.roi.cut import cut
from palmaug.roi.geometry import Valleys, below
from palmaug.roi.outline.scene import on_dark_ground
from palmaug.roi.outline.search import find_valleys, orient
from palmaug.synthetic.hands import draw_hand

SKIN = np.array([1.2, 0.85, 0.7])


def error(found, true):
    """The worse valley's distance from the truth, in valley distances."""
    return max(math.dist(found.left, true.left), math.dist(found.right, true.right)) / math.dist(true.left, true.right)


def moved(valleys, move):
    return Valleys(move(*valleys.left), move(*valleys.right))


def pixels(values):
    return np.clip(values, 0, 255).astype(np.uint8)


def paint(photo, true, corners, level):
    """Fill a polygon given in valley distances: x from the left valley to the right one, y towards the wrist."""
    left, right = complex(*true.left), complex(*true.right)
    points = [left + complex(x, y) * (right - left) for x, y in corners]
    return cv2.fillPoly(photo.copy(), [np.array([(round(z.real), round(z.imag)) for z in points])], level)


@pytest.mark.parametrize(
    "option", [None, "light_background", "ring", "sleeve", "peg", "clutter", "closed", "cut_fingers"]
)
def test_finds_the_true_valleys_whichever_way_the_hand_points(option):
    for palm in range(12):
        photo, true = draw_hand(palm, 1, degrees=31 * palm, **({option: True} if option else {}))
        assert error(find_valleys(photo), true) < 0.07, palm


@pytest.mark.parametrize("options", [{}, {"light_background": True}, {"closed": True}])
def test_a_valley_falls_on_the_same_skin_in_every_photo_of_a_hand(options):
    """Matching depends on this, and only refining gives it: the notches alone scatter by 0.005 or more."""
    scatters = []
    for palm in range(4):
        places = []
        for capture in range(4):
            photo, true = draw_hand(palm, capture, degrees=31 * palm + 80 * capture, **options)
            found, left, right = find_valleys(photo), complex(*true.left), complex(*true.right)
            places.append([(complex(*valley) - left) / (right - left) for valley in (found.left, found.right)])
        scatters.append(np.std(places, axis=0).mean())
    assert np.mean(scatters) < 0.0035


@pytest.mark.parametrize("colour", [False, True])
def test_a_bright_peg_in_a_gap_does_not_move_its_valley(colour):
    for palm in range(6):
        photo, true = draw_hand(palm, 1, degrees=60 * palm)
        photo = pixels(photo[..., None] * SKIN) if colour else photo
        end = 0.02 if colour else -0.12  # in grey, a little of the gap must show below the peg
        pegged = paint(photo, true, [(-0.13, end), (0.07, end), (0.05, -0.3), (-0.2, -0.3)], (170, 170, 170))
        assert error(find_valleys(pegged), true) < 0.07, palm


def test_finds_a_hand_in_haze():
    for palm in range(6):
        photo, true = draw_hand(palm, 1, degrees=60 * palm)
        hazy = 0.3 * cv2.GaussianBlur(photo, (0, 0), 2) + 0.5 * cv2.blur(cv2.blur(photo, (91, 91)), (91, 91)) + 50
        assert error(find_valleys(pixels(hazy)), true) < 0.07, palm


def test_finds_a_hand_whose_fingers_fade_in_a_hazy_spotlight():
    for palm in range(4):
        photo, true = draw_hand(palm, 1, degrees=90 * palm)
        left, right, (y, x) = complex(*true.left), complex(*true.right), np.indices(photo.shape)
        distances = np.abs((x + 1j * y - left) / (right - left) - (0.5 + 0.8j))
        lit = photo * (0.1 + 0.9 * np.exp(-((distances / 1.25) ** 2)))
        hazy = 0.5 * cv2.GaussianBlur(lit, (0, 0), 2) + 0.5 * cv2.blur(cv2.blur(lit, (61, 61)), (61, 61)) + 20
        assert error(find_valleys(pixels(hazy)), true) < 0.07, palm


def test_a_dark_shape_is_not_trusted_as_a_scanners_hand():
    photo, true = draw_hand(6, 1)
    webbed = paint(photo, true, [(0.3, 0), (0.7, 0), (0.7, -1.4), (0.3, -1.4)], 170)
    sky = np.where(np.arange(len(photo)) // 6 % 2, 255, 170)
    scene = pixels(np.where(webbed > 70, webbed * 0.15, sky))
    scene[:12], scene[-12:] = 0, 0  # so that little of the edge is bright
    assert on_dark_ground(scene)
    with pytest.raises(PhotoRefused):
        find_valleys(scene)


def test_a_valley_just_out_of_frame_is_placed_by_the_other_two():
    for palm in (0, 2, 4, 6):
        photo, true = draw_hand(palm, 1)
        edge = round(true.left[0]) + 3
        found = find_valleys(photo[:, edge:])
        assert error(found, moved(true, lambda x, y, edge=edge: (x - edge, y))) < 0.15, palm
        assert found.confidence < 0.8


def test_a_poor_fit_passes_on_a_plain_ground_but_not_on_a_busy_one():
    photo, true = draw_hand(6, 1)
    webbed = paint(photo, true, [(0.3, 0), (0.7, 0), (0.7, -1.4), (0.3, -1.4)], 170)
    assert error(find_valleys(webbed), true) < 0.07
    stripes = np.where(np.arange(len(photo)) // 6 % 2, 0, 45).astype(np.uint8)
    with pytest.raises(PhotoRefused, match=r"^doubtful: "):
        find_valleys(np.where(webbed > 70, webbed, stripes))


def test_parts_closed_fingers_on_a_light_background():
    hands = [draw_hand(palm, 1, degrees=31 * palm, closed=True, light_background=True) for palm in range(12)]
    errors = [error(find_valleys(photo), true) for photo, true in hands]
    assert np.median(errors) < 0.07
    assert max(errors) < 0.4  # a crease that meets the line between two fingers can draw a valley into the palm


@pytest.mark.parametrize(
    "light",
    [
        lambda photo, ramp: photo * 0.2,
        lambda photo, ramp: photo * 2.0,
        lambda photo, ramp: photo * (0.2 + 0.8 * ramp),
        lambda photo, ramp: photo * 0.5 + 170 * ramp,
        lambda photo, ramp: photo + np.random.default_rng(0).normal(0, 15, photo.shape),
        lambda photo, ramp: photo[..., None] * np.array([0.1, 0.2, 1.0]),
    ],
    ids=["dim", "overexposed", "shade", "glare", "noise", "blue"],
)
def test_copes_with_bad_light(light):
    for palm in range(4):
        photo, true = draw_hand(palm, 2, degrees=90 * palm)
        assert error(find_valleys(pixels(light(photo, np.linspace(0, 1, len(photo))))), true) < 0.07, palm


@pytest.mark.parametrize("grounds", [[(150, 150, 150)], [(230, 60, 30), (250, 250, 250), (20, 40, 90), (60, 200, 60)]])
def test_colour_finds_a_hand_that_brightness_cannot(grounds):
    photo, true = draw_hand(2, 1)
    tiles = np.random.default_rng(0).choice(grounds, (12, 12)).repeat(40, axis=0).repeat(40, axis=1)
    assert error(find_valleys(pixels(np.where(photo[..., None] > 70, photo[..., None] * SKIN, tiles))), true) < 0.07


@pytest.mark.parametrize("factor", [0.5, 3, 7])
def test_size_does_not_matter(factor):
    photo, _ = draw_hand(3, 1)
    expected = moved(find_valleys(photo), lambda x, y: ((x + 0.5) * factor - 0.5, (y + 0.5) * factor - 0.5))
    assert error(find_valleys(cv2.resize(photo, None, fx=factor, fy=factor)), expected) < 0.015


def test_a_mirror_swaps_the_valleys():
    photo, _ = draw_hand(4, 1, degrees=40)
    image = moved(find_valleys(photo), lambda x, y: (photo.shape[1] - 1 - x, y))
    assert error(find_valleys(photo[:, ::-1]), Valleys(image.right, image.left)) < 0.01


def test_is_repeatable_and_takes_a_read_only_photo():
    photo, _ = draw_hand(5, 1, closed=True, light_background=True)
    first = find_valleys(photo.copy())
    photo.flags.writeable = False
    assert find_valleys(photo) == first


def test_a_hidden_middle_valley_only_lowers_the_confidence():
    photo, true = draw_hand(6, 1)
    found = find_valleys(paint(photo, true, [(0.3, 0), (0.7, 0), (0.7, -1.4), (0.3, -1.4)], 170))
    assert error(found, true) < 0.07
    assert 0 < found.confidence < 0.7 < find_valleys(photo).confidence <= 1


@pytest.mark.parametrize("palm", range(6))
def test_a_palm_mostly_out_of_frame_is_refused_not_cropped_from_neighbouring_valleys(palm):
    photo, true = draw_hand(palm, 1)
    bottom = (true.left[1] + true.right[1]) / 2 + 0.9 * math.dist(true.left, true.right)
    with pytest.raises(PhotoRefused, match=r"^(palm out of frame|doubtful): "):
        find_valleys(photo[: round(bottom)])


def test_two_hands_are_refused_unless_one_is_clearly_the_larger():
    (first, true), (second, _) = draw_hand(2, 1), draw_hand(3, 1)
    with pytest.raises(PhotoRefused, match=r"^two hands: "):
        find_valleys(np.hstack([first, second]))
    assert error(find_valleys(np.hstack([first, np.pad(second[::2, ::2], ((240, 0), (0, 0)), "edge")])), true) < 0.07


def test_a_hand_without_gaps_is_refused_with_a_way_out():
    photo, true = draw_hand(2, 1)
    with pytest.raises(PhotoRefused, match=r"^(no finger valleys|doubtful): .*labels file"):
        find_valleys(paint(photo, true, [(-0.4, 0.1), (1.4, 0.1), (2, -1.6), (-1, -1.6)], 170))


def test_a_cropped_palm_is_refused_with_the_option_that_takes_it():
    for palm in range(10):
        photo, true = draw_hand(palm, 1)
        with pytest.raises(PhotoRefused, match=r"^no hand: .*--input roi"):
            find_valleys(cut(photo, below(true, 0.2, 1.2), 128))


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (1, 1, 3), (2, 40000), (40000, 48), (48, 48), (480, 640, 3)])
def test_flat_and_noisy_pictures_are_refused(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for picture in (np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8), noise):
        with pytest.raises(PhotoRefused, match=r"^no hand: "):
            find_valleys(picture)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 400), st.integers(1, 400), st.integers(2, 30), st.booleans())
def test_any_picture_gives_valleys_or_a_reason(seed, height, width, blobs, colour):
    rng = np.random.default_rng(seed)
    waves = rng.normal(size=(blobs, blobs, 3) if colour else (blobs, blobs))
    picture = pixels(128 + rng.choice([40, 4000]) * cv2.resize(waves, (width, height), interpolation=cv2.INTER_CUBIC))
    a, b = (tuple(rng.uniform(0, (width, height))) for _ in range(2))
    oriented = orient(picture, a, b)
    assert {oriented.left, oriented.right} == {a, b}
    try:
        found = find_valleys(picture)
    except PhotoRefused as refusal:
        assert str(refusal).split(": ")[0] in {
            "no hand",
            "no finger valleys",
            "doubtful",
            "palm out of frame",
            "two hands",
        }
    else:
        assert np.isfinite([*found.left, *found.right]).all() and 0 < found.confidence <= 1


@pytest.mark.parametrize("options", [{}, {"closed": True, "light_background": True}, {"cut_fingers": True}])
def test_orient_takes_either_order(options):
    for palm in range(8):
        photo, true = draw_hand(palm, 1, degrees=45 * palm, **options)
        assert orient(photo, true.left, true.right) == orient(photo, true.right, true.left) == true


def test_orient_keeps_the_order_when_the_photo_does_not_tell():
    flat, a, b = np.full((200, 200), 90, np.uint8), (80.0, 100.0), (120.0, 100.0)
    assert orient(flat, a, b) == Valleys(a, b)
    assert orient(flat, b, a) == Valleys(b, a)
    assert orient(flat, a, a) == Valleys(a, a)
