import numpy as np
import pytest
from scipy import ndimage

from palmaug.matching import competitive
from palmaug.synthetic.palms import draw_palms
from palmaug.synthetic.strokes import SPAN, Strokes


def drawn(count, size, samples=2, seed=0):
    return draw_palms(seed, *np.divmod(np.arange(count), samples), size)


def test_a_capture_does_not_depend_on_what_is_drawn_with_it():
    whole, picks = drawn(150, 64, samples=3), np.random.default_rng(0).integers(150, size=90)
    assert np.array_equal(draw_palms(0, *np.divmod(picks, 3), 64), whole[picks])
    assert len(np.unique(np.concatenate([whole, drawn(150, 64, samples=3, seed=1)]), axis=0)) == 300
    assert drawn(0, 64).shape == (0, 64, 64)


@pytest.mark.parametrize("size", [16, 37, 63, 128, 512])
def test_a_capture_is_the_same_at_any_size(size):
    def averaged(images, side=16):
        pixels = images.shape[1]
        shares = np.kron(np.eye(side), np.ones(pixels)) @ np.kron(np.eye(pixels), np.ones(side)).T / pixels
        return shares @ images @ shares.T

    assert np.abs(averaged(drawn(4, size)) - averaged(drawn(4, 64))).mean() < 1


def test_the_competitive_code_tells_the_palms_apart():
    codes = competitive.encode(drawn(200, 64))
    scores = competitive.similarity(codes[::2], codes[1::2], competitive.REACH_CELLS)
    assert np.mean(scores.argmax(axis=1) == np.arange(100)) >= 0.95


def test_captures_are_well_exposed_and_their_lines_are_dark():
    images = drawn(200, 64).astype(float)
    assert np.mean((images == 0) | (images == 255)) < 0.001
    detail = images - ndimage.gaussian_filter(images, (0, 2, 2))
    assert np.mean((detail**3).mean(axis=(1, 2)) < 0) > 0.9


@pytest.mark.parametrize("side", [96, 400])
def test_a_stroke_lies_on_its_curve_with_the_same_ink_at_any_size(side):
    canvas, radius, depth = np.zeros((1, side, side), np.float32), 0.02, 0.5
    Strokes(np.array([[[(0, 0.3), (0.5, 0.3), (1, 0.3)]]]), np.array([[radius]]), np.array([[depth]])).add_to(canvas)
    across, places = canvas[0, :, side // 2], ((np.arange(side) + 0.5) / side - 0.5) * SPAN + 0.5
    assert np.average(places, weights=across) == pytest.approx(0.3, abs=0.001)
    assert across.sum() * SPAN / side == pytest.approx(depth * radius * 16 / 15, rel=0.03)


def test_strokes_beyond_the_canvas_touch_no_other_palm():
    canvases, points = np.zeros((3, 40, 40), np.float32), np.random.default_rng(0).uniform(-1, 2, (3, 300, 3, 2))
    Strokes(points, np.full((3, 300), 0.1), np.ones((3, 300)) * [[0], [1], [0]]).add_to(canvases)
    assert canvases.any(axis=(1, 2)).tolist() == [False, True, False]
