"""A set, its splits and a run of format 1, from drawn hands. Every release must open them: never remake them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import palmaug
from palmaug.store.manifest import FORMAT, digest

FIXTURE = Path(__file__).parents[1] / "fixtures/format-1"
FINGERPRINT = "24e1bcddb5038f884df9758ede3d67d436b4cbd62449a86da3b8d629dcef793c"
TEST_PHOTOS = [2, 6]


def test_the_set_and_its_splits_open():
    assert palmaug.verify(FIXTURE / "set").fingerprint == FINGERPRINT
    assert palmaug.open(FIXTURE / "set", part="test").photos.tolist() == TEST_PHOTOS
    batch = next(palmaug.open(FIXTURE / "set", "paper", "test").batches(64, seed=1))
    assert digest(batch.images) == "04dbbf7f6bbecba09a1b33bf410dc77a"


def test_the_manifest_rebuilds_stored_and_lazily(tmp_path):
    stored = palmaug.open(FIXTURE / "set")
    for lazy in (False, True):
        made = palmaug.rebuild(
            FIXTURE / "set/manifest.json", FIXTURE / "photos", tmp_path / str(lazy), lazy=lazy, jobs=1
        )
        assert made.fingerprint == FINGERPRINT
        again = palmaug.open(tmp_path / str(lazy))
        assert np.array_equal(again.take(range(len(again))).images, stored.take(range(len(stored))).images)
        assert palmaug.open(tmp_path / str(lazy), part="test").photos.tolist() == TEST_PHOTOS


def test_the_run_evaluates(tmp_path):
    run = shutil.copytree(FIXTURE, tmp_path / "copy") / "run"
    assert palmaug.evaluate(run).accuracy_originals == 100.0


def test_the_lazy_set_opens_and_rebuilds(tmp_path):
    made = palmaug.rebuild(FIXTURE / "robust", FIXTURE / "photos", tmp_path, lazy=False, jobs=1)
    assert made.fingerprint == palmaug.verify(FIXTURE / "robust").fingerprint
    for data in (palmaug.open(FIXTURE / "robust"), palmaug.open(tmp_path)):
        assert digest(data.take(range(len(data))).images) == "b883d06781f1d1b3fb3f39e0069fef06"


def test_rebuild_remakes_a_lost_shard_and_build_says_so(tmp_path):
    out = shutil.copytree(FIXTURE / "robust", tmp_path / "set")
    before = palmaug.verify(out).fingerprint
    (out / "shard-00000.h5").unlink()
    with pytest.raises(palmaug.PalmaugError, match="palmaug rebuild"):
        palmaug.build(FIXTURE / "photos", out, "robust", lazy=True, jobs=1)
    palmaug.rebuild(out, FIXTURE / "photos", out, jobs=1)
    assert palmaug.verify(out).fingerprint == before


def test_a_rebuilt_set_says_what_it_is_and_rebuilds_in_turn(tmp_path):
    made = palmaug.rebuild(FIXTURE / "set", FIXTURE / "photos", tmp_path / "once", lazy=True, jobs=1)
    assert (made.format, made.palmaug, made.first_format) == (FORMAT, palmaug.__version__, 1)
    assert palmaug.rebuild(tmp_path / "once", FIXTURE / "photos", tmp_path / "twice", jobs=1) == made
    assert palmaug.verify(tmp_path / "twice").fingerprint == FINGERPRINT
