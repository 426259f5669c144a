import csv
import inspect
import json
import os
import re

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import palmaug
from palmaug import PalmaugError
from palmaug.cli import COMMANDS, app
from palmaug.evaluation import drawing
from palmaug.evaluation.repeats import in_repeats
from palmaug.learn.curve import read_curve


def command(*arguments):
    return CliRunner().invoke(app, ["eval", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def runs(small_set, tmp_path_factory):
    """Two draws of the training photos."""
    folder = tmp_path_factory.mktemp("runs")
    for seed in (1, 2):
        palmaug.split(small_set, "photo", f"draw-{seed}", seed=seed, train=2)
    return [
        palmaug.train(small_set, "ar-elm", folder / f"=run {seed}", f"draw-{seed}", order=8).folder for seed in (1, 2)
    ]


def test_several_runs_give_their_files_one_table_and_one_picture(runs, tmp_path):
    shown = command(*runs, "--no-zhou", "--table", tmp_path / "table.csv")
    saved = [json.loads((run / "eval.json").read_text("utf-8")) for run in runs]
    assert all(f"{result['accuracy']:.2f}" in shown and f"{result['eer']:.3f}" in shown for result in saved)
    assert "each of 48 tested photos with each of 16 training photos" in shown and "ar-elm, mean of 2" in shown
    mean = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8").splitlines()))[-1]
    assert float(mean["EER %"]) == pytest.approx(np.mean([result["eer"] for result in saved]))
    assert float(mean["rank-1 %"]) == pytest.approx(np.mean([result["accuracy_originals"] for result in saved]))
    with Image.open(runs[0] / "compare.png") as picture:
        assert picture.size[0] > 800


def drawn(results):
    """The points of each panel's lines, by its title."""
    panels = drawing.figure(in_repeats(results), "all", 3.5).axes
    return {axes.get_title(): [line.get_xydata().tolist() for line in axes.lines] for axes in panels}


def test_the_panels_show_the_figures_and_no_panel_is_empty(runs, small_set, tmp_path):
    results = [palmaug.evaluate(run, "originals") for run in runs]
    panels = drawn(results)
    assert list(panels) == ["ROC", "DET", "Scores of ar-elm", "CMC"]
    assert panels["ROC"] == [np.column_stack([r.roc.false_accepts, r.roc.true_accepts]).tolist() for r in results]
    assert [line[0] for line in panels["CMC"]] == [[1, result.accuracy] for result in results]

    result = palmaug.evaluate(palmaug.train(small_set, "vnn", tmp_path, images=10, units=4), zhou=False)
    panels = drawn([result])
    assert list(panels) == ["CMC", "Rotation, loss", "Gaussian noise", "Learning curve"]
    assert panels["Gaussian noise"] == [[[2, result.variants[-2].accuracy], [4, result.variants[-1].accuracy]]]
    assert panels["Learning curve"] == [[[point.images / 1000, point.mse] for point in read_curve(tmp_path)]]


def test_vectors_and_runs_need_no_extra(cli, runs, small_set, tmp_path):
    data = palmaug.open(small_set, families=["original"])
    paths = [data.manifest.sources[photo].path for photo in data.photos]
    np.savez(tmp_path / "net.npz", paths=paths, vectors=np.eye(8)[data.photo_labels])
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['torch', 'sklearn', 'skimage', 'matplotlib']))\n"
    )
    bare = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    done = cli("eval", runs[0], "--embeddings", tmp_path / "net.npz", "--on", small_set, "--json", env=bare)
    of_run, of_vectors = json.loads(done.stdout)
    assert (of_vectors["eer"], of_vectors["pairs"], of_run["pairs"], of_run["trained_photos"]) == (0, 2016, 2016, 16)
    assert of_run == json.loads(next(runs[0].glob("eval-on-set-*.json")).read_text("utf-8"))
    assert "no plots" in done.stderr and "16 of the 64 tested photos" in done.stderr


def test_the_command_chooses_a_gallery_names_its_results_and_writes_them(runs, small_set, tmp_path):
    options = ["--on", small_set, "--select", "session=2", "--out", tmp_path / "out.json", "--plot", tmp_path / "a.pdf"]
    command("compcode", *options, "--gallery", small_set, "--gallery", "session=1", "--name", "Kong")
    expected = palmaug.evaluate("compcode", on=small_set, select={"session": 2}, gallery={"session": 1}, name="Kong")
    assert palmaug.Evaluation.load(tmp_path / "out.json") == expected and expected.pairs == 24 * 40
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_every_option_of_the_command_is_one_of_its_function():
    taken = {*inspect.signature(palmaug.evaluate_all).parameters, *inspect.signature(palmaug.evaluate).parameters}
    assert inspect.signature(COMMANDS["eval"]).parameters.keys() - taken == {"as_json"}


def test_runs_are_averaged_only_if_they_differ_by_seed_or_fold(runs, small_set, tmp_path):
    others = [
        palmaug.train(small_set, "ar-elm", tmp_path / "order", "draw-1", order=9),
        palmaug.train(small_set, "ar-elm", tmp_path / "split", "people", order=8),
    ]
    results = [palmaug.evaluate(run, on=small_set) for run in (*runs, *others)]
    for table in (palmaug.table(results), palmaug.table({"ours": results})):
        assert re.findall(r"mean of \d", table) == ["mean of 2"]
    assert len(palmaug.table(results, "csv", columns="set").splitlines()) == 1 + 3


def test_a_run_on_its_own_split_and_a_baseline_on_that_split_share_their_columns(runs, small_set):
    results = [palmaug.evaluate(runs[0], zhou=False), palmaug.evaluate("compcode", on=small_set, split="draw-1")]
    head, _, *rows = palmaug.table(results, "markdown", columns="set", figures="eer").splitlines()
    assert head == "| name | set: EER % |" and rows[1] == f"| compcode | **{results[1].eer:.3f}** |"


def test_mistakes_are_refused_before_any_work(runs, small_set, drawn_rois, tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    for arguments, message in [
        ([], "give a run"),
        ([tmp_path], "not a run"),
        ([runs[0], "--plot", tmp_path / "mine.png"], "did not make it"),
        ([runs[0], "--table", tmp_path / "table.xlsx"], "format"),
        ([runs[0], "--table", drawn_rois / "table.csv"], "source folder"),
        ([runs[0], "--split", "people"], "--on SET"),
        (["--embeddings", tmp_path / "net.npz"], "--on SET"),
        (["--embeddings", tmp_path / "net.npy", "--on", small_set], "not an .npz file"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            command(*arguments)
