"""From a folder of photos to a set: find, crop, augment, write."""

from collections.abc import Sequence
from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.pipeline.assembly import assemble, check_room
from palmaug.pipeline.shard_task import try_crops
from palmaug.pipeline.workers import Workers
from palmaug.progress import Progress, silent
from palmaug.recipe import recipes
from palmaug.recipe.recipes import Count, Hand, Input, Recipe, Seed
from palmaug.reports.review import check_review, write_review
from palmaug.sources.source import Source, by_reason
from palmaug.sources.survey import nothing_usable, survey
from palmaug.splits.protocols import protocol_for
from palmaug.store.folder import earlier
from palmaug.store.manifest import Plan
from palmaug.system.files import StrPath, check_outside, checked

SHARD_BYTES, MAX_SHARD_PHOTOS = 128 << 20, 64  # small enough to keep every job busy to the end
SAMPLE_PHOTOS = 24  # tried before anything is written


def build(
    src: StrPath,
    out: StrPath,
    recipe: StrPath | Recipe = "paper",
    *,
    input: Input | None = None,
    layout: str | None = None,
    labels: StrPath | None = None,
    hand: Hand | None = None,
    max_per_palm: int | None = None,
    max_palms: int | None = None,
    size: int | None = None,
    seed: int = 0,
    lazy: bool = False,
    shard_photos: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    review: StrPath | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Plan:
    """Build the set of the photos under `src` in the folder `out`, and return its `Manifest`.

    The same call again finishes an interrupted build, and on a finished set remakes only missing shards. With
    `dry_run` nothing is written, and the result is the `Plan`. The other arguments are those of `palmaug build`.
    """
    src, out = Path(src), Path(out).absolute()
    recipe = recipes.amend(recipes.load(recipe), "select", hand=hand, max_per_palm=max_per_palm, max_palms=max_palms)
    recipe = recipes.amend(recipe, "roi", size=size)
    seed, input = checked(seed, Seed, "seed"), checked(input, Input | None, "input")  # type: ignore[arg-type]
    shard_photos = checked(shard_photos, Count | None, "shard_photos")  # type: ignore[arg-type]
    check_outside(out, src)
    check_review(review, src)

    found = survey(src, recipe.select, input, layout, Path(labels) if labels else None, progress)
    if not any(source.ok for source in found.sources):
        raise nothing_usable(found.sources)
    protocol_for(found.sources, recipe.split)  # refuses now what could not be split later
    photo_bytes = (1 if lazy else recipe.count) * recipe.roi.size**2
    sources = _sharded(found.sources, shard_photos or max(1, min(SHARD_BYTES // photo_bytes, MAX_SHARD_PHOTOS)))
    notes = tuple(found.notes)
    plan = Plan(
        recipe=recipe, seed=seed, input=input or "raw", lazy=lazy, layout=found.layout, notes=notes, sources=sources
    )
    begun = earlier(out, plan)
    if dry_run:
        return plan
    check_room(out, begun or plan)

    with Workers(jobs, scheduler, len(plan.members())) as workers:
        if not begun and plan.input == "raw":
            _check_hands(plan, src, found.files, workers)
        manifest = assemble(plan, src, found.files, out, workers, progress)
    if review:
        write_review(Path(review), manifest.sources, found.files)
    return manifest


def _sharded(sources: Sequence[Source], photos: int) -> tuple[Source, ...]:
    places = iter(range(len(sources)))
    return tuple(source.having(shard=next(places) // photos) if source.ok else source for source in sources)


def _check_hands(plan: Plan, src: Path, files: Sequence[Path], workers: Workers) -> None:
    """Search a spread sample, and stop if most of it shows no hand."""
    photos = plan.photos
    sample = sorted({photos[k * len(photos) // SAMPLE_PHOTOS] for k in range(SAMPLE_PHOTOS)})
    shares = [share for start in range(workers.count) if (share := sample[start :: workers.count])]
    tasks = [
        ([plan.sources[k] for k in share], [files[k] for k in share], plan.recipe.roi, plan.input) for share in shares
    ]
    tried = [source for share in workers.run(try_crops, tasks, [src]) for source in share]
    readable = [source for source in tried if not str(source.reason).startswith(("unreadable", "too large"))]
    kinds = by_reason(readable)
    refused = sum(map(len, kinds.values()))
    if 2 * refused > len(readable):
        raise PalmaugError(
            f"no hand was found in {refused} of {len(readable)} photos tried "
            f"(most common reason: {max(kinds, key=lambda kind: len(kinds[kind]))})\n"
            "if they are cropped already, pass --input roi; `palmaug roi --review` shows what the search sees"
        )
