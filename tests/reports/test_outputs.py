"""What is written for people and other tools: crops, exports, previews and the review page."""

import json
import shutil

import numpy as np
import pytest
from helpers import write_crops
from PIL import Image

import palmaug
from palmaug import PalmaugError


def test_crops_are_the_sets_originals(shards, photos, tmp_path, cli):
    assert "32 used" in cli("roi", "--src", photos, "--out", tmp_path, "--size", 64).stdout
    crops = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("*/*"))]
    assert np.array_equal(crops, palmaug.open(shards, families=["original"]).take(range(32)).images)
    assert json.loads((tmp_path / "rois.json").read_text())["crops"]["palm-002/03.jpg"] == "palm-002/palm-002_03.png"
    with pytest.raises(PalmaugError, match="already holds something else"):
        palmaug.write_rois(photos, tmp_path)


def test_crops_without_identities_get_names_of_their_own(photos, tmp_path):
    (tmp_path / "src/train").mkdir(parents=True)
    for n, name in enumerate(["train/a.jpg", "train_a.jpg", "train_a.jpeg", "b.jpg"], 1):
        shutil.copy(photos / f"palm-001/0{n}.jpg", tmp_path / "src" / name)
    palmaug.write_rois(tmp_path / "src", tmp_path / "out")
    assert [Image.open(path).size for path in tmp_path.glob("out/unlabelled/*.png")] == [(128, 128)] * 4


def test_a_palms_name_cannot_lead_out_of_the_folder(photos, tmp_path):
    (tmp_path / "labels.csv").write_text("path,palm\npalm-001/01.jpg,../up\npalm-001/02.jpg,..\n")
    palmaug.write_rois(photos, tmp_path / "deep/out", labels=tmp_path / "labels.csv")
    assert {path.parent.parent for path in tmp_path.rglob("*.png")} == {tmp_path / "deep/out"}


def test_export_as_compnet_reads_it(shards, tmp_path, cli):
    assert "expect 128×128" in cli("export", shards, "--split", "default", "--out", tmp_path).stderr
    for part, count in (("train", 20), ("val", 4), ("test", 8)):
        rows = [line.strip().split(" ") for line in (tmp_path / f"{part}.txt").open()]
        assert len(rows) == count
        for (path, label), (image, expected) in zip(
            rows, palmaug.open(shards, part=part, families=["original"]), strict=True
        ):
            assert np.array_equal(Image.open(path), image)
            assert int(label) == expected == int(path[-13:-9]) - 1


def test_export_of_variants_to_a_folder_with_a_space(tmp_path):
    src, out = (
        write_crops(tmp_path / "src", [f"{palm}/{n}.png" for palm in "ab" for n in (1, 2)]),
        tmp_path / "my files",
    )
    palmaug.build(src, tmp_path / "set", input="roi", size=128, lazy=True)
    done = palmaug.export(tmp_path / "set", out, families=["gaussian"])
    assert done.images == {"train": 32, "val": 0, "test": 32}
    assert sorted(path.name for path in out.iterdir()) == ["test", "test.txt", "train", "train.txt"]
    assert all((out / line.split(" ")[0]).is_file() for line in (out / "train.txt").read_text().splitlines())
    assert ["relative" in note for note in done.notes] == [True]
    assert "never return" in palmaug.export(tmp_path / "set", tmp_path / "plain").notes[0]


def test_a_preview_shows_the_images_and_replaces_only_its_own_kind(shards, tmp_path):
    for _ in range(2):
        palmaug.preview(shards, tmp_path / "sheet.png", photo="palm-002/01.jpg")
    tile = Image.open(tmp_path / "sheet.png").crop((8, 30, 104, 126)).resize((64, 64))
    assert np.abs(np.asarray(tile, float) - palmaug.open(shards)[6001][0]).mean() < 3
    Image.new("L", (4, 4)).save(tmp_path / "mine.png")
    with pytest.raises(PalmaugError, match="palmaug did not make it"):
        palmaug.preview(shards, tmp_path / "mine.png")
