"""Borders, colour, mirroring and turning, from the photo to the stream."""

import h5py
import numpy as np
import pytest
from helpers import texture, write_crops
from PIL import Image
from scipy import ndimage

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse
from palmaug.roi.cut import cut
from palmaug.synthetic.hands import draw_hand

MOVES = [
    {"family": "rotation_loss", "degrees": [20, 110, 200]},
    {"family": "rotation_lossless", "degrees": 45},
    {"family": "shift", "x_share": 0.4, "y_share": -0.25},
    {"family": "perspective", "x_tilt": 0.2},
]
CHANGES = [{"family": "gaussian", "sigma_levels": 9}, {"family": "lighting", "gamma": 0.7}]
FEW = {"max_palms": 2, "max_per_palm": 2, "jobs": 1}


def everything(folder, **options):
    data = palmaug.open(folder, **options)
    return data.take(np.arange(len(data))).images


def turned(geometry, degrees):
    """The square that shows the palm turned anticlockwise."""
    corner, top, left = (complex(*geometry[k : k + 2]) for k in (0, 2, 4))
    centre, turn = corner + (top + left) / 2, np.exp(1j * np.radians(degrees))
    points = centre - turn * (top + left) / 2, turn * top, turn * left
    return tuple(round(value) for point in points for value in (point.real, point.imag))


@pytest.mark.parametrize("built_with_it", [True, False])
def test_the_border_photo_gives_what_is_cut_from_the_photo_at_that_angle(photos, tmp_path, built_with_it):
    recipe = parse({"roi": {"border": "photo"}, "variants": [{"family": "rotation_loss", "degrees": [20, 45, 200]}]})
    source = palmaug.build(photos, tmp_path, recipe if built_with_it else "originals", **FEW).sources[0]
    photo = np.asarray(Image.open(photos / source.path).convert("L"))
    for degrees, image in zip((20, 45, 200), everything(tmp_path, recipe=recipe)[1:4], strict=True):
        difference = np.abs(image.astype(int) - cut(photo, turned(source.geometry, degrees), 64))
        assert difference.mean() < 2
        assert difference[[0, 0, -1, -1], [0, -1, 0, -1]].max() < 20


@pytest.mark.parametrize("border", ["mirror", "photo"])
def test_a_crop_is_mirrored_at_its_border_as_scipy_does_it(tmp_path, border):
    src = write_crops(tmp_path / "src", ["a/1.png", "b/1.png"])
    entries = [{"family": "rotation_loss", "degrees": 30}, {"family": "scale", "factor": 0.25}]
    palmaug.build(
        src, tmp_path / "out", parse({"roi": {"size": 16, "border": border}, "variants": entries}), input="roi"
    )
    roi, images = texture(16, 0).astype(float), everything(tmp_path / "out")
    shrunk = ndimage.affine_transform(roi, [4, 4], 7.5 - 4 * 7.5, order=1, mode="reflect")
    assert np.abs(images[1] - ndimage.rotate(roi, 30, reshape=False, order=1, mode="reflect")).max() <= 1
    assert np.abs(images[2] - shrunk).max() <= 1


