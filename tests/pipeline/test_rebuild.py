import json

import numpy as np
import pytest
from helpers import snapshot
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.store.manifest import read_manifest


def test_a_renamed_copy_gives_the_same_set_without_any_search(shards, src, tmp_path, monkeypatch):
    for n, path in enumerate(sorted(src.rglob("*.jpg"), reverse=True)):
        path.rename(src / f"{n}.jpeg")
    monkeypatch.delattr("palmaug.roi.finders.find")
    palmaug.rebuild(shards / "manifest.json", src, tmp_path / "out", jobs=1)
    for name in ("manifest.json", "splits/default.json", "shard-00003.h5"):
        assert (tmp_path / "out" / name).read_bytes() == (shards / name).read_bytes()


def test_lazily_and_again_for_a_lost_shard(shards, photos, tmp_path, cli):
    command = ("rebuild", shards / "manifest.json", "--src", photos, "--out", tmp_path, "--lazy", "--jobs", 1)
    assert read_manifest(shards).fingerprint in cli(*command).stdout
    before, lost = snapshot(tmp_path), tmp_path / "shard-00001.h5"
    lost.unlink()
    palmaug.rebuild(tmp_path / "manifest.json", photos, tmp_path, jobs=1)
    assert palmaug.verify(tmp_path).lazy
    assert snapshot(tmp_path) | {lost: before[lost]} == before


def test_an_unfinished_build_is_not_taken_for_the_rebuild(shards, photos, tmp_path):
    def interrupt(stage, done, total):
        if stage == "building":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        palmaug.build(photos, tmp_path, jobs=1, progress=interrupt)
    with pytest.raises(PalmaugError, match="unfinished set that differs: other crops"):
        palmaug.rebuild(shards, photos, tmp_path)


def test_missing_and_changed_photos_are_listed(shards, src, tmp_path):
    (src / "palm-001/02.jpg").unlink()
    (src / "palm-003/04.jpg").write_bytes(b"other")
    with pytest.raises(PalmaugError, match=r"changed: palm-003/04.jpg\nmissing: palm-001/02.jpg"):
        palmaug.rebuild(shards / "manifest.json", src, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_copy_that_was_converted_to_png_gives_the_same_set(shards, src, tmp_path):
    (src / "copy").mkdir()
    for path in sorted(src.glob("palm-*/*.jpg")):
        (src / "copy" / path.parent.name).mkdir(exist_ok=True)
        Image.open(path).save(src / "copy" / path.parent.name / f"{path.stem}.PNG", compress_level=1)
        path.unlink()
    assert palmaug.rebuild(shards, src, tmp_path / "out", jobs=1) == read_manifest(shards)


def test_missing_photos_can_be_done_without_and_the_rest_keep_their_labels_and_parts(shards, src, tmp_path):
    for path in [*src.glob("palm-002/*"), src / "palm-003/01.jpg"]:
        path.unlink()
    Image.open(src / "palm-004/01.jpg").copy().save(src / "palm-004/01.jpg", quality=50)
    out, whole = tmp_path / "out", read_manifest(shards)
    made = palmaug.rebuild(shards, src, out, lazy=True, allow_missing=True, jobs=1)
    assert (made.absent, made.palms) == (10, whole.palms)
    assert palmaug.verify(out).fingerprint != whole.fingerprint == made.whole().fingerprint
    for part in ("train", "val", "test"):
        ours, theirs = (palmaug.open(folder, part=part, families=["gaussian"]) for folder in (out, shards))
        ours, theirs = (data.take(np.arange(len(data))) for data in (ours, theirs))
        present = np.isin(theirs.source, made.photos)
        assert np.array_equal(ours.labels, theirs.labels[present])
        assert np.array_equal(ours.images, theirs.images[present])
    assert palmaug.rebuild(out, src, tmp_path / "again", jobs=1) == made


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        (["sources", 0, "path"], "../../etc/passwd", "leads outside"),
        (["sources", 0, "path"], "/etc/passwd", "leads outside"),
        (["shards", 0, "file"], "../shard-00000.h5", r"shards\[0\].file"),
        (["sources", 1, "geometry", 0], 0, "ROIs of palm-001/02.jpg are not those"),
        (["sources", 1, "label"], 1, "wrong label"),
        (["seed"], 1, "variants of palm-001/01.jpg"),
        (["fingerprint"], "0" * 64, "fingerprint"),
        (["recipe", "roi", "size"], 10**6, "roi.size"),
        (["format"], 99, "upgrade palmaug"),
        (["kernels"], 2, "needs kernels 2"),
    ],
)
def test_an_edited_manifest_writes_nothing_wrong(shards, photos, tmp_path, where, value, message):
    manifest = parent = json.loads((shards / "manifest.json").read_text())
    for key in where[:-1]:
        parent = parent[key]
    parent[where[-1]] = value
    (tmp_path / "given.json").write_text(json.dumps(manifest))
    with pytest.raises(PalmaugError, match=message):
        palmaug.rebuild(tmp_path / "given.json", photos, tmp_path / "out", jobs=1)
    assert {path.name for path in snapshot(tmp_path)} <= {"given.json", "plan.json"}
