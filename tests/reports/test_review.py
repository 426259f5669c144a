"""The review page in a real browser, opened from disk.

It is Chromium, unless FIREFOX holds the path of a Firefox. That needs a Playwright of its age: 1.61 drives ESR 153.
"""

import contextlib
import csv
import io
import itertools
import math
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import write_crops
from PIL import Image

import palmaug.cli
from palmaug import PalmaugError
from palmaug.reports.review import page, pictures
from palmaug.roi.geometry import Valleys, below, corners, valley_fault, valleys_above
from palmaug.sources.labels.identity import check_spellings
from palmaug.sources.source import Identity
from palmaug.store.manifest import read_manifest
from palmaug.synthetic.hands import draw_hand

PALMS, PHOTOS, SIDE = 13, 5, 320
ODD_PALM, ODD_PHOTO = "=1+1 <script>'$x", 'palm-02/<b>&".jpg'
MISFILED, BLANK = "palm-03/<!--#%3F.jpg", "palm-04/blank.jpg"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FIREFOX, FIREFOX_DOWNLOADS = os.environ.get("FIREFOX"), Path(tempfile.gettempdir(), f"palmaug-downloads-{os.getpid()}")

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows allows none of these file names")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (FIREFOX or (chromium := shutil.which("chromium"))):
        pytest.skip("no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        if FIREFOX:
            options = {"firefox_user_prefs": {"network.dns.disabled": True}, "downloads_path": FIREFOX_DOWNLOADS}
            yield driver.firefox.launch(channel="moz-firefox", executable_path=FIREFOX, **options)
        else:
            yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def tab(browser):
    errors = []
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert not errors


@pytest.fixture(scope="module")
def hands(tmp_path_factory):
    """A folder of drawn hands with a misfiled and a blank photo, and each hand's true valleys by its path."""
    folder, truth = tmp_path_factory.mktemp("it's $src"), {}
    for palm, capture in np.ndindex(PALMS, PHOTOS):
        usual = f"{f'palm-{palm:02}' if palm else ODD_PALM}/{capture}.jpg"
        path = {(2, 0): ODD_PHOTO, (0, 0): MISFILED}.get((palm, capture), usual)
        photo, truth[path] = draw_hand(palm + 1, capture, size=SIDE, degrees=25 * palm)
        (folder / path).parent.mkdir(exist_ok=True)
        Image.fromarray(photo).save(folder / path, quality=90)
    Image.new("L", (SIDE, SIDE), 90).save(folder / BLANK)
    return folder, truth


def build(src, folder, **options):
    palmaug.build(src, folder / "set", "originals", review=folder / "page.html", jobs=1, **options)
    return (folder / "page.html").as_uri()


@pytest.fixture(scope="module")
def built(hands, tmp_path_factory):
    """The page of `hands`, for tests that build no second round."""
    return build(hands[0], tmp_path_factory.mktemp("built"))


@pytest.fixture
def few(hands, tmp_path):
    """The photos of three palms, which a test may change."""
    for palm in ("palm-05", "palm-06", "palm-07"):
        shutil.copytree(hands[0] / palm, tmp_path / "project/photos" / palm)
    return tmp_path / "project/photos"


@pytest.fixture
def linked(monkeypatch):
    """No photo is embedded, as most of a large set are not."""
    monkeypatch.setattr(pictures, "MAX_PREVIEW_FILE_BYTES", 0)


def pending(tab):
    return tab.evaluate("Object.fromEntries([...edits].map(([photo, edit]) => [photo.path, edit]))")


def close(tab):
    if tab.locator("dialog").is_visible():
        tab.locator("#close").click()


def move(tab, path, palm):
    edit(tab, path)
    tab.get_by_label("Move to palm").fill(palm)
    tab.keyboard.press("Enter")


def leave_out(tab, path):
    edit(tab, path)
    tab.keyboard.press("x")


def shown(tab, path):
    return tab.locator(f"main [data-path={tab.evaluate('CSS.escape', path)}]").first


def edit(tab, path):
    """Finds the photo by its name and opens it."""
    close(tab)
    tab.get_by_role("searchbox").fill(path)
    shown(tab, path).click()
    tab.wait_for_function("editor.picture !== undefined")


def on_screen(tab, point, shape=(SIDE, SIDE)):
    """Where a photo's pixel lies, given that the photo is centred and as large as fits."""
    box, (height, width) = tab.locator("#photo").bounding_box(), shape
    scale = min(box["width"] / width, box["height"] / height)
    x, y = (point[0] + 0.5 - width / 2) * scale, (point[1] + 0.5 - height / 2) * scale
    return box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y


def click(tab, *points, shape=(SIDE, SIDE)):
    for point in points:
        tab.mouse.click(*on_screen(tab, point, shape))


def drag(tab, start, end):
    tab.mouse.move(*on_screen(tab, start))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, end), steps=2)
    tab.mouse.up()


