"""Every family against a plain floating-point reference."""

import math

import cv2
import numpy as np
import pytest
from helpers import texture, variants_of
from scipy import ndimage, stats

from palmaug.augment.render import render, render_photo
from palmaug.recipe import recipes
from palmaug.recipe.variants import blocks, image_keys, parameters, table

ALL_DEGREES = {"from": 1, "to": 359, "step": 1}


def resampled(roi, back):
    """`back` takes a variant's (x, y), counted from the centre, to the ROI's."""
    centre = (len(roi) - 1) / 2
    y, x = np.indices(roi.shape) - centre
    x, y = back(x, y)
    return ndimage.map_coordinates(roi.astype(float), [y + centre, x + centre], order=1, mode="grid-constant")


def turned_back(x, y, degrees, zoom=1.0):
    z = zoom * (x + 1j * y) * np.exp(1j * math.radians(degrees))
    return z.real, z.imag


def canvas(size, degrees):
    return math.ceil(size * (abs(math.cos(math.radians(degrees))) + abs(math.sin(math.radians(degrees)))) - 1e-9)


def smooth(roi, sigma):
    return ndimage.gaussian_filter(roi.astype(float), sigma, mode="nearest", radius=math.ceil(3 * sigma))


def assert_rounds(image, reference, slack=0.15):
    assert np.abs(image - reference.clip(0, 255)).max() <= 0.5 + slack


@pytest.mark.parametrize("size", [64, 17, 40, 128])
@pytest.mark.parametrize("family", ["rotation_loss", "rotation_lossless"])
def test_rotations(family, size):
    roi = texture(size)
    images = variants_of(roi, {"family": family, "degrees": ALL_DEGREES})
    for degrees in range(1, 360, 1 if size == 64 else 7):
        zoom = canvas(size, degrees) / size if family == "rotation_lossless" else 1
        reference = resampled(roi, lambda x, y: turned_back(x, y, degrees, zoom))  # noqa: B023
        assert_rounds(images[degrees - 1], reference, 0.4)


def test_rotation_is_opencvs():
    roi = cv2.GaussianBlur(texture(), (0, 0), 1)
    matrix = cv2.getRotationMatrix2D((31.5, 31.5), 33, 1)
    image = variants_of(roi, {"family": "rotation_loss", "degrees": 33})[0]
    assert np.abs(image.astype(int) - cv2.warpAffine(roi, matrix, (64, 64))).max() <= 3  # OpenCV 4 has 1/32 pixels


@pytest.mark.parametrize("family", ["rotation_loss", "rotation_lossless"])
def test_quarter_turns_are_exact(family):
    roi = texture(33)
    images = variants_of(roi, {"family": family, "degrees": [90, 180, 270, 360, -90]})
    for image, turns in zip(images, [1, 2, 3, 0, 3], strict=True):
        assert np.array_equal(image, np.rot90(roi, turns))


@pytest.mark.parametrize("family", ["rotation_loss", "rotation_lossless"])
def test_a_centred_blob_stays_put(family):
    y, x = np.indices((64, 64)) - 31.5
    blob = np.rint(255 * np.exp(-(x**2 + y**2) / 50)).astype(np.uint8)
    for image in variants_of(blob, {"family": family, "degrees": ALL_DEGREES}):
        assert ndimage.center_of_mass(image) == pytest.approx((31.5, 31.5), abs=0.01)


def test_shift_moves_a_lit_pixel_right_and_up():
    roi = np.zeros((16, 16), np.uint8)
    roi[8, 8] = 200
    image = variants_of(roi, {"family": "shift", "x_share": 2 / 16, "y_share": -1 / 16})[0]
    assert np.argwhere(image).tolist() == [[7, 10]]
    assert image[7, 10] == 200


@pytest.mark.parametrize(
    ("entry", "back"),
    [
        ({"family": "shift", "x_share": 0.07, "y_share": -0.5}, lambda x, y: (x - 0.07 * 64, y + 32)),
        ({"family": "scale", "factor": 0.8}, lambda x, y: (x / 0.8, y / 0.8)),
        ({"family": "scale", "factor": 4}, lambda x, y: (x / 4, y / 4)),
        (
            {"family": "stretch", "aspect_share": 0.2, "shear_share": -0.1},
            lambda x, y: (0.8 * x + 0.1 * y, 1.2 * y + 0.1 * x),
        ),
        (
            {"family": "perspective", "x_tilt": 0.2, "y_tilt": -0.1},
            lambda x, y: np.array([x, y]) / (1 + 0.2 * x / 32 - 0.1 * y / 32),
        ),
    ],
)
def test_other_moves(entry, back):
    assert_rounds(variants_of(texture(), entry)[0], resampled(texture(), back), 0.4)


