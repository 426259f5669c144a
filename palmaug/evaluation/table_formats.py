"""A table's cells as text, Markdown, LaTeX or CSV. Whatever a name holds, it stays text."""

import csv
import io
import itertools
import re
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from palmaug.errors import PalmaugError
from palmaug.evaluation.intervals import Interval
from palmaug.evaluation.text import aligned
from palmaug.system.files import write_atomic
from palmaug.system.guards import SIGNATURE

Format = Literal["text", "csv", "markdown", "latex"]

SUFFIXES: dict[str, Format] = {".txt": "text", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
CSV_DECIMALS = 6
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
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "–": "--",
}


@dataclass
class Cell:
    value: float
    decimals: int
    sd: float | None = None  # of a mean
    up_to: int | None = None  # where repeats differ in a count, `value` is the least and this the most
    interval: Interval | None = None
    bold: bool = False
    footnotes: list[str] = field(default_factory=list)

    @property
    def is_bound(self) -> bool:
        return self.interval is not None and (self.interval[0] == 0) != (self.interval[1] == 100)


class Heading(NamedTuple):
    test: str | None  # stands above the columns of all of its figures
    figure: str

    def __str__(self) -> str:
        return f"{self.test}: {self.figure}" if self.test else self.figure


class GridRow(NamedTuple):
    labels: list[str]
    cells: list[Cell | None]
    footnotes: list[str]


class Grid(NamedTuple):
    labels: list[str]  # the headings of the first columns, which hold words
    headings: list[Heading]
    rows: list[GridRow]
    legend: str | None


class Markup(NamedTuple):
    escape: Callable[[str], str]
    symbols: Callable[[str], str]  # writes a figure's ± and ≤
    bold: str  # a template with {}
    mark: Callable[[list[int]], str]  # of the footnotes with these numbers


def format_of(file: Path) -> Format:
    if file.suffix.lower() not in SUFFIXES:
        raise PalmaugError(f"{file} does not say the table's format; end its name in {', '.join(SUFFIXES)}")
    return SUFFIXES[file.suffix.lower()]


def write(text: str, format: Format, file: Path) -> None:
    signature = {"text": f"{SIGNATURE}\n\n", "markdown": f"<!-- {SIGNATURE} -->\n\n", "latex": f"% {SIGNATURE}\n"}
    write_atomic(file, (signature.get(format, "") + text).encode("utf-8", "backslashreplace"))


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _in_brackets(numbers: list[int]) -> str:
    return "".join(f" ({number})" for number in numbers)


def _body(grid: Grid, markup: Markup) -> tuple[list[list[str]], list[str]]:
    """The rows below the headings, and the lines that go below them."""
    footnotes: dict[str, int] = {}

    def marks(own: list[str]) -> str:
        return markup.mark([footnotes.setdefault(note, len(footnotes) + 1) for note in own]) if own else ""

    def shown(cell: Cell | None) -> str:
        if cell is None:
            return "-"
        figure = markup.symbols(_figure(cell))
        return (
            (markup.bold.format(figure) if cell.bold else figure)
            + markup.symbols(_limits(cell))
            + marks(cell.footnotes)
        )

    rows = []
    for row in grid.rows:
        name, *labels = (markup.escape(_one_line(label)) for label in row.labels)
        rows.append([name + marks(row.footnotes), *labels, *map(shown, row.cells)])
    notes = [f"{markup.mark([number]).strip()} {markup.escape(_one_line(note))}" for note, number in footnotes.items()]
    return rows, [*([markup.escape(grid.legend)] if grid.legend else []), *notes]


def _figure(cell: Cell) -> str:
    figure = f"{cell.value:,.{cell.decimals}f}"
    if cell.up_to is not None:
        return f"{figure} to {cell.up_to:,}"
    return figure if cell.sd is None else f"{figure} ± {cell.sd:.{cell.decimals}f}"


