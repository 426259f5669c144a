"""Carrying out a plan: make the shards that are missing, then the default split, then the manifest.

A worker writes one shard's pixels. The parent takes the results in order, since only then are the labels known, and
seals each shard.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from palmaug.errors import PalmaugError, some
from palmaug.pipeline.cropper import Cropped, cropper_of
from palmaug.pipeline.generated import draw
from palmaug.pipeline.workspace import Files, Workspace
from palmaug.recipe.recipes import Roi, middle
from palmaug.recipe.variants import photo_key, table
from palmaug.sources.labels.identity import NoIdentities
from palmaug.sources.source import Source
from palmaug.sources.survey import nothing_usable
from palmaug.splits.split_files import write_default_split
from palmaug.store.folder import earlier
from palmaug.store.manifest import MANIFEST, PLAN, Manifest, Plan, Shard, digest, fingerprint, palms_of
from palmaug.store.shard import SURROUNDINGS, THUMBNAILS, pixel_offset, recall, seal, with_findings
from palmaug.store.shard_checks import quick_check
from palmaug.system.files import cannot_write, partial_name, publish, to_json, write_atomic
from palmaug.system.folders import check_space
from palmaug.system.pixel_writer import PixelWriter

SHARD_BYTES = 128 << 20
MAX_SHARD_PHOTOS, MAX_SHARD_GENERATED = 64, 2048  # few enough to keep every worker busy to the end

Described = dict[int, np.ndarray]  # the audit's code of each ROI, by its source's index
Revise = Callable[[Manifest, Described], Plan]
Finished = dict[str, tuple[Shard, list[Source]]]


class Written(NamedTuple):
    partial: Path  # holds the images, and nothing else yet
    sources: list[Source]
    extras: dict[str, np.ndarray]  # the shard's further datasets
    described: Sequence[np.ndarray]  # the audit's code of each photo's ROI, if that was asked for


def sharded(plan: Plan, photos: int | None) -> Plan:
    """The plan with a shard for each source: `photos` to a shard, and generated palms in shards of their own."""
    fitting = max(1, SHARD_BYTES // (plan.photo_bytes + plan.surroundings_bytes))
    sources, first = list(plan.sources), 0
    for synthetic, most in ((False, MAX_SHARD_PHOTOS), (True, MAX_SHARD_GENERATED)):
        indices = [index for index in plan.photos if sources[index].synthetic == synthetic]
        count = photos or min(fitting, most)
        for place, index in enumerate(indices):
            sources[index] = sources[index].having(shard=first + place // count)
        first += -(-len(indices) // count)
    return plan.plan(sources=tuple(sources))


def check_room(out: Path, plan: Plan) -> None:
    advice = "free some" + ("" if plan.lazy else ", or pass --lazy to store the ROIs alone")
    check_space(out, plan.size_on_disk(without=_finished(out, plan)), advice)


def assemble(plan: Plan, space: Workspace, revise: Revise | None = None) -> Manifest:
    """Bring the locked output folder to the whole set from wherever an earlier run left it.

    `revise` looks at a new set once its shards exist. Where it changes photos or labels, those shards are made again.
    """
    out, found = space.out, earlier(space.out, plan)
    if found is None:
        write_atomic(out / PLAN, to_json(plan))
    revise = None if isinstance(found, Manifest) else revise
    try:
        manifest, described = _make_shards(found or plan, space, describe=revise is not None)
        if revise:
            manifest = _as_revised(manifest, revise(manifest, described), space)
    except NoIdentities:  # the same command would fail again, and a corrected one needs the folder empty
        for name in [*plan.members(), PLAN]:
            (out / name).unlink(missing_ok=True)
        raise
    write_default_split(out, manifest)
    if not isinstance(found, Manifest) or manifest.shards != found.shards:
        write_atomic(out / MANIFEST, to_json(manifest))
    (out / PLAN).unlink(missing_ok=True)
    return manifest


def _as_revised(manifest: Manifest, revised: Plan, space: Workspace) -> Manifest:
    if all(_outcome(old) == _outcome(new) for old, new in zip(manifest.sources, revised.sources, strict=True)):
        return _manifest(revised, revised.sources, manifest.shards)
    write_atomic(space.out / PLAN, to_json(revised))
    return _make_shards(revised, space)[0]


def _make_shards(plan: Plan, space: Workspace, describe: bool = False) -> tuple[Manifest, Described]:
    out, progress = space.out, space.progress
    members, finished, sources = plan.members(), _finished(out, plan), list(plan.sources)
    shares = {file: [sources[index] for index in indices] for file, indices in members.items() if file not in finished}
    tasks = {
        file: (plan.plan(sources=tuple(share)), space.files_for(share), out / file, pixel_offset(), describe)
        for file, share in shares.items()
        if any(source.ok for source in share)
    }
    results = space.run(_write_pixels, list(tasks.values()), out / (MANIFEST if isinstance(plan, Manifest) else PLAN))
    labels = {source.palm: source.label for source in sources if source.label is not None}
    shards, described, done, total = [], Described(), 0, sum(map(len, members.values()))
    for file, indices in members.items():
        progress("building", done, total)
        written = next(results) if file in tasks else None
        made = written.sources if written else finished[file][1] if file in finished else shares[file]
        made = [each.having(label=labels.setdefault(each.palm, len(labels))) if each.ok else each for each in made]
        _check_recorded([sources[index] for index in indices], made)
        if not any(source.ok for source in made):
            (out / file).unlink(missing_ok=True)  # it may have held photos that were left out since
        elif written:
            shards.append(_publish(written._replace(sources=made), plan, indices, out / file))
            used = (index for index, source in zip(indices, made, strict=True) if source.ok)
            described.update(zip(used, written.described, strict=False))
        else:
            shards.append(finished[file][0])
        for index, source in zip(indices, made, strict=True):
            sources[index] = source
        done += len(indices)
    next(results, None)  # lets the workers go without being killed
    progress("building", total, total)
    if not any(source.ok and not source.synthetic for source in sources) and not sources[0].synthetic:
        raise nothing_usable([source for source in sources if not source.synthetic])
    return _manifest(plan, sources, shards), described


def _finished(out: Path, plan: Plan) -> Finished:
    """The shards that need not be made again."""
    members = plan.members()
    if isinstance(plan, Manifest):
        whole = [shard for shard in plan.shards if not quick_check(out, shard)]
        return {shard.file: (shard, [plan.sources[index] for index in members[shard.file]]) for shard in whole}
    finished = {}
    for file, indices in members.items():
        with contextlib.suppress(OSError, KeyError, ValueError):  # missing or damaged, so it is made again
            shard, sources = recall(out / file)
            pairs = list(zip((plan.sources[index] for index in indices), sources, strict=True))
            if all(_as_planned(planned, made) for planned, made in pairs):
                finished[file] = shard, [with_findings(made, planned) for planned, made in pairs]
    return finished


def _as_planned(planned: Source, made: Source) -> bool:
    undecided = planned.ok and planned.label is None
    return planned.sha256 == made.sha256 and (undecided or _outcome(planned) == _outcome(made))


def _outcome(source: Source) -> tuple[object, ...]:
    return source.status, source.label, source.mirrored, source.identity()


def _manifest(plan: Plan, sources: Sequence[Source], shards: Sequence[Shard]) -> Manifest:
    return Manifest(
        **plan.settings(sources=tuple(sources)),
        fingerprint=fingerprint(sources),
        palms=palms_of(sources),
        variants=tuple(table(plan.recipe.variants)),
        shards=tuple(shards),
    )


def _publish(written: Written, plan: Plan, indices: Sequence[int], path: Path) -> Shard:
    try:
        seal(written.partial, plan, indices, written.sources, written.extras)
        publish(written.partial, path)
    except OSError as error:
        raise cannot_write(path, error) from None
    return recall(path)[0]


def _check_recorded(recorded: Sequence[Source], made: Sequence[Source]) -> None:
    """A photo that a manifest describes must come out as it says."""
    pairs = [(old, new) for old, new in zip(recorded, made, strict=True) if old.ok and old.roi_digest]
    if paths := [old.path for old, new in pairs if not new.ok or old.roi_digest != new.roi_digest]:
        cause = "the manifest was edited, or this Pillow decodes them differently"
        raise PalmaugError(f"the ROIs of {some(paths)} are not those in the manifest: {cause}")
    if paths := [old.path for old, new in pairs if not _same_variants(old, new)]:
        raise PalmaugError(
            f"the variants of {some(paths)} are not those in the manifest: its recipe or seed was edited"
        )


def _same_variants(old: Source, new: Source) -> bool:
    """Only a stored set has the digest of all images."""
    return old.sample_digest == new.sample_digest and (old.digest == new.digest or not (old.digest and new.digest))


def _write_pixels(plan: Plan, files: Files, shard: Path, offset: int, describe: bool) -> Written:
    """Write the images of the plan's sources to a new file beside `shard`, from byte `offset` on."""
    from palmaug.store.sample_digests import sample_digests  # a parent that only hands out tasks needs no Numba

    partial, sources, pictures, thumbnails = partial_name(shard), [], [], []
    try:
        with PixelWriter(partial, offset, plan.photo_bytes, len(plan.photos)) as writer:
            for source, thumbnail, picture in _pictures(plan, files):
                if picture is not None:
                    source = _fill(writer.next_piece(), plan, source, picture)
                    pictures.append(picture)
                    thumbnails += [] if thumbnail is None else [thumbnail]
                sources.append(source)
    except OSError as error:
        raise cannot_write(shard, error) from None
    if pictures and not plan.format_1:
        digests = iter(sample_digests(plan, [source for source in sources if source.ok], np.stack(pictures)))
        sources = [source.having(sample_digest=next(digests)) if source.ok else source for source in sources]
    surrounded = plan.margin and not plan.sources[0].synthetic
    extras = {SURROUNDINGS: pictures if surrounded else [], THUMBNAILS: thumbnails}
    described = describe_rois(np.stack(pictures), plan.recipe.roi) if describe and thumbnails else []
    return Written(partial, sources, {name: np.stack(rows) for name, rows in extras.items() if rows}, described)


