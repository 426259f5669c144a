import os
import shutil

import pytest
from helpers import write_crops
from sources.looking import THREE, column, distinct, every, look

from palmaug import PalmaugError
from palmaug.sources.labels.layouts import LAYOUTS


def told(found):
    return {each.path: (each.palm, each.subject, each.hand, each.session, each.capture) for each in found.sources}


CASES = {
    "casia": {
        "0001/0001_m_l_01.jpg": ("0001_left", "0001", "left", None, "1"),
        "0001/0001_m_r_10.JPG": ("0001_right", "0001", "right", None, "10"),
        "0181/0178_m_l_01.jpg": ("0181_left", "0181", "left", None, "1"),
    },
    "casia-ms": {
        "001_l_940_03.jpg": ("001_left", "001", "left", "1", "3"),
        "001_l_WHT_03.jpg": ("001_left", "001", "left", "1", "3"),
        "002_r_460_04.jpg": ("002_right", "002", "right", "2", "4"),
    },
    "iitd": {
        "Left  Hand/001_1.bmp": ("001_left", "001", "left", None, "1"),
        "Right Hand/001_11.JPG": ("001_right", "001", "right", None, "11"),
    },
    "tongji": {
        "session1/00010.tiff": ("0001", None, None, "1", "10"),
        "session2/00011.tiff": ("0002", None, None, "2", "1"),
    },
    "polyu": {
        "PolyU_001_F_01.bmp": ("001", None, None, "1", "1"),
        "PolyU_1_S_2.bmp": ("001", None, None, "2", "2"),
        "PolyU_01_3.bmp": ("01", None, None, None, "3"),
    },
    "polyu-ms": {
        "NIR/0001/1_01.jpg": ("0001", None, None, "1", "1"),
        "Red/0001/2_06.jpg": ("0001", None, None, "2", "6"),
    },
    "mpd": {
        "001_1_h_l_04.jpg": ("001_left", "001", "left", "1", "h4"),
        "001_2_m_r_04.jpg": ("001_right", "001", "right", "2", "m4"),
    },
    "polyu-roi": {
        "P_F_100_1.bmp": ("100", None, None, "1", "1"),
        "P_S_7_10.bmp": ("007", None, None, "2", "10"),
    },
    "polyu-ms-roi": {
        "Multispectral_G/001/1_01_s.bmp": ("001", None, None, "1", "1"),
        "Multispectral_I/001/2_06_s.bmp": ("001", None, None, "2", "6"),
    },
    "xjtu": {
        "iPhone/Flash/L_001/1.jpg": ("L_001", "001", "left", None, "iPhone/Flash/1"),
        "huawei/Nature/L_001/1.jpg": ("L_001", "001", "left", None, "huawei/Nature/1"),
    },
    "bmpd": {
        "001/001_F_L_30.JPG": ("001_left", "001", "left", "1", "30"),
        "002/002_S_R_31.JPG": ("002_right", "002", "right", "2", "31"),
    },
    "coep": {"IMG_001 (1).JPG": ("001", "001", None, None, "1"), "IMG_002 (8).JPG": ("002", "002", None, None, "8")},
    "vera": {
        "raw/001-M/01/001_L_1_1.png": ("001_left", "001", "left", "1", "1"),
        "raw/002-F/02/002_R_2_5.png": ("002_right", "002", "right", "2", "5"),
    },
    "put": {
        "Palm/o_001/Left/Series_1/P_o001_L_S1_Nr1.bmp": ("001_left", "001", "left", "1", "1"),
        "Palm/o_001/Right/Series_3/P_o001_R_S3_Nr4.bmp": ("001_right", "001", "right", "3", "4"),
    },
    "gpds": {
        "001/palma_001_01.jpg": ("001", "001", None, None, "1"),
        "002/Infraro_002_10.jpg": ("002", "002", None, None, "10"),
    },
    "ntu-pi": {
        "train/1-L1-Class1.jpg": ("1", None, None, None, "1-L1"),
        "test/1-R2-Class2.jpg": ("2", None, None, None, "1-R2"),
    },
    "compnet": {"0001_0001.bmp": ("0001", None, None, None, "1"), "0002_0010.bmp": ("0002", None, None, None, "10")},
    "folders": {
        "甲 é/a.png": ("甲 é", None, None, None, "a"),
        "7/Left/a.png": ("7_left", "7", "left", None, "a"),
        "8/8_l_1.png": ("8_left", "8", "left", None, "8_l_1"),
        "8/8_r_1.png": ("8_right", "8", "right", None, "8_r_1"),
        "9_right/a.png": ("9_right", "9", "right", None, "a"),
    },
}


