"""The moves of a training set follow the way in which its captures differ."""

import numpy as np
import pytest
from msgspec import structs
from PIL import Image
from scipy import ndimage

import palmaug
from palmaug.data.poses import parameters, poses_between
from palmaug.recipe.recipes import load
from palmaug.synthetic.palms import draw_palms

PALMS = draw_palms(3, np.arange(12), np.zeros(12, int), 96)


def moved(roi, degrees=0.0, factor=1.0, x_share=0.0, y_share=0.0):
    """Shifted, and then turned anticlockwise and enlarged about its middle."""
    cos, sin, middle = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), (len(roi) - 1) / 2
    back = np.array([[cos, sin], [-sin, cos]]) / factor
    offset = middle - back @ (middle, middle) - len(roi) * np.array([y_share, x_share])
    return ndimage.affine_transform(roi, back, offset, order=1, mode="reflect")


def built(folder, capture, captures=4):
    rng = np.random.default_rng(0)
    for palm, roi in enumerate(PALMS):
        (own := folder / "src" / f"palm-{palm}").mkdir(parents=True)
        for number in range(captures):
            picture = capture(roi, rng.uniform(-1, 1)) + rng.normal(0, 2, roi.shape)
            Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(own / f"{number}.png")
    options = {"input": "roi", "pattern": "{palm}/{capture}.png", "size": 48, "lazy": True, "jobs": 1}
    palmaug.build(folder / "src", folder / "set", "open-set", **options)
    return folder / "set"


def moves(folder, **options):
    data = palmaug.open(folder, families=["posed"], **options)
    return data.parameters(slice(0, None, len(data) // 1000))


def test_a_known_pose_is_found():
    bounds = {"degrees": (-6, 6), "factor": (0.93, 1.07), "x_share": (-0.12, 0.12), "y_share": (-0.12, 0.12)}
    rng = np.random.default_rng(1)
    truth = {name: rng.uniform(*own, len(PALMS)) for name, own in bounds.items()}
    second = np.stack([moved(roi, *pose) for roi, *pose in zip(PALMS, *truth.values(), strict=True)])
    found = parameters(poses_between(PALMS, second))
    for name, tolerance in zip(truth, (1, 0.02, 0.01, 0.01), strict=True):
        assert found[name] == pytest.approx(truth[name], abs=tolerance)


def test_hands_that_swing_about_their_fingers_get_such_moves(tmp_path):
    folder = built(tmp_path, lambda roi, swing: moved(roi, degrees=4 * swing, x_share=0.07 * swing))
    fitted, stated = moves(folder, images=4000), moves(folder)
    assert np.corrcoef(fitted["degrees"], fitted["x_share"])[0, 1] > 0.7
    assert fitted["x_share"].std() > max(5 * fitted["y_share"].std(), 1.5 * stated["x_share"].std())
    assert abs(np.corrcoef(stated["degrees"], stated["x_share"])[0, 1]) < 0.1
    assert "degrees" not in moves(folder, images=4000, without=["rotation_loss"])
    assert palmaug.open(folder, images=4000).recipe == palmaug.open(folder).recipe


@pytest.mark.parametrize("captures", [1, 4])
def test_photos_that_tell_of_no_pose_still_get_moves_in_every_direction(tmp_path, captures):
    found = moves(built(tmp_path, lambda roi, _: roi, captures), images=4000)
    assert min(found["x_share"].std(), found["y_share"].std(), found["factor"].std()) > 0.015


def test_a_chain_that_does_not_ask_for_real_moves_keeps_its_ranges(tmp_path):
    recipe = structs.replace(load("any-angle"), synthetic=load("open-set").synthetic)  # as `compact` trains
    data = palmaug.open(built(tmp_path, lambda roi, _: roi), recipe=recipe, images=4000)
    assert np.nanstd(data.parameters(slice(None))["degrees"]) == pytest.approx(360 / 12**0.5, rel=0.05)
