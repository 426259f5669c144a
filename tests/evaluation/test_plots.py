import runpy
from xml.etree import ElementTree

import numpy as np
import pytest
from evaluation.evaluated import coarse
from msgspec import structs
from PIL import Image
from scipy.stats import norm

import palmaug
from palmaug import PalmaugError
from palmaug.evaluation import drawing
from palmaug.evaluation.repeats import in_repeats


@pytest.fixture(scope="module")
def results(people):
    """Two methods on two tests."""
    methods = {"_ours $1$": coarse, "theirs": lambda images: coarse(images)[:, :9]}
    tests = [palmaug.open(people, palms=palms) for palms in (range(4), range(3, 8))]
    return [palmaug.evaluate(model, on=test, name=name) for name, model in methods.items() for test in tests]


def test_each_test_has_a_panel_in_which_each_method_keeps_its_own_dashes_and_marker(results):
    picture = drawing.figure(in_repeats(results), "det", 3.5)
    assert [axes.get_title() for axes in picture.axes] == ["set, palms 0–3", "set, palms 3–7"]
    assert [text.get_text().strip() for text in picture.legends[0].texts] == ["_ours $1$", "theirs"]
    looks = [[(line.get_linestyle(), line.get_marker()) for line in axes.lines[:2]] for axes in picture.axes]
    assert looks[0] == looks[1] and all(one != other for one, other in zip(*looks[0], strict=True))
    roc, drawn = results[3].roc, 100 * norm.cdf(picture.axes[1].lines[1].get_xydata())
    points = np.column_stack([roc.false_accepts, 100 - np.array(roc.true_accepts)])
    assert drawn == pytest.approx(points[((points > 0) & (points < 100)).all(1)])


def test_one_methods_tests_share_a_panel(results):
    (axes,) = drawing.figure(in_repeats(results[:2]), "cmc", 3.5).axes
    assert [line.get_ydata().tolist() for line in axes.lines] == [result.cmc for result in results[:2]]


def test_the_worst_pairs_show_their_own_rois(results, people):
    data, worst = palmaug.open(people), results[1].worst(6)
    rois = {data.sources[photo].path: data[place][0] for place, photo in enumerate(data.photos)}
    shown = [
        image.get_array() for axes in drawing.figure(in_repeats(results[1]), "worst", 3.5).axes for image in axes.images
    ]
    assert np.array_equal(shown, [rois[path] for pair in worst.genuine + worst.impostor for path in pair.paths])


@pytest.mark.parametrize(("kind", "name"), [("det", "a.pdf"), ("roc", "a.SVG"), ("scores", "a.png")])
def test_a_file_has_the_format_of_its_name_and_replaces_only_palmaugs_own(results, tmp_path, kind, name):
    (tmp_path / name).write_bytes(b"%PDF mine")
    with pytest.raises(PalmaugError, match="did not make it"):
        palmaug.plot(results[0], kind, tmp_path / name)
    (tmp_path / name).unlink()
    content = palmaug.plot(results[0], kind, tmp_path / name).read_bytes()
    assert palmaug.plot(results[0].save(tmp_path / "a.json"), kind, tmp_path / name).read_bytes() == content
    if kind == "det":
        assert content.startswith(b"%PDF") and b"/MediaBox [ 0 0 252 " in content and b"/Type3" not in content
        assert content[int(content.split()[-2]) :].startswith(b"xref")
    elif kind == "roc":
        assert ElementTree.fromstring(content).get("width") == "252pt"
    else:
        assert Image.open(tmp_path / name).width == 1050


def test_a_caveat_and_a_curve_without_errors_are_said_in_words(people):
    perfect = structs.replace(palmaug.evaluate("compcode", on=people), caveat="two photos are missing")
    picture = drawing.figure(in_repeats(perfect), "det", 3.5)
    assert "two photos are missing" in picture.get_suptitle() and "no errors" in picture.axes[0].texts[0].get_text()


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [("dett", "a.pdf", "did you mean 'det'"), ("det", "a.jpg", ".pdf"), ("worst", "a.pdf", "one")],
)
def test_mistakes(results, tmp_path, kind, name, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.plot(results, kind, tmp_path / name)


def test_the_example_writes_a_papers_table_and_figure(people, drawn_rois, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    sets = ["tongji", "casia", "iitd"]
    for name, size in zip(sets, (24, 28, 32), strict=True):
        palmaug.build(drawn_rois, name, "originals", input="roi", size=size, jobs=1)
    monkeypatch.setattr("sys.argv", ["results.py", *sets])
    runpy.run_path(request.config.rootpath / "examples/results.py")
    table = (tmp_path / "table.tex").read_text("utf-8")
    rows = [line.split(" & ") for line in table.split(r"\midrule")[1].split(r"\bottomrule")[0].strip().splitlines()]
    assert [(row[0], len(row)) for row in rows] == [("PCA", 7), ("Gabor + LDA", 7), ("linecode", 7)]
    assert all(r"\pm" in cell for row in rows for cell in row[1:]) and all(name in table for name in sets)
    assert (tmp_path / "det.pdf").read_bytes().startswith(b"%PDF")
