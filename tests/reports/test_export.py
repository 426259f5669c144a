"""Exported files, read as the programs that they are for read them."""

import csv
import signal
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import write_crops
from PIL import Image

import palmaug
from palmaug import PalmaugError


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
    palmaug.build(src, tmp_path / "set", input="roi", size=128, lazy=True, jobs=1)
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
    assert "3 to 5 training images" in note and "only 6 of 8" in note and "--equal" not in note
    assert palmaug.export(tmp_path / "set", tmp_path / "equal", equal=True).notes == []
    assert Counter((tmp_path / "equal/train.txt").read_text().split()[1::2]) == {"0": 3, "1": 3}


@pytest.mark.parametrize("format", ["lists", "folders"])
def test_an_export_builds_into_a_set_with_the_same_people_and_parts(tmp_path, format):
    paths = [f"00{who}_l_{band}_{n:02}.jpg" for who in (1, 2) for band in (460, 940) for n in range(1, 7)]
    first = palmaug.build(write_crops(tmp_path / "src", paths), tmp_path / "first", "originals", input="roi", jobs=1)
    palmaug.split(tmp_path / "first", "photo", val=1)
    palmaug.export(tmp_path / "first", tmp_path / "files", "photo", format=format)
    second = palmaug.build(tmp_path / "files", tmp_path / "second", "originals", input="roi", jobs=1)

    def told(manifest, set, split, part):
        sources = (manifest.sources[index] for index in palmaug.open(tmp_path / set, split, part).photos)
        return sorted((s.palm, s.subject, s.hand, s.session, s.capture, s.band, s.roi_digest) for s in sources)

    for part in ("train", "val", "test"):
        assert told(first, "first", "photo", part) == told(second, "second", "default", part) != []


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


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Eight real palms with awkward names, of which some only test, and three generated ones."""
    folder = tmp_path_factory.mktemp("mixed")
    names = ["10", "9", "001", "=1+1", "a/b", "a_b", "metadata.csv", 'Zoë, "z"']
    rows = [(f"{palm}-{n}.png", name) for palm, name in enumerate(names) for n in range(10 + palm % 2)]
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "palm"), *rows])
    (folder / "recipe.toml").write_text("[roi]\nsize = 16\n[synthetic]\npalms = 3\nsamples = 2")
    src = write_crops(folder / "src", [path for path, _ in rows])
    options = {"input": "roi", "labels": folder / "labels.csv", "protocol": "palm", "seed": 7, "jobs": 1}
    palmaug.build(src, folder / "set", folder / "recipe.toml", **options)
    return folder / "set"


def listed_labels(folder, part):
    return {int(line.split(" ")[1]) for line in (folder / f"{part}.txt").read_text().splitlines()}


@pytest.mark.parametrize(("synthetic", "generated"), [("yes", 3), ("no", 0)])
def test_labels_have_no_gaps_and_unseen_palms_follow_on(mixed, tmp_path, cli, synthetic, generated):
    real = {part: len(set(palmaug.open(mixed, part=part, synthetic=False).targets)) for part in ("train", "test")}
    trained = real["train"] + generated
    assert f"classes: {trained} train" in cli("export", mixed, "--out", tmp_path, "--synthetic", synthetic).stdout
    assert listed_labels(tmp_path, "train") == set(range(trained))
    assert listed_labels(tmp_path, "test") == set(range(trained, trained + real["test"]))


def test_generated_palms_never_cost_real_photos(mixed, tmp_path):
    real = len(palmaug.open(mixed, part="train", synthetic=False))
    assert "export with --synthetic no --equal" in palmaug.export(mixed, tmp_path / "all").notes[-1]
    assert palmaug.export(mixed, tmp_path / "as advised", synthetic=False, equal=True).images["train"] >= 0.9 * real
    with pytest.raises(PalmaugError, match="--synthetic no"):
        palmaug.export(mixed, tmp_path / "cut", equal=True)


def test_remixed_palms_alone_are_exported_as_biometrics(photos, tmp_path):
    (tmp_path / "recipe.toml").write_text("[roi]\nsize = 32\n[synthetic]\npalms = 2\nremixed = 3")
    palmaug.build(photos, tmp_path / "set", tmp_path / "recipe.toml", lazy=True, jobs=1)
    done = palmaug.export(tmp_path / "set", tmp_path / "out", format="folders", synthetic="only")
    written = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("out/train/*/*"))]
    assert np.array_equal(written, palmaug.open(tmp_path / "set", part="train", synthetic="only")[:].images)
    assert done.classes["train"] == 5
    assert "may not be passed on" in card_of(tmp_path / "out")[1]


def card_of(folder):
    _, header, text = (folder / "README.md").read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(header), text


def test_folders_as_imagefolder_and_a_hub_read_them(mixed, tmp_path):
    done = palmaug.export(mixed, tmp_path, format="folders")
    header, text = card_of(tmp_path)
    labels = set()
    parts = [part for part, count in done.images.items() if count]
    assert [each["path"] for each in header["configs"][0]["data_files"]] == [f"{part}/**" for part in parts]
    for part in parts:
        with (tmp_path / part / "metadata.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert sorted(tmp_path / part / row["file_name"] for row in rows) == sorted(tmp_path.glob(f"{part}/*/*"))
        data = palmaug.open(mixed, part=part)
        for row, (image, label) in zip(rows, data, strict=True):
            assert np.array_equal(Image.open(tmp_path / part / row["file_name"], formats=["PNG"]), image)
            assert tmp_path / row["folder"] == (tmp_path / part / row["file_name"]).parent
            labels.add((int(row["label"]), data.classes[label]))
            assert (row["generated"] == "True") == data.classes[label].startswith("generated")
            assert not row["file_name"].startswith("=")
        # ImageFolder's rule: the labels count the folders in the order of their names.
        folders = sorted(path.name for path in (tmp_path / part).iterdir() if path.is_dir())
        offsets = {int(row["label"]) - folders.index(Path(row["file_name"]).parent.name) for row in rows}
        assert offsets == {0} if part == "train" else len(offsets) == 1
    assert sorted(label for label, _ in labels) == list(range(len({palm for _, palm in labels})))
    assert "may not be passed on" in text and "may not be passed on" in done.notes[-1]
    assert all(fact in text for fact in (palmaug.info(mixed).fingerprint, palmaug.__version__, "seed         7"))


def test_only_a_set_without_real_palms_may_be_passed_on(tmp_path):
    palmaug.synth(2, tmp_path / "set", size=16, jobs=1)
    done = palmaug.export(tmp_path / "set", tmp_path / "out", format="folders", variants=True)
    assert "may be passed on" in card_of(tmp_path / "out")[1]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["README.md", "export.json", "train"]
    assert len(list(tmp_path.glob("out/train/*/*.png"))) == done.images["train"] == len(palmaug.open(tmp_path / "set"))
    with pytest.raises(PalmaugError, match="nothing to export"):
        palmaug.export(tmp_path / "set", tmp_path / "none", synthetic=False)


def test_a_part_that_lacks_a_trained_palm_is_pointed_out(tmp_path):
    src = write_crops(tmp_path / "src", ["train/a/1.png", "train/b/1.png", "train/c/1.png", "test/c/2.png"])
    palmaug.build(src, tmp_path / "set", "originals", input="roi", size=16, jobs=1)
    notes = palmaug.export(tmp_path / "set", tmp_path / "out", format="folders").notes
    assert any(note.startswith("test/ has only some") for note in notes)
