import csv
import io

import numpy as np
import pytest
from markdown_it import MarkdownIt
from msgspec import structs

import palmaug
from palmaug import PalmaugError

NAMES = ["=1+1", "@sum", "-2", "a|b", "<img src=x>", "*a* _b_ [c](d) `e` &amp;", r"50% & $x_1^2$ #{~} \input", '掌\n,"']


@pytest.fixture(scope="module")
def seeds(people):
    def seeded(seed):
        weights = np.random.default_rng(seed).normal(size=(1024, 6))
        return lambda images: (images.reshape(len(images), -1) - 128.0) @ weights

    return [palmaug.evaluate(seeded(seed), on=people, name="ours") for seed in range(3)]


@pytest.fixture(scope="module")
def oddly_named(seeds):
    return [structs.replace(seeds[0], name=name, group=name) for name in NAMES]


def read_csv(results):
    return list(csv.DictReader(io.StringIO(palmaug.table(results, "csv"))))


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_seeds_get_their_mean_and_sample_deviation(seeds, format):
    eers = [result.eer for result in seeds]
    text = palmaug.table(seeds, format).replace(r"$\pm$", "±")
    assert f"{np.mean(eers):.3f} ± {np.std(eers, ddof=1):.3f}" in text and "ours, mean of 3" in text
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
    assert [row["name"] for row in read_csv([*results, seeds[0]])] == ["flat", "flat", "flat", "ours"]
    rows = read_csv({"A": [*seeds, results[1]], "B": results[0]})
    assert [row["name"] for row in rows] == ["A, mean of 3", "A", "B"]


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
        (["run"], {}, "not 'run'"),
        ([], {"format": "tex"}, "did you"),
        ([], {"out": "t.xls"}, ".csv"),
    ],
)
def test_mistakes(results, options, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.table(results, **options)
