"""The commands that measure and use recognisers."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import palmaug
from palmaug.cli.console import bars, printable, say
from palmaug.errors import PalmaugError

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def evaluate(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One run, or several to draw together.")],
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="Test on this recipe's variants instead.")] = None,
    set: Annotated[Path | None, Option(metavar="DIR", help="Where the run's set is now, if it has moved.")] = None,
    part: Annotated[str, Option(metavar="test|val", help="Use val to compare settings.")] = "test",
    sample: Annotated[int | None, Option(metavar="N", help="Test N random images, and every original.")] = None,
    zhou: Annotated[
        bool | None, Option(help="Zhou's tests at new angles and noise levels.  [default: where there are variants]")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Where to draw the runs together.  [default: in the first run]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a run: accuracy overall and by family, EER, and plots. The results are also kept in the run."""
    from palmaug import learn
    from palmaug.learn import report
    from palmaug.learn.registry import ExtraMissing
    from palmaug.system.files import check_replaceable, to_json

    if plot:
        check_replaceable(plot)
    options: dict[str, Any] = {"set": set, "part": part, "sample": sample, "zhou": zhou}
    with bars() as progress:
        results = [learn.evaluate(run, recipe, progress=progress, **options) for run in [*map(learn.open_run, runs)]]
    if as_json:
        print(to_json(results if len(results) > 1 else results[0]).decode(), end="")
        for caveat in {result.caveat for result in results if result.caveat}:
            say(f"caution: {caveat}")
    else:
        print(printable("\n\n".join(map(report.describe, results))))
    written = [report.save(result, report.file_name(result, own_recipe=recipe is None)) for result in results]
    picture = plot or (written[0].with_name("compare.png") if len(results) > 1 else written[0].with_suffix(".png"))
    try:
        report.plot(results, picture)
        written.append(picture)
    except ExtraMissing as missing:
        say(f"no plots: {missing}")
    say(f"wrote {', '.join(map(str, written))}")


def identify(
    run: Annotated[Path, Argument(help="A trained run.")],
    photos: Annotated[
        list[Path], Argument(metavar="PHOTO...", help="Photos of the kind that the run's set was built from.")
    ],
    top: Annotated[int, Option(metavar="N", min=1, help="Palms to list for each photo.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Name the likeliest palms for each photo.

    It ranks the palms that the run knows, so a stranger's hand gets a best palm too. It is no access control.
    The exit status is 1 if a photo was refused.
    """
    from palmaug import learn
    from palmaug.system.files import to_json

    results = learn.identify(run, photos, top=top)
    if as_json:
        print(to_json(results).decode(), end="")
    else:
        for result in results:
            ranking = ", ".join(f"{each.palm} ({each.score:.3f})" for each in result.candidates)
            print(printable(f"{result.photo}: {f'refused: {result.refused}' if result.refused else ranking}"))
    if refused := sum(bool(result.refused) for result in results):
        raise PalmaugError(f"{refused} of {len(results)} photos gave no ROI")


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
        float, Option(metavar="SHARE", help="Multiplies each network's training; 0.01 is a trial.")
    ] = 1.0,
    input: Annotated[str | None, Option(metavar="raw|roi", help="As for build.")] = None,
    layout: Annotated[str | None, Option(metavar="NAME", help="As for build.")] = None,
    labels: Annotated[Path | None, Option(metavar="CSV", help="As for build.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would run.")] = False,
) -> None:
    """Go from photos to a report with a paper's tables beside ours."""
    from palmaug.papers.reproduction import REPORT

    options: dict[str, Any] = {"input": input, "layout": layout, "labels": labels, "dry_run": dry_run}
    options |= {"palms": palms, "repeats": repeats, "effort": effort}
    with bars() as progress:
        report = palmaug.reproduce(paper, src, out, table, announce=say, progress=progress, **options)
    if not dry_run:
        print(printable(report.markdown()), end="")
        say(f"wrote {out / REPORT}")


COMMANDS = {"eval": evaluate, "identify": identify, "reproduce": reproduce}
