import math
from fractions import Fraction

import cv2
import numpy as np
import pytest
from helpers import texture
from scipy import ndimage

from palmaug.roi.cut import cut
from palmaug.roi.geometry import DEPTH_UNIT, UNIT, Valleys, below, corners, whole

QUADRILATERAL = np.float32([(80.3, 60.7), (215.1, 40.2), (250.6, 230.4), (70.9, 190.8)])
SQUARE = np.float32([(-0.6, 0.2), (0.6, 0.2), (0.6, 1.4), (-0.6, 1.4)])  # the default ROI, in valley distances


def rectified(scale=1):
    plane = cv2.getPerspectiveTransform(SQUARE, QUADRILATERAL * scale)
    return below(Valleys((0, 0), (0, 0), plane=plane), 0.2, 1.2), plane


def test_the_square_lies_below_the_valleys():
    assert corners(below(Valleys((100, 50), (200, 50)), 0.2, 1.2)) == [(90, 70), (210, 70), (210, 190), (90, 190)]


def test_fingers_point_up_and_nothing_is_mirrored():
    photo = texture(101)
    upright = cut(photo, below(Valleys((30, 20), (70, 20)), 0.2, 1.2), 24)
    leftwards = cut(np.rot90(photo), below(Valleys((20, 70), (20, 30)), 0.2, 1.2), 24)
    assert np.array_equal(upright, leftwards)


def test_a_crop_of_the_right_size_is_taken_as_it_is():
    assert np.array_equal(cut(texture(64), whole(64, 64), 64), texture(64))


@pytest.mark.parametrize("factor", [2, 3, 5])
def test_shrinking_is_the_mean_over_each_pixels_area(factor):
    photo = texture(32 * factor)
    reference = photo.reshape(32, factor, 32, factor).mean(axis=(1, 3))
    assert np.abs(cut(photo, whole(*photo.shape), 32) - reference).max() <= 0.5


def test_a_turned_square_against_dense_sampling():
    photo = cv2.GaussianBlur(texture(300), (0, 0), 1.5)
    geometry = below(Valleys((90.3, 80.7), (200.1, 40.2)), 0.2, 1.2)
    x, y, ax, ay, bx, by = np.array(geometry) / UNIT
    v, u = (np.indices((512, 512)) + 0.5) / 512
    dense = ndimage.map_coordinates(photo.astype(float), [y + u * ay + v * by, x + u * ax + v * bx], order=1)
    assert np.abs(cut(photo, geometry, 32) - dense.reshape(32, 16, 32, 16).mean(axis=(1, 3))).max() < 1


def test_colour_turns_grey_by_luma():
    photo = np.stack([texture(32, seed) for seed in range(3)], axis=2)
    assert np.abs(cut(photo, whole(32, 32), 32) - photo @ [0.299, 0.587, 0.114]).max() <= 0.51


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_geometry_far_outside_gives_the_nearest_corner(sign):
    photo, far = texture(20), sign << 30
    assert np.all(cut(photo, (far, far, far, 0, 0, far), 16) == photo[min(-sign, 0), min(-sign, 0)])


def test_a_rectified_roi_is_the_square_on_the_palms_plane():
    assert np.array(corners(rectified()[0])) == pytest.approx(QUADRILATERAL, abs=0.01)


@pytest.mark.parametrize("scale", [1, 3], ids=["every pixel", "sparsely"])
def test_a_rectified_roi_and_its_surroundings_against_dense_sampling(scale):
    photo, (geometry, plane) = cv2.GaussianBlur(texture(320 * scale), (0, 0), 1.5 * scale), rectified(scale)
    v, u = (np.indices((48 * 16,) * 2) + 0.5) / (32 * 16) - 0.25
    x, y = cv2.perspectiveTransform(np.dstack([1.2 * u - 0.6, 1.2 * v + 0.2]), plane).transpose(2, 0, 1)
    dense = ndimage.map_coordinates(photo.astype(float), [y, x], order=1, mode="nearest")
    surrounded = cut(photo, geometry, 32, 8)
    assert np.abs(surrounded - dense.reshape(48, 16, 48, 16).mean(axis=(1, 3))).max() < 1.5
    assert np.array_equal(surrounded[8:-8, 8:-8], cut(photo, geometry, 32))


def test_a_rectified_roi_has_the_bytes_that_exact_arithmetic_gives():
    photo, geometry = texture(40), (2100, 1900, 3001, -503, 410, 3777, -9001, 15003)  # small: one sample a pixel
    x, y, ax, ay, bx, by = geometry[:6]
    p, q = (Fraction(depth, DEPTH_UNIT) for depth in geometry[6:])
    for (row, column), level in np.ndenumerate(cut(photo, geometry, 16)):
        u, v = Fraction(2 * column + 1, 32), Fraction(2 * row + 1, 32)
        (left, fx), (top, fy) = (
            divmod(math.floor(corner + (u * (1 + p) * a + v * (1 + q) * b) / (1 + p * u + q * v)), UNIT)
            for corner, a, b in ((x, ax, bx), (y, ay, by))
        )
        total = np.array([UNIT - fy, fy]) @ photo[top : top + 2, left : left + 2] @ np.array([UNIT - fx, fx])
        assert level == (total + UNIT**2 // 2) // UNIT**2


@pytest.mark.parametrize("depth", [-(1 << 30), -DEPTH_UNIT, 1 << 30])
def test_a_geometry_behind_the_camera_reads_only_the_photo(depth):
    photo = np.full((20, 30), 7, np.uint8)
    assert np.all(cut(photo, (0, 0, 1 << 30, 0, 0, -(1 << 30), depth, depth), 16, 4) == 7)