@pytest.mark.parametrize("wrapper", ["", "download/Database/"])
@pytest.mark.parametrize("layout", CASES)
def test_names_tell_the_palms_with_junk_and_wrapping_folders(layout, wrapper, tmp_path):
    expected = {wrapper + path: identity for path, identity in CASES[layout].items()}
    junk = [".DS_Store", "Thumbs.db", f"{wrapper}._a.jpg", "__MACOSX/x/a.jpg", ".thumbnails/a.png", "notes.pdf"]
    found = look(tmp_path, [*expected, *junk])
    assert (found.layout, told(found)) == (layout, expected)
    assert all(source.ok for source in found.sources)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_its_own_example(layout, tmp_path):
    assert look(tmp_path, [LAYOUTS[layout].example]).layout == layout


@pytest.mark.parametrize(
    "paths",
    [
        every("001_l_{}_01.jpg", ["460", "940", "WHT"]),
        every("{}/0001/1_01.jpg", ["NIR", "Red", "Blue"]),
        every("Multispectral_{}/001/1_01_s.bmp", "RGI"),
        every("001/{}_001_01.jpg", ["palma", "visible", "Infraro"]),
    ],
)
def test_bands_are_one_capture(paths, tmp_path):
    found = look(tmp_path, paths)
    assert [len(distinct(found, field)) for field in ("palm", "capture", "band")] == [1, 1, 3]


def test_known_words_before_a_databases_names_are_read(tmp_path):
    found = look(tmp_path, ["train/session1/0001_m_l_01.jpg", "Testing/session2/0001_m_l_02.jpg"])
    assert [(each.part, each.session) for each in found.sources] == [("test", "2"), ("train", "1")]


def test_folders_that_group_whole_people_change_nothing(tmp_path):
    found = look(tmp_path, ["north/0001_m_l_01.jpg", "north/0002_m_l_01.jpg", "south/0003_m_l_01.jpg"])
    assert (found.layout, len(distinct(found, "palm"))) == ("casia", 3)


def test_puts_wrists_are_left_out(tmp_path):
    paths = ["Palm/o_001/Left/Series_1/P_o001_L_S1_Nr1.bmp", "Wrist/o_001/Left/Series_1/W_o001_L_S1_Nr1.bmp"]
    assert list(column(look(tmp_path, paths), "reason").values()) == [None, "not selected: a wrist"]


def test_a_layout_that_fits_nothing_says_what_it_expects_and_what_is_there(tmp_path):
    with pytest.raises(PalmaugError, match=r"expects paths that end as Left Hand/001_1.bmp does.* holds 001_2.bmp"):
        look(tmp_path, every("001_{}.bmp", THREE), layout="iitd")


def test_the_user_is_told_where_casias_folder_wins(tmp_path):
    assert "0181" in look(tmp_path, CASES["casia"]).notes[0]


def test_a_year_that_wraps_casias_files_is_no_person(tmp_path):
    found = look(tmp_path, ["2024/0001_m_l_01.jpg", "2024/0002_m_l_01.jpg"])
    assert [source.palm for source in found.sources] == ["0001_left", "0002_left"]