def test_a_chains_moves_resample_once_in_the_order_given():
    steps = [
        {"family": "shift", "x_share": 0.1},
        {"family": "rotation_loss", "degrees": 40},
        {"family": "scale", "factor": 1.1},
    ]

    def back(x, y):
        x, y = turned_back(x / 1.1, y / 1.1, 40)
        return x - 6.4, y

    assert_rounds(variants_of(texture(), {"family": "chain", "steps": steps})[0], resampled(texture(), back), 0.4)


@pytest.mark.parametrize("settings", [(1, 1, 0, 0), (1.3, 0.6, 0.3, -0.2), (0.5, 4, -0.5, 0), (4, 0.25, 0.5, 0.5)])
def test_lighting(settings):
    gain, gamma, across, down = settings
    y, x = (np.indices((64, 64)) - 31.5) / 32
    reference = 255 * (texture() / 255) ** gamma * gain * (1 + across * x + down * y)
    entry = {"family": "lighting", "gain": gain, "gamma": gamma, "x_gradient": across, "y_gradient": down}
    assert_rounds(variants_of(texture(), entry)[0], reference, 0.25)


def shadows(size, share, count=1):
    """As shares of the level."""
    return (
        variants_of(np.full((size, size), 255, np.uint8), {"family": "shading", "shade_share": [share] * count}) / 255
    )


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_shading_only_darkens_and_by_at_most_its_share(share):
    darkest = shadows(32, share, 200).min(axis=(1, 2))
    assert darkest.min() >= 1 - share - 0.5 / 255
    assert np.median(darkest) <= 1 - 0.8 * share


def test_shading_multiplies_by_a_light_that_is_the_same_at_any_size():
    light = shadows(111, 0.8)[0]
    assert np.abs(np.diff(light, 2)).max() <= 3 / 255
    assert_rounds(
        variants_of(texture(37), {"family": "shading", "shade_share": 0.8})[0], texture(37) * light[1::3, 1::3], 0.51
    )
    assert np.abs(np.subtract(*shadows(37, 0.8, 2))).max() > 0.1


@pytest.mark.parametrize("size", [16, 64])
@pytest.mark.parametrize("sigma", [0, 0.01, 0.3, 1, 2.5, 8])
def test_blur(sigma, size):
    roi = texture(size)
    assert_rounds(variants_of(roi, {"family": "blur", "sigma_pixels": sigma})[0], smooth(roi, sigma), 0.25)


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.5, 1.5, 0.25), (4, 0, 4), (0, 4, 0)])
def test_frequency(gains):
    roi, (low, mid, high) = texture(), gains
    fine, coarse = smooth(roi, 1), smooth(roi, 3)
    reference = roi.mean() + low * (coarse - roi.mean()) + mid * (fine - coarse) + high * (roi - fine)
    entry = {"family": "frequency", "low_gain": low, "mid_gain": mid, "high_gain": high}
    assert_rounds(variants_of(roi, entry)[0], reference, 0.3)


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("sigma", [10, 25])
def test_gaussian_noise_is_a_rounded_and_clipped_normal(level, sigma):
    images = variants_of(np.full((64, 64), level, np.uint8), {"family": "gaussian", "sigma_levels": [sigma] * 100})
    expected = stats.norm.cdf(np.arange(256) + 0.5, level, sigma)
    expected[255] = 1
    found = np.bincount(images.ravel(), minlength=256).cumsum() / images.size
    assert np.abs(found - expected).max() < 1.95 / math.sqrt(images.size)  # Kolmogorov's bound at 0.1 %
    if level == 128:
        assert images.mean() == pytest.approx(128, abs=0.1)
        assert images.std() == pytest.approx(sigma, rel=0.005)


@pytest.mark.parametrize("density", [0, 0.02, 0.5, 1])
def test_salt_and_pepper_hits_the_named_share(density):
    images = variants_of(np.full((64, 64), 128, np.uint8), {"family": "salt_pepper", "density": [density] * 100})
    assert set(np.unique(images)) <= {0, 128, 255}
    for level in (0, 255):
        assert (images == level).mean() == pytest.approx(density / 2, abs=4 * math.sqrt(density / 2 / images.size))


def test_noise_of_neighbouring_keys_variants_and_pixels_is_uncorrelated():
    grey, entry = np.full((64, 64), 128, np.uint8), {"family": "gaussian", "sigma_levels": [20] * 8}
    noise = np.concatenate([variants_of(grey, entry, key=key) for key in range(8)]).reshape(64, -1) - 128.0
    assert np.abs(np.corrcoef(noise) - np.eye(64)).max() < 0.08
    for lag in (1, 2, 4, 64):
        assert abs(np.corrcoef(noise.ravel()[lag:], noise.ravel()[:-lag])[0, 1]) < 0.01


