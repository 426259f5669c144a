"""The review page in a real browser, opened from disk."""

import csv
import io
import math
import os
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import palmaug
from palmaug import PalmaugError
from palmaug.cli import app
from palmaug.reports.review import pictures
from palmaug.roi.geometry import Valleys, below, corners, valley_fault
from palmaug.store.manifest import read_manifest
from palmaug.synthetic.hands import draw_hand

PALMS, PHOTOS, SIDE = 13, 5, 320
ODD_PALM, ODD_PHOTO = "=1+1 <script>'$x", 'palm-02/<b>&".jpg'
MISFILED, BLANK = "palm-03/<!--#%3F.jpg", "palm-04/blank.jpg"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows allows none of these file names")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def tab(browser):
    errors = []
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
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


def shown(tab, path):
    return tab.locator(f"main [data-path={tab.evaluate('CSS.escape', path)}]").first


def edit(tab, path):
    """Finds the photo by its name and opens it."""
    if tab.locator("dialog").is_visible():
        tab.get_by_role("button", name="Done").click()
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


def save_and_run(tab, folder):
    """Saves the labels, runs the very command that the page shows, and reloads. Gives the rows and the new folder."""
    if tab.locator("dialog").is_visible():
        tab.get_by_role("button", name="Done").click()
    tab.locator("#downloads").fill(str(folder / "my downloads"))
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save the labels file").click()
    download.value.save_as(saved := folder / "my downloads" / download.value.suggested_filename)
    program, *arguments = shlex.split(tab.locator("#command").inner_text())
    result = CliRunner().invoke(app, [*arguments, "--jobs", "1"], catch_exceptions=False)
    assert (program, result.exit_code) == ("palmaug", 0), result.output
    tab.reload()
    rows = csv.DictReader(io.StringIO(saved.read_text("utf-8-sig")))
    return list(rows), Path(arguments[arguments.index("--out") + 1])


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
    tab.mouse.dblclick(*on_screen(tab, right))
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
    tab.mouse.move(*on_screen(tab, truth[dragged].left))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, target), steps=2)
    tab.mouse.up()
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


def test_a_turned_photo_on_disk_a_tiff_and_the_users_own_columns(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PREVIEW_FILE_BYTES", 0)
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
    build(src, tmp_path / "a", labels=labels)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    src.rename(tmp_path / "away")  # the page in a has lost its photos, and that in b was moved along with them
    tab.goto((tmp_path / "a" / "page.html").as_uri())
    edit(tab, "-turned #1.jpg")
    assert "is not found" in tab.locator("#missing").inner_text()
    tab.get_by_label("choose the photos' folder").set_input_files(tmp_path / "away")
    tab.wait_for_function("editor.picture?.image.src.startsWith('blob:')")
    tab.goto((tmp_path / "b" / "page.html").as_uri())
    for path in ("-turned #1.jpg", "scan.tif"):
        edit(tab, path)
        assert tab.evaluate("editor.picture.image.src").startswith("data:" if path == "scan.tif" else "file:")
        click(tab, valleys.right, valleys.left, shape=(SIDE + 100, SIDE))
    edit(tab, "unlisted.png")
    tab.get_by_label("Move to palm").fill("new")
    tab.keyboard.press("Enter")
    (tmp_path / "away").rename(src)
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
    assert Path(shlex.split(tab.locator("#command").inner_text())[-1]).parent == Path.home() / "a b"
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
    assert list(links.values()) == ["plain.bmp", "plain.png", "plain.webp", "turned.jpg"]
