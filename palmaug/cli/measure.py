"""The commands that measure and use recognisers."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import palmaug
from palmaug.cli.console import bars, printable, say
from palmaug.errors import PalmaugError

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def evaluate(
    runs: Annotated[list[Path] | None, Argument(metavar="[RUN]...", help="One run, or several for one table.")] = None,
    embeddings: Annotated[
        list[Path] | None, Option(metavar="FILE.npz", help="The arrays `paths` and `vectors`; needs --on. Repeatable.")
    ] = None,
    on: Annotated[Path | None, Option(metavar="SET", help="Test on this set, instead of a run's own split.")] = None,
    split: Annotated[str | None, Option(metavar="NAME", help="A split of --on.  [default: the whole set]")] = None,
    part: Annotated[str | None, Option(metavar="test|val", help="Use val to compare settings.")] = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="Test on this recipe's variants instead.")] = None,
    set: Annotated[Path | None, Option(metavar="DIR", help="Where the run's set is now, if it has moved.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Test N random images, and every original.")] = None,
    zhou: Annotated[
        bool | None, Option(help="Zhou's tests at new angles and noise levels.  [default: where there are variants]")
    ] = None,
    border: Annotated[str, Option(metavar="photo|mirror|black", help="What Zhou's turns bring into view.")] = "photo",
    pairs: Annotated[bool, Option(help="Score all pairs, for the EER, TAR and ROC.")] = True,
    table: Annotated[Path | None, Option(metavar="FILE", help="Write the table: .csv, .md, .tex or .txt.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Where to draw the results.  [default: in the first run]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure runs or vectors: rank-1, and EER and TAR over all pairs. A run's results are also kept in the run."""
    from palmaug.evaluation import tables
    from palmaug.learn import report
    from palmaug.learn.registry import ExtraMissing
    from palmaug.learn.saved import file_name
    from palmaug.system.files import to_json

    models: list[Any] = [*map(palmaug.learn.open_run, runs or []), *(embeddings or [])]
    _check_eval(models, embeddings or [], on or set, table, plot)
    options: dict[str, Any] = {"on": on, "split": split, "part": part, "set": set, "sample": sample}
    options |= {"zhou": zhou, "border": border, "pairs": pairs}
    with bars() as progress:
        results = [palmaug.evaluate(model, recipe, progress=progress, **options) for model in models]
    if as_json:
        print(to_json(results if len(results) > 1 else results[0]).decode(), end="")
        for caveat in {result.caveat for result in results if result.caveat}:
            say(f"caution: {caveat}")
    else:
        together = [tables.table(results).rstrip()] if len(results) > 1 else []
        print(printable("\n\n".join([*map(report.describe, results), *together])))
    written = [report.save(each, file_name(each, on is None, recipe is None, pairs)) for each in results if each.run]
    if written and not plot:
        plot = written[0].with_name("compare.png") if len(results) > 1 else written[0].with_suffix(".png")
    if table:
        tables.table(results, out=table)
        written.append(table)
    try:
        if plot:
            report.plot(results, plot)
            written.append(plot)
    except ExtraMissing as missing:
        say(f"no plots: {missing}")
    if written:
        say(f"wrote {', '.join(map(str, written))}")


def _check_eval(
    models: list[Any], vectors: list[Path], set: Path | None, table: Path | None, plot: Path | None
) -> None:
    """What would otherwise fail only after the work."""
    from palmaug.evaluation.tables import format_of
    from palmaug.store.manifest import read_manifest
    from palmaug.system.guards import check_output, check_replaceable

    if not models:
        raise PalmaugError("give a run, or --embeddings FILE.npz with --on SET")
    if others := [file for file in vectors if file.suffix.lower() != ".npz"]:
        raise PalmaugError(f"{others[0]} is not an .npz file; write one with np.savez(file, paths=..., vectors=...)")
    if table:
        format_of(table)
    for file in filter(None, (table, plot)):
        check_replaceable(file)
        for folder in [set] if set else [model.find_set() for model in models if model not in vectors]:
            check_output(file, set=folder, photos=read_manifest(folder).sources)


