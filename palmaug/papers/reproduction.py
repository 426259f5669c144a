"""Build a paper's set, measure its tables, and keep the report up to date after each."""

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct, structs

from palmaug.errors import PalmaugError, unknown
from palmaug.learn.registry import model_class
from palmaug.papers.ergen import ERGEN
from palmaug.papers.study import Bench, Paper, Scale, Table
from palmaug.papers.zhou import ZHOU
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Input, Select
from palmaug.store.manifest import read_manifest
from palmaug.system.files import (
    StrPath,
    check_empty,
    check_outside,
    checked,
    contents,
    read_json,
    to_json,
    write_atomic,
)

PAPERS = {"zhou": ZHOU, "ergen": ERGEN}
FIGURES, REPORT = "report.json", "report.md"


class Reproduction(Struct):
    """`report.json`: every table that has been measured in a folder."""

    paper: str
    set: str = ""  # in words
    tables: dict[str, Table] = {}

    def markdown(self) -> str:
        head = (
            f"# {PAPERS[self.paper].citation}\n\n{self.set}\nOurs stands first, and the paper's figure in brackets.\n"
        )
        return "\n".join([head, *map(_markdown, self.tables.values())])


def reproduce(
    paper: str,
    src: StrPath,
    out: StrPath,
    tables: Iterable[str | int] | None = None,
    *,
    input: Input | None = None,
    layout: str | None = None,
    labels: StrPath | None = None,
    palms: int | None = None,
    repeats: int | None = None,
    effort: float = 1.0,
    dry_run: bool = False,
    announce: Callable[[str], None] = lambda text: None,
    progress: Progress = silent,
) -> Reproduction:
    """Measure tables of the paper `zhou` or `ergen` on the photos under `src`, and write `out/report.md`.

    `announce` is told beforehand what will run, which is all that `dry_run` does. The same call again resumes, and
    a call with other tables adds them to the report.
    """
    from palmaug.pipeline.building import build  # these load OpenCV and Numba, which the rest of `learn` can do without
    from palmaug.sources.survey import survey

    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    chosen, folder = PAPERS[paper], Path(out)
    scale = checked({"palms": palms, "repeats": repeats, "effort": effort}, Scale, "option")
    names = _names(chosen, tables)
    check_outside(folder, Path(src))
    report = _earlier(folder, paper)
    for name in names:
        model_class(chosen.studies[name].model)  # a missing extra is told now, not after the build
    work = [f"  {'table ' * name.isdigit()}{name}: {chosen.studies[name].work(scale)}" for name in names]
    announce("\n".join([f"a lazy set of {src} in {folder / 'set'}, and then, apart from what is done already:", *work]))
    if dry_run:
        return report

    recipe = chosen.recipe()
    if recipe.select.hand:
        found = survey(Path(src), Select(), input, layout, Path(labels) if labels else None, progress)
        if not any(source.hand == recipe.select.hand for source in found.sources):  # a folder for each palm, say
            recipe = structs.replace(recipe, select=structs.replace(recipe.select, hand=None))
    build(src, folder / "set", recipe, input=input, layout=layout, labels=labels, lazy=True, progress=progress)
    manifest = read_manifest(folder / "set")
    report.set = (
        f"{len(manifest.palms):,} palms, {len(manifest.photos):,} photos; fingerprint `{manifest.fingerprint}`."
    )
    write_atomic(folder / FIGURES, to_json(report))  # marks the folder as ours
    bench = Bench(folder / "runs", folder / "set", len(manifest.palms), scale, progress)
    for name in names:
        measured = report.tables | {name: chosen.studies[name].measure(bench)}
        report.tables = {name: measured[name] for name in chosen.studies if name in measured}
        write_atomic(folder / FIGURES, to_json(report))
        write_atomic(folder / REPORT, report.markdown().encode())
    return report


def _names(paper: Paper, tables: Iterable[str | int] | None) -> list[str]:
    names = list(dict.fromkeys(map(str, [tables] if isinstance(tables, str | int) else tables or paper.default)))
    for name in names:
        if name not in paper.studies:
            raise PalmaugError(f"unknown table {name!r}; choose from: {', '.join(paper.studies)}")
    return names


def _earlier(folder: Path, paper: str) -> Reproduction:
    if not (folder / FIGURES).exists():
        if contents(folder) != ["set"]:  # `build` judges that one
            check_empty(folder)
        return Reproduction(paper)
    report = read_json(folder / FIGURES, Reproduction, "report")
    if report.paper != paper:
        raise PalmaugError(f"{folder} holds the reproduction of {report.paper}; give --out a new folder")
    return report


def _markdown(table: Table) -> str:
    columns = list(dict.fromkeys(cell.column for cell in table.cells))
    rows: dict[str, dict[str, str]] = {}
    for cell in table.cells:
        paper = "" if cell.paper is None else f" ({cell.paper:g})"
        rows.setdefault(cell.row, {})[cell.column] = f"{cell.ours:.{table.decimals}f}{paper}"
    grid = [
        [table.corner, *columns],
        *([row, *(cells.get(column, "") for column in columns)] for row, cells in rows.items()),
    ]
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in grid]
    return "\n".join([f"## {table.title}", "", *lines, "", *(f"- {note}" for note in table.notes), ""])
