import pytest
from helpers import write_crops

from palmaug import PalmaugError
from palmaug.progress import silent
from palmaug.recipe.recipes import Select
from palmaug.sources.labels import read_labels
from palmaug.sources.source import Identity
from palmaug.sources.survey import survey

PATHS = ["day1/é.jpg", "day1/b.jpg", "day2/b.jpg"]
CLEAN = "path,palm,hand,session\nday1/é.jpg,p1,left,1\nday2/b.jpg,p2,right,2\n"
MEANT = {
    "day1/é.jpg": Identity(palm="p1", hand="left", session="1"),
    "day2/b.jpg": Identity(palm="p2", hand="right", session="2"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "labels.csv", PATHS)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Our palms, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN + CLEAN,
        CLEAN.replace(",1\n", ",1.00E+00\n").replace(",2\n", ",\uff12\n"),
        CLEAN.replace("path,palm", '"File Name",PALM').replace("left", "L").replace("right", "Right hand"),
        CLEAN.replace("day1/", "C:\\data\\DAY1\\").replace("day2/", "./day2/"),
        CLEAN.replace("day1/é", "e\u0301").replace(",1\n", ",01\n").replace(",2\n", ",2.0\n"),
    ],
)
def test_as_people_save_it(read, text):
    labels = read(text)
    assert (labels.identities, labels.notes) == (MEANT, [])


@pytest.mark.parametrize(
    "cell", ["1.5 2 30 40", '"1.5,2,30,40"', '"(1.5, 2), (30, 40)"', '"1,5 2 30 40"', "1.5;2;30;40"]
)
def test_valleys(read, cell):
    assert read(f"path,valleys\nday1/b.jpg,{cell}\n").identities["day1/b.jpg"].valleys == (1.5, 2, 30, 40)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day1/b.jpg,p1\n", "no header row"),
        ("path,palm,palm\n", "two columns are named `palm`"),
        ("path,palm\nb.jpg,p1\n", "line 2: 'b.jpg' fits several photos"),
        ("path,palm\nday1/b.jpg,\n", "line 2: the palm is empty"),
        ("path,palm\nday1/b.jpg,p1\nday1/b.jpg,p2\n", "line 3: day1/b.jpg is listed before"),
        ("path,palm\nday1/b.jpg,P1\nday2/b.jpg,p1\n", "may be one name or two"),
        ("path,palm\nday1/b.jpg,007\nday2/b.jpg,7\n", "may be one name or two"),
        ("path,palm,subject\nday1/b.jpg,left,1\nday2/b.jpg,left,2\n", "several subjects"),
        ("path,palm,hand\nday1/b.jpg,p1,both\n", "write left or right"),
        ("path,valleys\nday1/b.jpg,1,2,3,4\n", "more cells than the header"),
        ("path,valleys\nday1/b.jpg,1 2 3\n", "x1 y1 x2 y2"),
        ("path,palm\nday1/b.jpg,#REF!\n", "line 2: the palm is '#REF!'"),
        ("path,palm\nelsewhere.jpg,p1\n", "no row names a photo"),
    ],
)
def test_doubt_is_an_error_that_names_its_cause(read, text, message):
    with pytest.raises(PalmaugError, match=message):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(PalmaugError, match="save it as UTF-8"):
        read(CLEAN, "utf-16")


def test_both_hands_under_one_name_are_two_palms(read):
    labels = read("path,palm,hand\nday1/b.jpg,7,left\nday2/b.jpg,7,right\n")
    assert [identity.palm for identity in labels.identities.values()] == ["7_left", "7_right"]


def test_unlisted_photos_and_rows_without_photos_are_reported(tmp_path):
    (tmp_path / "labels.csv").write_text(CLEAN + "/home/someone/gone.jpg,p3,left,1\n", "utf-8")
    found = survey(write_crops(tmp_path / "src", PATHS), Select(), None, None, tmp_path / "labels.csv", silent)
    assert [source.reason for source in found.sources] == ["not in the labels file: add a row for it", None, None]
    assert found.notes == ["no photo fits 1 row of the labels file: line 4 (gone.jpg)"]