def identify(
    run: Annotated[Path, Argument(help="A trained run.")],
    photos: Annotated[list[Path], Argument(metavar="PHOTO...", help="Photos of the kind that the set was built from.")],
    gallery: Annotated[
        Path | None, Option(metavar="SET", help="Enrol this set's palms, without training, instead of the run's.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Palms to list for each photo.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Name the likeliest palms for each photo.

    It ranks the palms that it knows, so a stranger's hand gets a best palm too. It is no access control.
    The exit status is 1 if a photo was refused.
    """
    from palmaug.system.files import to_json

    results = palmaug.identify(run, photos, top=top, gallery=gallery)
    if as_json:
        print(to_json(results).decode(), end="")
    else:
        for result in results:
            ranking = ", ".join(f"{each.palm} ({each.score:.3f})" for each in result.candidates)
            print(printable(f"{result.photo}: {f'refused: {result.refused}' if result.refused else ranking}"))
    if refused := sum(bool(result.refused) for result in results):
        raise PalmaugError(f"{refused} of {len(results)} photos gave no ROI")


def compare(
    photos: Annotated[tuple[Path, Path], Argument(metavar="PHOTO PHOTO")],
    run: Annotated[Path | None, Option("--run", metavar="RUN", help="Its model compares.  [default: compcode]")] = None,
    input: Annotated[
        str | None, Option(metavar="raw|roi", help="Hands, or finished crops.  [default: as the run's, or by the look]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score how alike the palms in two photos are. It is no access control."""
    from palmaug.system.files import to_json

    result = palmaug.compare(*photos, run, input=input)  # type: ignore[arg-type]
    if as_json:
        print(to_json(result).decode(), end="")
        return
    print(f"score {result.score:.4f} ({result.model})")
    if result.false_accept_rate and result.impostor_pairs:
        reached = round(result.false_accept_rate / 100 * result.impostor_pairs)
        print(
            f"false-accept rate {'at most ' * (reached == 1)}{result.false_accept_rate:.3g} %, "
            f"as measured on {result.impostor_pairs:,} pairs of different palms"
        )
    elif run:
        say(f"note: `palmaug eval {run}` would measure the false-accept rate at this score")
    if not (run or input) and "roi" in result.inputs:
        say("note: a small square picture without a whole hand was taken as a finished crop; --input raw searches it")


def reproduce(
    paper: Annotated[str, Argument(metavar="zhou|ergen", help="Zhou et al.'s network, or Ergen and Tümen's AR-ELM.")],
    src: Annotated[Path, Option(metavar="DIR", help="The photos.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the set, the runs and report.md. The same command resumes.")],
    table: Annotated[
        list[str] | None,
        Option(
            metavar="N", help="zhou: headline or 1 to 10; ergen: 1 to 3. Repeatable. Default: headline and 6 to 9; all."
        ),
    ] = None,
    palms: Annotated[int | None, Option(metavar="N", help="Use the first N palms in every table.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Seeds, or draws of the training photos.")] = None,
    effort: Annotated[
        float, Option(metavar="SHARE", help="Multiplies the images that each network is shown; 0.01 is a trial.")
    ] = 1.0,
    input: Annotated[str | None, Option(metavar="raw|roi", help="As for build.")] = None,
    layout: Annotated[str | None, Option(metavar="NAME", help="As for build.")] = None,
    pattern: Annotated[str | None, Option(metavar="TEXT", help="As for build.")] = None,
    labels: Annotated[Path | None, Option(metavar="CSV", help="As for build.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would run.")] = False,
) -> None:
    """Go from photos to a report with a paper's tables beside ours."""
    from palmaug.papers.reproduction import REPORT

    options: dict[str, Any] = {"input": input, "layout": layout, "pattern": pattern, "labels": labels}
    options |= {"palms": palms, "repeats": repeats, "effort": effort, "dry_run": dry_run}
    with bars() as progress:
        report = palmaug.reproduce(paper, src, out, table, announce=say, progress=progress, **options)
    if not dry_run:
        print(printable(report.markdown()), end="")
        say(f"wrote {out / REPORT}")


COMMANDS = {"eval": evaluate, "identify": identify, "compare": compare, "reproduce": reproduce}
