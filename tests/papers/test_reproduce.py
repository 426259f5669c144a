import json
import shutil
from statistics import mean

import pytest
import torch
from helpers import snapshot, texture
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.learn.registry import model_class, parse_settings
from palmaug.papers import zhou
from palmaug.papers.study import run_name
from palmaug.papers.sweeps import SWEEPS


def cells(table):
    return {(cell.row, cell.column): cell for cell in table.cells}


def test_ergen_from_photos_to_a_report(cli, photos, tmp_path):
    command = ["reproduce", "ergen", "--src", photos, "--out", tmp_path, "--repeats", 1, "--palms", 3]
    assert "table 1: 15 settings × 1 draws" in cli(*command, "--dry-run").stderr
    assert not list(tmp_path.iterdir())
    shown = cli(*command, "--table", 2).stdout
    assert shown == (tmp_path / "report.md").read_text("utf-8")
    assert "(99.79)" in shown
    assert "Below the paper's size: 3 of its 386 palms" in shown

    before = snapshot(tmp_path / "runs")
    report = palmaug.reproduce("ergen", photos, tmp_path, [2, 1], palms=3, repeats=1)
    assert before.items() < snapshot(tmp_path / "runs").items()
    assert list(report.tables) == list(json.loads((tmp_path / "report.json").read_text())["tables"]) == ["1", "2"]
    palmaug_itself = palmaug.train(tmp_path / "set", "ar-elm", tmp_path / "own", "train1-draw0", palms=3, order=10)
    assert cells(report.tables["1"])["absolute", "p = 10"].ours == palmaug.evaluate(palmaug_itself).accuracy
    with pytest.raises(PalmaugError, match="holds the reproduction of ergen"):
        palmaug.reproduce("zhou", photos, tmp_path)


def test_other_photos_are_measured_again(drawn_rois, tmp_path):
    src, out = shutil.copytree(drawn_rois, tmp_path / "src"), tmp_path / "out"
    options = {"input": "roi", "palms": 4, "repeats": 1}
    before = palmaug.reproduce("ergen", src, out, 2, **options)
    saved = json.loads((out / "report.json").read_text("utf-8"))
    (out / "report.json").write_text(json.dumps(saved | {"tables": {"1": saved["tables"]["2"] | {"title": "Table 1"}}}))
    for seed, photo in enumerate(sorted(src.glob("*/*.png"))):
        Image.fromarray(texture(seed=seed)).save(photo)
    shutil.rmtree(out / "set")
    after = palmaug.reproduce("ergen", src, out, 2, **options)
    assert list(after.tables) == ["2"] and "Table 1" not in (out / "report.md").read_text("utf-8")
    assert (
        mean(cell.ours for cell in after.tables["2"].cells) < 50 < mean(cell.ours for cell in before.tables["2"].cells)
    )


def test_a_second_reproduction_into_one_folder_is_refused(drawn_rois, tmp_path):
    def rival(stage, done, total):
        if "ar-elm" in stage:
            palmaug.reproduce("ergen", drawn_rois, tmp_path, 2, input="roi")

    with pytest.raises(PalmaugError, match="is writing to"):
        palmaug.reproduce("ergen", drawn_rois, tmp_path, 2, input="roi", progress=rival)


def test_zhous_default_tables_and_a_sweep(drawn_rois, tmp_path, monkeypatch):
    monkeypatch.setattr(zhou, "RIVAL_TEST_IMAGES", 20)
    monkeypatch.setattr(zhou, "BY_COUNT", {10: zhou.BY_COUNT[10]})
    options = {"input": "roi", "palms": 2, "repeats": 1, "effort": 0.002}
    palmaug.reproduce("zhou", drawn_rois, tmp_path, "headline", **options)
    seen, new = (palmaug.learn.open_run(next(tmp_path.glob(f"runs/cnn-split={name}-*"))) for name in ("paper", "photo"))
    palmaug.learn.report.save(palmaug.evaluate(seen, sample=10, zhou=False))  # as `eval --no-zhou` does
    palmaug.reproduce("zhou", drawn_rois, tmp_path, **options)
    report = palmaug.reproduce("zhou", drawn_rois, tmp_path, 1, **options)
    sizes = {name: len(table.cells) for name, table in report.tables.items()}
    assert sizes == {"headline": 3, "1": 6, "6": 24, "7": 22, "8": 4, "9": 4}
    for table in report.tables.values():
        assert any("Below the paper's size" in note for note in table.notes)
        assert any("memory of photos" in note for note in table.notes)
    assert (new.plan.protocol, new.plan.settings) == ("photo", seen.plan.settings)
    tests = json.loads((seen.folder / "reproduce.json").read_text())["zhou"]
    cell = cells(report.tables["7"])["0.011, 0.045", "salt_pepper"]
    (test,) = [each for each in tests if each["parameters"] == {"density": 0.045}]
    assert (cell.ours, cell.paper) == (1 - test["accuracy"] / 100, 0.037)


def test_left_hands_alone_are_used_and_the_report_says_so(drawn_rois, tmp_path):
    rows = [f"palm-{palm}/{photo}.png,p{palm},left" for palm in range(8) for photo in range(8)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,palm,hand", *rows]))
    said, options = [], {"input": "roi", "labels": tmp_path / "labels.csv", "palms": 2, "effort": 0.001}
    report = palmaug.reproduce("zhou", drawn_rois, tmp_path / "out", 8, announce=said.append, **options)
    assert "right hands alone; these photos are of the other hand" in said[-1] and said[-1] in report.markdown()


@pytest.mark.parametrize("name", SWEEPS)
def test_each_cell_of_a_sweep_is_another_network_that_can_be_built(name):
    cells, folders = set(), set()
    for row, column, _, model, settings in SWEEPS[name].entries:
        cells.add((row, column))
        folders.add(run_name(model, **settings))
        with torch.device("meta"):
            network = model_class(model)(parse_settings(model, settings), 10, 64).network()
            assert network(torch.empty(2, 1, 64, 64)).shape == (2, 10)
    assert len(cells) == len(folders) == len(SWEEPS[name].entries)


@pytest.mark.parametrize(
    ("paper", "options", "message"),
    [("zou", {}, "did you mean 'zhou'"), ("ergen", {"tables": [4]}, "1, 2, 3"), ("zhou", {"effort": 0}, "effort")],
)
def test_mistakes_are_refused_before_any_work(photos, tmp_path, paper, options, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.reproduce(paper, photos, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_it_writes_neither_into_the_source_nor_over_other_files(photos, tmp_path):
    with pytest.raises(PalmaugError, match="inside the source"):
        palmaug.reproduce("ergen", photos, photos / "out")
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(PalmaugError, match="already holds"):
        palmaug.reproduce("ergen", photos, tmp_path)
