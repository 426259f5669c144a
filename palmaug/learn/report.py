"""The command `eval` as a function, and a result as text, as a file in its run and as a picture."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, counted
from palmaug.evaluation import plots, tables
from palmaug.evaluation.measure import evaluate
from palmaug.evaluation.results import Evaluation
from palmaug.evaluation.table_formats import format_of
from palmaug.evaluation.text import describe
from palmaug.extras import ExtraMissing
from palmaug.learn.run import Run
from palmaug.learn.saved import file_name, save
from palmaug.learn.tested import opened
from palmaug.store.manifest import read_manifest
from palmaug.system.files import StrPath, to_json, write_atomic
from palmaug.system.guards import check_output, check_replaceable

__all__ = ["describe", "plot", "save"]


class Evaluated(NamedTuple):
    results: list[Evaluation]
    files: list[Path]  # that were written
    notes: list[str]  # on what could not be


def evaluate_all(
    runs: Iterable[StrPath | Run] = (),
    embeddings: Iterable[StrPath] = (),
    *,
    name: str | Sequence[str] | None = None,
    out: StrPath | None = None,
    table: StrPath | None = None,
    plot: StrPath | None = None,
    **options: Any,
) -> Evaluated:
    """The command `eval`: `evaluate` for several models. It keeps each run's result and a picture in that run.

    Parameters
    ----------
    runs, embeddings : list
        Runs or baselines' names; and `.npz` files of vectors or scores.
    name : str or list of str, optional
        One for each model; or one for all, which says that they are repeats.
    out, table, plot : path, optional
        Where to write the results as JSON, their table and their overview.
    **options
        As for `evaluate`.

    Returns
    -------
    results, files, notes : list
        An `Evaluation` for each model, the files that were written, and why any was not.

    Examples
    --------
    >>> [file.name for file in palmaug.evaluate_all(["compcode"], on="shards", table="table.tex").files]
    ['table.tex']
    """
    models = [*(opened(run, None, None) for run in runs), *map(_checked_npz, embeddings)]
    if not models:
        raise PalmaugError("give a run, or a baseline or --embeddings FILE.npz with --on SET")
    names = [name] if name is None or isinstance(name, str) else list(name)
    if len(names) not in (1, len(models)):
        raise PalmaugError(f"there are {len(names)} names for {counted(len(models), 'model')}; give one each, or one")
    out, table, plot = (None if file is None else Path(file) for file in (out, table, plot))
    _check_outputs(models, options.get("on") or options.get("set"), out, table, plot)

    results = [evaluate(model, name=names[k % len(names)], **options) for k, model in enumerate(models)]
    own_set, own_recipe, pairs = options.get("on") is None, options.get("recipe") is None, options.get("pairs", True)
    chosen = any(options.get(option) is not None for option in ("select", "gallery", "pair_list"))
    files = [save(result, file_name(result, own_set, own_recipe, chosen, pairs)) for result in results if result.run]
    if files and not plot:
        plot = files[0].with_name("compare.png") if len(results) > 1 else files[0].with_suffix(".png")
    if out:
        write_atomic(out, to_json(results if len(results) > 1 else results[0]))
    if table:
        tables.table(results, out=table)
    files += filter(None, (out, table))
    try:
        return Evaluated(results, [*files, plots.plot(results, "all", plot)] if plot else files, [])
    except ExtraMissing as missing:
        return Evaluated(results, files, [f"no plots: {missing}"])


def _checked_npz(file: StrPath) -> Path:
    if Path(file).suffix.lower() != ".npz":
        raise PalmaugError(f"{file} is not an .npz file; write one with np.savez(file, paths=..., vectors=...)")
    return Path(file)


def _check_outputs(
    models: list[Any], set: StrPath | Dataset | None, out: Path | None, table: Path | None, plot: Path | None
) -> None:
    """What would otherwise fail only after the work."""
    if table:
        format_of(table)
    if plot:
        plots.picture_format(plot)
    for file in filter(None, (out, table, plot)):
        check_replaceable(file)
        given = [set.path if isinstance(set, Dataset) else Path(set)] if set else []
        for folder in given or [model.find_set() for model in models if isinstance(model, Run)]:
            check_output(file, set=folder, photos=read_manifest(folder).sources)


def plot(results: Evaluation | Sequence[Evaluation], path: StrPath) -> None:
    """Draw the overview that `palmaug eval` does. It is `palmaug.plot(results, "all", path)`.

    Parameters
    ----------
    results : Evaluation, or a list of them to draw together
    path : path
        Ends in .png, .pdf or .svg.

    Examples
    --------
    >>> palmaug.learn.report.plot(palmaug.evaluate("run", "originals"), "result.png")
    """
    plots.plot(results, "all", path)
