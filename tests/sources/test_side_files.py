"""What `roi` and `export` wrote is read back with nothing lost."""

import contextlib
import json
import shutil

import pytest
from helpers import write_crops
from hypothesis import given
from hypothesis import strategies as st
from sources.looking import PEOPLE, distinct, every, look

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse
from palmaug.sources.labels.side_files import by_side_files

FIELDS = ("palm", "subject", "hand", "session", "capture", "band")


def identities(sources):
    return sorted(tuple(getattr(source, field) for field in FIELDS) for source in sources if source.ok)


def test_crops_have_the_identities_and_the_split_of_their_photos(photos, tmp_path):
    (tmp_path / "src").mkdir()
    names = every("00{}_l_{}_0{}.jpg", (1, 2), (460, 940), range(1, 7))
    for name, photo in zip(names, sorted(photos.rglob("*.jpg")), strict=False):
        shutil.copy(photo, tmp_path / "src" / name)
    palmaug.write_rois(tmp_path / "src", tmp_path / "all/crops", size=32, jobs=1)
    sets = {}
    for name, input in (("src", "raw"), ("all", "roi")):
        palmaug.build(tmp_path / name, tmp_path / f"{name}-set", "originals", input=input, size=32, jobs=1)
        split = palmaug.split(tmp_path / f"{name}-set", "photo", name="drawn")
        sources = palmaug.open(tmp_path / f"{name}-set").manifest.sources
        sets[name] = [identities(sources[index] for index in part) for part in (split.train, split.val, split.test)]
    assert sets["all"] == sets["src"]
    assert sum(map(len, sets["all"])) == len(names)


def test_an_export_keeps_its_palms_and_parts_and_its_variants_are_copies(tmp_path):
    src = write_crops(tmp_path / "src", every("{}/{}.png", PEOPLE, range(8)))
    recipe = parse(
        {"roi": {"size": 16}, "variants": [{"family": "gaussian", "sigma_levels": {"from": 5, "to": 10, "step": 5}}]}
    )
    palmaug.build(src, tmp_path / "set", recipe, input="roi", jobs=1)
    palmaug.export(tmp_path / "set", tmp_path / "out", variants=True)
    found = look(tmp_path / "out")
    assert distinct(found, "palm") == set(PEOPLE)
    assert all(source.path.startswith(f"{source.part}/") for source in found.sources)
    assert len({source.copy_of or source.path for source in found.sources}) == 24 < len(found.sources)


@pytest.mark.parametrize("content", ["[1]", '{"images": []}'])
def test_another_programs_file_of_the_same_name_is_passed_over(content, tmp_path):
    (tmp_path / "export.json").write_text(content, "utf-8")
    assert look(tmp_path, ["a/1.png", "b/1.png"]).layout == "folders"


LIST = json.dumps({"crops": {"x.jpg": "a/x.png"}, "sources": [{"path": "x.jpg", "palm": "a", "session": "1"}]}).encode()


@given(st.integers(0, len(LIST)), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_list_gives_a_reading_or_a_clear_error(tmp_path_factory, at, length, filler):
    file = tmp_path_factory.getbasetemp() / "rois.json"
    file.write_bytes(LIST[:at] + filler + LIST[at + length :])
    with contextlib.suppress(PalmaugError):
        reading = by_side_files({"rois.json": file}, ["a/x.png"])
        assert reading is None or list(reading.identities) == ["a/x.png"]