def save(tab, folder):
    """Saves the labels. Gives the file's rows, and the arguments of the command as a shell reads them."""
    close(tab)
    tab.locator("#downloads").fill(str(folder / "my downloads"))
    (folder / "my downloads").mkdir(exist_ok=True)
    if FIREFOX:  # it saves the file, but does not tell Playwright
        tab.get_by_role("button", name="Save the labels file").click()
        while not (files := [file for file in FIREFOX_DOWNLOADS.glob("*.csv") if file.stat().st_size]):
            tab.wait_for_timeout(50)
        saved = Path(shutil.move(files[0], folder / "my downloads"))
    else:
        with tab.expect_download() as download:
            tab.get_by_role("button", name="Save the labels file").click()
        download.value.save_as(saved := folder / "my downloads" / download.value.suggested_filename)
    return list(csv.DictReader(io.StringIO(saved.read_text("utf-8-sig")))), command(tab)


def command(tab):
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {tab.locator('#command').text_content()}"], text=True)
    program, *arguments = words.splitlines()
    assert program == "palmaug"
    return arguments


def run(arguments):
    """Gives the folder that the command wrote."""
    palmaug.cli.app([*arguments, "--jobs", "1"], standalone_mode=False)
    return Path(arguments[arguments.index("--out") + 1])


def save_and_run(tab, folder):
    """Saves the labels, runs the very command that the page shows, and reloads. Gives the rows and the new folder."""
    rows, arguments = save(tab, folder)
    out = run(arguments)
    tab.reload()
    return rows, out


def by_path(folder):
    return {source.path: source for source in read_manifest(folder).sources}


def off_by(source, valleys):
    """How many pixels the source's square lies from that of these valleys."""
    return max(map(math.dist, corners(source.geometry), corners(below(valleys, 0.2, 1.2))))


def parts(folder):
    paths = [source.path for source in read_manifest(folder).sources]
    return {paths[k]: part for part in ("train", "val", "test") for k in palmaug.open(folder, part=part).photos}


