import cv2
import numpy as np
import pytest
from helpers import texture
from scipy import ndimage

from palmaug.roi.cut import cut
from palmaug.roi.geometry import UNIT, Valleys, below, corners, whole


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