def describe_rois(pictures: np.ndarray, settings: Roi) -> list[np.ndarray]:
    """The audit's codes, made by the worker that has the ROIs at hand. They are of the ROIs before any turn."""
    from palmaug.matching import ordinal

    return list(ordinal.describe(np.rot90(middle(pictures, settings.size), -settings.turn // 90, (1, 2))))


def _pictures(plan: Plan, files: Files) -> Iterator[Cropped]:
    """A shard holds either photos or generated palms."""
    if plan.sources[0].synthetic:
        return (Cropped(source, picture=roi) for source, roi in zip(plan.sources, draw(plan), strict=True))
    return cropper_of(plan, plan.margin).crop_all(plan.sources, files)


def _fill(piece: np.ndarray, plan: Plan, source: Source, picture: np.ndarray) -> Source:
    """Put a photo's stored images into `piece`, and give its source their digests."""
    from palmaug.augment.render import render_photo

    recipe = plan.recipe
    stored = piece.reshape(-1, *recipe.roi.shape)
    stored[0] = roi = middle(picture[None], recipe.roi.size)[0]
    source = source.having(roi_digest=digest(stored[0]), digest=None)
    if plan.lazy and not plan.format_1:
        return source
    images = np.empty((recipe.count, *recipe.roi.shape), np.uint8) if plan.lazy else stored
    key = photo_key(plan.seed, str(source.sha256))
    render_photo(recipe, picture if recipe.roi.border == "photo" else np.ascontiguousarray(roi), key, images)
    return source.having(digest=digest(images))
