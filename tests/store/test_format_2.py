"""A lazy set of format 2 in colour, with surroundings and generated palms, its splits and a run. Never remake them."""

from pathlib import Path

import pytest

import palmaug
from palmaug.store.manifest import digest

FIXTURE = Path(__file__).parents[1] / "fixtures/format-2"
FINGERPRINT = "40884e2bca8a91f0c7d94c58e3e55870bdf01f5f19e4d0a92efab46dcb577925"
PIXELS = "184900f2dbd081fd3699bd3174b118e3"


def test_the_set_and_its_splits_open():
    assert palmaug.verify(FIXTURE / "set").fingerprint == FINGERPRINT
    assert digest(palmaug.open(FIXTURE / "set")[:].images) == PIXELS
    for split, tested in {"default": [2, 6], "cv-1": [1, 6]}.items():
        assert palmaug.open(FIXTURE / "set", split, "test").photos.tolist() == tested


@pytest.mark.parametrize("lazy", [False, True])
def test_the_manifest_rebuilds(tmp_path, lazy):
    made = palmaug.rebuild(FIXTURE / "set", FIXTURE.with_name("format-1") / "photos", tmp_path, lazy=lazy, jobs=1)
    assert made.fingerprint == FINGERPRINT
    assert digest(palmaug.open(tmp_path)[:].images) == PIXELS
    assert palmaug.open(tmp_path, part="test").photos.tolist() == [2, 6]


def test_the_run_evaluates():
    assert palmaug.evaluate(FIXTURE / "run", zhou=False).accuracy == 99.0