def test_two_rounds_of_click_save_and_build(tab, hands, tmp_path):
    src, truth = hands
    tab.goto(build(src, tmp_path))
    assert tab.locator("main [data-path]").first.get_attribute("data-path") == BLANK
    assert str(src) in tab.locator("header").inner_text()
    assert f"the palm is {ODD_PALM}" in tab.locator(".finding").inner_text()
    tab.get_by_role("button", name=f"Move it to {ODD_PALM}").click()

    edit(tab, ODD_PHOTO)
    assert tab.locator("#editor-path").inner_text() == ODD_PHOTO
    assert tab.locator("#siblings .tile").count() == PHOTOS - 1
    left, right = truth[ODD_PHOTO].left, np.add(truth[ODD_PHOTO].right, (4, 4))
    click(tab, right, right)
    assert "too close" in tab.locator("#hint").inner_text()
    assert tab.locator("#pending").text_content() == "1 photo edited"
    click(tab, left)  # the right valley came first
    promised = Image.open(io.BytesIO(tab.locator("#result canvas").screenshot())).convert("L").resize((64, 64))
    edit(tab, BLANK)
    tab.get_by_role("button", name="Leave out").click()
    tab.reload()
    assert tab.locator("#pending").inner_text() == "3 photos edited"

    rows, second = save_and_run(tab, tmp_path)
    before, after = by_path(tmp_path / "set"), by_path(second)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert (after[MISFILED].palm, after[BLANK].reason[:8]) == (ODD_PALM, "left out")
    assert off_by(after[ODD_PHOTO], Valleys(left, tuple(right))) < 1.5
    data = palmaug.open(second)
    stored = data[list(data.photos).index(list(after).index(ODD_PHOTO))][0]
    assert np.corrcoef(np.asarray(promised)[8:].ravel(), stored[8:].ravel())[0, 1] > 0.97  # below the marks
    unchanged = truth.keys() - {MISFILED, ODD_PHOTO}
    assert all(before[path].geometry == after[path].geometry for path in unchanged)
    assert {(path, part) for path, part in parts(tmp_path / "set").items() if path in unchanged} <= parts(
        second
    ).items()
    assert tab.locator("#pending").inner_text() == "No edits yet"
    assert not tab.locator(".finding").count()
    marks = [shown(tab, path).locator(".mark.earlier").inner_text() for path in (ODD_PHOTO, MISFILED, BLANK)]
    assert marks == ["valleys corrected", f"moved to {ODD_PALM}", "left out"]

    dragged = "palm-07/1.jpg"
    edit(tab, dragged)
    target = tuple(np.add(truth[dragged].left, (-8, 5)))
    drag(tab, truth[dragged].left, target)
    tab.keyboard.press("f")
    tab.keyboard.press("Control+z")
    edit(tab, "palm-08/1.jpg")
    tab.get_by_role("button", name="Flip side").click()
    edit(tab, MISFILED)
    tab.get_by_role("button", name="Reset").click()
    last = by_path(save_and_run(tab, tmp_path)[1])
    assert (last[ODD_PHOTO].geometry, last[BLANK].reason) == (after[ODD_PHOTO].geometry, after[BLANK].reason)
    assert math.dist(last[dragged].valleys[:2], target) < 1
    assert off_by(last["palm-08/1.jpg"], Valleys(truth["palm-08/1.jpg"].right, truth["palm-08/1.jpg"].left)) < 10
    assert last[MISFILED].palm == "palm-03"


def test_a_turned_photo_on_disk_a_tiff_and_the_users_own_columns(tab, tmp_path, linked):
    photo, valleys = draw_hand(1, 1, size=SIDE)
    upright, exif = Image.fromarray(np.pad(photo, ((0, 100), (0, 0)), "edge")), Image.Exif()
    exif[0x0112] = 6
    (src := tmp_path / "a" / "src").mkdir(parents=True)
    upright.transpose(Image.Transpose.ROTATE_90).save(src / "-turned #1.jpg", exif=exif)
    upright.point(lambda level: level - 5).save(src / "scan.tif")
    Image.fromarray(draw_hand(2, 1, size=SIDE)[0]).save(src / "unlisted.png")
    (labels := tmp_path / "labels.csv").write_text(
        'File;Label;remark\n./-turned #1.jpg;001;"a; ""b"", c"\nscan.tif;002;é\ngone.jpg;003;\n', "utf-8"
    )
    tab.goto(build(src, tmp_path / "a", labels=labels))
    for path in ("-turned #1.jpg", "scan.tif"):
        edit(tab, path)
        assert tab.evaluate("editor.picture.image.src").startswith("data:" if path == "scan.tif" else "file:")
        click(tab, valleys.right, valleys.left, shape=(SIDE + 100, SIDE))
    move(tab, "unlisted.png", "new")
    rows, folder = save_and_run(tab, tmp_path)
    assert [(row["Label"], row["remark"]) for row in rows] == [
        ("001", 'a; "b", c'),
        ("002", "é"),
        ("003", ""),
        ("", ""),
    ]
    sources = by_path(folder)
    assert max(off_by(sources[path], valleys) for path in ("-turned #1.jpg", "scan.tif")) < 2
    assert (sources["unlisted.png"].ok, sources["unlisted.png"].palm) == (True, "new")


