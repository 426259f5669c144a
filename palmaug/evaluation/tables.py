"""Several results as one table: a row for each, or methods by databases. Only repeats are averaged."""

import re
import statistics
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from palmaug.errors import unknown
from palmaug.evaluation.intervals import Interval
from palmaug.evaluation.repeats import (
    NamedResults,
    Repeats,
    in_repeats,
    labels_of_methods,
    labels_of_tests,
    what_is_averaged,
)
from palmaug.evaluation.results import FARS, FPIRS, Evaluation, check_writable
from palmaug.evaluation.table_formats import WRITERS, Cell, Format, Grid, GridRow, Heading, format_of, write
from palmaug.system.files import StrPath, checked

Decimals = Annotated[int, Meta(ge=0, le=12)]
Value = tuple[float | None, Interval | None]

INTERVAL_NOTE = "Brackets hold 95 % intervals, from resampling palms"
BOUND_NOTE = "Where they hold only a bound, the errors were too few to know the rate"


class Column(NamedTuple):
    heading: str
    of: Callable[[Evaluation], Value]
    decimals: int = 2
    best: Callable[[Iterable[float]], float] | None = max


def _rank_1(result: Evaluation) -> Value:
    """It is of the same images as the pairs. Where variants were tested besides, they get a column of their own."""
    if not result.unpaired_variants:
        return result.accuracy, result.interval
    originals = result.families.get("original")
    return (originals.accuracy, originals.interval) if originals else (None, None)


def _rank(rank: int) -> Column:
    def of(result: Evaluation) -> Value:
        known = rank <= len(result.cmc) and not result.unpaired_variants
        return result.cmc[rank - 1] if known else None, None

    return Column(f"rank-{rank} %", of)


def _tar(far: str) -> Column:
    return Column(f"TAR % at {far}", lambda result: (result.tar.get(far), result.tar_intervals.get(far)))


def _tpir(fpir: str) -> Column:
    return Column(f"TPIR % at {fpir}", lambda result: (result.tpir.get(fpir), result.tpir_intervals.get(fpir)))


COLUMNS = {
    "palms": Column("palms", lambda result: (result.palms, None), 0, None),
    "pairs": Column("pairs", lambda result: (result.pairs, None), 0, None),
    "rank-1": Column("rank-1 %", _rank_1),
    "variants": Column(
        "rank-1 % with variants",
        lambda result: (result.accuracy if result.unpaired_variants else None, result.interval),
    ),
    **{f"tpir@{fpir}": _tpir(fpir) for fpir in FPIRS},
    "eer": Column("EER %", lambda result: (result.eer, result.eer_interval), 3, min),
    **{f"tar@{far}": _tar(far) for far in FARS},
    "d_prime": Column("d'", lambda result: (result.d_prime, None)),
    "failure_to_acquire": Column("failure to acquire %", lambda result: (result.failure_to_acquire, None), 2, None),
    "threshold": Column("threshold", lambda result: (result.threshold, None), 4, None),
}
OTHER_NAMES = {"accuracy": "rank-1", "rank1": "rank-1", "d'": "d_prime", "fta": "failure_to_acquire"}


