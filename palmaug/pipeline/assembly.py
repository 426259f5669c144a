"""Carrying out a plan: make the shards that are missing, then the default split, then the manifest."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from palmaug.errors import PalmaugError, some
from palmaug.pipeline.shard_task import write_pixels
from palmaug.pipeline.workers import Workers
from palmaug.progress import Progress
from palmaug.recipe.variants import table
from palmaug.sources.source import Source
from palmaug.sources.survey import nothing_usable
from palmaug.splits.split_files import write_default_split
from palmaug.store.folder import claim, earlier
from palmaug.store.manifest import MANIFEST, PLAN, Manifest, Plan, Shard, fingerprint, palms_of
from palmaug.store.shard import pixel_offset, recall, seal
from palmaug.store.verification import glance
from palmaug.system.files import cannot_write, check_space, publish, to_json, write_atomic

Finished = dict[str, tuple[Shard, list[Source]]]


def check_room(out: Path, plan: Plan) -> None:
    advice = "free some" + ("" if plan.lazy else ", or pass --lazy to store the ROIs alone")
    check_space(out, plan.size_on_disk(without=_finished(out, plan)), advice)


def assemble(plan: Plan, src: Path, files: Sequence[Path], out: Path, workers: Workers, progress: Progress) -> Manifest:
    """Bring `out` to the whole set from wherever an earlier run left it. `files` are the plan's sources on disk."""
    with claim(out):
        found = earlier(out, plan)
        if found is None:
            write_atomic(out / PLAN, to_json(plan))
        plan = found or plan
        shards, sources = _make_shards(plan, src, files, out, workers, progress)
        if not shards:
            (out / PLAN).unlink()
            raise nothing_usable(sources)
        manifest = Manifest(
            **plan.settings(sources=tuple(sources)),
            fingerprint=fingerprint(sources),
            palms=palms_of(sources),
            variants=tuple(table(plan.recipe.variants)),
            shards=tuple(shards),
        )
        write_default_split(out, manifest)
        if manifest != found:
            write_atomic(out / MANIFEST, to_json(manifest))
        if (out / PLAN).exists():
            (out / PLAN).unlink()
    return manifest


def _finished(out: Path, plan: Plan) -> Finished:
    """The shards that need not be made again."""
    members = plan.members()
    if isinstance(plan, Manifest):
        whole = [shard for shard in plan.shards if not glance(out, shard)]
        return {shard.file: (shard, [plan.sources[index] for index in members[shard.file]]) for shard in whole}
    finished = {}
    for file, indices in members.items():
        with contextlib.suppress(OSError, KeyError, ValueError):  # missing or damaged, so it is made again
            shard, sources = recall(out / file)
            if [source.sha256 for source in sources] == [plan.sources[index].sha256 for index in indices]:
                finished[file] = shard, sources
    return finished


def _make_shards(
    plan: Plan, src: Path, files: Sequence[Path], out: Path, workers: Workers, progress: Progress
) -> tuple[list[Shard], list[Source]]:
    members, finished, sources = plan.members(), _finished(out, plan), list(plan.sources)
    members = {file: indices for file, indices in members.items() if any(sources[index].ok for index in indices)}
    tasks = [
        (plan.plan(sources=tuple(sources[k] for k in ks)), [files[k] for k in ks], out / file, pixel_offset())
        for file, ks in members.items()
        if file not in finished
    ]
    written = workers.run(write_pixels, tasks, [src, out / (MANIFEST if isinstance(plan, Manifest) else PLAN)])
    shards, labels = [], dict[str | None, int]()
    done, total = 0, sum(map(len, members.values()))
    for file, indices in members.items():
        progress("building", done, total)
        partial, results = (None, finished[file][1]) if file in finished else next(written)
        results = [
            each.having(label=labels.setdefault(each.palm, len(labels))) if each.ok else each for each in results
        ]
        _check_recorded([sources[index] for index in indices], results)
        if partial is None:
            shards.append(finished[file][0])
        elif any(source.ok for source in results):
            try:
                seal(partial, plan, indices, results)
                publish(partial, out / file)
            except OSError as error:
                raise cannot_write(out / file, error) from None
            shards.append(recall(out / file)[0])
        for index, source in zip(indices, results, strict=True):
            sources[index] = source
        done += len(indices)
    next(written, None)  # lets the workers go without being killed
    progress("building", total, total)
    return shards, sources


def _check_recorded(recorded: Sequence[Source], made: Sequence[Source]) -> None:
    """A photo that a manifest describes must come out as it says."""
    pairs = [(old, new) for old, new in zip(recorded, made, strict=True) if old.digest]
    if paths := [old.path for old, new in pairs if not new.ok or old.roi_digest != new.roi_digest]:
        cause = "the manifest was edited, or this Pillow decodes them differently"
        raise PalmaugError(f"the ROIs of {some(paths)} are not those in the manifest: {cause}")
    if paths := [old.path for old, new in pairs if old.digest != new.digest]:
        raise PalmaugError(
            f"the variants of {some(paths)} are not those in the manifest: its recipe or seed was edited"
        )
