"""The commands that read photos."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import palmaug
from palmaug.cli.console import bars

Src = Annotated[Path, Option(metavar="DIR", help="The folder of photos. It is only read.")]
Out = Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")]
Recipe = Annotated[
    str,
    Option(
        metavar="NAME|FILE", help="paper, open-set, robust, originals, zhou2018, tongji, iitd, polyu, or a TOML file."
    ),
]
Layout = Annotated[
    str | None,
    Option(metavar="NAME", help="A known database (casia, iitd, tongji, ...) or folders. Default: by the names."),
]
Pattern = Annotated[
    str | None,
    Option(metavar="TEXT", help="Reads who is who from the paths, as in '{subject}/{hand}_{session}_{capture}'."),
]
Labels = Annotated[
    Path | None,
    Option(metavar="CSV", help="A column path, and any of a pattern's fields, new_palm, valleys and skip."),
]
Finder = Annotated[
    Any,
    Option(
        metavar="auto|outline|landmarks|both", parser=str, help="How hands are found. Default: what suits the photos."
    ),
]
Colour = Annotated[bool, Option("--colour", "--color", help="Keep RGB. Default: grey.")]
Mirror = Annotated[Any, Option(metavar="left|right", parser=str, help="Mirror these hands into the other side's.")]
Turn = Annotated[Any, Option(metavar="90|180|270", parser=int, help="Turn every ROI anticlockwise, in degrees.")]
Size = Annotated[int | None, Option(metavar="PIXELS", help="The images' side, in place of the recipe's.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Processes. Default: one a core, up to 8.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Review = Annotated[
    Path | None, Option(metavar="FILE", help="Write an HTML page to see and correct crops. It shows biometrics.")
]


def demo(out: Annotated[Path, Option(metavar="DIR", help="Where everything goes.")] = Path("demo")) -> None:
    """Draw hands, build their set, write a preview, and train and evaluate AR-ELM."""
    from palmaug.cli.summary import describe_set

    with bars() as progress:
        made = palmaug.demo(out, progress=progress)
    print(describe_set(made.set))
    print(f"AR-ELM       {made.evaluation.accuracy_originals:.1f} % of the test photos; see `palmaug eval {made.run}`")
    print(f"preview      {made.preview}")


def build(
    src: Src,
    out: Out,
    recipe: Recipe = "paper",
    input: Annotated[
        Any, Option(metavar="raw|roi", parser=str, help="With roi, take crops as they are. Default: raw.")
    ] = None,
    layout: Layout = None,
    pattern: Pattern = None,
    labels: Labels = None,
    hand: Annotated[Any, Option(metavar="left|right", parser=str, help="Keep these hands only.")] = None,
    max_per_palm: Annotated[int | None, Option(metavar="N", help="Keep each palm's first N photos.")] = None,
    max_palms: Annotated[int | None, Option(metavar="N", help="Keep the first N palms.")] = None,
    size: Size = None,
    finder: Finder = None,
    colour: Colour = False,
    mirror: Mirror = None,
    turn: Turn = None,
    protocol: Annotated[
        Any, Option(metavar="NAME", parser=str, help="Of the default split: photo, session, subject, palm or given.")
    ] = None,
    train_session: Annotated[
        str | None, Option(metavar="NAME", help="The session that the default split trains on.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the variants and the default split.")] = 0,
    lazy: Annotated[bool, Option("--lazy", help="Store the ROIs alone, and make variants when they are read.")] = False,
    reuse: Annotated[
        Path | None, Option(metavar="SET", help="An earlier set, whose crops and parts unchanged photos keep.")
    ] = None,
    check: Annotated[
        bool, Option(help="Stop if most of a sample is not the kind of picture that --input says.")
    ] = True,
    shard_photos: Annotated[int | None, Option(metavar="N", help="Photos a shard. Default: about 128 MiB.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    review: Review = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print what would be built, and write nothing.")] = False,
) -> None:
    """Crop and augment photos into a set of HDF5 shards. Run it again to finish an interrupted build."""
    started = time.perf_counter()
    from palmaug.cli.summary import describe_plan, describe_set

    with bars() as progress:
        plan = palmaug.build(
            src, out, recipe, input=input, layout=layout, pattern=pattern, labels=labels, hand=hand,
            max_per_palm=max_per_palm, max_palms=max_palms, size=size, finder=finder, colour=colour, mirror=mirror,
            turn=turn, protocol=protocol, train_session=train_session, seed=seed, lazy=lazy, reuse=reuse, check=check,
            shard_photos=shard_photos, jobs=jobs, scheduler=scheduler, review=review, dry_run=dry_run,
            progress=progress,
        )  # fmt: skip
    print(describe_plan(plan) if dry_run else describe_set(out, time.perf_counter() - started))


def roi(
    src: Src,
    out: Out,
    size: Annotated[int, Option(metavar="PIXELS", help="The crops' side.")] = 128,
    recipe: Annotated[str, Option(metavar="NAME|FILE", help="Gives the selection and the geometry.")] = "originals",
    layout: Layout = None,
    pattern: Pattern = None,
    labels: Labels = None,
    finder: Finder = None,
    colour: Colour = False,
    mirror: Mirror = None,
    turn: Turn = None,
    jobs: Jobs = None,
    review: Review = None,
) -> None:
    """Only crop: write OUT/<palm>/<photo>.png. The photos need no identities."""
    from palmaug.cli.summary import describe_crops

    with bars() as progress:
        found = palmaug.write_rois(
            src, out, size=size, recipe=recipe, layout=layout, pattern=pattern, labels=labels, finder=finder,
            colour=colour, mirror=mirror, turn=turn, jobs=jobs, review=review, progress=progress,
        )  # fmt: skip
    print(describe_crops(found))


def rebuild(
    manifest: Annotated[Path, Argument(metavar="MANIFEST", help="The manifest.json of the set to make.")],
    out: Out,
    src: Annotated[Path | None, Option(metavar="DIR", help="Your photos. Generated palms alone need none.")] = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Build without the photos that you lack, and record their absence.")
    ] = False,
    lazy: Annotated[bool | None, Option("--lazy/--stored", help="Default: as the manifest's set.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Make the very set that a manifest describes, from your own copy of the photos."""
    started = time.perf_counter()
    from palmaug.cli.summary import describe_set

    with bars() as progress:
        palmaug.rebuild(
            manifest,
            src,
            out,
            lazy=lazy,
            allow_missing=allow_missing,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    print(describe_set(out, time.perf_counter() - started))


def synth(
    palms: Annotated[int, Option(metavar="N", help="How many palms.")],
    out: Out,
    recipe: Annotated[str, Option(metavar="NAME|FILE", help="Gives the variants.")] = "generated",
    samples: Annotated[int | None, Option(metavar="N", help="Captures a palm, in place of the recipe's.")] = None,
    size: Size = None,
    colour: Annotated[bool, Option("--colour", "--color", help="Three equal planes, to go with a colour set.")] = False,
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other palms.")] = 0,
    lazy: Annotated[
        bool, Option("--lazy/--stored", help="Make variants when they are read, or store them all.")
    ] = True,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a set of generated palms. They belong to nobody, so it may be passed on."""
    started = time.perf_counter()
    from palmaug.cli.summary import describe_set

    with bars() as progress:
        palmaug.synth(
            palms, out, recipe, samples=samples, size=size, colour=colour, seed=seed, lazy=lazy, jobs=jobs,
            scheduler=scheduler, progress=progress,
        )  # fmt: skip
    print(describe_set(out, time.perf_counter() - started))


COMMANDS: dict[str, Callable[..., None]] = {command.__name__: command for command in (demo, build, synth, roi, rebuild)}
