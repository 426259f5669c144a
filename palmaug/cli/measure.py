"""The commands that measure and use recognisers."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import palmaug
from palmaug.cli.console import as_text, bars, printable, say
from palmaug.errors import PalmaugError

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
ResultFiles = Annotated[
    list[Path], Argument(metavar="RESULT.json...", help="From `eval --out`, a run, or `result.save`.")
]


def evaluate(
    runs: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Runs; with --on, also the baselines linecode and compcode."),
    ] = None,
    embeddings: Annotated[
        list[Path] | None,
        Option(metavar="FILE.npz", help="The arrays `paths`, and `vectors` or `scores`; needs --on. Repeatable."),
    ] = None,
    on: Annotated[Path | None, Option(metavar="SET", help="Test on this set, instead of a run's own split.")] = None,
    split: Annotated[str | None, Option(metavar="NAME", help="A split of --on.  [default: the whole set]")] = None,
    part: Annotated[str | None, Option(metavar="test|val", help="Use val to compare settings.")] = None,
    select: Annotated[
        list[str] | None,
        Option(metavar="FIELD=VALUE", help="Test only this band, session, device, hand or subject. Repeatable."),
    ] = None,
    gallery: Annotated[
        list[str] | None,
        Option(metavar="SET|FIELD=VALUE", help="Enrol another set, or a selection of either set. Repeatable."),
    ] = None,
    pair_list: Annotated[Path | None, Option(metavar="FILE", help="Score only these pairs: two paths a line.")] = None,
    name: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="For tables: one for each model, or one for all if they are repeats."),
    ] = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="Test on this recipe's variants instead.")] = None,
    set: Annotated[Path | None, Option(metavar="DIR", help="Where the run's set is now, if it has moved.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Test N random images, and every original.")] = None,
    zhou: Annotated[
        bool | None, Option(help="Zhou's tests at new angles and noise levels.  [default: where there are variants]")
    ] = None,
    border: Annotated[str, Option(metavar="photo|mirror|black", help="What Zhou's turns bring into view.")] = "photo",
    pairs: Annotated[bool, Option(help="Score all pairs, for the EER, TAR and ROC.")] = True,
    out: Annotated[Path | None, Option(metavar="FILE.json", help="Write the results, for `table` and `plot`.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Write the table: .csv, .md, .tex or .txt.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw an overview: .png, .pdf or .svg.  [default: in the first run]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure runs, vectors or scores: rank-1, and EER and TAR over all pairs. A run's results are also kept in it."""
    from palmaug.evaluation.text import describe
    from palmaug.system.files import to_json

    options: dict[str, Any] = {"on": on, "split": split, "part": part, "select": _selection(select or [])}
    options |= {"gallery": _gallery(gallery or []), "pair_list": pair_list, "recipe": recipe, "set": set}
    options |= {
        "sample": sample,
        "zhou": zhou,
        "border": border,
        "pairs": pairs,
        "out": out,
        "table": table,
        "plot": plot,
    }
    names = [as_text(each) for each in name] if name else None
    with bars() as progress:
        results, files, notes = palmaug.evaluate_all(
            runs or [], embeddings or [], name=names, progress=progress, **options
        )
    if as_json:
        print(to_json(results if len(results) > 1 else results[0]).decode(), end="")
        notes += dict.fromkeys(f"caution: {result.caveat}" for result in results if result.caveat)
    else:
        together = [palmaug.table(results).rstrip()] if len(results) > 1 else []
        print(printable("\n\n".join([*map(describe, results), *together])))
    for note in notes:
        say(note)
    if files:
        say(f"wrote {', '.join(map(str, files))}")


def _selection(assignments: list[str]) -> dict[str, list[str]] | None:
    selection: dict[str, list[str]] = {}
    for assignment in assignments:
        field, equals, values = as_text(assignment).partition("=")
        if not equals:
            raise PalmaugError(f"a selection is FIELD=VALUE, such as band=940 or session=1,2, and not {assignment!r}")
        selection.setdefault(field.strip().lower(), []).extend(value.strip() for value in values.split(","))
    return selection or None


def _gallery(words: list[str]) -> object:
    """A set, a selection of the tested set, or a selection of another."""
    sets = [word for word in words if "=" not in word or Path(word).is_dir()]
    if len(sets) > 1:
        raise PalmaugError(f"--gallery takes one set, and {sets[0]} and {sets[1]} were given")
    selection = _selection([word for word in words if word not in sets])
    return palmaug.open(sets[0], select=selection) if sets else selection


def table(
    results: ResultFiles,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it there: .csv, .md, .tex or .txt.")] = None,
    format: Annotated[
        str | None, Option(metavar="text|csv|markdown|latex", help="[default: by --out, or text]")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="set|condition", help="A row for each method, and columns for each test.")
    ] = None,
    figures: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Such as eer,tar@1e-6,rank-1,tpir@1e-2. Repeatable.")
    ] = None,
    decimals: Annotated[int | None, Option(metavar="N", help="Of every rate.")] = None,
    intervals: Annotated[bool, Option("--intervals", help="Add the 95 % intervals.")] = False,
    bold: Annotated[bool, Option(help="Set the best method on each test in bold.")] = True,
) -> None:
    """Make one table of saved results. Repeats of one name on one test are averaged."""
    options: dict[str, Any] = {"format": format, "out": out, "columns": columns, "decimals": decimals}
    names = [name for each in figures for name in each.split(",")] if figures else None
    print(printable(palmaug.table(results, figures=names, intervals=intervals, bold=bold, **options)), end="")
    if out:
        say(f"wrote {out}")


def plot(
    results: ResultFiles,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .pdf, .svg or .png.")],
    kind: Annotated[str, Option(metavar="det|roc|cmc|scores|worst|all", help="What to draw.")] = "det",
    width: Annotated[float, Option(metavar="INCHES", help="The default fits one of two columns.")] = 3.5,
) -> None:
    """Draw saved results for a paper."""
    say(f"wrote {palmaug.plot(results, kind, out, width=width)}")  # type: ignore[arg-type]


def identify(
    run: Annotated[str, Argument(help="A trained run; with --gallery, also linecode or compcode.")],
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
    run: Annotated[str | None, Option("--run", metavar="RUN", help="A run, or linecode.  [default: compcode]")] = None,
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
    elif run and run != result.model:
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
    bfloat16: Annotated[
        bool, Option("--bfloat16", help="Train cnn twice as fast, if the processor has bfloat16; else far slower.")
    ] = False,
    input: Annotated[str | None, Option(metavar="raw|roi", help="As for build.")] = None,
    layout: Annotated[str | None, Option(metavar="NAME", help="As for build.")] = None,
    pattern: Annotated[str | None, Option(metavar="TEXT", help="As for build.")] = None,
    labels: Annotated[Path | None, Option(metavar="CSV", help="As for build.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would run.")] = False,
) -> None:
    """Go from photos to a report with a paper's tables beside ours."""
    from palmaug.papers.reproduction import REPORT

    options: dict[str, Any] = {"input": input, "layout": layout, "pattern": pattern, "labels": labels}
    options |= {"palms": palms, "repeats": repeats, "effort": effort, "bfloat16": bfloat16, "dry_run": dry_run}
    with bars() as progress:
        report = palmaug.reproduce(paper, src, out, table, announce=say, progress=progress, **options)
    if not dry_run:
        print(printable(report.markdown()), end="")
        say(f"wrote {out / REPORT}")


COMMANDS = {
    "eval": evaluate,
    "table": table,
    "plot": plot,
    "identify": identify,
    "compare": compare,
    "reproduce": reproduce,
}