def test_the_papers_table():
    rows = table(recipes.load("paper").variants)
    expected = [("original", [])]
    expected += [(family, [degrees]) for family in ("rotation_lossless", "rotation_loss") for degrees in range(1, 360)]
    expected += [("gaussian", [x]) for x in range(10, 26)] + [("salt_pepper", [x * x / 255**2]) for x in range(36, 51)]
    assert [(row.family, list(row.parameters.values())) for row in rows] == expected
    assert table(recipes.load("zhou2018").variants) == rows


@pytest.mark.parametrize("name", ["paper", "robust", "generated"])
def test_any_one_variant_equals_that_of_the_whole_photo(name):
    recipe, rois, keys = recipes.load(name), np.stack([texture(), texture(seed=1)]), np.array([5, 6], np.uint64)
    whole = np.empty((2, recipe.count, 64, 64), np.uint8)
    for roi, key, images in zip(rois, keys, whole, strict=True):
        render_photo(recipe, roi, key, images)
    which, variants = np.divmod(np.random.default_rng(0).permutation(2 * recipe.count), recipe.count)
    mixed = np.empty((len(which), 64, 64), np.uint8)
    render(recipe, rois, keys[which], which, variants, mixed)
    assert np.array_equal(mixed, whole[which, variants])


def test_drawn_parameters_are_those_of_the_image():
    steps = [
        {"family": "rotation_loss", "degrees": {"from": -20, "to": 20}},
        {"family": "blur", "sigma_pixels": [0.5, 1]},
    ]
    chain = {"family": "chain", "draws": 200, "steps": steps}
    images, variants = variants_of(texture(), chain, key=7), np.arange(1, 201)
    own = blocks(recipes.parse({"variants": [chain]}).variants)
    drawn, other = (parameters(own, image_keys(np.array([key], np.uint64), variants), variants) for key in (7, 8))
    assert stats.kstest(drawn["degrees"], stats.uniform(-20, 40).cdf).pvalue > 0.001
    assert set(drawn["sigma_pixels"]) == {0.5, 1}
    assert not np.any(drawn["degrees"] == other["degrees"])
    for k in range(0, 200, 40):
        fixed = [
            {"family": step["family"], name: float(drawn[name][k])} for step, name in zip(steps, drawn, strict=True)
        ]
        assert np.array_equal(images[k], variants_of(texture(), {"family": "chain", "steps": fixed})[0])


def test_the_most_extreme_chain_at_the_largest_size_does_not_overflow():
    steps = [
        {"family": "shift", "x_share": 0.5, "y_share": -0.5},
        {"family": "scale", "factor": 0.25},
        {"family": "rotation_lossless", "degrees": 45},
    ]

    def back(x, y):
        x, y = turned_back(x, y, 45, 4 * canvas(512, 45) / 512)
        return x - 256, y + 256

    roi = np.full((512, 512), 200, np.uint8)
    assert_rounds(variants_of(roi, {"family": "chain", "steps": steps})[0], resampled(roi, back), 2)


@pytest.mark.parametrize("size", [17, 48, 101])
@pytest.mark.parametrize("border", ["black", "mirror", "photo"])
def test_colour_is_three_greys_wherever_the_pictures_lie(border, size):
    entries = [
        *recipes.load("robust").variants[1:],
        *recipes.load("open-set").variants,
        {"family": "rotation_loss", "degrees": [20, 110, 200]},
        {"family": "perspective", "x_tilt": 0.3},
        {"family": "blur", "sigma_pixels": 1.5},
        {"family": "salt_pepper", "density": 0.2},
    ]
    grey = recipes.load({"roi": {"size": size, "border": border}, "variants": entries})
    colour, side = recipes.amend(grey, "roi", colour=True), size + 2 * (size // 2) * (border == "photo")
    pictures = np.random.default_rng(size).integers(0, 256, (5, side, side, 3), np.uint8)[::2]
    variants = np.r_[: grey.count : 40, grey.count - 6 : grey.count]
    which = np.minimum(np.arange(len(variants)), 2)

    def made(recipe, pictures):
        images = np.empty((len(variants), *recipe.roi.shape), np.uint8)
        render(recipe, pictures, which.astype(np.uint64), which, variants, images)
        return images

    assert np.array_equal(made(colour, pictures), np.stack([made(grey, pictures[..., k]) for k in range(3)], axis=3))


def test_a_move_finds_the_surroundings_that_the_move_before_it_left_unseen():
    factors, picture = [2, 1, 0.7, 0.51], texture(128)
    recipe = recipes.parse({"roi": {"border": "photo"}, "variants": [{"family": "scale", "factor": factors}]})
    images = np.empty((recipe.count, 64, 64), np.uint8)
    render_photo(recipe, picture, np.uint64(1), images)
    for image, factor in zip(images[1:], factors, strict=True):
        assert_rounds(image, resampled(picture, lambda x, y: (x / factor, y / factor))[32:96, 32:96], 0.4)  # noqa: B023
