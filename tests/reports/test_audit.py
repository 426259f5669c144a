"""The audit of a set, and the palms that two sets share."""

import json

import numpy as np
import pytest
from helpers import snapshot, texture
from PIL import Image

import palmaug
from palmaug.matching import neighbours, ordinal
from palmaug.reports.audit import examine
from palmaug.roi.cut import cut
from palmaug.roi.geometry import below
from palmaug.sources.source import Source
from palmaug.splits.overlap import Crops, shared_palms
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
    (tmp_path / "list.csv").write_text("path,part\n60.png,train\n61.png,train\n62.png,test\n63.png,test", "utf-8")
    palmaug.split(folder, name="apart", from_=tmp_path / "list.csv")
    palmaug.split(folder, "subject", "together", train=15, first=True)
    before = snapshot(tmp_path)
    (finding,) = json.loads(cli("audit", folder, "--json").stdout)["findings"]
    assert (finding["paths"], finding["evidence"]) == (["62.png", "63.png"], ["60.png", "61.png"])
    assert (finding["crosses"], finding["leaks"]) == (["apart", "default"], ["apart"])
    assert "p99 is the same palm as p15" in finding["message"]
    assert snapshot(tmp_path) == before


def test_a_mirrored_row_is_that_of_the_mirrored_picture(crops):
    quick, plain = ordinal.mirrored(ordinal.describe(crops)), ordinal.describe(crops[:, :, ::-1])
    assert (quick != plain).mean() < 0.001  # a tie between two directions may fall either way


def test_two_sets_share_the_palms_that_their_pictures_show(crops):
    names = filed(TRUE)
    first, second = [k for k in range(40) if k % PHOTOS < 2], [k for k in range(32, 64) if k % PHOTOS >= 2]
    one, both = Crops(names, first, crops.__getitem__), [("p8", "p8"), ("p9", "p9")]
    assert shared_palms(one, Crops(names, second, crops.__getitem__)) == both
    assert shared_palms(one, Crops(names, second, crops[:, :, ::-1].__getitem__)) == both
    assert shared_palms(one, Crops(names, second, np.rot90(crops, 1, (1, 2)).__getitem__, 90)) == both
    assert (
        shared_palms(one, Crops(names, second[4:], crops.__getitem__))
        == shared_palms(one, one._replace(photos=[]))
        == []
    )


def test_among_very_many_the_shortlist_still_holds_each_faint_twin():
    random, count = np.random.default_rng(0), 2500
    first = random.standard_normal((count, 864), np.float32)
    second = first + 3 * random.standard_normal((count, 864), np.float32)  # a cosine of 0.32
    vectors = np.concatenate([first, second, first[:99]])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    owners = np.arange(len(vectors)) % (2 * count)  # the last are the first ones' own
    picks = neighbours.nearest(vectors[:count], owners[:count], vectors, owners, 2)
    assert (picks == count + np.arange(count)[:, None]).any(axis=1).all()
    assert not (owners[picks] == owners[:count, None]).any()


def test_the_shortlist_is_the_nearest_of_other_owners_across_blocks(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK_ROWS", 6)
    vectors = np.random.default_rng(0).standard_normal((50, 8), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    owners = np.arange(50) // 5
    for probe, picks in enumerate(neighbours.nearest(vectors, owners, vectors, owners, 3)):
        others = np.flatnonzero(owners != owners[probe])
        assert set(picks) == set(sorted(others, key=lambda k: np.linalg.norm(vectors[k] - vectors[probe]))[:3])