def _limits(cell: Cell) -> str:
    if cell.interval is None:
        return ""
    low, high = (f"{limit:.{cell.decimals}f}" for limit in cell.interval)
    if cell.is_bound:
        return f" [≤ {high}]" if cell.interval[0] == 0 else f" [≥ {low}]"
    return f" [{low}, {high}]"


def _text(grid: Grid) -> str:
    rows, notes = _body(grid, Markup(str, str, "{}", _in_brackets))
    head = [*grid.labels, *(_one_line(str(heading)) for heading in grid.headings)]
    return "\n".join([*aligned([head, *rows], left=len(grid.labels)), *notes, ""])


def _markdown(grid: Grid) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;")

    rows, notes = _body(grid, Markup(escape, str, "**{}**", _in_brackets))
    head = [*grid.labels, *(escape(_one_line(str(heading))) for heading in grid.headings)]
    rule = ["---"] * len(grid.labels) + ["---:"] * len(grid.headings)
    return "\n".join(
        [*(f"| {' | '.join(cells)} |" for cells in (head, rule, *rows)), *(f"\n{note}" for note in notes), ""]
    )


def _latex(grid: Grid) -> str:
    def escape(text: str) -> str:
        return _one_line(text).translate(str.maketrans(LATEX))

    def letters(numbers: list[int]) -> str:
        """A number above a figure would read as its power."""
        marks = (string.ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26) for number in numbers)
        return rf"\textsuperscript{{{','.join(marks)}}}"

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    rows, notes = _body(grid, Markup(escape, escape, r"{{\bfseries\boldmath {}}}", letters))
    head = [line([*grid.labels, *(escape(heading.figure) for heading in grid.headings)])]
    if any(heading.test for heading in grid.headings):
        spans, rules, first = [], [], len(grid.labels) + 1
        for test, own in itertools.groupby(heading.test for heading in grid.headings):
            width = len(list(own))
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(test or '')}}}")
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
            first += width
        head = [line([""] * len(grid.labels) + spans), " ".join(rules), *head]
    layout = "l" * len(grid.labels) + "r" * len(grid.headings)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *head, r"\midrule", *map(line, rows), r"\bottomrule"]
    below = (
        [r"\par\smallskip", *(rf"{{\footnotesize\raggedright\noindent {note}\par}}" for note in notes)] if notes else []
    )
    return "\n".join([r"% needs \usepackage{booktabs}", *lines, r"\end{tabular}", *below, ""])


def _csv(grid: Grid) -> str:
    """Plain numbers, so each standard deviation and each limit has a column of its own."""

    def as_text(text: str) -> str:  # a spreadsheet would run these as formulas
        return re.sub(r"^(?=\s*[=+\-@])", "'", _one_line(text))

    def numbers(cell: Cell | None) -> dict[str, float | None]:
        if cell is None or cell.up_to is not None:
            return {}
        low, high = cell.interval or (None, None)
        return {"": cell.value, " sd": cell.sd, " low": low, " high": high}

    rows = [list(map(numbers, row.cells)) for row in grid.rows]
    columns = [
        (k, part)
        for k in range(len(grid.headings))
        for part in ("", " sd", " low", " high")
        if not part or any(row[k].get(part) is not None for row in rows)
    ]
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    heads = [as_text(f"{grid.headings[k]}{part}") for k, part in columns]
    writer.writerow([*grid.labels, *heads, f"caution (table {SIGNATURE})"])
    for row, own in zip(grid.rows, rows, strict=True):
        values = [value if (value := own[k].get(part)) is None else round(value, CSV_DECIMALS) for k, part in columns]
        by_test = zip(grid.headings, row.cells, strict=True)
        notes = [*row.footnotes, *(f"{head.test}: {note}" for head, cell in by_test if cell for note in cell.footnotes)]
        writer.writerow([*map(as_text, row.labels), *values, as_text(" ".join(notes))])
    return file.getvalue()


WRITERS: dict[Format, Callable[[Grid], str]] = {"text": _text, "csv": _csv, "markdown": _markdown, "latex": _latex}
