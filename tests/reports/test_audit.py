"""The audit of a set, and the check of a sample in every build."""

import json

import numpy as np
import pytest
from helpers import snapshot, texture
from PIL import Image
from scipy.signal import correlate

import palmaug
from palmaug.matching import ordinal, shortlist
from palmaug.reports.auditing import check_labels, examine
from palmaug.roi.cut import cut
from palmaug.roi.geometry import below
from palmaug.sources.source import Source
from palmaug.synthetic.hands import draw_hand

PALMS, PHOTOS = 16, 4
TRUE = np.repeat(np.arange(PALMS), PHOTOS)


@pytest.fixture(scope="module")
def crops():
    hands = (draw_hand(palm + 1, capture, size=240) for palm in range(PALMS) for capture in range(PHOTOS))
    return np.stack([cut(photo, below(valleys, 0.2, 1.2), 64) for photo, valleys in hands])


def filed(palms, **fields):
    return [Source(path=str(index), palm=f"p{palm}", **fields) for index, palm in enumerate(palms)]


def found(images, sources):
    """Each finding's kind, photos and other palm."""
    findings = examine(sources, images.__getitem__, {})
    return sorted((each.kind, [int(path) for path in each.paths], each.other_palm) for each in findings)


def test_each_kind_of_error_is_found_and_nothing_else(crops):
    images, palms = crops.copy(), TRUE.copy()
    assert found(images, filed(palms)) == []
    palms[1] = 5
    images[9] = np.rot90(images[9])
    images[42:44] = images[42:44, ::-1, ::-1]
    palms[14:16] = 99
    palms[24:28] = 7
    assert found(images, filed(palms)) == [
        ("misfiled", [1], "p0"),
        ("one palm, two names", [14, 15], "p3"),
        ("two palms, one name", [28, 29, 30, 31], None),
        ("unmatched", [9], None),
        ("unmatched", [42, 43], None),
    ]


def test_strays_that_outnumber_a_palms_own_photo_are_still_the_suspects(crops):
    palms = np.r_[0, 0, 0, 1, 1, 1, 1, 2, 2, 2]
    images = np.concatenate([crops[[0, 4, 5]], crops[4:8] // 2, crops[8:11]])
    assert found(images, filed(palms)) == [("misfiled", [1, 2], "p1")]


def test_the_clearest_finding_comes_first(crops):
    images, palms = crops.copy(), TRUE.copy()
    images[0], palms[60] = texture(), 3
    assert [each.kind for each in examine(filed(palms), images.__getitem__, {})] == ["misfiled", "unmatched"]


@pytest.mark.parametrize("size", [16, 128])
def test_colour_and_any_size(crops, size):
    images = np.stack([Image.fromarray(crop).convert("RGB").resize((size, size)) for crop in crops])
    assert found(images, filed([9, *TRUE[1:]])) == [("misfiled", [0], "p0")]


def test_tiny_sets_and_a_palm_of_many_photos(crops):
    assert found(crops, filed([0])) == found(crops, filed([0, 0])) == found(crops[::4], filed([0, 1])) == []
    assert found(crops[::4], filed([0, 0])) == [("unmatched", [0], None), ("unmatched", [1], None)]
    many = np.concatenate([np.tile(crops[:4], (20, 1, 1)), crops[4:8]])
    assert found(many, filed([0] * 81 + [1] * 3)) == [("misfiled", [80], "p1")]


def test_generated_absent_and_skipped_photos_are_not_read(crops):
    sources = filed([1, 2, 3, *TRUE[3:]])
    sources[:3] = sources[0].having(synthetic=True), sources[1].having(status="absent"), sources[2].skipped("why")
    assert found(crops, sources) == []


def test_the_bands_of_a_capture_need_not_match(crops):
    images = np.concatenate([crops, 255 - crops])
    sources = [
        each.having(capture=str(k % len(crops)), band=str(k // len(crops))) for k, each in enumerate(filed([*TRUE] * 2))
    ]
    assert found(images, sources) == []


def test_the_command_says_which_split_a_twin_leaks_through_and_changes_nothing(crops, tmp_path, cli):
    rows = ["path,palm,subject"]
    (tmp_path / "src").mkdir()
    for index, palm in enumerate([*TRUE[:-2], 99, 99]):
        Image.fromarray(crops[index]).save(tmp_path / "src" / f"{index:02}.png")
        rows.append(f"{index:02}.png,p{palm},s{palm}")
    (tmp_path / "labels.csv").write_text("\n".join(rows), "utf-8")
    folder = tmp_path / "set"
    palmaug.build(tmp_path / "src", folder, "originals", input="roi", labels=tmp_path / "labels.csv", jobs=1)
    palmaug.split(folder, "subject", "apart", train=16, test=1, first=True)
    palmaug.split(folder, "subject", "together", train=15, test=2, first=True)
    before = snapshot(tmp_path)
    (finding,) = json.loads(cli("audit", folder, "--json").stdout)["findings"]
    assert (finding["paths"], finding["evidence"]) == (["62.png", "63.png"], ["60.png", "61.png"])
    assert (finding["crosses"], finding["leaks"]) == (["apart", "default"], ["apart"])
    assert "p99 is the same palm as p15" in finding["message"]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("palms", "note"),
    [
        (TRUE, None),
        ([9, 8, 7, *TRUE[3:]], None),
        (np.r_[TRUE[:-2], 99, 99], None),
        (np.arange(PALMS * PHOTOS) // 2, "twin"),
        (np.arange(PALMS * PHOTOS), "twin"),
        (np.arange(PALMS * PHOTOS) % PALMS, "match none of their palm"),
    ],
)
def test_a_builds_check_speaks_only_of_labels_that_are_wrong_as_a_whole(crops, palms, note):
    notes = check_labels(filed(palms), crops.__getitem__)
    assert [note in each for each in notes] == ([True] if note else [])


def test_a_builds_check_does_not_blame_the_labels_for_noise_or_turned_crops(crops):
    noise = np.stack([texture(64, seed) for seed in range(len(crops))])
    turned = np.stack([np.rot90(crop, turns) for turns, crop in enumerate(crops)])
    assert check_labels(filed(TRUE), noise.__getitem__) == check_labels(filed(TRUE), turned.__getitem__) == []


def test_the_rigid_similarity_is_the_best_plain_correlation(crops):
    one, other = ordinal.describe(crops[:2])[0]
    sums = correlate(2.0 * one - 1, 2.0 * other - 1, method="fft")[2, 31 - 5 : 31 + 6, 31 - 5 : 31 + 6]
    assert ordinal.rigid(one, other) == pytest.approx(sums.max() / one.size, abs=1e-5)


def test_the_shortlist_is_the_nearest_of_other_groups_across_blocks(monkeypatch):
    monkeypatch.setattr(shortlist, "BLOCK_COSINES", 300)
    vectors = shortlist.normalise(np.random.default_rng(0).standard_normal((50, 8), np.float32))
    groups = np.arange(50) // 5
    for probe, picks in enumerate(shortlist.nearest(vectors, np.arange(50), groups, 3)):
        others = sorted(
            np.flatnonzero(groups != groups[probe]), key=lambda k: np.linalg.norm(vectors[k] - vectors[probe])
        )
        assert set(picks) == set(others[:3])