def test_crops_as_input_can_be_moved_but_have_no_valleys(tab, drawn_rois, tmp_path):
    tab.goto(build(drawn_rois, tmp_path, input="roi"))
    tab.get_by_role("button", name="All palms").click()
    assert tab.locator("article").first.locator(".tile").count() == 8
    edit(tab, "palm-7/7.png")
    click(tab, (20, 20), (50, 20), shape=(64, 64))
    assert tab.locator("#pending").text_content() == "No edits yet"
    tab.get_by_label("Move to palm").fill("PALM-1")
    tab.keyboard.press("Enter")
    assert by_path(save_and_run(tab, tmp_path)[1])["palm-7/7.png"].palm == "palm-1"
    assert "the palm is palm-7" in tab.locator(".finding").inner_text()


def test_unlabelled_photos(tab, hands, tmp_path):
    (src := tmp_path / "src").mkdir()
    for name, path in {"one.jpg": "palm-05/1.jpg", "other.jpg": "palm-06/1.jpg"}.items():
        shutil.copy(hands[0] / path, src / name)
    palmaug.write_rois(src, tmp_path / "crops", review=tmp_path / "page.html", jobs=1)
    tab.goto((tmp_path / "page.html").as_uri())
    edit(tab, "one.jpg")
    assert not tab.locator("#move").is_visible()
    tab.keyboard.press("x")
    tab.keyboard.press("Escape")
    tab.locator("#downloads").fill("~/a b/")
    assert Path(command(tab)[-1]).parent == Path.home() / "a b"
    assert [file.name for file in save_and_run(tab, tmp_path)[1].rglob("*.png")] == ["other.png"]


def test_a_build_that_stops_for_want_of_hands_leaves_a_page_that_gets_it_going(tab, tmp_path):
    for palm in (1, 2):
        (tmp_path / "src" / f"palm-{palm}").mkdir(parents=True)
        Image.linear_gradient("L").resize((SIDE, SIDE)).rotate(90 * palm).save(
            tmp_path / "src" / f"palm-{palm}" / "1.png"
        )
    with pytest.raises(PalmaugError, match="no hand"):
        build(tmp_path / "src", tmp_path)
    tab.goto((tmp_path / "page.html").as_uri())
    assert "stopped" in tab.locator("header").inner_text()
    for palm in (1, 2):
        edit(tab, f"palm-{palm}/1.png")
        click(tab, (120, 100), (200, 100))
    assert len(palmaug.open(save_and_run(tab, tmp_path)[1])) == 2

    # The page and the build refuse the same valleys.
    tries = np.random.default_rng(0).uniform(-20, 620, (300, 4))
    tries[:100, 2:] = tries[:100, :2] + tries[:100, 2:] / 40
    refused = tab.evaluate(
        "all => all.map((each) => Boolean(valleyFault(each, { width: 600, height: 450 })))", tries.tolist()
    )
    assert refused == [bool(valley_fault(tuple(each), 450, 600)) for each in tries]


def test_marks_come_from_the_set_and_not_from_the_labels_file(tab, few, tmp_path):
    build(few, tmp_path)
    manifest = read_manifest(tmp_path / "set")
    rows = "palm-05/1.jpg,yes,,\npalm-05/2.jpg,,palm-06,\npalm-05/3.jpg,,,90 90 150 90\n"
    (labels := tmp_path / "labels.csv").write_text("path,skip,new_palm,valleys\n" + rows)
    ignoring = page.Round(
        command="build", options=["--recipe", "originals"], src=few, out=tmp_path / "set", roi=manifest.recipe.roi,
        input="raw", labels=labels, rois=None,
    )  # fmt: skip
    page.write_review(
        tmp_path / "page.html", manifest.sources, [few / each.path for each in manifest.sources], ignoring
    )
    tab.goto((tmp_path / "page.html").as_uri())
    tab.get_by_role("searchbox").fill("palm-05")
    assert (tab.locator("main .tile").count(), tab.locator("main .mark").count()) == (PHOTOS, 0)


