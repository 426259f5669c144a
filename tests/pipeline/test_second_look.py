"""What a build learns only once every photo is cropped, and what it keeps from an earlier set."""

import h5py
import numpy as np
import pytest
from helpers import snapshot
from PIL import Image

import palmaug
from palmaug.pipeline import shards
from palmaug.roi import finders

QUICK = {"recipe": "originals", "jobs": 1, "shard_photos": 4}


def parts(folder):
    manifest = palmaug.open(folder).manifest
    names = ("train", "val", "test")
    return {manifest.sources[k].path: part for part in names for k in palmaug.open(folder, part=part).photos}


def stored_labels(folder):
    labels = []
    for path in sorted(folder.glob("shard-*.h5")):
        with h5py.File(path) as shard:
            labels += shard["labels"][:].tolist()
    return labels


def test_a_resaved_copy_stays_with_its_photo(src, tmp_path):
    for path in sorted(src.glob("palm-001/*.jpg")):
        Image.open(path).save(path.with_name(f"{path.stem} (1).jpg"), quality=85)
    made = palmaug.build(src, tmp_path / "out", **QUICK)
    assert sum(bool(source.copy_of) for source in made.sources) == 8
    part = parts(tmp_path / "out")
    assert all(part[source.path] == part[source.copy_of] for source in made.sources if source.copy_of)
    assert palmaug.rebuild(tmp_path / "out", src, tmp_path / "again", jobs=1) == made


@pytest.mark.parametrize("interrupted", [False, True])
def test_one_picture_under_two_palms_is_left_out_and_the_labels_close_up(src, tmp_path, monkeypatch, interrupted):
    (src / "palm-000").mkdir()
    Image.open(src / "palm-003/02.jpg").save(src / "palm-000/02.png")
    out = tmp_path / "out"
    if interrupted:  # just after the first shard of the second pass
        publish, calls = shards._publish, iter(range(9, -1, -1))
        with monkeypatch.context() as patch, pytest.raises(StopIteration):
            patch.setattr(shards, "_publish", lambda *arguments: (next(calls), publish(*arguments))[1])
            palmaug.build(src, out, **QUICK)
    made = palmaug.build(src, out, **QUICK)
    assert [source.path for source in made.sources if not source.ok] == ["palm-000/02.png", "palm-003/02.jpg"]
    assert stored_labels(out) == np.repeat(range(4), [8, 8, 7, 8]).tolist()
    before = snapshot(out)
    assert palmaug.verify(out) == made == palmaug.build(src, out, **QUICK)
    assert snapshot(out) == before


def test_both_hands_in_one_folder_become_two_palms(src, tmp_path, monkeypatch):
    for path in sorted(src.glob("palm-002/*.jpg")):
        Image.open(path).crop((0, 0, 638, 480)).save(src / "palm-001" / f"1{path.name}")
        path.unlink()
    find = finders.find

    def seeing(photo, finder):  # drawn hands don't tell their side
        return type(found := find(photo, finder))(
            found.left, found.right, hand="left" if photo.shape[1] == 638 else "right"
        )

    monkeypatch.setattr(finders, "find", seeing)
    made = palmaug.build(src, tmp_path / "out", **QUICK)
    assert made.palms == ("palm-001_right", "palm-001_left", "palm-003", "palm-004")
    assert {source.subject for source in made.sources[:16]} == {"palm-001"}
    assert "two palms, such as both hands" in " ".join(made.notes)
    assert stored_labels(tmp_path / "out") == np.repeat(range(4), 8).tolist()
    assert palmaug.build(src, tmp_path / "out", **QUICK) == made


def test_reuse_searches_only_what_changed_and_keeps_every_other_part(src, tmp_path, monkeypatch):
    old = palmaug.build(src, tmp_path / "old", **QUICK)
    (tmp_path / "fix.csv").write_text("path,skip\npalm-001/01.jpg,yes\npalm-002/02.jpg,yes\npalm-002/03.jpg,yes\n")
    monkeypatch.delattr(finders, "find")
    new = palmaug.build(src, tmp_path / "new", labels=tmp_path / "fix.csv", reuse=tmp_path / "old", **QUICK)
    assert len(new.photos) == 29
    assert parts(tmp_path / "new").items() < parts(tmp_path / "old").items()
    assert all(new.sources[k].roi_digest == old.sources[k].roi_digest for k in new.photos)
    palmaug.rebuild(tmp_path / "new", src, tmp_path / "again", jobs=1)
    assert parts(tmp_path / "again") == parts(tmp_path / "new")


def test_reuse_keeps_the_earlier_protocol_and_parts_under_any_seed(photos, tmp_path):
    palmaug.build(photos, tmp_path / "old", protocol="palm", seed=3, **QUICK)
    new = palmaug.build(photos, tmp_path / "new", reuse=tmp_path / "old", **QUICK)
    assert new.recipe.split.protocol == "palm"
    assert parts(tmp_path / "new") == parts(tmp_path / "old")
    other = palmaug.build(photos, tmp_path / "other", reuse=tmp_path / "old", protocol="photo", **QUICK)
    assert "drawn anew" in other.notes[0]


def test_a_finished_set_refuses_a_labels_file_that_leaves_other_photos_out(photos, tmp_path):
    (labels := tmp_path / "fix.csv").write_text("path,skip\npalm-001/01.jpg,yes\n")
    for out, first, then in ((tmp_path / "whole", None, labels), (tmp_path / "less", labels, None)):
        palmaug.build(photos, out, labels=first, **QUICK)
        with pytest.raises(palmaug.PalmaugError, match=r"left out of only one: palm-001/01\.jpg"):
            palmaug.build(photos, out, labels=then, **QUICK)
