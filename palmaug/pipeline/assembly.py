"""Carrying out a plan: make the shards that are missing, then the default split, then the manifest."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from palmaug.errors import PalmaugError, some
from palmaug.pipeline.photo_step import Files
from palmaug.pipeline.shard_task import Written, write_pixels
from palmaug.pipeline.workers import Workers
from palmaug.progress import Progress
from palmaug.recipe.variants import table
from palmaug.sources.source import Source
from palmaug.sources.survey import nothing_usable
from palmaug.splits.split_files import write_default_split
from palmaug.store.folder import earlier
from palmaug.store.manifest import MANIFEST, PLAN, Manifest, Plan, Shard, fingerprint, palms_of
from palmaug.store.shard import pixel_offset, recall, seal
from palmaug.store.shard_checks import quick_check
from palmaug.system.files import cannot_write, publish, to_json, write_atomic
from palmaug.system.folders import check_space

SHARD_BYTES = 128 << 20
MAX_SHARD_PHOTOS, MAX_SHARD_GENERATED = 64, 2048  # few enough to keep every worker busy to the end

Finished = dict[str, tuple[Shard, list[Source]]]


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


def assemble(
    plan: Plan, src: Path | None, files: Files, out: Path, workers: Workers, progress: Progress,
    revise: Callable[[Manifest], Plan] | None = None,
) -> Manifest:  # fmt: skip
    """Bring the locked folder `out` to the whole set from wherever an earlier run left it.

    `revise` looks at a new set once its shards exist. Where it changes photos or labels, those shards are made again.
    """
    found = earlier(out, plan)
    if found is None:
        write_atomic(out / PLAN, to_json(plan))
    manifest = _make_shards(found or plan, src, files, out, workers, progress)
    if revise and not isinstance(found, Manifest):
        revised = revise(manifest)
        if list(map(_outcome, revised.sources)) == list(map(_outcome, manifest.sources)):
            manifest = _manifest(revised, revised.sources, manifest.shards)
        else:
            write_atomic(out / PLAN, to_json(revised))
            manifest = _make_shards(revised, src, files, out, workers, progress)
    write_default_split(out, manifest)
    if manifest != found:
        write_atomic(out / MANIFEST, to_json(manifest))
    (out / PLAN).unlink(missing_ok=True)
    return manifest


def _outcome(source: Source) -> tuple[object, ...]:
    return source.status, source.palm, source.label


def _manifest(plan: Plan, sources: Sequence[Source], shards: Sequence[Shard]) -> Manifest:
    return Manifest(
        **plan.settings(sources=tuple(sources)),
        fingerprint=fingerprint(sources),
        palms=palms_of(sources),
        variants=tuple(table(plan.recipe.variants)),
        shards=tuple(shards),
    )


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
                finished[file] = shard, [made.having(copy_of=planned.copy_of) for planned, made in pairs]
    return finished


def _as_planned(planned: Source, made: Source) -> bool:
    undecided = planned.ok and planned.label is None
    return planned.sha256 == made.sha256 and (undecided or _outcome(planned) == _outcome(made))


def _make_shards(
    plan: Plan, src: Path | None, files: Files, out: Path, workers: Workers, progress: Progress
) -> Manifest:
    members, finished, sources = plan.members(), _finished(out, plan), list(plan.sources)
    shares = {file: [sources[index] for index in indices] for file, indices in members.items() if file not in finished}
    tasks = {
        file: (plan.plan(sources=tuple(share)), _files_for(share, files), out / file, pixel_offset())
        for file, share in shares.items()
        if any(source.ok for source in share)
    }
    must_see = [*([src] if src else []), out / (MANIFEST if isinstance(plan, Manifest) else PLAN)]
    results = workers.run(write_pixels, list(tasks.values()), must_see)
    labels = {source.palm: source.label for source in sources if source.label is not None}
    shards, done, total = [], 0, sum(map(len, members.values()))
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
        else:
            shards.append(finished[file][0])
        for index, source in zip(indices, made, strict=True):
            sources[index] = source
        done += len(indices)
    next(results, None)  # lets the workers go without being killed
    progress("building", total, total)
    if not any(source.ok and not source.synthetic for source in sources) and not sources[0].synthetic:
        for name in [*(shard.file for shard in shards), PLAN]:
            (out / name).unlink()
        raise nothing_usable([source for source in sources if not source.synthetic])
    return _manifest(plan, sources, shards)


def _files_for(sources: Sequence[Source], files: Files) -> Files:
    return {source.path: files[source.path] for source in sources if source.ok and not source.synthetic}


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
