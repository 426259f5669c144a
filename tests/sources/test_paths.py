"""Finding a photo by the ending of a path that was written elsewhere."""

import unicodedata

import pytest

from palmaug.sources.paths import PathIndex

INDEX = PathIndex(["anna/1.jpg", "bob/1.jpg", "bob/2.jpg", "bob/2.png", "x/A.jpg", "x/a.jpg", "Zoë/3.jpg"])


@pytest.mark.parametrize(
    ("written", "photos"),
    [
        ("C:\\data\\ANNA\\1.JPG", ["anna/1.jpg"]),
        ("./2.png", ["bob/2.png"]),
        ("1.jpg", ["anna/1.jpg", "bob/1.jpg"]),
        ("/data/x/A.jpg", ["x/A.jpg"]),
        ("X/a.JPG", ["x/A.jpg", "x/a.jpg"]),
        (unicodedata.normalize("NFD", "Zoë/3.jpg"), ["Zoë/3.jpg"]),
        ("carl/1.jpg", []),
        ("anna/1.bmp", []),
        ("", []),
    ],
)
def test_folders_may_be_left_off_or_added(written, photos):
    assert list(INDEX.fit(written).photos) == photos


def test_another_suffix_counts_only_where_none_fits():
    assert INDEX.fit("roi/bob/2.png", any_suffix=True).photos == ["bob/2.png"]
    assert (
        INDEX.fit("anna/1.jpg.bmp", any_suffix=True).photos
        == INDEX.fit("anna/1", any_suffix=True).photos
        == ["anna/1.jpg"]
    )


def test_alike_paths_share_the_longest_ending():
    assert INDEX.alike("old/anna/1.tif") == ["anna/1.jpg"]
    assert INDEX.alike("carl/3.tif") == ["Zoë/3.jpg"]
    assert INDEX.alike("anna/9.jpg") == PathIndex([]).alike("anna/1.jpg") == []