@pytest.mark.parametrize(
    "paths",
    [
        ["a.jpg", "b.jpg"],
        ["photos/a.jpg", "photos/b.jpg"],
        ["train/a.jpg", "test/b.jpg"],
        ["train/images/a.jpg", "val/images/b.jpg"],
        ["session1/a.jpg", "Session 2/b.jpg"],
        ["left/a.jpg", "right/b.jpg"],
        ["x/left/a.jpg", "x/right/b.jpg"],
        ["001_l_940_01.jpg", "PolyU_00_1.bmp"],
    ],
)
def test_labels_are_never_guessed(paths, tmp_path):
    with pytest.raises(PalmaugError, match="--labels CSV"):
        look(tmp_path, paths)


def test_layout_settles_doubt(tmp_path):
    found = look(tmp_path, ["set1/anna/a.jpg", "set2/anna/a.jpg", "set2/bob/2/a.jpg"], layout="folders")
    assert [source.palm for source in found.sources] == ["anna", "anna", "bob/2"]
    with pytest.raises(PalmaugError, match="did you mean 'casia'"):
        look(tmp_path, layout="CASIA1")


@pytest.mark.parametrize(
    ("raw", "cropped"),
    [("Left Hand/001_1.bmp", "Segmented/Left/001_1.bmp"), ("session1/00001.tiff", "session1/00001.bmp")],
)
def test_raw_and_cropped_side_by_side(raw, cropped, tmp_path):
    with pytest.raises(PalmaugError, match="--input raw or --input roi"):
        look(tmp_path, [raw, cropped])
    for input, kept in (("raw", raw), ("roi", cropped)):
        assert [source.path for source in look(tmp_path, input=input).sources if source.ok] == [kept]


def test_a_stray_picture_is_reported(tmp_path):
    found = look(tmp_path, [*CASES["casia"], "logo.png"], layout="casia")
    assert found.sources[-1].reason == "no palm: its name does not fit the casia layout"


def test_identical_files(tmp_path):
    write_crops(tmp_path, ["a/1.png", "a/2.png", "b/1.png"])
    shutil.copy(tmp_path / "a/1.png", tmp_path / "a/3.png")
    shutil.copy(tmp_path / "a/2.png", tmp_path / "b/2.png")
    assert {source.path: source.reason for source in look(tmp_path).sources} == {
        "a/1.png": None,
        "a/2.png": "under two palms: the same bytes as b/2.png",
        "a/3.png": "duplicate: the same bytes as a/1.png",
        "b/1.png": None,
        "b/2.png": "under two palms: the same bytes as a/2.png",
    }


def test_selection_counts_by_number(tmp_path):
    paths = [f"{hand} Hand/00{person}_{n}.bmp" for hand in ("Left", "Right") for person in (1, 2) for n in (1, 2, 10)]
    found = look(tmp_path, paths, hand="right", max_per_palm=2, max_palms=1)
    assert [source.path for source in found.sources if source.ok] == ["Right Hand/001_1.bmp", "Right Hand/001_2.bmp"]
    assert len(found.sources) == len(paths)


def test_links_pipes_and_names_that_are_not_utf8(tmp_path):
    src = write_crops(tmp_path / "src", ["a/1.png", "b/1.png", os.fsdecode(b"b/\xd5\xc6.png")])
    write_crops(tmp_path, ["outside/1.png"])
    (src / "a/loop").symlink_to(src)
    (src / "a/up").symlink_to(tmp_path)
    (src / "0-alias").symlink_to(src / "b")
    (src / "a/broken.png").symlink_to(src / "a/broken.png")
    os.mkfifo(src / "a/pipe.png")
    assert {source.path: source.ok for source in look(src).sources} == {
        "a/1.png": True, "a/broken.png": False, "a/pipe.png": False, "b/1.png": True, r"b/\xd5\xc6.png": True,
    }  # fmt: skip