def test_what_is_edited_or_undone_after_saving_is_still_pending_in_the_next_round(tab, few, tmp_path):
    tab.goto(build(few, tmp_path))
    leave_out(tab, "palm-05/1.jpg")
    move(tab, "palm-05/2.jpg", "palm-06")
    _, arguments = save(tab, tmp_path)
    tab.locator("#undo").click()
    second = run(arguments)
    leave_out(tab, "palm-07/1.jpg")
    tab.reload()
    assert pending(tab) == {"palm-05/2.jpg": {"palm": None}, "palm-07/1.jpg": {"skip": True}}
    assert by_path(second)["palm-05/2.jpg"].palm == "palm-06"

    third = by_path(save_and_run(tab, tmp_path)[1])
    assert [path for path, source in third.items() if not source.ok] == ["palm-05/1.jpg", "palm-07/1.jpg"]
    assert (third["palm-05/2.jpg"].palm, pending(tab)) == ("palm-05", {})

    # What was built is no edit any more, even if the user then takes it out of the labels file.
    (labels := tmp_path / "by hand.csv").write_text("path,skip\npalm-06/1.jpg,yes\n")
    palmaug.build(few, tmp_path / "fourth", "originals", labels=labels, review=tmp_path / "page.html", jobs=1)
    tab.reload()
    assert pending(tab) == {}


def test_edits_do_not_pass_to_other_photos_of_the_same_names(tab, few, tmp_path):
    tab.goto(build(few, tmp_path))
    leave_out(tab, "palm-05/1.jpg")
    leave_out(tab, "palm-05/2.jpg")
    Image.fromarray(draw_hand(6, 9, size=SIDE)[0]).save(few / "palm-05/1.jpg")
    palmaug.build(few, tmp_path / "other", "originals", review=tmp_path / "page.html", jobs=1)
    tab.reload()
    assert list(pending(tab)) == ["palm-05/2.jpg"]


def test_undo_takes_back_one_edit_of_its_own_tab(tab, built):
    tab.goto(built)
    (other := tab.context.new_page()).goto(built)
    leave_out(tab, "palm-05/1.jpg")
    move(tab, "palm-05/2.jpg", "palm-06")
    other.wait_for_function("edits.size === 2")
    leave_out(other, "palm-07/1.jpg")
    move(other, "palm-05/2.jpg", "palm-07")
    tab.wait_for_function("palmOf(photos.get('palm-05/2.jpg')) === 'palm-07'")
    tab.locator("#editor-undo").click()
    assert "another tab" in tab.locator("aside .news").inner_text()
    tab.locator("#editor-undo").click()
    other.wait_for_function("edits.size === 2")
    assert pending(tab) == pending(other) == {"palm-05/2.jpg": {"palm": "palm-07"}, "palm-07/1.jpg": {"skip": True}}


def test_undo_and_redo_show_the_photo_that_they_change(tab, built):
    tab.goto(built)
    edit(tab, "palm-05/1.jpg")
    tab.keyboard.press("X")
    edit(tab, "palm-06/1.jpg")
    tab.keyboard.press("Control+z")
    assert (tab.locator("#editor-path").inner_text(), pending(tab)) == ("palm-05/1.jpg", {})
    close(tab)
    tab.locator("#redo").click()
    assert (tab.locator("#editor-path").is_visible(), list(pending(tab))) == (True, ["palm-05/1.jpg"])
    tab.keyboard.press("Control+z")
    tab.keyboard.press("Control+Shift+Z")
    assert (list(pending(tab)), tab.locator("#editor-redo").is_disabled()) == (["palm-05/1.jpg"], True)


