"""Making someone else's set again, from their manifest and one's own copy of the photos."""

from pathlib import Path

from palmaug.errors import PalmaugError, some
from palmaug.pipeline.assembly import assemble, check_room
from palmaug.pipeline.workers import Workers
from palmaug.progress import Progress, silent
from palmaug.sources.scan import find_photos, hash_files
from palmaug.splits.protocols import protocol_for
from palmaug.store.folder import earlier
from palmaug.store.manifest import MANIFEST, Manifest, Plan, read_plan
from palmaug.system.files import StrPath, check_outside

LISTED = 100  # missing or changed photos that the error names


def rebuild(
    manifest: StrPath,
    src: StrPath,
    out: StrPath,
    *,
    lazy: bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Build in `out` the set that `manifest` describes, with the same fingerprint and default split.

    Photos are found by content, and no path in the manifest is ever opened. `lazy` overrides the manifest's choice.
    """
    path, src, out = Path(manifest), Path(src), Path(out).absolute()
    given = read_plan(path / MANIFEST if path.is_dir() else path, Manifest)
    plan = given.plan(lazy=given.lazy if lazy is None else lazy)
    protocol_for(plan.sources, plan.recipe.split)
    check_outside(out, src)
    check_room(out, earlier(out, plan) or plan)
    files = _locate(plan, src, progress)
    with Workers(jobs, scheduler, len(plan.members())) as workers:
        return assemble(plan, src, files, out, workers, progress)


def _locate(plan: Plan, src: Path, progress: Progress) -> list[Path]:
    """The file of each source. Skipped ones are never read, so they need none."""
    photos = find_photos(src)
    by_content = dict(zip(hash_files(list(photos.values()), progress), photos.values(), strict=True))
    if lost := [source.path for source in plan.sources if source.ok and source.sha256 not in by_content]:
        kinds = {"changed": [path for path in lost if path in photos], "missing": [p for p in lost if p not in photos]}
        lists = [f"{kind}: {some(paths, LISTED)}" for kind, paths in kinds.items() if paths]
        head = f"{src} lacks {len(lost):,} of the manifest's {len(plan.photos):,} photos, so nothing was written"
        raise PalmaugError("\n".join([head, *lists]))
    return [by_content.get(str(source.sha256), src) for source in plan.sources]