@pytest.fixture(scope="module")
def colour_photos(tmp_path_factory):
    """In `rgb`; `0` to `2` hold each plane as a grey photo, and `valleys.csv` their valleys."""
    folder, rows = tmp_path_factory.mktemp("colour"), ["path,valleys"]
    for palm in (1, 2):
        grey, valleys = draw_hand(palm, 1)
        photo = np.dstack([grey, grey * 0.75, grey * 0.5 + 20]).astype(np.uint8)
        for name, pixels in {"rgb": photo, **{str(k): photo[..., k] for k in range(3)}}.items():
            (folder / name / f"p{palm}").mkdir(parents=True)
            Image.fromarray(pixels).save(folder / name / f"p{palm}/1.png", compress_level=1)
        rows.append(f"p{palm}/1.png," + " ".join(f"{value:.2f}" for value in (*valleys.left, *valleys.right)))
    (folder / "valleys.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("border", ["black", "photo"])
def test_each_plane_of_a_colour_set_is_the_grey_set_of_that_plane(colour_photos, tmp_path, border):
    recipe = parse({"roi": {"size": 24, "border": border}, "variants": [*MOVES, CHANGES[1]]})
    options = {"labels": colour_photos / "valleys.csv", "finder": "outline", "jobs": 1}
    palmaug.build(colour_photos / "rgb", tmp_path / "rgb", recipe, colour=True, **options)
    for plane in range(3):
        palmaug.build(colour_photos / str(plane), tmp_path / str(plane), recipe, **options)
        assert np.array_equal(everything(tmp_path / "rgb")[..., plane], everything(tmp_path / str(plane)))
    with h5py.File(tmp_path / "rgb/shard-00000.h5") as shard:
        assert np.array_equal(shard["images"][:], everything(tmp_path / "rgb"))


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("border", ["mirror", "photo"])
def test_stored_lazy_and_rebuilt_are_the_same(colour_photos, tmp_path, border, colour):
    recipe = parse({"roi": {"size": 24, "border": border}, "variants": MOVES + CHANGES, "synthetic": {"palms": 2}})
    made = palmaug.build(colour_photos / "rgb", tmp_path / "a", recipe, colour=colour, finder="outline", jobs=1)
    again = palmaug.rebuild(tmp_path / "a", colour_photos / "rgb", tmp_path / "b", lazy=True, jobs=1)
    assert palmaug.verify(tmp_path / "a").fingerprint == palmaug.verify(tmp_path / "b").fingerprint
    assert made.palms == again.palms == ("p1", "p2")
    assert palmaug.open(tmp_path / "b").classes[2:] == ["generated-000001", "generated-000002"]
    assert np.array_equal(everything(tmp_path / "a"), everything(tmp_path / "b"))


def test_turning_comes_first_and_only_the_named_hand_is_mirrored(tmp_path):
    src = write_crops(tmp_path / "src", ["anna/left/1.png", "anna/right/1.png", "bob/left/1.png", "bob/right/1.png"])
    made = palmaug.build(src, tmp_path / "out", "originals", input="roi", size=16, turn=90, mirror="left")
    left, right = everything(tmp_path / "out")[:2]
    assert np.array_equal(left, np.fliplr(np.rot90(texture(16, 0))))
    assert np.array_equal(right, np.rot90(texture(16, 1)))
    assert (made.recipe.roi.turn, made.recipe.roi.mirror) == (90, "left")
    assert palmaug.rebuild(tmp_path / "out", src, tmp_path / "again").fingerprint == made.fingerprint


def test_mirroring_needs_the_hands(photos, tmp_path):
    with pytest.raises(PalmaugError, match="no name tells it"):
        palmaug.build(photos, tmp_path / "out", mirror="left", **FEW)


def test_whole_hands_are_not_taken_for_crops(photos, tmp_path):
    with pytest.raises(PalmaugError, match="4 of 4 pictures tried show a whole hand"):
        palmaug.build(photos, tmp_path / "out", "originals", input="roi", **FEW)
    assert not (tmp_path / "out").exists()
    assert len(palmaug.build(photos, tmp_path / "out", "originals", input="roi", check=False, **FEW).photos) == 4


def test_crop_gives_the_sets_roi_from_a_path_an_array_or_an_image(photos, shards):
    path, roi = photos / "palm-001/01.jpg", palmaug.open(shards)[0][0]
    for image in (path, str(path), Image.open(path), np.asarray(Image.open(path))):
        assert np.array_equal(palmaug.crop(image, 64), roi)
    for image, message in [
        (np.zeros((480, 640), np.uint8), "no hand"),
        (np.zeros((9, 9)), "float64"),
        ("no.jpg", "exist"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            palmaug.crop(image, finder="outline")
