"""What is written for people and other tools: crops, exports and previews."""

import json
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from functools import partial

import numpy as np
import pytest
from helpers import texture, write_crops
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
    done = palmaug.export(tmp_path / "set", out, families="gaussian")
    assert done.images == {"train": 32, "val": 0, "test": 32}
    assert sorted(path.name for path in out.iterdir()) == ["export.json", "test", "test.txt", "train", "train.txt"]
    assert all((out / line.split(" ")[0]).is_file() for line in (out / "train.txt").read_text().splitlines())
    assert ["relative" in note for note in done.notes] == [True]
    assert "never return" in palmaug.export(tmp_path / "set", tmp_path / "plain").notes[0]


def test_unequal_training_counts_are_told_and_can_be_evened(tmp_path):
    paths = [f"{palm}/{n}.png" for palm, count in (("a", 4), ("b", 7)) for n in range(count)]
    palmaug.build(write_crops(tmp_path / "src", paths), tmp_path / "set", "originals", input="roi", size=128, jobs=1)
    (note,) = palmaug.export(tmp_path / "set", tmp_path / "all").notes
    assert "3 to 5 training images" in note and "--equal" in note
    assert palmaug.export(tmp_path / "set", tmp_path / "equal", equal=True).notes == []
    assert Counter((tmp_path / "equal/train.txt").read_text().split()[1::2]) == {"0": 3, "1": 3}


def test_an_export_builds_into_a_set_with_the_same_people_and_parts(tmp_path):
    paths = [f"00{who}_l_{band}_{n:02}.jpg" for who in (1, 2) for band in (460, 940) for n in range(1, 7)]
    first = palmaug.build(write_crops(tmp_path / "src", paths), tmp_path / "first", "originals", input="roi", jobs=1)
    palmaug.split(tmp_path / "first", "photo", val=1)
    palmaug.export(tmp_path / "first", tmp_path / "files", "photo")
    second = palmaug.build(tmp_path / "files", tmp_path / "second", "originals", input="roi", jobs=1)

    def told(manifest, set, split, part):
        sources = (manifest.sources[index] for index in palmaug.open(tmp_path / set, split, part).photos)
        return sorted((s.palm, s.subject, s.hand, s.session, s.capture, s.band, s.roi_digest) for s in sources)

    for part in ("train", "val", "test"):
        assert told(first, "first", "photo", part) == told(second, "second", "default", part) != []


def test_nothing_is_written_among_the_photos_or_onto_the_set(shards, photos):
    for write, out in [(palmaug.export, "palm-001/new"), (palmaug.preview, "sheet.png")]:
        with pytest.raises(PalmaugError, match="inside the source folder"):
            write(shards, photos / out)
        with pytest.raises(PalmaugError, match="belongs to the set"):
            write(shards, shards / "splits" / out)


def test_an_export_that_would_be_cut_fails_and_leaves_nothing(shards, tmp_path, cli):
    resource = pytest.importorskip("resource")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    assert "cannot write" in cli("export", shards, "--out", tmp_path / "out", ok=False, preexec_fn=limit).stderr
    assert not any(tmp_path.iterdir())


def test_a_second_export_is_refused_and_a_terminated_one_leaves_nothing(shards, tmp_path):
    out = tmp_path / "out"
    with subprocess.Popen([sys.executable, "-m", "palmaug", "export", shards, "--out", out, "--variants"]) as first:
        while first.poll() is None and not any(out.glob(".*/train/*")):
            time.sleep(0.005)
        first.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(PalmaugError, match="another palmaug command is writing"):
                palmaug.export(shards, out)
        finally:
            first.terminate()
            first.send_signal(signal.SIGCONT)
    assert (first.returncode, out.exists()) == (128 + signal.SIGTERM, False)


def test_colour_and_generated_palms_are_shown_and_exported(tmp_path):
    for n in range(4):
        (tmp_path / "src" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        red = np.dstack([texture(32, n) | 128, texture(32, n) // 4, texture(32, n) // 4])
        Image.fromarray(red).save(tmp_path / "src" / "ab"[n % 2] / f"{n}.png")
    (tmp_path / "recipe.toml").write_text("[roi]\nsize = 32\ncolour = true\n[synthetic]\npalms = 3\nsamples = 2")
    palmaug.build(tmp_path / "src", tmp_path / "set", tmp_path / "recipe.toml", input="roi", jobs=1)
    about = palmaug.info(tmp_path / "set")
    assert (about.colour, about.palms, about.synthetic_palms, about.photos) == (True, 5, 3, 10)

    done = palmaug.export(tmp_path / "set", tmp_path / "files")
    assert done.images == {"train": 8, "val": 0, "test": 2}
    assert "3 of the 5 palms are generated, and only train" in done.notes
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
