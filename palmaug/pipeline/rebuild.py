"""Making someone else's set again, from their manifest and one's own copy of the photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError, counted, some
from palmaug.pipeline.cropper import Cropper, cropper_of
from palmaug.pipeline.shards import assemble, check_room
from palmaug.pipeline.workers import Workers
from palmaug.pipeline.workspace import Files, PhotoFile, Workspace, in_tasks
from palmaug.progress import Progress, silent
from palmaug.sources.paths import PathIndex
from palmaug.sources.photos.scan import find_photos, hash_files
from palmaug.sources.source import Source
from palmaug.splits.protocols import check_default_split
from palmaug.store.folder import earlier, lock_set
from palmaug.store.manifest import MANIFEST, Manifest, Plan, digest, read_plan
from palmaug.system.files import StrPath
from palmaug.system.guards import check_outside

LISTED = 100  # missing or changed photos that the error names
MAX_CANDIDATES = 4  # files that are tried for a photo whose bytes are nowhere


def rebuild(
    manifest: StrPath,
    src: StrPath | None,
    out: StrPath,
    *,
    lazy: bool | None = None,
    allow_missing: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Make the very set that a manifest describes, with its fingerprint and default split, from your own photos.

    Photos are found by content, so their names don't matter. One that was converted, say to PNG, is found by its
    name and taken if its ROI comes out the same. No path in the manifest is ever opened.

    Parameters
    ----------
    manifest : path
        A `manifest.json`, or the folder that holds one.
    src : path or None
        The folder of photos; None for a set of generated palms alone.
    out : path
        A new or empty folder. The same call again finishes an interrupted rebuild.
    lazy : bool, optional
        Overrides the manifest's choice between a lazy and a stored set.
    allow_missing : bool
        Build without the photos that `src` lacks. The others keep their labels and parts, and the set records what
        is absent and has a fingerprint of its own.
    jobs, scheduler, progress
        As for `palmaug.build`.

    Returns
    -------
    Manifest

    Examples
    --------
    >>> copy = palmaug.rebuild("shards/manifest.json", "photos", "copy", lazy=True, jobs=1)
    >>> copy.fingerprint == palmaug.info("shards").fingerprint
    True
    """
    path, folder, out = Path(manifest), Path(src) if src else None, Path(out).absolute()
    given = read_plan(path / MANIFEST if path.is_dir() else path, Manifest)
    plan = given.plan(lazy=given.lazy if lazy is None else lazy)
    check_default_split(plan.sources, plan.recipe.split, format_1=plan.format_1)
    wanted = [source for source in plan.sources if source.ok and not source.synthetic]
    if wanted and not folder:
        raise PalmaugError(
            f"the manifest's set has {counted(len(wanted), 'real photo')}; say where they are with --src"
        )
    if folder:
        check_outside(out, folder)
    with lock_set(out), Workers(jobs, scheduler, len(plan.members())) as workers:
        space = Workspace(folder, {}, out, workers, progress)
        files, changed = _locate(plan, wanted, folder, space) if folder and wanted else ({}, set())
        if lost := [source.path for source in wanted if source.path not in files]:
            if not (allow_missing and files):
                raise _lacking(folder, lost, changed, len(wanted))
            plan = _without(plan, set(lost), changed)
        check_room(out, earlier(out, plan) or plan)
        return assemble(plan, replace(space, files=files))


def _locate(plan: Plan, wanted: Sequence[Source], src: Path, space: Workspace) -> tuple[Files, set[str]]:
    """The file of each photo that can be found, and the photos for which a file of like name gives another ROI."""
    paths = find_photos(src)
    hashes = hash_files(list(paths.values()), space.progress)
    here = {
        name: PhotoFile(paths[name], each) for name, each in zip(paths, hashes, strict=True) if isinstance(each, str)
    }
    by_content = {file.sha256: file for file in here.values()}
    files = {source.path: by_content[source.sha256] for source in wanted if source.sha256 in by_content}

    known = {source.sha256 for source in plan.sources}
    others = PathIndex([name for name, file in here.items() if file.sha256 not in known])
    doubtful = []
    for source in (source for source in wanted if source.path not in files):
        if 0 < len(names := others.alike(source.path)) <= MAX_CANDIDATES:
            doubtful.append((source, [here[name] for name in names]))
    tasks = [(cropper_of(plan), share) for share in in_tasks(doubtful)]
    for done, same in enumerate(space.run(_with_the_same_roi, tasks) if tasks else (), 1):
        files |= same
        space.progress("comparing", done, len(tasks))
    return files, {source.path for source, _ in doubtful if source.path not in files}


def _with_the_same_roi(cropper: Cropper, doubtful: Sequence[tuple[Source, Sequence[PhotoFile]]]) -> Files:
    def gives_roi(source: Source, file: PhotoFile) -> bool:
        roi: np.ndarray | None = cropper.crop(source, file).picture
        return roi is not None and digest(roi) == source.roi_digest

    return {source.path: file for source, files in doubtful for file in files if gives_roi(source, file)}


def _lacking(src: Path | None, lost: Sequence[str], changed: set[str], wanted: int) -> PalmaugError:
    kinds = {"changed": [path for path in lost if path in changed], "missing": [p for p in lost if p not in changed]}
    lines = [f"{src} lacks {len(lost):,} of the manifest's {wanted:,} photos, so nothing was written"]
    lines += [f"{kind}: {some(paths, LISTED)}" for kind, paths in kinds.items() if paths]
    if len(lost) < wanted:
        lines.append("--allow-missing builds the rest, and records what is absent")
    return PalmaugError("\n".join(lines))


def _without(plan: Plan, lost: set[str], changed: set[str]) -> Plan:
    def absent(source: Source) -> Source:
        cause = "its file in this copy gives another ROI" if source.path in changed else "this copy lacks it"
        return source.having(status="absent", reason=f"absent: {cause}")

    return plan.plan(sources=tuple(absent(source) if source.path in lost else source for source in plan.sources))