def test_a_double_click_is_one_click(tab, built):
    tab.goto(built)
    edit(tab, "palm-05/1.jpg")
    targets = [tab.locator(name).bounding_box() for name in ("#photo", "#skip")]
    for box in targets:
        close(tab)
        # Wherever the card lies, something of the editor comes to lie there.
        place = f"position: fixed; z-index: 9; left: {box['x'] + box['width'] / 2 - 9}px; top: {box['y'] + 9}px"
        shown(tab, "palm-05/1.jpg").evaluate("(card, place) => card.style = place", place)
        tab.mouse.dblclick(box["x"] + box["width"] / 2, box["y"] + 18, delay=40)
        assert tab.evaluate("[dialog.open, editor.first, editor.fault, edits.size]") == [True, None, None, 0]
    if not FIREFOX:  # there, Playwright's clicks are not counted
        tab.locator("#skip").dblclick()
        assert list(pending(tab)) == ["palm-05/1.jpg"]


def test_moving_a_second_name_takes_its_refused_photos_and_puts_none_back(tab, hands, tmp_path):
    src = shutil.copytree(hands[0], tmp_path / "src", ignore=shutil.ignore_patterns("<*", "=*"))
    (src / "twin").mkdir()
    for name in ("palm-04/0.jpg", "palm-04/1.jpg", "palm-04/2.jpg", BLANK):
        (src / name).rename(src / "twin" / Path(name).name)
    tab.goto(build(src, tmp_path))
    leave_out(tab, "twin/0.jpg")
    close(tab)
    tab.get_by_role("button", name="To check").click()
    tab.get_by_role("button", name="Move all 4 to palm-04").click()
    after = by_path(save_and_run(tab, tmp_path)[1])
    twins = [(source.palm, source.ok) for path, source in after.items() if path.startswith("twin/")]
    assert twins == [("palm-04", False), ("palm-04", True), ("palm-04", True), ("palm-04", False)]


def test_a_typed_palm_is_read_as_the_build_reads_it(tab, built):
    tab.goto(built)
    for typed in ("Palm 6", "palm_006", " palm-06"):
        move(tab, "palm-05/1.jpg", typed)
        assert pending(tab) == {"palm-05/1.jpg": {"palm": "palm-06"}}
    for typed in ("none", "N/A", "-", "#REF!"):
        tab.get_by_label("Move to palm").fill(typed)
        tab.keyboard.press("Enter")
        assert "A labels file takes" in tab.locator("#target").inner_text()
        assert pending(tab) == {"palm-05/1.jpg": {"palm": "palm-06"}}
    tab.get_by_label("Move to palm").fill("plam-06")
    tab.get_by_role("button", name="Move to a new palm").click()
    assert tab.locator("#result .mark").inner_text() == "moved to a new palm, plam-06"

    names = ["1", "01", "1.0", "1,0", "1e+00", "1.5", "10", "p1", "P01", "p 1", "p_1", "p-01", "p10", "\uff301", "p00"]
    names += ["p0", "Straße", "STRASSE", "Zoë", "Zoe\u0308", "zoe", "_zoe", "1_left", "001 Left", "ΟΔΟΣ", "οδοσ"]
    spelt = dict(zip(names, tab.evaluate("names => names.map(spelling)", names), strict=True))
    for one, other in itertools.combinations(names, 2):
        with pytest.raises(PalmaugError) if spelt[one] == spelt[other] else contextlib.nullcontext():
            check_spellings({name: Identity(palm=name) for name in (one, other)})


def test_valleys_are_not_taken_where_no_crop_would_help(tab, few, tmp_path):
    shutil.copy(few / "palm-05/1.jpg", few / "palm-06/theirs.jpg")
    shutil.copy(few / "palm-07/1.jpg", few / "palm-07/again.jpg")
    tab.goto(build(few, tmp_path))
    for path, reason in (("palm-06/theirs.jpg", "under two palms"), ("palm-07/again.jpg", "duplicate")):
        edit(tab, path)
        click(tab, (120, 100), (200, 100))
        assert (reason in tab.locator("#hint").inner_text(), pending(tab)) == (True, {})


