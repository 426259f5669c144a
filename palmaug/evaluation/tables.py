"""Several results as one table, with the mean and standard deviation of seeds and folds."""

import csv
import io
import re
import statistics
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from palmaug.errors import PalmaugError, unknown
from palmaug.evaluation.results import FARS, Evaluation
from palmaug.evaluation.text import aligned
from palmaug.system.files import StrPath, write_atomic
from palmaug.system.guards import SIGNATURE, check_replaceable

Format = Literal["text", "csv", "markdown", "latex"]
Results = Evaluation | Iterable[Evaluation]

SUFFIXES: dict[str, Format] = {".txt": "text", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
LABELS = ("name", "tested on", "protocol")
COUNTS = ("palms", "pairs")
DECIMALS = {"rank-1 %": 2, "rank-1 % with variants": 2, "EER %": 3, **{f"TAR % at {far}": 2 for far in FARS}, "d'": 2}
LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after a line's end they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


class Row(NamedTuple):
    labels: list[str]
    counts: list[tuple[int, int]]  # the least and the most
    figures: dict[str, tuple[float, float | None]]  # a value, and its standard deviation in a row of means
    caveats: list[str]


def table(results: Results | Mapping[str, Results], format: Format | None = None, out: StrPath | None = None) -> str:
    """The table of several evaluations, with mean ± sd over those that differ only by seed or fold.

    Parameters
    ----------
    results : list of Evaluation, or dict
        A list gives a row for each result, and a row of means below each group of seeds or folds. A dict from a name
        to one or more results gives only the means: a row for each name and test.
    format : {"text", "csv", "markdown", "latex"}, optional
        Text, unless `out` ends in .csv, .md or .tex. LaTeX needs no package.
    out : path, optional
        Also write the table there. It may replace only a file that palmaug made.

    Returns
    -------
    str
        The table. Rates are per cent, and sd is the sample standard deviation. Caveats stand below it.

    Examples
    --------
    >>> result = palmaug.evaluate("run", "originals")
    >>> palmaug.table({"compcode": [result]}).split()[:3]
    ['name', 'tested', 'on']
    """
    format = format or ("text" if out is None else format_of(Path(out)))
    if format not in typing.get_args(Format):
        raise unknown("table format", format, typing.get_args(Format))
    rows = _named_rows(results) if isinstance(results, Mapping) else _listed_rows(results)
    if not rows:
        raise PalmaugError("there are no results for the table")
    text = {"text": _text, "csv": _csv, "markdown": _markdown, "latex": _latex}[format](rows)
    if out is not None:
        check_replaceable(Path(out))
        signature = {"text": f"{SIGNATURE}\n\n", "markdown": f"<!-- {SIGNATURE} -->\n\n", "latex": f"% {SIGNATURE}\n"}
        write_atomic(Path(out), (signature.get(format, "") + text).encode("utf-8", "backslashreplace"))
    return text


def format_of(file: Path) -> Format:
    if file.suffix.lower() not in SUFFIXES:
        raise PalmaugError(f"{file} does not say the table's format; end its name in {', '.join(SUFFIXES)}")
    return SUFFIXES[file.suffix.lower()]


def _listed_rows(results: Results) -> list[Row]:
    rows = []
    for group in _grouped(results, lambda result: result.group):
        rows += [_row(result.name, [result]) for result in group]
        if len(group) > 1:
            same_name = len({result.name for result in group}) == 1
            rows.append(_row(group[0].name if same_name else group[0].model, group))
    return rows


def _named_rows(results: Mapping[str, Results]) -> list[Row]:
    return [_row(str(name), group) for name, own in results.items() for group in _grouped(own, _test)]


def _grouped(results: Results, key: Callable[[Evaluation], object]) -> list[list[Evaluation]]:
    groups: dict[object, list[Evaluation]] = {}
    for result in [results] if isinstance(results, Evaluation) else results:
        if not isinstance(result, Evaluation):
            raise PalmaugError(f"a table takes the results of palmaug.evaluate, and not {result!r:.60}")
        groups.setdefault(key(result), []).append(result)
    return list(groups.values())


def _test(result: Evaluation) -> tuple[object, ...]:
    return result.set, result.protocol, result.part, result.scenario, result.pairs_of_variants and result.recipe


def _row(name: str, group: Sequence[Evaluation]) -> Row:
    first, every = group[0], list(map(_figures, group))
    data = [Path(first.set).name, first.part, first.recipe if first.pairs_of_variants else None]
    protocol = f"{first.protocol}, {first.scenario}"
    columns = {column: [figures.get(column) for figures in every] for column in DECIMALS}
    return Row(
        [name if len(group) == 1 else f"{name}, mean of {len(group)}", ", ".join(filter(None, data)), protocol],
        [(min(counts), max(counts)) for counts in ([getattr(result, name) for result in group] for name in COUNTS)],
        {column: _mean_and_sd(values) for column, values in columns.items() if None not in values},
        list(dict.fromkeys(result.caveat for result in group if result.caveat)),
    )


def _mean_and_sd(values: list) -> tuple[float, float | None]:
    return statistics.mean(values), statistics.stdev(values) if len(values) > 1 else None


def _figures(result: Evaluation) -> dict[str, float | None]:
    """Rank-1 is of the same images as the pairs. Where variants were tested besides, they get a column of their own."""
    return {
        "rank-1 %": result.accuracy_originals if result.unpaired_variants else result.accuracy,
        "rank-1 % with variants": result.accuracy if result.unpaired_variants else None,
        "EER %": result.eer,
        **{f"TAR % at {far}": tar for far, tar in result.tar.items()},
        "d'": result.d_prime,
    }


def _columns(rows: Sequence[Row]) -> list[str]:
    return [column for column in DECIMALS if any(column in row.figures for row in rows)]


def _grid(rows: Sequence[Row], escape: Callable[[str], str]) -> tuple[list[list[str]], list[str]]:
    """The cells with the header first, and the lines that go below them."""
    columns, caveats = _columns(rows), list(dict.fromkeys(caveat for row in rows for caveat in row.caveats))
    grid = [[*LABELS, *COUNTS, *columns]]
    for row in rows:
        marks = "".join(f" ({caveats.index(caveat) + 1})" for caveat in row.caveats)
        counts = [f"{least:,}" if least == most else f"{least:,} to {most:,}" for least, most in row.counts]
        figures = [
            " ± ".join(f"{value:.{DECIMALS[column]}f}" for value in row.figures.get(column, ()) if value is not None)
            for column in columns
        ]
        grid.append([row.labels[0] + marks, *row.labels[1:], *counts, *(figure or "-" for figure in figures)])
    notes = [f"({number}) Caution: {caveat}." for number, caveat in enumerate(caveats, 1)]
    return [[escape(_one_line(cell)) for cell in cells] for cells in grid], [escape(_one_line(note)) for note in notes]


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _text(rows: Sequence[Row]) -> str:
    grid, notes = _grid(rows, str)
    return "\n".join([*aligned(grid, left=len(LABELS)), *notes, ""])


def _markdown(rows: Sequence[Row]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;")

    grid, notes = _grid(rows, escape)
    grid.insert(1, ["---"] * len(LABELS) + ["---:"] * (len(grid[0]) - len(LABELS)))
    return "\n".join([*(f"| {' | '.join(cells)} |" for cells in grid), *(f"\n{note}" for note in notes), ""])


def _latex(rows: Sequence[Row]) -> str:
    grid, notes = _grid(rows, lambda text: text.translate(str.maketrans(LATEX)))
    head, *body = (" & ".join(cells) + r" \\" for cells in grid)
    layout = "l" * len(LABELS) + "r" * (len(grid[0]) - len(LABELS))
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, *(f"\n{note}" for note in notes), ""])


def _csv(rows: Sequence[Row]) -> str:
    """Plain numbers, so each standard deviation has a column of its own."""

    def as_text(text: str) -> str:  # a spreadsheet would run these as formulas
        return re.sub(r"^(?=\s*[=+\-@])", "'", _one_line(text))

    columns, file = _columns(rows), io.StringIO()
    spread = any(sd is not None for row in rows for _, sd in row.figures.values())
    heads = [head for column in columns for head in (column, f"{column} sd")[: 1 + spread]]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*LABELS, *COUNTS, *heads, f"caution (table {SIGNATURE})"])
    for row in rows:
        counts = [least if least == most else None for least, most in row.counts]
        values = [value for column in columns for value in row.figures.get(column, (None, None))[: 1 + spread]]
        figures = [None if value is None else round(value, 6) for value in values]
        writer.writerow([*map(as_text, row.labels), *counts, *figures, as_text("; ".join(row.caveats))])
    return file.getvalue()
