"""`build`: from a folder of photos to a set. Find, crop, augment, write."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Literal

from msgspec import structs

from palmaug.pipeline.arguments import arguments
from palmaug.pipeline.cropper import cropper_of
from palmaug.pipeline.offer_check import with_marks
from palmaug.pipeline.sample_check import SampleCheck, check_sample
from palmaug.pipeline.second_look import revised_plan
from palmaug.pipeline.shards import assemble, check_room, sharded
from palmaug.pipeline.workers import Workers
from palmaug.pipeline.workspace import Workspace, files_of
from palmaug.progress import Progress, silent
from palmaug.recipe import recipes
from palmaug.recipe.recipes import Count, Finder, Hand, Input, Recipe, Seed
from palmaug.recipe.split_rule import Protocol
from palmaug.reports.review import Round, check_review, write_review
from palmaug.sources.labels.offers import Undecided
from palmaug.sources.source import Identity
from palmaug.sources.survey import Survey, nothing_usable, survey
from palmaug.splits.parts import PARTS
from palmaug.splits.protocols import check_default_split
from palmaug.splits.split_files import DEFAULT, read_split
from palmaug.store.folder import earlier, lock_set
from palmaug.store.images import rois_of
from palmaug.store.manifest import Manifest, Plan, read_manifest
from palmaug.system.files import StrPath, checked
from palmaug.system.guards import check_output


def build(
    src: StrPath,
    out: StrPath,
    recipe: StrPath | Recipe = "paper",
    *,
    input: Input | None = None,
    layout: str | None = None,
    pattern: str | None = None,
    labels: StrPath | None = None,
    hand: Hand | None = None,
    max_per_palm: int | None = None,
    max_palms: int | None = None,
    size: int | None = None,
    finder: Finder | None = None,
    colour: bool = False,
    mirror: Hand | None = None,
    turn: Literal[0, 90, 180, 270] | None = None,
    protocol: Protocol | None = None,
    train_session: str | None = None,
    seed: int = 0,
    lazy: bool = False,
    reuse: StrPath | None = None,
    check: bool = True,
    shard_photos: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    review: StrPath | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Plan:
    """Crop and augment the photos under `src` into a set of HDF5 shards.

    The same call again finishes an interrupted build, and on a finished set remakes only missing shards.

    Parameters
    ----------
    src : path
        The folder of photos. It is only read.
    out : path
        A new or empty folder.
    recipe : name, path or Recipe
        Which photos, ROI, variants and default split: `paper`, `open-set`, another shipped name, or a TOML file.
        The options from `hand` to `train_session` override it.
    input : {"raw", "roi"}, optional
        With `roi`, each picture is taken as a finished crop.
    layout, pattern : str, optional
        Who is who, where the names leave doubt: a known database's name, or a pattern such as
        `"{subject}/{hand}_{session}_{capture}"`.
    labels : path, optional
        A CSV file that gives photos their palms, or corrects some of them.
    hand : {"left", "right"}, optional
        Keep only these hands.
    max_per_palm, max_palms : int, optional
        Keep each palm's first photos; keep the first palms.
    size : int, optional
        The images' side in pixels, from 16 to 512.
    finder : {"auto", "outline", "landmarks", "both"}, optional
        How hands are found. `auto` takes the one that suits a sample of the photos; `both` chooses for each photo.
    colour : bool
        Keep RGB. Otherwise images are grey.
    mirror : {"left", "right"}, optional
        Mirror these hands into the other side's.
    turn : {90, 180, 270}, optional
        Turn every ROI by so many degrees anticlockwise, to set other people's crops upright.
    protocol, train_session : str, optional
        The default split's protocol, and the session that trains; see `palmaug.split`.
    seed : int
        Of the noise, the drawn parameters, generated palms and the default split.
    lazy : bool
        Store the ROIs alone, and make the variants when they are read. The images are the same.
    reuse : path, optional
        An earlier set of these photos. Those that are unchanged keep its crops and its default split's parts. Its
        protocol stands, unless `protocol` or `train_session` is given.
    check : bool
        Stop if most of a sample shows no hand, or shows whole hands where crops were promised.
    shard_photos : int, optional
        Photos in a shard. It changes no pixel.
    jobs : int, optional
        Processes; -1 is every core. By default one a core, up to 8.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    review : path, optional
        Also write an HTML page on which to see and correct the crops and labels.
    dry_run : bool
        Write nothing, and return what would be built.
    progress : callable, optional
        Called with a stage's name, the units done and the units in all.

    Returns
    -------
    Manifest
        Or, with `dry_run`, the `Plan`.

    Examples
    --------
    >>> palmaug.build("photos", "small", "originals", size=32, max_palms=2, jobs=1)
    <palmaug Manifest: 16 photos of 2 palms, recipe originals>
    """
    src, out, labels = Path(src), Path(out).absolute(), Path(labels) if labels else None
    select = {"hand": hand, "max_per_palm": max_per_palm, "max_palms": max_palms}
    roi = {"size": size, "finder": finder, "colour": colour or None, "mirror": mirror, "turn": turn}
    split = {"protocol": protocol, "train_session": train_session}
    settings = recipes.amend(recipes.load(recipe), "select", **select)
    settings = recipes.amend(recipes.amend(settings, "roi", **roi), "split", **split)
    seed, input = checked(seed, Seed, "seed"), checked(input, Input | None, "input")  # type: ignore[arg-type]
    shard_photos = checked(shard_photos, Count | None, "shard_photos")  # type: ignore[arg-type]
    check_output(out, src=src)
    check_review(review, src, out)
    old = read_manifest(reuse) if reuse else None
    if old and not (protocol or train_session):  # by another rule, photos that were tested would train
        settings = structs.replace(settings, split=old.recipe.split)

    try:
        found = survey(
            src, settings.select, input, layout, labels, progress, pattern=pattern,
            first_session=settings.split.train_session,
        )  # fmt: skip
    except Undecided as stop:
        roi_of_sample = structs.replace(settings.roi, finder="outline") if dry_run else settings.roi  # fetches nothing
        raise with_marks(stop, src, roi_of_sample, input or "raw", jobs, progress) from None
    plan = _plan(found, settings, seed, input or "raw", lazy)
    plan = sharded(_reusing(plan, Path(reuse), old) if reuse and old else plan, shard_photos)
    begun, files = earlier(out, plan), files_of(found)
    if not begun:
        check_default_split(plan.sources, settings.split)  # refuses now what could not be split later
    if dry_run:
        with Workers(jobs, None, 1) as workers:
            space = Workspace(src, files, out, workers, progress)
            return _with_finder(plan, check_sample(cropper_of(plan), plan.sources, space, only_vote=True))
    check_room(out, begun or plan)

    options = arguments(
        recipe, input=input, layout=layout, pattern=pattern, **select, **roi, **split, seed=seed or None, lazy=lazy,
        no_check=not check,
    )  # fmt: skip
    this_round = Round(
        command="build", options=options, src=src, out=out, roi=settings.roi, input=plan.input, labels=labels,
        white=plan.white, rois=None,
    )  # fmt: skip
    with lock_set(out), Workers(jobs, scheduler, len(plan.members())) as workers:
        space = Workspace(src, files, out, workers, progress)
        if not begun:
            sample = check_sample(cropper_of(plan), plan.sources, space)
            if check and sample.objection:
                if review:
                    stopped = replace(this_round, notes=[str(sample.objection)])
                    write_review(Path(review), sample.sources, found.files, stopped)
                raise sample.objection
            plan = _with_finder(plan, sample).plan(sources=sample.known(plan.sources))
        manifest = assemble(plan, space, functools.partial(revised_plan, found, space))
    if review:
        this_round = replace(this_round, rois=rois_of(out, manifest), notes=manifest.notes)
        write_review(Path(review), manifest.sources, found.files, this_round)
    return manifest


def _plan(found: Survey, recipe: Recipe, seed: int, input: Input, lazy: bool) -> Plan:
    if not any(source.ok for source in found.sources):
        raise nothing_usable(found.sources)
    # A quarter of the side covers any turn, so every set can be tested on turned crops. Half covers any shift too.
    margin = 0 if input == "roi" else recipe.roi.size // (2 if recipe.roi.border == "photo" else 4)
    return Plan(
        recipe=recipe, seed=seed, input=input, lazy=lazy, layout=found.layout, notes=tuple(found.notes),
        white=found.white, margin=margin, sources=tuple(found.sources),
    )  # fmt: skip


def _with_finder(plan: Plan, sample: SampleCheck) -> Plan:
    recipe = structs.replace(plan.recipe, roi=sample.cropper.settings)
    return plan.plan(recipe=recipe, notes=(*plan.notes, *sample.notes))


def _reusing(plan: Plan, earlier_set: Path, old: Manifest) -> Plan:
    """The plan with the earlier set's finder, and with its geometry and default part for each unchanged photo."""
    split = read_split(earlier_set, old, DEFAULT)
    parts = {index: part for part in (*PARTS, "unused") for index in getattr(split, part)}
    known = {old.sources[index].sha256: (old.sources[index], parts.get(index)) for index in old.photos}
    roi, old_roi = plan.recipe.roi, old.recipe.roi
    if roi.finder == "auto" and old.finder:
        roi = structs.replace(roi, finder=old.finder)
    if roi.rectify is None and old.finder:
        roi = structs.replace(roi, rectify=bool(old_roi.rectify))
    same_search = (plan.input, plan.white, roi.offset, roi.side) == (old.input, old.white, old_roi.offset, old_roi.side)
    same_search &= plan.input == "roi" or (roi.finder, roi.rectify) == (old.finder, bool(old_roi.rectify))
    same_rule = plan.recipe.split == old.recipe.split
    notes = [] if same_rule else ["the default split follows another rule than the earlier set's, so it is drawn anew"]

    sources = []
    for source in plan.sources:
        if source.ok and source.sha256 in known:
            before, part = known[source.sha256]
            if same_search and (source.valleys, source.ordered) == (before.valleys, before.ordered):
                source = source.having(
                    geometry=before.geometry, confidence=before.confidence, seen_hand=before.seen_hand
                )
            if same_rule and _whose(source) in (_whose(before), _whose(before.as_named())):
                source = source.having(kept_part=part)
        sources.append(source)
    return plan.plan(recipe=structs.replace(plan.recipe, roi=roi), sources=tuple(sources), notes=(*plan.notes, *notes))


def _whose(photo: Identity) -> tuple[str | None, ...]:
    return photo.palm, photo.subject, photo.session, photo.part
