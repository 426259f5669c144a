import pytest
from sources.looking import PEOPLE, column, distinct, every, look

from palmaug import PalmaugError
from palmaug.sources.labels.labels_file import LabelsRow, read_labels, read_labels_file

PATHS = ["day1/é.jpg", "day1/b.jpg", "day2/b.jpg"]
CLEAN = "path,palm,hand,session\nday1/é.jpg,p1,left,1\nday2/b.jpg,p2,right,2\n"
MEANT = {
    "day1/é.jpg": LabelsRow(palm="p1", hand="left", session="1"),
    "day2/b.jpg": LabelsRow(palm="p2", hand="right", session="2"),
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
        ("path,palm,part\nday1/b.jpg,p1,fold1\n", "write train, val or test"),
        ("path,skip\nday1/b.jpg,maybe\n", "write yes or no"),
        ("PK\x03\x04", "xlsx.*save it as CSV"),
        ("path,palm\nelsewhere.jpg,p1\n", "no row names a photo"),
    ],
)
def test_doubt_is_an_error_that_names_its_cause(tmp_path, text, message):
    with pytest.raises(PalmaugError, match=message):
        look(tmp_path, PATHS, labels=text)


def test_another_encoding_is_named(read):
    with pytest.raises(PalmaugError, match="save it as UTF-8"):
        read(CLEAN, "utf-16")


def test_both_hands_under_one_name_are_two_palms(tmp_path):
    found = look(tmp_path, PATHS, labels="path,palm,hand\nday1/b.jpg,7,left\nday2/b.jpg,7,right\n")
    assert distinct(found, "palm") == {"7_left", "7_right"}


def test_unlisted_photos_and_rows_without_photos_are_reported(tmp_path):
    found = look(tmp_path, PATHS, labels=CLEAN + "/home/someone/gone.jpg,p3,left,1\n")
    assert [source.reason for source in found.sources] == ["not in the labels file: add a row for it", None, None]
    assert found.notes == ["no photo fits 1 row of the labels file: line 4 (gone.jpg)"]


@pytest.mark.parametrize(
    ("written", "photo"),
    [
        ("day2/a.jpg", "a.jpg"),
        ("D:\\palms\\day2\\a.jpg", "a.jpg"),
        ("../day2/anna/b.jpg", "anna/b.jpg"),
        ("/old/name/anna/b.jpg", "anna/b.jpg"),
        ("day1/a.jpg", None),
        ("day3/anna/b.jpg", None),
        ("north/day2/a.jpg", None),
        ("/palms/day3/a.jpg", None),
        ("/palms/day1/anna/b.jpg", None),
    ],
)
def test_added_folders_must_lead_to_the_source(tmp_path, written, photo):
    (tmp_path / "day1").mkdir()
    (tmp_path / "labels.csv").write_text(f"path,palm\n{written},p\n", "utf-8")
    assert read_labels_file(tmp_path / "labels.csv", ["a.jpg", "anna/b.jpg"], tmp_path / "day2").photos == [photo]


FOLDERS = every("{}/left/{}.jpg", PEOPLE, (1, 2))


def test_every_column_corrects_what_the_names_tell(tmp_path):
    text = "path,valleys,ordered,session,band,part,hand\nanna/left/1.jpg,1 2 1 2,yes,2,NIR,Test,R\n"
    changed, *rest = look(tmp_path, FOLDERS, labels=text).sources
    assert (changed.valleys, changed.ordered, changed.session, changed.band) == ((1, 2, 1, 2), True, "2", "nir")
    assert (changed.part, changed.palm, changed.subject) == ("test", "anna_right", "anna")
    assert rest == [source.having(part="train") for source in look(tmp_path).sources[1:]]


def test_a_subject_given_for_one_photo_is_its_palms(tmp_path):
    found = look(tmp_path, every("{}/{}.jpg", "ab", (1, 2)), labels="path,subject\na/1.jpg,anna\nb/2.jpg,anna\n")
    assert distinct(found, "subject") == {"anna"}


def test_subject_and_hand_give_the_palm_where_names_do_not(tmp_path):
    found = look(tmp_path, ["a.jpg", "b.jpg"], labels="path,subject,hand\na.jpg,anna,L\nb.jpg,anna,R\n")
    assert distinct(found, "palm") == {"anna_left", "anna_right"}


def test_photos_are_moved_and_skipped_while_the_rest_keep_their_palms(tmp_path):
    text = "path,new_palm,skip\nanna/left/1.jpg,bob_left,\nanna/left/2.jpg,,x\nloose.jpg,'=new,no\n"
    found = look(tmp_path, [*FOLDERS, "loose.jpg"], labels=text)
    moved, skipped, bobs, *_, loose = found.sources
    assert (moved.palm, moved.subject, loose.palm, loose.ok) == ("bob_left", "bob", "=new", True)
    assert moved.capture != bobs.capture
    assert skipped.reason == "left out by the labels file: its row says skip"
    assert found.notes == ["the labels file adds 1 palm: =new"]


def test_skipping_a_stray_folder_removes_the_doubt_that_it_causes(tmp_path):
    assert len(distinct(look(tmp_path, [*FOLDERS, "misc/a.jpg"], labels="path,skip\nmisc/a.jpg,1\n"), "palm")) == 3


def test_rows_without_effect_are_reported(tmp_path):
    text = "path,valleys,new_palm\nanna/left/1.jpg,1 2 3 4,\nbob/left/1.jpg,,bob_left\ncarl/left/1.jpg,1 2 3 4,\n"
    notes = look(tmp_path, FOLDERS, labels=text, input="roi", max_palms=2).notes
    assert [note.partition(", as ")[2] for note in notes] == [
        "crops have no valleys: anna/left/1.jpg",
        "the new palm is the old one: bob/left/1.jpg",
        "the photo is left out anyway: carl/left/1.jpg",
    ]


def test_labelled_photos_keep_the_parts_of_their_folders(tmp_path):
    found = look(tmp_path, ["train/a.jpg", "test/b.jpg"], labels="path,palm\na.jpg,p\nb.jpg,p\n")
    assert column(found, "part") == {"train/a.jpg": "train", "test/b.jpg": "test"}


@pytest.mark.parametrize("place", ["Hands/HandInfo.csv", "HandInfo.csv", None])
def test_11k_hands(tmp_path, place):
    text = "id,age,aspectOfHand,imageName\n7,27,dorsal right,Hand_0000002.jpg\n7,27,palmar left,Hand_0000003.jpg\n"
    (tmp_path / "Hands").mkdir()
    if place:
        (tmp_path / place).write_text(text, "utf-8")
    found = look(tmp_path / "Hands", ["Hand_0000002.jpg", "Hand_0000003.jpg"], labels=None if place else text)
    back, palm = found.sources
    assert (back.reason, found.notes) == ("not selected: the back of a hand", [])
    assert (palm.ok, palm.palm, palm.subject, palm.hand) == (True, "7_left", "7", "left")
