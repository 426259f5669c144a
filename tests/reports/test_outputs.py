"""What is written for people and other tools: crops and previews."""

import json
import shutil

import numpy as np
import pytest
from helpers import texture
from PIL import Image

import palmaug
from palmaug import PalmaugError


def test_crops_are_the_sets_originals(shards, photos, tmp_path, cli):
    assert "32 used" in cli("roi", "--src", photos, "--out", tmp_path, "--size", 64, "--jobs", 1).stdout
    crops = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("*/*"))]
    assert np.array_equal(crops, palmaug.open(shards, families=["original"]).take(range(32)).images)
    assert json.loads((tmp_path / "rois.json").read_text())["crops"]["palm-002/03.jpg"] == "palm-002/palm-002_03.png"
    with pytest.raises(PalmaugError, match="already holds something else"):
        palmaug.write_rois(photos, tmp_path)


def test_crops_without_identities_get_names_of_their_own(photos, tmp_path):
    (tmp_path / "src/train").mkdir(parents=True)
    for n, name in enumerate(["train/a.jpg", "train_a.jpg", "train_a.jpeg", "b.jpg"], 1):
        shutil.copy(photos / f"palm-001/0{n}.jpg", tmp_path / "src" / name)
    palmaug.write_rois(tmp_path / "src", tmp_path / "out", jobs=1)
    assert [Image.open(path).size for path in tmp_path.glob("out/unlabelled/*.png")] == [(128, 128)] * 4


def test_a_palms_name_cannot_lead_out_of_the_folder(photos, tmp_path):
    (tmp_path / "labels.csv").write_text("path,palm\npalm-001/01.jpg,../up\npalm-001/02.jpg,..\n")
    palmaug.write_rois(photos, tmp_path / "deep/out", labels=tmp_path / "labels.csv", jobs=1)
    assert {path.parent.parent for path in tmp_path.rglob("*.png")} == {tmp_path / "deep/out"}


def test_nothing_is_written_among_the_photos_or_onto_the_set(shards, photos):
    for write, out in [(palmaug.export, "palm-001/new"), (palmaug.preview, "sheet.png")]:
        with pytest.raises(PalmaugError, match="inside the source folder"):
            write(shards, photos / out)
        with pytest.raises(PalmaugError, match="belongs to the set"):
            write(shards, shards / "splits" / out)


def test_colour_and_generated_palms_are_shown_and_exported(tmp_path):
    for n in range(4):
        (tmp_path / "src" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        red = np.dstack([texture(32, n) | 128, texture(32, n) // 4, texture(32, n) // 4])
        Image.fromarray(red).save(tmp_path / "src" / "ab"[n % 2] / f"{n}.png")
    (tmp_path / "recipe.toml").write_text("[roi]\nsize = 32\ncolour = true\n[synthetic]\npalms = 3\nsamples = 2")
    palmaug.build(tmp_path / "src", tmp_path / "set", tmp_path / "recipe.toml", input="roi", jobs=1)
    about = palmaug.info(tmp_path / "set")
    assert (about.colour, about.palms, about.photos) == (True, 2, 4)
    assert "3 drawn" in about.notes[-1]

    done = palmaug.export(tmp_path / "set", tmp_path / "files")
    assert done.images == {"train": 8, "val": 0, "test": 2}
    assert "3 of the 5 training palms are generated" in done.notes
    assert np.array_equal(
        Image.open(next(tmp_path.glob("files/test/0001*"))), palmaug.open(tmp_path / "set", part="test")[0][0]
    )
    palmaug.preview(tmp_path / "set", tmp_path / "sheet.png")
    red, green, _ = np.asarray(Image.open(tmp_path / "sheet.png"))[40:120, 20:100].mean((0, 1))
    assert red > 3 * green


def test_a_preview_shows_the_images_and_replaces_only_its_own_kind(shards, tmp_path):
    for _ in range(2):
        palmaug.preview(shards, tmp_path / "sheet.png", photo="palm-002/01.jpg")
    tile = Image.open(tmp_path / "sheet.png").crop((8, 30, 104, 126)).resize((64, 64))
    assert np.abs(np.asarray(tile, float) - palmaug.open(shards)[6001][0]).mean() < 3
    Image.new("L", (4, 4)).save(tmp_path / "mine.png")
    with pytest.raises(PalmaugError, match="palmaug did not make it"):
        palmaug.preview(shards, tmp_path / "mine.png")
