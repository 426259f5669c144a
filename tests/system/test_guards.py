import hashlib

import pytest

from palmaug import PalmaugError
from palmaug.sources.source import Source
from palmaug.system.guards import check_output


@pytest.fixture
def recorded(tmp_path):
    """A manifest's entries for the one photo in tmp_path/src. tmp_path/other holds another photo of that name."""
    for folder in ("src", "other"):
        (tmp_path / folder / "anna").mkdir(parents=True)
        (tmp_path / folder / "anna/1.jpg").write_text(folder)
    return [Source(path="anna/1.jpg", sha256=hashlib.sha256(b"src").hexdigest())]


@pytest.mark.parametrize("out", ["src", "src/x.png", "src/anna/new/deeper", "other/../src/x"])
def test_the_source_folder_is_known_by_its_name_or_by_its_photos(tmp_path, recorded, out):
    for known in ({"src": tmp_path / "src"}, {"photos": recorded}):
        with pytest.raises(PalmaugError, match="inside the source folder"):
            check_output(tmp_path / out, **known)


@pytest.mark.parametrize(
    "out", ["set", "set/manifest.json", "set/Plan.json", "set/shard-00003.h5", "set/splits/a.json"]
)
def test_a_sets_files_are_safe_before_they_exist(tmp_path, out):
    with pytest.raises(PalmaugError, match="belongs to the set"):
        check_output(tmp_path / out, set=tmp_path / "set")


@pytest.mark.parametrize("out", ["x.png", "src2/x", "src/../x", "other/x", "set/review.html"])
def test_other_places_are_free(tmp_path, recorded, out):
    assert check_output(tmp_path / out, src=tmp_path / "src", set=tmp_path / "set", photos=recorded) is None
