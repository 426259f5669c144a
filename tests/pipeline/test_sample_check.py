"""The choice of the finder, and sets of rectified ROIs. Most of these run the real models."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from roi.scenes import on_wood, tilted

import palmaug
from palmaug.errors import PalmaugError
from palmaug.roi import finders
from palmaug.synthetic.hands import draw_hand


def scanned(palm, capture):
    return draw_hand(palm, capture, size=320)[0]


def leaning(palm, capture):
    return tilted(scanned(palm, capture), 90 * palm, 35 * (capture - 1))[0]


def phoned(palm, capture):
    return on_wood(leaning(palm, capture))


def write(folder, *takers):
    """A palm of two photos for each way of taking them."""
    for palm, take in enumerate(takers, 1):
        (folder / f"palm-{palm}").mkdir(parents=True)
        for capture in (1, 2):
            Image.fromarray(take(palm, capture)).save(folder / f"palm-{palm}" / f"{capture}.jpg", quality=95)
    return folder


def build(src, out, **options):
    return palmaug.build(src, out, options.pop("recipe", "originals"), jobs=1, **options)


def rectified(manifest):
    return [len(source.geometry) == 8 for source in manifest.sources]


@pytest.fixture
def no_models(monkeypatch):
    def missing(name):
        raise PalmaugError("no models here")

    monkeypatch.setattr("palmaug.roi.landmarks.networks.load", missing)
    monkeypatch.setattr("palmaug.roi.landmarks.hands.load", missing)


@pytest.fixture(scope="module")
def tilted_photos(tmp_path_factory):
    return write(tmp_path_factory.mktemp("tilted"), *[leaning] * 3)


@pytest.fixture(scope="module")
def tilted_set(tilted_photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tilted_set")
    return folder, build(tilted_photos, folder)


def test_a_scanners_photos_need_no_model(no_models, tmp_path):
    made = build(write(tmp_path / "src", *[scanned] * 3), tmp_path / "set")
    assert made.finder == "outline" and not any(rectified(made)) and not any("model" in note for note in made.notes)


def test_tilted_hands_on_a_dark_ground_are_rectified(tilted_set):
    _, made = tilted_set
    assert made.finder == "landmarks" and made.recipe.roi.rectify and all(rectified(made))
    assert any("tilt" in note for note in made.notes)


def test_a_rectified_set_is_rebuilt_with_no_model(tilted_photos, tilted_set, no_models, tmp_path):
    folder, made = tilted_set
    again = palmaug.rebuild(folder / "manifest.json", tilted_photos, tmp_path / "again", jobs=1)
    assert again.fingerprint == made.fingerprint
    assert np.array_equal(palmaug.open(tmp_path / "again")[0][0], palmaug.open(folder)[0][0])


def test_without_models_tilted_hands_are_cut_square_with_a_note_and_phone_photos_stop(
    tilted_photos, no_models, tmp_path
):
    made = build(tilted_photos, tmp_path / "set")
    assert made.finder == "outline" and any("would crop these photos better" in note for note in made.notes)
    with pytest.raises(PalmaugError, match="no models here"):
        build(write(tmp_path / "src", scanned, scanned, phoned), tmp_path / "mixed")


def test_each_photo_of_a_mixed_folder_gets_its_own_finder_even_outside_the_spread_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("palmaug.pipeline.sample_check.SAMPLE_PHOTOS", 4)  # the 1st, 3rd, 6th and 8th of ten
    made = build(write(tmp_path / "src", *[scanned] * 4, phoned), tmp_path / "set")
    assert made.finder == "both" and rectified(made) == [False] * 8 + [True] * 2


def test_a_few_grey_scenes_that_outline_cannot_crop_get_landmarks(tmp_path):
    def on_tiles(palm, capture):
        tiles = np.random.default_rng(palm).integers(60, 220, (10, 10), np.uint8).repeat(32, 0).repeat(32, 1)
        return np.where(scanned(palm, capture) > 70, scanned(palm, capture), tiles)

    made = build(write(tmp_path / "src", *[scanned] * 4, on_tiles), tmp_path / "set")
    assert made.finder == "both" and rectified(made) == [False] * 8 + [True] * 2


def test_hazy_hands_get_landmarks(tmp_path):
    def hazy(palm, capture):
        photo = scanned(palm, capture)
        return cv2.addWeighted(cv2.GaussianBlur(photo, (0, 0), 1.5), 0.5, cv2.blur(photo, (41, 41)), 0.5, 0)

    assert build(write(tmp_path / "src", hazy, hazy), tmp_path / "set", dry_run=True).finder == "landmarks"


def test_a_blank_file_among_phone_photos_is_no_scanners(tmp_path):
    src = write(tmp_path / "src", phoned, phoned)
    Image.new("L", (64, 64)).save(src / "palm-1" / "3.png")
    assert build(src, tmp_path / "set", dry_run=True).finder == "landmarks"


def test_hands_that_only_outline_can_crop_keep_it_though_they_are_tilted(tilted_photos, tmp_path, monkeypatch):
    monkeypatch.setattr("palmaug.roi.landmarks.hands._settle", lambda picture, box: None)
    monkeypatch.setattr("palmaug.roi.landmarks.hands.VIEWS", ())
    made = build(tilted_photos, tmp_path / "set")
    assert made.finder == "outline" and len(made.photos) == 6


def test_a_photo_is_searched_once(tmp_path, monkeypatch):
    find, searches = finders.find, []
    monkeypatch.setattr(finders, "find", lambda photo, finder: searches.append(finder) or find(photo, finder))
    palmaug.write_rois(write(tmp_path / "src", phoned, phoned), tmp_path / "crops", jobs=1)
    assert searches == ["landmarks"] * 4


def test_a_recipe_can_keep_the_square(tilted_photos, tmp_path):
    (tmp_path / "square.toml").write_text("[roi]\nrectify = false")
    made = build(tilted_photos, tmp_path / "set", recipe=tmp_path / "square.toml", finder="landmarks")
    assert made.recipe.roi.rectify is False and not any(rectified(made))


def test_a_geometry_of_seven_numbers_is_refused(tilted_set, tmp_path):
    manifest = json.loads((tilted_set[0] / "manifest.json").read_bytes())
    manifest["sources"][0]["geometry"][6:] = [0]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(PalmaugError, match="6 or 8 numbers"):
        palmaug.open(tmp_path)
