"""Build a paper's set, measure its tables, and keep the report up to date after each."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from palmaug.errors import PalmaugError, unknown
from palmaug.learn.registry import model_class
from palmaug.papers.ergen import ERGEN
from palmaug.papers.study import Bench, Extent, Paper, PaperTable
from palmaug.papers.zhou import ZHOU
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Input, Recipe, Select
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.store.resumable import left_in
from palmaug.system.files import StrPath, checked, read_json, to_json, write_atomic
from palmaug.system.folders import contents, lock_folder
from palmaug.system.guards import check_outside

PAPERS = {"zhou": ZHOU, "ergen": ERGEN}
FIGURES, REPORT = "report.json", "report.md"


class Reproduction(Struct):
    """What `reproduce` gives and keeps in `report.json`: the `paper`, the `set` in words, and the `tables` by name."""

    paper: str
    set: str = ""  # in words
    tables: dict[str, PaperTable] = {}

    def __repr__(self) -> str:
        tables = f"tables {', '.join(self.tables)}" if self.tables else "no tables"
        return f"<Reproduction of {self.paper}: {tables}>"

    def markdown(self) -> str:
        """The text of `report.md`."""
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
    pattern: str | None = None,
    labels: StrPath | None = None,
    palms: int | None = None,
    repeats: int | None = None,
    effort: float = 1.0,
    bfloat16: bool = False,
    dry_run: bool = False,
    announce: Callable[[str], None] = lambda text: None,
    progress: Progress = silent,
) -> Reproduction:
    """Measure a paper's tables on your photos, and write them beside the paper's in `out/report.md`.

    The same call again resumes, and a call with other tables adds them to the report.

    Parameters
    ----------
    paper : {"zhou", "ergen"}
    src, out : path
        The photos, and a folder for the set, the runs and the report.
    tables : list of str or int, optional
        For zhou "headline" or 1 to 10, by default the headline and 6 to 9. For ergen 1 to 3, by default all.
    input, layout, pattern, labels
        As for `build`.
    palms, repeats : int, optional
        Use the first so many palms in every table; and so many seeds, or draws of the training photos.
    effort : float
        Multiplies the number of images that each network is shown; 0.01 is a trial.
    bfloat16 : bool
        Train `cnn` in it: twice as fast on a processor that has it, and far slower on others.
    dry_run : bool
        Only tell `announce` what would run.
    announce : function of str
        Is told beforehand what will run.
    progress : function of (stage, done, total)

    Returns
    -------
    Reproduction
        Its `tables` by name, and `markdown()` for the report.

    Examples
    --------
    >>> palmaug.reproduce("ergen", "photos", "ergen", tables=[2], dry_run=True)
    <Reproduction of ergen: no tables>
    """
    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    chosen, folder = PAPERS[paper], Path(out)
    extent = checked({"palms": palms, "repeats": repeats, "effort": effort, "bfloat16": bfloat16}, Extent, "option")
    names = _names(chosen, tables)
    check_outside(folder, Path(src))
    report = _earlier(folder, paper)
    for name in names:
        model_class(chosen.studies[name].model)  # a missing extra is told now, not after the build
    work = [f"  {'table ' * name.isdigit()}{name}: {chosen.studies[name].work(extent)}" for name in names]
    announce("\n".join([f"a lazy set of {src} in {folder / 'set'}, and then, apart from what is done already:", *work]))
    if dry_run:
        return report

    with lock_folder(folder):
        report = _earlier(folder, paper)
        naming = {"input": input, "layout": layout, "pattern": pattern, "labels": Path(labels) if labels else None}
        manifest, departure = _build(chosen.recipe(), Path(src), folder / "set", naming, progress)
        about = f"{len(manifest.palms):,} palms, {len(manifest.photos):,} photos; fingerprint `{manifest.fingerprint}`."
        if not report.set.startswith(about):  # tables that were measured on other photos must not pass for these
            report = Reproduction(paper)
        report.set = f"{about} {departure}" if departure else about
        if departure:
            announce(departure)
        _write(report, folder)  # marks the folder as ours
        bench = Bench(folder / "runs", folder / "set", manifest.fingerprint, len(manifest.palms), extent, progress)
        for name in names:
            measured = report.tables | {name: chosen.studies[name].measure(bench)}
            report.tables = {name: measured[name] for name in chosen.studies if name in measured}
            _write(report, folder)
    return report


def _build(
    recipe: Recipe, src: Path, out: Path, naming: dict[str, Any], progress: Progress
) -> tuple[Manifest, str | None]:
    """The set, and how it departs from the paper's choice of hands, if it does."""
    from palmaug.pipeline.build import build  # these load OpenCV and Numba
    from palmaug.sources.survey import survey

    departure = None
    if wanted := recipe.select.hand:
        hands = {source.hand for source in survey(src, Select(), progress=progress, **naming).sources if source.ok}
        if wanted not in hands:
            cause = "these photos are of the other hand" if any(hands) else "these photos' names tell no hand"
            departure = f"The paper uses {wanted} hands alone; {cause}, so all are used."
            recipe = structs.replace(recipe, select=structs.replace(recipe.select, hand=None))
    build(src, out, recipe, lazy=True, progress=progress, **naming)
    return read_manifest(out), departure


def _write(report: Reproduction, folder: Path) -> None:
    write_atomic(folder / FIGURES, to_json(report))
    write_atomic(folder / REPORT, report.markdown().encode())


def _names(paper: Paper, tables: Iterable[str | int] | None) -> list[str]:
    names = list(dict.fromkeys(map(str, [tables] if isinstance(tables, str | int) else tables or paper.default)))
    for name in names:
        if name not in paper.studies:
            raise PalmaugError(f"unknown table {name!r}; choose from: {', '.join(paper.studies)}")
    return names


def _earlier(folder: Path, paper: str) -> Reproduction:
    if contents(folder) == ["set"] or left_in(folder, [FIGURES]) is None:  # `build` judges a set that stands alone
        return Reproduction(paper)
    report = read_json(folder / FIGURES, Reproduction, "report")
    if report.paper != paper:
        raise PalmaugError(f"{folder} holds the reproduction of {report.paper}; give --out a new folder")
    return report


def _markdown(table: PaperTable) -> str:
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
