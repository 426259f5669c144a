"""A folder is read in the one way that accounts for its paths, or each way is offered."""

import contextlib
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.looking import PEOPLE, THREE, column, distinct, every, look

from palmaug import PalmaugError
from palmaug.sources.labels.detect import read_names
from palmaug.sources.labels.labels_file import corrected
from palmaug.sources.sessions import session_order

HANDS = ("left", "right")


@pytest.mark.parametrize(
    ("paths", "meant"),
    [
        (every("{}/day{}/{}.jpg", PEOPLE, (1, 2), THREE), "{palm}/{session}/*"),
        (every("anna/day{}/{}.jpg", (1, 2), THREE), "{palm}/{session}/*"),
        (every("{}/{}/{}.jpg", (1, 2), (3, 4, 5), THREE), "{session}/{palm}/*"),
        (every("{}/3/{}.jpg", (1, 2), THREE), "{session}/{palm}/*"),
        (every("{}/{}/{}.jpg", PEOPLE, ("lamp", "sun"), THREE), "{palm}/*/*"),
        (every("{}/{}/{}.jpg", PEOPLE, ("before", "after"), THREE), "{palm}/{session}/*"),
        (every("{}/{}/{}_00{}/1.jpg", ("mi", "lg"), ("lamp", "sun"), "LR", THREE), "*/*/{hand}_{subject}/*"),
        (every("{}/2021-0{}-04/{}_1.jpg", PEOPLE, (3, 4), HANDS), "{subject}/{session}/{hand}_*"),
        (every("{}_day{}/{}.jpg", PEOPLE, (1, 2), THREE), "{palm}_{session}/*"),
        (every("{}/day{}_{}.jpg", PEOPLE, (1, 2), THREE), "{palm}/{session}_*"),
        (every("{}/s{}_{}.jpg", PEOPLE, (1, 2), THREE), "{palm}/{session}_*"),
        (every("{}/IMG_{}_{}.jpg", PEOPLE, THREE, ("before", "after")), "{palm}/*_{session}"),
        (every("{}_{}/{}.jpg", PEOPLE, ("train", "test"), THREE), "{palm}_{part}/*"),
        (every("{}/{}.jpg", ("anna_train", "bob_train", "carl_test"), THREE), "{palm}_{part}/*"),
        (every("palm{}/{}/{}.jpg", ("train", "test"), PEOPLE, THREE), "*{part}*/{palm}/*"),
        (every("{}_{}.jpg", ("anna/train", "bob/train", "carl/test"), THREE), "{palm}/{part}_*"),
        (every("{}/img{}{}.jpg", PEOPLE, ("train", "test"), THREE), "{palm}/*{part}*"),
        (every("{}/{}.jpg", (*PEOPLE, "Roi"), THREE), "{palm}/*"),
        (every("{}00{}_{}.jpg", ("", "r_"), THREE, THREE), "{palm}_{capture}"),
        (every("day{}/{}_{}.jpg", (1, 2), PEOPLE, THREE), "{session}/{palm}_*"),
        (every("{}_{}_{}.jpg", PEOPLE, "LR", THREE), "{subject}_{hand}_*"),
        (every("{}/000{}_m_l_0{}.jpg", (2023, 2024), THREE, THREE), "{session}/{subject}_*_{hand}_*"),
        (every("{}/{}/00{}_1.jpg", ("north", "south"), HANDS, THREE), "*/{hand}/{subject}_*"),
    ],
)
def test_where_readings_remain_each_is_offered_and_gives_what_it_promises(paths, meant, tmp_path):
    with pytest.raises(PalmaugError) as stop:
        look(tmp_path, paths)
    offered = re.findall(r"--(pattern|layout) '?([^' ]+)'? +(\d+) palms?, (\d*)", str(stop.value))
    assert meant in [value for _, value, _, _ in offered]
    for option, value, palms, people in offered:
        found = look(tmp_path, **{option: value})
        assert all(source.ok for source in found.sources)
        assert (len(distinct(found, "palm")), len(distinct(found, "subject") - {None})) == (
            int(palms),
            int(people or 0),
        )