def test_the_square_of_a_linked_photo_lands_on_the_palm(tab, tmp_path, linked):
    """The hands lie so low in their photos that the fingers are nearer to the middle than the palm is."""
    (src := tmp_path / "src/anna").mkdir(parents=True)
    for capture in (1, 2):
        photo, truth = draw_hand(1, capture, size=SIDE)
        Image.fromarray(np.pad(photo, ((SIDE // 2, 0), (0, 0)), "edge")).save(src / f"{capture}.png")
    (labels := tmp_path / "labels.csv").write_text("path,palm,skip\nanna/1.png,anna,\nanna/2.png,anna,yes\n")
    tab.goto(build(src.parent, tmp_path, labels=labels))
    valleys = Valleys(*(tuple(np.add(point, (0, SIDE // 2))) for point in (truth.left, truth.right)))
    for path in ("anna/1.png", "anna/2.png"):  # the finder saw the first, and nothing tells the page about the second
        edit(tab, path)
        click(tab, valleys.right, valleys.left, shape=(SIDE + SIDE // 2, SIDE))
    assert [each["valleys"]["ordered"] for each in pending(tab).values()] == [True, False]
    assert max(off_by(source, valleys) for source in by_path(save_and_run(tab, tmp_path)[1]).values()) < 3


def test_a_valley_outside_the_photo_hinders_neither_dragging_nor_flipping(tab, built):
    tab.goto(built)
    tab.evaluate("photos.get('palm-05/1.jpg').valleys = [-6, 100, 80, 100]")
    edit(tab, "palm-05/1.jpg")
    tab.keyboard.press("f")
    assert pending(tab)["palm-05/1.jpg"]["valleys"]["points"] == [80, 100, 0, 100]
    tab.keyboard.press("Control+z")
    drag(tab, (80, 100), (90, 110))
    assert pending(tab)["palm-05/1.jpg"]["valleys"]["points"] == pytest.approx([0, 100, 90, 110], abs=1)
    assert tab.evaluate("editor.first") is None


def test_the_search_gives_exact_matches_first_and_takes_pasted_paths(tab, tmp_path):
    paths = [f"{palm}/{n}.png" for palm in ("001", "010", "011") for n in (1, 2, 11)]
    tab.goto(build(write_crops(tmp_path / "photos", paths), tmp_path, input="roi"))

    def found(typed):
        tab.get_by_role("searchbox").fill(typed)
        return tab.locator("section").first.locator(".tile").evaluate_all("all => all.map((tile) => tile.dataset.path)")

    assert sorted(found("1")) == sorted(paths[:3])
    assert tab.locator("section h2").last.inner_text().startswith("6 other photos")
    for typed in (r"photos\010\1.png", r'"D:\My data\010\1.PNG"', f"{tmp_path}/photos/010/1.png", "./010/1.png"):
        assert found(typed) == ["010/1.png"]
    assert (len(found(r"photos\010")), len(found("1.png")), found("012/1.png")) == (3, 3, [])


def test_a_project_that_was_sent_whole_builds_where_it_lies(tab, few, tmp_path):
    (recipe := few.parent / "small.toml").write_text("[roi]\nsize = 32\n")
    palmaug.build(few, few.parent / "set", recipe, review=few.parent / "page.html", jobs=1)
    theirs = shutil.copytree(few.parent, tmp_path / "Zoë's copy")
    tab.goto((theirs / "page.html").as_uri())
    leave_out(tab, "palm-05/1.jpg")
    tab.wait_for_function("buildsHere()")
    assert Path(command(tab)[-1]).parent == Path.home() / "Downloads"
    _, arguments = save(tab, tmp_path)
    assert "--reuse" in arguments and not any(str(few.parent) in word for word in arguments)
    assert run(arguments) == theirs / "set-round2"
    tab.reload()
    assert (pending(tab), palmaug.info(theirs / "set-round2").photos) == ({}, 3 * PHOTOS - 1)


@pytest.mark.skipif(bool(FIREFOX), reason="Playwright cannot choose a folder in Firefox")
def test_a_page_that_was_sent_alone_finds_the_photos_and_shows_no_strangers(tab, few, tmp_path, linked):
    build(few, few.parent)
    (mail := tmp_path / "mail").mkdir()
    shutil.copy(few.parent / "page.html", mail)
    ours = shutil.copytree(few, tmp_path / "data/deep/hands")
    shutil.copytree(few / "palm-06", mail / "photos/palm-05")  # other hands of the same size, under the same names
    shutil.rmtree(few.parent)

    tab.goto((mail / "page.html").as_uri())
    edit(tab, "palm-05/1.jpg")
    assert "is not found" in tab.locator("#missing").inner_text()
    tab.locator("#folder").set_input_files(mail / "photos")
    tab.get_by_text("photos/palm-05/1.jpg is another picture").wait_for()
    tab.locator("#folder").set_input_files(tmp_path / "data")
    tab.wait_for_function("editor.picture")
    tab.keyboard.press("x")
    close(tab)
    assert f"cannot check that {mail / 'photos'}" in tab.locator("#elsewhere").inner_text()
    shutil.rmtree(mail / "photos")
    tab.reload()
    assert "computer that made the page" in tab.locator("#elsewhere").inner_text() and str(few) in command(tab)
    tab.get_by_label("The photos are in").fill(str(ours))
    assert save_and_run(tab, tmp_path)[1] == mail / "set-round2"
    assert shown(tab, "palm-05/1.jpg").locator(".mark.earlier").inner_text() == "left out"


def test_paths_of_windows_give_a_command_for_powershell(tab, built):
    tab.goto(built)
    addresses = ["file:///C:/Zo%C3%AB/a%20b", "file://server/share/a"]
    assert tab.evaluate("all => all.map((each) => pathOf(new URL(each)))", addresses) == [
        r"C:\Zoë\a b",
        r"\\server\share\a",
    ]
    paths = {"src": r"C:\Zoë's $photos", "reuse": r"C:\set", "out": r"C:\set-round2", "review": r"C:\page.html"}
    tab.evaluate("paths => Object.keys(paths).forEach((option) => MAKER[option].path = paths[option])", paths)
    leave_out(tab, "palm-05/1.jpg")
    close(tab)
    tab.locator("#downloads").fill(r'"D:\saved"')
    text = tab.locator("#command").inner_text()
    assert r"--src 'C:\Zoë''s $photos' --reuse C:\set " in text and r"--labels D:\saved\set-labels" in text


@pytest.mark.parametrize("plane", [None, np.array([[80, 9, 200], [-12, 70, 100], [0.1, -0.08, 1]])])
def test_the_valleys_to_drag_are_the_finders_also_in_perspective(plane):
    points = [[160, 106], [240, 94]]
    if plane is not None:
        points = cv2.perspectiveTransform(np.array([[[-0.5, 0], [0.5, 0]]]), plane)[0]
    found = valleys_above(below(Valleys(*points, plane=plane), 0.2, 1.2), 0.2, 1.2)
    assert np.allclose([found.left, found.right], points, atol=0.02)


def test_only_photos_that_browsers_show_rightly_are_linked(tmp_path):
    exif, grey = Image.Exif(), np.full((8, 8), 100, np.uint8)
    exif[0x0112] = 6
    for name in ("plain.png", "plain.bmp", "plain.webp", "scan.tif"):
        Image.fromarray(grey).save(tmp_path / name)
    for name in ("turned.jpg", "turned.png", "turned.webp"):
        Image.fromarray(grey).save(tmp_path / name, exif=exif)
    cv2.imwrite(str(tmp_path / "deep.png"), grey.astype(np.uint16))
    cv2.imwrite(str(tmp_path / "deep-colour.png"), np.dstack([grey] * 3).astype(np.uint16))
    (tmp_path / "damaged.jpg").write_bytes(b"no picture")
    links = pictures.photo_links(sorted(tmp_path.iterdir()), tmp_path)
    assert [each["link"] for each in links.values()] == ["plain.bmp", "plain.png", "plain.webp", "turned.jpg"]
