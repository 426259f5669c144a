"""Cropping alone: a PNG file for each photo's ROI."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from PIL import Image

from palmaug.pipeline.workers import Workers
from palmaug.progress import Progress, silent
from palmaug.recipe import recipes
from palmaug.recipe.keys import key_of
from palmaug.recipe.recipes import Recipe, Roi
from palmaug.reports.review import check_review, write_review
from palmaug.sources.source import Source
from palmaug.sources.survey import Survey, nothing_usable, survey
from palmaug.system.files import StrPath, check_empty, check_outside, new_folder, to_json

TASK_PHOTOS = 32
MAX_NAME_BYTES = 200
UNLABELLED = "unlabelled"  # the folder of photos whose palms are unknown


def write_rois(
    src: StrPath,
    out: StrPath,
    *,
    size: int = 128,
    recipe: StrPath | Recipe = "originals",
    layout: str | None = None,
    labels: StrPath | None = None,
    jobs: int | None = None,
    review: StrPath | None = None,
    progress: Progress = silent,
) -> Survey:
    """Write `out/<palm>/<photo>.png` for each raw photo under `src`, and `out/rois.json`, which lists them all.

    The recipe gives the selection and the ROI's geometry. The result's `sources` say what became of each photo.
    """
    src, out = Path(src), Path(out).absolute()
    recipe = recipes.amend(recipes.load(recipe), "roi", size=size)
    check_outside(out, src)
    check_empty(out)
    check_review(review, src)
    found = survey(src, recipe.select, "raw", layout, Path(labels) if labels else None, progress, need_palms=False)
    folders = _file_names({source.palm or UNLABELLED: source.palm or UNLABELLED for source in found.sources}.items())
    stems = _file_names((source.path, str(PurePosixPath(source.path).with_suffix(""))) for source in found.sources)
    names = [f"{folders[source.palm or UNLABELLED]}/{stems[source.path]}.png" for source in found.sources]
    shares = [slice(start, start + TASK_PHOTOS) for start in range(0, len(names), TASK_PHOTOS)]

    sources: list[Source] = []
    with new_folder(out) as staging, Workers(jobs, None, len(shares)) as workers:
        tasks = [(found.sources[each], found.files[each], names[each], staging, recipe.roi) for each in shares]
        for results in workers.run(_write, tasks, [src, staging]):
            sources += results
            progress("cropping", len(sources), len(names))
        if any(source.ok for source in sources):
            crops = {source.path: name for source, name in zip(sources, names, strict=True) if source.ok}
            (staging / "rois.json").write_bytes(to_json({"crops": crops, "sources": sources}))
    if review:
        write_review(Path(review), sources, found.files)
    if not any(source.ok for source in sources):
        raise nothing_usable(sources)
    return replace(found, sources=sources)


def _write(
    sources: Sequence[Source], files: Sequence[Path], names: Sequence[str], out: Path, settings: Roi
) -> list[Source]:
    from palmaug.roi.cropping import crop_source

    results = []
    for source, file, name in zip(sources, files, names, strict=True):
        source, roi = crop_source(source, file, settings, "raw")
        if roi is not None:
            (out / name).parent.mkdir(exist_ok=True)
            Image.fromarray(roi).save(out / name, compress_level=1)
        results.append(source)
    return results


def _file_names(wishes: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each key, a name like the one wished for that is safe and its own, also where letter case is ignored."""
    safe = {key: re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", wish) for key, wish in wishes}
    safe = {key: name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore") for key, name in safe.items()}
    uses = Counter(name.casefold() for name in [*safe.values(), "rois.json"])
    return {key: name if uses[name.casefold()] == 1 else f"{name}-{key_of(key):016x}" for key, name in safe.items()}