@pytest.mark.parametrize(
    ("paths", "palms"),
    [
        (every("{}/IMG_{}.jpg", PEOPLE, (1001, 1002)) + every("{}/DSC_{}.jpg", PEOPLE, (1, 2)), PEOPLE),
        (every("{}/IMG_2021030{}_10150{}.jpg", PEOPLE, range(1, 6), THREE), PEOPLE),
        (every("{}/IMG_00{}{}.jpg", PEOPLE, range(5), ("", " (1)", " (2)")), PEOPLE),
        (every("{}/s{}.jpg", PEOPLE, THREE), PEOPLE),
        (every("s{}/{}.jpg", THREE, THREE), every("s{}", THREE)),
        (every("{}/1.jpg", ("Valentina", "Celeste", "Dev Patel")), ("Valentina", "Celeste", "Dev Patel")),
        (
            every("00{0}/000{0}_000{1}.jpg", THREE, THREE) + every("r00{0}/r000{0}_000{1}.jpg", (1, 2), THREE),
            ("001", "002", "003", "r001_right", "r002_right"),
        ),
        (every("{}/session{}/0000{}.jpg", PEOPLE, (1, 2), THREE), PEOPLE),
        (every("{}/{}/{}.jpg", ("train", "test", "session2"), PEOPLE, THREE), PEOPLE),
        (every("{}/images/{}.jpg", PEOPLE, THREE), PEOPLE),
        (["male/bob/1.jpg", "male/carl/1.jpg", "female/anna/1.jpg"], PEOPLE),
        (every("{}/scans/{}.jpg", PEOPLE, THREE), every("{}/scans", PEOPLE)),
        (every("{}_{}/1.jpg", "mf", THREE), every("{}_{}", "mf", THREE)),
        (every("{}/1.jpg", ("Green", "White", "Anna L", "Bob K")), ("Green", "White", "Anna L", "Bob K")),
        (every("{}/{}/001_{}.jpg", PEOPLE, HANDS, THREE), every("{}_{}", PEOPLE, HANDS)),
        (every("{}/{}Hand{}.jpg", PEOPLE, ("Left", "Right"), THREE), every("{}_{}", PEOPLE, HANDS)),
    ],
)
def test_ordinary_folders_have_one_reading(paths, palms, tmp_path):
    found = look(tmp_path, paths)
    assert (found.layout, distinct(found, "palm")) == ("folders", set(palms))
    assert all(source.ok for source in found.sources)


@pytest.mark.parametrize("name", ["Léa", "Rémi", "Raúl", unicodedata.normalize("NFD", "Raúl"), "L'Hôte", "Anna R"])
def test_a_letter_of_a_name_is_no_hand(name, tmp_path):
    found = look(tmp_path, every("{}/{}_1.jpg", (name, "bob"), HANDS), hand="left")
    assert [(each.subject, each.hand) for each in found.sources if each.ok and name in each.path] == [(name, "left")]


def test_strays_among_named_hands_are_reported(tmp_path):
    found = look(
        tmp_path,
        [*every("bob/{}_{}.jpg", HANDS, range(9)), "bob/consent.png", "anna_left/1.jpg", "anna_left/right.jpg"],
    )
    assert distinct(found, "palm") == {"bob_left", "bob_right", "anna_left"}
    assert [source.path for source in found.sources if not source.ok] == ["anna_left/right.jpg", "bob/consent.png"]


@pytest.mark.parametrize("stray", ["train/cover.png", "train/bob/consent.png"])
def test_strays_above_the_palms_folders_are_reported(stray, tmp_path):
    found = look(tmp_path, [*every("{}/{}/{}/1.jpg", ("train", "test"), PEOPLE, HANDS), stray])
    assert [source.path for source in found.sources if not source.ok] == [stray]


def test_parts_and_sessions_in_the_files_names(tmp_path):
    found = look(tmp_path, [*every("anna/{}.jpg", ("test_session2", "train_session1")), "bob/test.jpg"])
    assert [(each.part, each.session) for each in found.sources] == [("test", "2"), ("train", "1"), (None, None)]


