import hashlib
import json
import shutil

import h5py
import joblib
import numpy as np
import pytest
import xxhash
from helpers import snapshot, texture, write_crops
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse
from palmaug.roi.geometry import below
from palmaug.store.manifest import read_manifest
from palmaug.synthetic.hands import draw_hand


def test_plain_h5py_reads_what_the_manifest_describes(shards, photos):
    text = (shards / "manifest.json").read_text()
    manifest, lines = json.loads(text), ""
    assert str(photos) not in text
    assert sorted(path.name for path in shards.iterdir()) == [
        "manifest.json",
        *(f"shard-0000{k}.h5" for k in range(4)),
        "splits",
    ]
    for entry in manifest["shards"]:
        with h5py.File(shards / entry["file"]) as shard:
            images = shard["images"]
            assert (images.shape, images.dtype, images.chunks) == ((6000, 64, 64), np.uint8, None)
            assert shard["variant"][:].tolist() == list(range(750)) * 8
            for start in range(0, 6000, 750):
                (index,), (label,) = (set(shard[name][start : start + 750]) for name in ("source", "labels"))
                source = manifest["sources"][index]
                assert manifest["palms"][label] == source["palm"] == source["path"].split("/")[0]
                assert source["sha256"] == hashlib.sha256((photos / source["path"]).read_bytes()).hexdigest()
                assert np.array_equal(images[start + 90], np.rot90(images[start]))
                assert source["digest"] == xxhash.xxh3_128_hexdigest(images[start : start + 750])
                assert np.array_equal(shard["surroundings"][start // 750, 16:-16, 16:-16], images[start])
                lines += f"{label} {source['sample_digest']}\n"
    assert manifest["fingerprint"] == hashlib.sha256(lines.encode()).hexdigest()


@pytest.mark.parametrize("options", [{"jobs": 2, "shard_photos": 5}, {"lazy": True}, {"lazy": True, "shard_photos": 1}])
def test_jobs_sharding_location_and_laziness_change_nothing(shards, src, tmp_path, options):
    before = snapshot(src)
    made = palmaug.build(src, tmp_path / "out", **{"jobs": 1} | options)
    assert palmaug.verify(tmp_path / "out").fingerprint == made.fingerprint == read_manifest(shards).fingerprint
    assert (tmp_path / "out/splits/default.json").read_bytes() == (shards / "splits/default.json").read_bytes()
    assert snapshot(src) == before


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_the_callers_own_parallel_config(shards, photos, tmp_path, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        made = palmaug.build(photos, tmp_path, lazy=True, shard_photos=8)
    assert made.fingerprint == read_manifest(shards).fingerprint


def test_the_fingerprint_tells_sets_apart_that_differ_in_one_variant_or_in_their_border(tmp_path):
    src, found = write_crops(tmp_path / "src", ["a/1.png", "b/1.png"]), set()
    for name, (last, border) in enumerate([(99, "black"), (100, "black"), (99, "mirror")]):
        entry = {"family": "rotation_loss", "degrees": [*range(1, 99), last]}
        recipe = parse({"roi": {"border": border}, "variants": [entry]})
        found.add(palmaug.build(src, tmp_path / str(name), recipe, input="roi", lazy=True).fingerprint)
    assert len(found) == 3


def test_a_machine_whose_kernels_differ_cannot_verify_or_rebuild_a_lazy_set(tmp_path, monkeypatch):
    src = write_crops(tmp_path / "src", ["a/1.png", "b/1.png"])
    palmaug.build(src, tmp_path / "out", input="roi", lazy=True)
    monkeypatch.setattr("palmaug.augment.render.word", lambda keys, stream: keys)  # other noise, in 31 of 750
    with pytest.raises(PalmaugError, match="gives other variants"):
        palmaug.verify(tmp_path / "out")
    with pytest.raises(PalmaugError, match="are not those in the manifest"):
        palmaug.rebuild(tmp_path / "out", src, tmp_path / "again")


def test_the_seed_changes_the_noise_alone(shards, photos, tmp_path):
    palmaug.build(photos, tmp_path, seed=1, lazy=True)
    one, other = (palmaug.open(folder).take(range(750)).images for folder in (shards, tmp_path))
    assert (one != other).any(axis=(1, 2)).tolist() == [False] * 719 + [True] * 31


@pytest.mark.parametrize(("size", "count"), [(17, 1), (100, 37), (128, 90)])
def test_sizes_that_fill_no_whole_disk_block(tmp_path, size, count):
    src = write_crops(tmp_path / "src", [f"{palm}/{n}.png" for palm in "ab" for n in range(5)])
    recipe = parse({"variants": [{"family": "rotation_loss", "degrees": list(range(1, count + 1))}]})
    for lazy in (False, True):
        palmaug.build(src, tmp_path / str(lazy), recipe, input="roi", size=size, lazy=lazy)
        palmaug.verify(tmp_path / str(lazy))
    with h5py.File(tmp_path / "False/shard-00000.h5") as shard:
        assert np.array_equal(shard["images"][:], palmaug.open(tmp_path / "True").take(range(10 * count + 10)).images)


def test_bad_photos_are_skipped_with_reasons_and_leave_no_gap_in_the_labels(src, tmp_path, cli):
    (src / "palm-000").mkdir()
    Image.new("L", (640, 480), 90).save(src / "palm-000/wall.png")
    (src / "palm-002/cut.jpg").write_bytes((src / "palm-001/01.jpg").read_bytes()[:2000])
    (src / "palm-002/empty.jpg").touch()
    out = cli(
        "build", "--src", src, "--out", tmp_path / "out", "--recipe", "originals", "--shard-photos", 1, "--jobs", 1
    ).stdout
    manifest = read_manifest(tmp_path / "out")
    reasons = {source.path: source.reason.split(":")[0] for source in manifest.sources if not source.ok}
    assert reasons == {
        "palm-000/wall.png": "no hand",
        "palm-002/cut.jpg": "unreadable",
        "palm-002/empty.jpg": "unreadable",
    }
    assert "32 used, 3 skipped" in out
    assert all(path in out for path in reasons)
    assert [label for _, label in palmaug.open(tmp_path / "out")] == np.repeat(range(4), 8).tolist()


@pytest.mark.parametrize("swap", [False, True])
def test_valleys_in_a_labels_file_correct_a_photo(src, tmp_path, swap):
    photo, valleys = draw_hand(9, 1)
    Image.fromarray(photo).save(src / "palm-001/new.png")
    points = (*valleys.right, *valleys.left) if swap else (*valleys.left, *valleys.right)
    (tmp_path / "fix.csv").write_text("path,valleys\npalm-001/new.png," + " ".join(f"{v:.6f}" for v in points))
    made = palmaug.build(src, tmp_path / "out", "originals", labels=tmp_path / "fix.csv")
    assert len(made.photos) == 33
    assert made.sources[8].geometry == pytest.approx(below(valleys, 0.2, 1.2), abs=1)


def test_refusals_come_before_anything_is_written(src, tmp_path, monkeypatch):
    out = tmp_path / "out"
    (tmp_path / "empty").mkdir()
    for palm in "ab":
        (tmp_path / "crops" / palm).mkdir(parents=True)
        Image.fromarray(texture(128, ord(palm))).save(tmp_path / "crops" / palm / "1.png")
    before = snapshot(tmp_path)
    for arguments, options, message in [
        ((tmp_path / "nowhere", out), {}, "does not exist"),
        ((tmp_path / "empty", out), {}, "no photos under"),
        ((tmp_path / "crops", out), {}, "--input roi"),
        ((src, tmp_path / "crops"), {}, "already holds something else"),
        ((src, src / "out"), {}, "inside the source folder"),
        ((src, src / "palm-001/01.jpg"), {}, "inside the source folder"),
        ((src, out), {"review": src / "page.html"}, "inside the source folder"),
        ((src, out), {"review": tmp_path / "crops/a/1.png"}, "palmaug did not make it"),
        ((src, out), {"hand": "right"}, "no name tells a hand"),
        ((src, out), {"hand": "both"}, "--hand cannot be"),
        ((src, out), {"jobs": 0}, "jobs is 0"),
        ((src, out), {"seed": -1}, "seed"),
        ((src, out, "tongji"), {}, "needs each photo's session"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            palmaug.build(*arguments, **options)
    usage = shutil.disk_usage(tmp_path)._replace(free=10**7)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(PalmaugError, match=r"needs 99\.\d MB, 10.0 MB is free.*--lazy"):
        palmaug.build(src, out)
    assert snapshot(tmp_path) == before
    assert not out.exists()


def test_dry_run_tells_the_size_and_writes_nothing(shards, photos, tmp_path, cli):
    out = cli("build", "--src", photos, "--out", tmp_path / "out", "--dry-run").stdout
    assert "24,000 of 64×64" in out
    assert not (tmp_path / "out").exists()
    plan = palmaug.build(photos, tmp_path / "out", dry_run=True)
    assert plan.size_on_disk() == pytest.approx(sum(path.stat().st_size for path in snapshot(shards)), rel=0.01)


def test_running_again_remakes_only_what_is_missing(src, tmp_path):
    out = tmp_path / "out"
    palmaug.build(src, out, "originals", shard_photos=8, jobs=1)
    before, lost = snapshot(out), out / "shard-00002.h5"
    palmaug.build(src, out, "originals", jobs=1)
    assert snapshot(out) == before
    content = lost.read_bytes()
    lost.unlink()
    palmaug.build(src, out, "originals", jobs=1)
    assert lost.read_bytes() == content
    assert snapshot(out) | {lost: before[lost]} == before


def test_other_photos_or_settings_are_named_and_nothing_is_touched(src, tmp_path):
    out = tmp_path / "out"
    palmaug.build(src, out, "originals")
    before = snapshot(out)
    for options, message in [
        ({"seed": 1}, "seed is 0 there and 1 here"),
        ({"size": 32}, "roi.size is 64 there and 32 here"),
        ({"recipe": "paper"}, "other variants"),
        ({"lazy": True}, "lazy is False there"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            palmaug.build(src, out, **{"recipe": "originals"} | options)
    (src / "palm-001/01.jpg").rename(src / "palm-001/09.jpg")
    (src / "palm-002/01.jpg").write_bytes(b"other")
    with pytest.raises(
        PalmaugError, match=r"new photos: palm-001/09.jpg; .* gone: palm-001/01.jpg; changed photos: palm-002/01"
    ):
        palmaug.build(src, out, "originals")
    assert snapshot(out) == before