def table(
    results: NamedResults,
    format: Format | None = None,
    out: StrPath | None = None,
    *,
    columns: Literal["set", "condition"] | None = None,
    figures: Sequence[str] | None = None,
    decimals: int | Mapping[str, int] | None = None,
    intervals: bool = False,
    bold: bool = True,
) -> str:
    """The table of several evaluations, with mean ± sd over repeats: one name and one test, and other seeds or folds.

    Parameters
    ----------
    results : list of Evaluation or of their JSON files, or dict
        A list gives a row for each result, and a row of means below each group of repeats. A dict from a name to one
        or more results gives only the means.
    format : {"text", "csv", "markdown", "latex"}, optional
        Text, unless `out` ends in .csv, .md or .tex. LaTeX needs the package booktabs.
    out : path, optional
        Also write the table there. It may replace only a file that palmaug made.
    columns : {"set", "condition"}, optional
        Give a row for each method and columns for each test. They are headed by its set, or by what sets it apart.
    figures : list of str, optional
        Of "eer", "tar@1e-4", "rank-1", "rank-5", "tpir@1e-2", "d_prime", "threshold", "failure_to_acquire", "palms" and
        "pairs", at any rate or rank. By default all that the results have; with `columns`, rank-1 and the EER.
    decimals : int or dict, optional
        For all rates, or by figure: {"eer": 2}.
    intervals : bool
        Add the 95 % intervals.
    bold : bool
        In Markdown and LaTeX, set the best of the methods on each test in bold.

    Returns
    -------
    str
        The table. Rates are per cent. Caveats and failures to acquire are footnotes.

    Examples
    --------
    >>> results = [palmaug.evaluate(name, on="shards") for name in ("compcode", "linecode")]
    >>> print(palmaug.table(results, columns="set", figures=["eer"], decimals=1))
    name      shards: EER %
    compcode            0.0
    linecode            0.0
    <BLANKLINE>
    """
    format = format or ("text" if out is None else format_of(Path(out)))
    if format not in typing.get_args(Format):
        raise unknown("table format", format, typing.get_args(Format))
    if columns not in (None, "set", "condition"):
        raise unknown("choice of columns", columns, ("set", "condition"))
    groups = in_repeats(results)
    chosen = _chosen_columns(groups, figures, decimals, by_test=columns is not None)
    cells = [{name: _cell(group.results, column, intervals) for name, column in chosen.items()} for group in groups]
    if bold:
        _mark_best(groups, cells, chosen)
    if columns:
        headings, rows = _methods_by_tests(groups, cells, chosen, columns)
    else:
        headings = [Heading(None, column.heading) for column in chosen.values()]
        rows = _listed(groups, cells, chosen, intervals, each=not isinstance(results, Mapping))
    labels = ["name"] if columns else ["name", "tested on", "protocol"]
    text = WRITERS[format](Grid(labels, headings, rows, _legend(rows, what_is_averaged(groups) if columns else None)))
    if out is not None:
        check_writable(Path(out), (result for group in groups for result in group.results))
        write(text, format, Path(out))
    return text


def _chosen_columns(
    groups: Sequence[Repeats], figures: Sequence[str] | None, decimals: int | Mapping[str, int] | None, by_test: bool
) -> dict[str, Column]:
    results = [result for group in groups for result in group.results]
    if figures is None:
        names = ["rank-1", "eer"] if by_test else [name for name in COLUMNS if name != "threshold"]
        refused = any(result.refused_photos for result in results)
        names = [name for name in names if refused or name != "failure_to_acquire"]
        chosen = {
            name: COLUMNS[name] for name in names if any(COLUMNS[name].of(each)[0] is not None for each in results)
        }
    else:
        chosen = dict(map(_column, [figures] if isinstance(figures, str) else figures))
    if not isinstance(decimals, Mapping):
        decimals = {name: decimals for name, column in chosen.items() if column.decimals and decimals is not None}
    for figure, places in decimals.items():
        if (name := _column(figure)[0]) in chosen:
            chosen[name] = chosen[name]._replace(decimals=checked(places, Decimals, "decimals"))
    return chosen


def _column(figure: str) -> tuple[str, Column]:
    """By any usual spelling of its name, such as TAR@0.001."""
    name = "".join(str(figure).lower().split())
    name = OTHER_NAMES.get(name, name)
    if name not in COLUMNS and (rank := re.fullmatch(r"rank-?([1-9][0-9]{0,6})", name)):
        return f"rank-{rank[1]}", _rank(int(rank[1]))
    if rate := re.fullmatch(r"(tar|tpir)@(1e-[0-9]{1,2}|0?\.0*1)", name):
        name = f"{rate[1]}@{float(rate[2]):.0e}".replace("e-0", "e-")
    if name not in COLUMNS:
        raise unknown("figure", figure, COLUMNS)
    return name, COLUMNS[name]


def _cell(results: Sequence[Evaluation], column: Column, intervals: bool) -> Cell | None:
    """None unless every repeat has the figure. The interval of a mean is the mean of its repeats' intervals."""
    values, limits = zip(*map(column.of, results), strict=True)
    if None in values:
        return None
    if not column.decimals and column.best is None:
        return Cell(min(values), 0, up_to=max(values) if max(values) > min(values) else None)
    cell = Cell(statistics.mean(values), column.decimals, statistics.stdev(values) if len(values) > 1 else None)
    if intervals and None not in limits:
        low, high = map(statistics.mean, zip(*limits, strict=True))
        cell.interval = low, high
    return cell


