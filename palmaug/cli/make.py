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
    str, Option(metavar="NAME|FILE", help="paper, zhou2018, robust, originals, tongji, iitd, polyu, or a TOML file.")
]
Layout = Annotated[
    str | None,
    Option(
        metavar="NAME", help="casia, casia-ms, iitd, tongji, polyu, polyu-ms, mpd or folders. Default: by the names."
    ),
]
Labels = Annotated[
    Path | None,
    Option(metavar="CSV", help="Columns path and palm; optionally subject, hand, session, capture, valleys."),
]
Jobs = Annotated[int | None, Option(metavar="N", help="Processes. Default: one a core, up to 8.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Review = Annotated[
    Path | None, Option(metavar="FILE", help="Write an HTML page of skipped and doubtful photos. It shows biometrics.")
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
    labels: Labels = None,
    hand: Annotated[Any, Option(metavar="left|right", parser=str, help="Keep these hands only.")] = None,
    max_per_palm: Annotated[int | None, Option(metavar="N", help="Keep each palm's first N photos.")] = None,
    max_palms: Annotated[int | None, Option(metavar="N", help="Keep the first N palms.")] = None,
    size: Annotated[int | None, Option(metavar="PIXELS", help="The images' side, in place of the recipe's.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the variants and the default split.")] = 0,
    lazy: Annotated[bool, Option("--lazy", help="Store the ROIs alone, and make variants when they are read.")] = False,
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
            src, out, recipe, input=input, layout=layout, labels=labels, hand=hand, max_per_palm=max_per_palm,
            max_palms=max_palms, size=size, seed=seed, lazy=lazy, shard_photos=shard_photos, jobs=jobs,
            scheduler=scheduler, review=review, dry_run=dry_run, progress=progress,
        )  # fmt: skip
    print(describe_plan(plan) if dry_run else describe_set(out, time.perf_counter() - started))


def roi(
    src: Src,
    out: Out,
    size: Annotated[int, Option(metavar="PIXELS", help="The crops' side.")] = 128,
    recipe: Annotated[str, Option(metavar="NAME|FILE", help="Gives the selection and the geometry.")] = "originals",
    layout: Layout = None,
    labels: Labels = None,
    jobs: Jobs = None,
    review: Review = None,
) -> None:
    """Only crop: write OUT/<palm>/<photo>.png. The photos need no identities."""
    from palmaug.cli.summary import describe_crops

    with bars() as progress:
        found = palmaug.write_rois(
            src,
            out,
            size=size,
            recipe=recipe,
            layout=layout,
            labels=labels,
            jobs=jobs,
            review=review,
            progress=progress,
        )
    print(describe_crops(found))


def rebuild(
    manifest: Annotated[Path, Argument(metavar="MANIFEST", help="The manifest.json of the set to make.")],
    src: Src,
    out: Out,
    lazy: Annotated[bool | None, Option("--lazy/--stored", help="Default: as the manifest's set.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Make the very set that a manifest describes, from your own copy of the photos."""
    started = time.perf_counter()
    from palmaug.cli.summary import describe_set

    with bars() as progress:
        palmaug.rebuild(manifest, src, out, lazy=lazy, jobs=jobs, scheduler=scheduler, progress=progress)
    print(describe_set(out, time.perf_counter() - started))


COMMANDS: dict[str, Callable[..., None]] = {"demo": demo, "build": build, "roi": roi, "rebuild": rebuild}