@pytest.mark.parametrize(
    "names",
    [
        ("anna", "Anna"),
        ("01", "1"),
        ("palm-01", "palm_1"),
        ("bob", "bob "),
        ("Zoë", unicodedata.normalize("NFD", "Zoë")),
        ("anna_left", "Anna_right"),
        ("anna_left", "left-anna"),
    ],
)
def test_names_spelt_in_two_ways_are_an_error(names):
    with pytest.raises(PalmaugError, match="may be one name or two"):
        corrected(read_names(every("{}/1.jpg", names), "src", None, None), {})


def test_the_users_own_parts(tmp_path):
    found = look(tmp_path, [*every("{}/anna/1.jpg", ("Train", "valid", "test")), "Train/bob/1.jpg"])
    assert list(column(found, "part").values()) == ["train", "train", "test", "val"]
    assert len({source.capture for source in found.sources if source.palm == "anna"}) == 3


@pytest.mark.parametrize(
    "folders",
    [
        ("palm_train", "palm_test"),
        ("ROI_train", "ROI_test"),
        ("train_128", "test_128"),
        ("train1", "test1"),
        ("train2017", "test2017"),
        ("train", "test", "test2"),
        ("palmTrain", "palmTest"),
    ],
)
@pytest.mark.parametrize("names", ["{}/{}.jpg", "{}_m_l_0{}.jpg"])
def test_a_part_is_read_from_any_word_of_a_folder(folders, names, tmp_path):
    found = look(tmp_path, every("{}/" + names, folders, ("0001", "0002"), THREE))
    assert len(distinct(found, "palm")) == 2
    assert all(each.ok and each.part in each.path.lower() for each in found.sources)


def test_many_photos_are_left_out_for_their_names_only_at_the_users_wish(tmp_path):
    paths = [*every("000{}_m_l_0{}.jpg", THREE, THREE), "logo.png", "cover.png"]
    with pytest.raises(PalmaugError, match=r"(?s)2 of 11 photos would be left out.*--layout casia.*palmaug roi"):
        look(tmp_path, paths)
    assert sum(each.ok for each in look(tmp_path, layout="casia").sources) == 9
    assert sum(each.ok for each in look(tmp_path, labels="path,skip\nlogo.png,yes").sources) == 9


@pytest.mark.parametrize(("name", "pattern"), [("Roi", "{palm}/*"), ("Roi Cohen", None), ("Roi Cohen", "{subject}/*")])
@pytest.mark.parametrize("input", [None, "raw", "roi"])
def test_a_person_called_roi_is_no_kind_of_picture(name, pattern, input, tmp_path):
    found = look(tmp_path, every("{}/{}.jpg", (*PEOPLE, name), THREE), input, pattern=pattern)
    assert distinct(found, "palm") == {*PEOPLE, name}


@pytest.mark.parametrize("form", ["{0}/{1}/{2}", "{1}/{0}/{2}", "{1}_{0}/{2}", "{0}/{1}_{2}"])
def test_a_folder_of_crops_beside_the_photos_is_no_person(form, tmp_path):
    paths = [path.replace("_raw", "") for path in every(form + ".jpg", ("raw", "roi"), PEOPLE, THREE)]
    with pytest.raises(PalmaugError, match="both raw photos"):
        look(tmp_path, paths)


def test_where_only_the_test_is_marked_the_rest_trains(tmp_path):
    found = look(tmp_path, every("{}/{}.jpg", PEOPLE, ("1", "test/1")))
    assert [source.part for source in found.sources] == ["train", "test"] * 3


def test_a_device_numbers_its_own_shots(tmp_path):
    found = look(tmp_path, every("{}/anna/1.jpg", ("iPhone", "LG")), pattern="{device}/{palm}/{capture}")
    assert (distinct(found, "device"), len(distinct(found, "capture"))) == ({"iphone", "lg"}, 2)


@pytest.mark.parametrize(("beside", "part"), [("probe", "train"), ("train", "test")])
def test_a_gallery_trains_unless_it_stands_beside_train(beside, part, tmp_path):
    assert look(tmp_path, every("{}/{}/1.jpg", ("gallery", beside), PEOPLE)).sources[0].part == part


