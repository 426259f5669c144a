import csv
import io
import shutil
import subprocess

import numpy as np
import pytest
from evaluation.evaluated import coarse
from markdown_it import MarkdownIt
from msgspec import structs

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse

VARIED = parse(
    {"variants": [{"family": "rotation_loss", "degrees": [10, 20]}, {"family": "gaussian", "sigma_levels": 5}]}
)
NAMES = ["=1+1", "@sum", "-2", "a|b", "<img src=x>", "*a* _b_ [c](d) `e` &amp;", r"50% & $x_1^2$ #{~} \input", '掌\n,"']


@pytest.fixture(scope="module")
def seeds(people):
    def seeded(seed):
        weights = np.random.default_rng(seed).normal(size=(1024, 6))
        return lambda images: (images.reshape(len(images), -1) - 128.0) @ weights

    return [palmaug.evaluate(seeded(seed), on=people, name="ours", seed=seed) for seed in range(3)]


@pytest.fixture(scope="module")
def oddly_named(seeds):
    return [structs.replace(seeds[0], name=name, group=name, seed=None) for name in NAMES]


def read_csv(results, **options):
    return list(csv.DictReader(io.StringIO(palmaug.table(results, "csv", **options))))


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_seeds_get_their_mean_and_sample_deviation(seeds, format):
    eers = [result.eer for result in seeds]
    text = palmaug.table(seeds, format).replace(r"$\pm$", "±")
    assert f"{np.mean(eers):.3f} ± {np.std(eers, ddof=1):.3f}" in text and "ours, mean of 3" in text
    assert "ours, seed 2" in text
    assert all(f"{eer:.3f}" in text for eer in eers) and "1e-2" in text and "1e-3" not in text


def test_csv_holds_plain_numbers(seeds):
    *each, mean = read_csv(seeds)
    eers = [float(row["EER %"]) for row in each]
    assert eers == pytest.approx([result.eer for result in seeds], abs=1e-6)
    assert [float(mean["EER %"]), float(mean["EER % sd"])] == pytest.approx([np.mean(eers), np.std(eers, ddof=1)], 1e-5)
    assert (mean["palms"], mean["pairs"], mean["protocol"]) == ("8", "2008", "whole set, all pairs")


def test_other_models_and_other_tests_are_never_averaged(people, seeds):
    def flat(images):
        return images.reshape(len(images), -1)

    results = [palmaug.evaluate(flat, on=people, split=split) for split in (None, "default", "people")]
    assert [row["name"] for row in read_csv([*results, seeds[0]])] == ["flat", "flat", "flat", "ours, seed 0"]
    rows = read_csv({"A": [*seeds, results[1]], "B": results[0]})
    assert [row["name"] for row in rows] == ["A, mean of 3", "A", "B"]


def test_models_without_a_stated_name_are_never_averaged(people):
    results = [palmaug.evaluate(lambda images, k=k: coarse(images)[:, k:], on=people) for k in (0, 9)]
    assert [row["name"] for row in read_csv([*results, results[0]])] == ["lambda", "lambda"]
    assert [row["name"] for row in read_csv(results, columns="set")] == ["lambda #1", "lambda #2"]
    with pytest.raises(PalmaugError, match="its own name"):
        palmaug.table([*results, palmaug.evaluate(coarse, on=people, split="people")], columns="set")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"palms": range(4)}, {"palms": range(4, 8)}),
        ({"palms": [0, 1, 2, 4, 6]}, {"palms": [0, 1, 2, 5, 7]}),
        ({"select": {"session": 1}}, {"select": {"session": 2}}),
        ({"split": "default", "part": "test"}, {"split": "backwards", "part": "test"}),
        ({"recipe": VARIED, "families": ["gaussian"]}, {"recipe": VARIED, "families": ["rotation_loss"]}),
        ({"recipe": VARIED, "where": {"degrees": (0, 15)}}, {"recipe": VARIED, "where": {"degrees": (15, 30)}}),
    ],
    ids=str,
)
def test_one_name_on_two_tests_is_two_rows_that_say_how_they_differ(people, one, other):
    palmaug.split(people, "session", "backwards", train_session="2")
    results = [palmaug.evaluate(coarse, on=palmaug.open(people, **each), name="A", zhou=False) for each in (one, other)]
    for rows in (read_csv(results), read_csv({"A": results})):
        assert [row["name"] for row in rows] == ["A", "A"] and rows[0]["tested on"] != rows[1]["tested on"]


def test_folds_are_averaged_and_named(people):
    palmaug.split(people, "subject", "cv", folds=2)
    results = [palmaug.evaluate(coarse, on=people, split=f"cv-{fold}", name="A") for fold in (1, 2)]
    rows = [(row["name"], row["tested on"]) for row in read_csv(results)]
    assert rows == [(name, "set, test of cv") for name in ("A, fold 1", "A, fold 2", "A, mean of 2")]


def test_methods_on_other_folds_of_one_split_are_not_ranked_against_each_other(people):
    palmaug.split(people, "subject", "cv", folds=2)
    results = [palmaug.evaluate(model, on=people, split=f"cv-{k}") for k, model in enumerate([coarse, "compcode"], 1)]
    text = palmaug.table(results, "markdown", columns="set")
    assert "**" not in text and "tested on cv-1, and not" in text and "tested on cv-2, and not" in text