def _mark_best(groups: Sequence[Repeats], cells: Sequence[dict[str, Cell | None]], chosen: dict[str, Column]) -> None:
    """Among the methods on one test, as their figures are shown: those that round alike are all the best."""
    tests = [(group.test, group.draws) for group in groups]
    for test in set(tests):
        for name, column in chosen.items():
            rivals = [cell for its, own in zip(tests, cells, strict=True) if its == test and (cell := own[name])]
            if column.best and len(rivals) > 1:
                best = column.best(round(cell.value, cell.decimals) for cell in rivals)
                for cell in rivals:
                    cell.bold = round(cell.value, cell.decimals) == best


def _footnotes(
    results: Sequence[Evaluation], cautions: Iterable[str | None], chosen: Mapping[str, Column]
) -> list[str]:
    notes = [f"Caution: {caution}." for caution in cautions if caution]
    rates = [result.failure_to_acquire or 0 for result in results]
    if any(rates) and "failure_to_acquire" not in chosen:
        notes.append(
            f"Failure to acquire {statistics.mean(rates):.2f} %: the finder refused that share of the photos, "
            "and the figures leave them out."
        )
    return notes


def _listed(
    groups: Sequence[Repeats],
    cells: Sequence[dict[str, Cell | None]],
    chosen: dict[str, Column],
    intervals: bool,
    each: bool,
) -> list[GridRow]:
    """A row for each group of repeats; and with `each`, above a mean a row for each of its repeats."""
    tests, rows = labels_of_tests(groups, "whole"), []

    def row(
        name: str, results: Sequence[Evaluation], own: Iterable[Cell | None], cautions: Iterable[str | None]
    ) -> GridRow:
        scenarios = " or ".join(dict.fromkeys(result.scenario for result in results))
        labels = [name, tests[group.test], f"{results[0].protocol}, {scenarios}"]
        return GridRow(labels, list(own), _footnotes(results, cautions, chosen))

    for group, own in zip(groups, cells, strict=True):
        name = group.repeat_name(group.results[0])
        if len(group.results) > 1:
            name = f"{group.name}, mean of {len(group.results)}"
            for result in group.results if each else ():
                alone = (_cell([result], column, intervals) for column in chosen.values())
                rows.append(row(group.repeat_name(result), [result], alone, [result.caveat]))
        rows.append(row(name, group.results, own.values(), group.cautions(groups)))
    return rows


def _methods_by_tests(
    groups: Sequence[Repeats], cells: Sequence[dict[str, Cell | None]], chosen: dict[str, Column], heading: str
) -> tuple[list[Heading], list[GridRow]]:
    tests, methods = labels_of_tests(groups, heading), labels_of_methods(groups)
    found: dict[tuple[str, str], list[Cell | None]] = {}
    for group, own, method in zip(groups, cells, methods, strict=True):
        found[method, group.test] = list(own.values())
        if first := next(filter(None, own.values()), None):
            first.footnotes = _footnotes(group.results, group.cautions(groups), chosen)
    headings = [Heading(label, column.heading) for label in tests.values() for column in chosen.values()]
    missing = [None] * len(chosen)
    return headings, [
        GridRow([method], [cell for test in tests for cell in found.get((method, test), missing)], [])
        for method in dict.fromkeys(methods)
    ]


def _legend(rows: Sequence[GridRow], averaged: str | None) -> str | None:
    """How to read the cells. `averaged` is for a table in which no row says what a mean is of."""
    cells, sentences = [cell for row in rows for cell in row.cells if cell], []
    if averaged:
        sentences.append(f"Figures with ± are the mean and sample standard deviation of {averaged}")
    if any(cell.interval for cell in cells):
        of_means = any(cell.interval and cell.sd is not None for cell in cells)
        sentences.append(INTERVAL_NOTE + ", and averaged over repeats" * of_means)
    if any(cell.is_bound for cell in cells):
        sentences.append(BOUND_NOTE)
    return " ".join(f"{sentence}." for sentence in sentences) or None