@pytest.mark.parametrize("template", ["{1}/{0}/1.jpg", "{0}/{1}/1.jpg", "{0}/1_{1}.jpg"])
def test_bands_in_folders_or_names_are_one_capture(template, tmp_path):
    found = look(tmp_path, every(template, PEOPLE, ("Red", "NIR")))
    assert [distinct(found, field) for field in ("palm", "band", "capture")] == [set(PEOPLE), {"red", "nir"}, {"1"}]


@pytest.mark.parametrize(
    ("pattern", "path", "meant"),
    [
        ("{subject}/{hand}_{session}_{capture}", "x/anna/L_02_3.png", ("anna_left", "anna", "left", "2", "3")),
        ("{palm}_{capture}.jpg", "anna_maria_01.jpg", ("anna_maria", None, None, None, "1")),
        ("{subject}\\{subject}-{hand}*", "7/7-R12.jpg", ("7_right", "7", "right", None, "12")),
        ("s{session}/p{palm}_{band}", "S1/P9_nir.jpg", ("9", None, None, "1", "1")),
        ("src/({palm})+*", "(a)+b_jpg.rf.0123abcd.jpg", ("a", None, None, None, "b")),
    ],
)
def test_patterns(pattern, path, meant):
    each = read_names([path], "src", None, pattern).identities[path]
    assert (each.palm, each.subject, each.hand, each.session, each.capture) == meant


def test_a_pattern_reports_what_it_does_not_fit_or_account_for(tmp_path):
    found = look(tmp_path, ["a/anna_1.jpg", "b/anna_1.jpg", "b/logo.png"], pattern="{palm}_*")
    assert found.sources[2].reason == "no palm: its name does not fit the pattern"
    assert len(distinct(found, "capture")) == 2
    assert "a/ and b/" in found.notes[0]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{subjet}/*", "did you mean 'subject'"),
        ("{session}/*", "needs the field"),
        ("", "needs the field"),
        ("{palm/*", "brace"),
        ("{palm}{capture}", "nothing tells where"),
        ("{palm}-*", "fits no photo.*anna/1.jpg"),
    ],
)
def test_a_bad_pattern_is_explained(pattern, message):
    with pytest.raises(PalmaugError, match=message):
        read_names(["anna/1.jpg"], "src", None, pattern)


WORDS = [
    "anna",
    "1",
    "0001",
    "00001",
    "L",
    "left",
    "train",
    "session1",
    "day1",
    "Red",
    "images",
    "é",
    "_",
    " ",
    "-",
    "(",
]
NAME = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map("".join)
PATHS = st.lists(
    st.lists(NAME, min_size=1, max_size=4).map(lambda names: "/".join(names) + ".jpg"), min_size=1, max_size=8
)
PATTERN = st.lists(st.sampled_from(["{palm}", "{subject}", "{hand}", "{capture}", "*", "/", "_", "(", "{"])).map(
    "".join
)


@given(PATHS, st.sampled_from([None, "folders", "compnet"]), st.none() | PATTERN)
def test_every_photo_gets_a_palm_or_a_reason(paths, layout, pattern):
    paths = sorted(set(paths))
    with contextlib.suppress(PalmaugError):
        reading = corrected(read_names(paths, "src", layout, pattern), {})
        assert sorted([*reading.identities, *reading.left_out]) == paths
        assert all(each.palm for each in reading.identities.values())


@pytest.mark.parametrize(
    "names",
    [["2", "10"], ["day2", "Day 10"], ["2021-3-4", "2021-10-01"], ["2021-03-04t09:00", "2021-03-04t10:00"], ["x"]],
)
def test_sessions_that_tell_their_order(names):
    assert session_order(reversed(names)) == names


@pytest.mark.parametrize("names", [["before", "after"], ["25/2/2021", "4/3/2021"], ["day9", "week1"], ["1", "x"]])
def test_sessions_that_do_not(names):
    assert session_order(names) is None