def test_no_file_goes_among_the_photos_or_over_the_set(seeds, people, drawn_rois):
    for write in (
        lambda: seeds[0].save(drawn_rois / "a.json"),
        lambda: palmaug.table(seeds, out=drawn_rois / "a.tex"),
        lambda: palmaug.plot(seeds, "det", people / "splits/a.pdf"),
    ):
        with pytest.raises(PalmaugError, match=r"source folder|belongs to the set"):
            write()


def test_results_from_other_machines_make_one_table(seeds, people, tmp_path, cli):
    moved = palmaug.evaluate(coarse, on=shutil.copytree(people, tmp_path / "node7/set"), name="ours", seed=3)
    files = [result.save(tmp_path / f"{k}.json") for k, result in enumerate([*seeds, moved])]
    assert palmaug.Evaluation.load(files[3]) == moved and moved.save(files[3]) == files[3]
    shown = cli("table", *files, "--columns", "set", "--figures", "eer,TAR@0.01", "--intervals").stdout
    assert shown == palmaug.table([*seeds, moved], columns="set", figures=["eer", "tar@1e-2"], intervals=True)
    assert "4 repeats (seeds 0, 1, 2, 3)" in shown and shown.startswith("name  ") and " set: EER %" in shown
    cli("plot", *files, "--kind", "cmc", "--out", tmp_path / "cmc.svg")
    assert "<svg" in (tmp_path / "cmc.svg").read_text("utf-8")
    (tmp_path / "mine.json").write_text("{}")
    with pytest.raises(PalmaugError, match="did not make it"):
        moved.save(tmp_path / "mine.json")


@pytest.fixture(scope="module")
def grid(people):
    """Two methods on two tests, less one result. The other's first has a caveat."""
    tests = [palmaug.open(people, select={"session": session}) for session in (1, 2)]
    poor = [palmaug.evaluate(coarse, on=test, name="poor") for test in tests]
    return [structs.replace(poor[0], caveat="50 % are missing"), poor[1], palmaug.evaluate("compcode", on=tests[0])]


def test_methods_by_conditions_with_the_best_in_bold(grid):
    text = palmaug.table(grid, "markdown", columns="condition", figures=["eer"], decimals=1, intervals=True)
    first, second = (f"{each.eer:.1f} [{each.eer_interval[0]:.1f}, {each.eer_interval[1]:.1f}]" for each in grid[:2])
    assert text.splitlines()[:4] == [
        "| name | session 1: EER % | session 2: EER % |",
        "| --- | ---: | ---: |",
        f"| poor | {first} (1) | {second} |",
        f"| compcode | **0.0** [≤ {grid[2].eer_interval[1]:.1f}] | - |",
    ]
    assert "too few" in text and "(1) Caution: 50 % are missing." in text
    assert "**" not in palmaug.table(grid, "markdown", bold=False)
    row = read_csv(grid, columns="condition", figures="eer", intervals=True)[0]
    assert float(row["session 2: EER % high"]) == pytest.approx(grid[1].eer_interval[1])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs a TeX with booktabs")
def test_the_latex_compiles(grid, seeds, oddly_named, tmp_path):
    tables = [
        palmaug.table([*grid, *seeds], "latex", columns="set", intervals=True),
        palmaug.table(oddly_named[:-1], "latex"),
    ]
    body = "".join(rf"\begin{{table}}{table}\end{{table}}" for table in tables)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout[-1000:]


def test_names_stay_text_in_a_spreadsheet(oddly_named):
    assert [row["name"] for row in read_csv(oddly_named)] == ["'=1+1", "'@sum", "'-2", *NAMES[3:-1], '掌 ,"']


def test_names_stay_text_in_markdown(oddly_named):
    tokens = MarkdownIt().enable("table").parse(palmaug.table(oddly_named, "markdown"))
    cells = [tokens[at + 2].children for at, token in enumerate(tokens) if token.type == "tr_open"][1:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", name.replace("\n", " "))] for name in NAMES
    ]


def test_names_stay_text_in_latex(oddly_named):
    expected = r"50\% \& \$x\_1\textasciicircum{}2\$ \#\{\textasciitilde{}\} \textbackslash{}input & set & "
    assert expected in palmaug.table(oddly_named, "latex")


@pytest.mark.parametrize("name", ["t.txt", "t.csv", "t.md", "t.TEX"])
def test_a_file_keeps_the_caveat_and_replaces_only_palmaugs_own(seeds, tmp_path, name):
    palmaug.table(seeds, out=tmp_path / name)
    text = palmaug.table(structs.replace(seeds[0], caveat="two photos are missing"), out=tmp_path / name)
    assert "two photos are missing" in text and (tmp_path / name).read_text("utf-8").endswith(text)
    (tmp_path / name).write_text("mine")
    with pytest.raises(PalmaugError, match="did not make it"):
        palmaug.table(seeds, out=tmp_path / name)


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ([], {}, "no results"),
        (["run"], {}, "run does not exist"),
        ([3], {}, "not 3"),
        ([], {"format": "tex"}, "did you"),
        ([], {"out": "t.xls"}, ".csv"),
    ],
)
def test_mistakes(results, options, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.table(results, **options)
