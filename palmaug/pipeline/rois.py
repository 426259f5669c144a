"""`roi`: cropping alone, with a PNG file for each photo's ROI."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from palmaug.pipeline.arguments import arguments
from palmaug.pipeline.cropper import Cropper
from palmaug.pipeline.sample_check import check_sample
from palmaug.pipeline.second_look import Pictures, needs_new_roi, second_look
from palmaug.pipeline.shards import describe_rois
from palmaug.pipeline.workers import Workers
from palmaug.pipeline.workspace import Files, Workspace, files_of, in_tasks
from palmaug.progress import Progress, silent
from palmaug.recipe import recipes
from palmaug.recipe.recipes import Finder, Hand, Recipe
from palmaug.reports.review import Round, check_review, write_review
from palmaug.sources.labels.identity import NoIdentities
from palmaug.sources.labels.side_files import ROIS
from palmaug.sources.paths import file_names
from palmaug.sources.photos.encode import encode
from palmaug.sources.source import Source
from palmaug.sources.survey import Survey, nothing_usable, survey
from palmaug.splits.overlap import Crops
from palmaug.system.files import StrPath, to_json
from palmaug.system.folders import check_empty, new_folder
from palmaug.system.guards import check_output

UNLABELLED = "unlabelled"  # the folder of photos whose palms are unknown


class _Written(NamedTuple):
    """What a task made, by each source's index. Only those that gave a crop have a thumbnail and a code."""

    sources: dict[int, Source]
    thumbnails: dict[int, np.ndarray]
    described: dict[int, np.ndarray]


def write_rois(
    src: StrPath,
    out: StrPath,
    *,
    size: int = 128,
    recipe: StrPath | Recipe = "originals",
    layout: str | None = None,
    pattern: str | None = None,
    labels: StrPath | None = None,
    finder: Finder | None = None,
    colour: bool = False,
    mirror: Hand | None = None,
    turn: Literal[0, 90, 180, 270] | None = None,
    jobs: int | None = None,
    review: StrPath | None = None,
    progress: Progress = silent,
) -> Survey:
    """Write `out/<palm>/<photo>.png` for each raw photo under `src`, and `out/rois.json`, which lists them all.

    The photos need no identities. `palmaug.build(out, ..., input="roi")` reads the crops back with all that is known.

    Parameters
    ----------
    src : path
        The folder of photos. It is only read.
    out : path
        A new or empty folder. The files appear only when all are written.
    size : int
        The crops' side in pixels, from 16 to 512.
    recipe : name, path or Recipe
        Gives the selection of photos and the ROI's geometry.
    layout, pattern, labels, finder, colour, mirror, turn, jobs, review, progress
        As for `palmaug.build`.

    Returns
    -------
    Survey
        Its `sources` say what became of each photo.

    Examples
    --------
    >>> found = palmaug.write_rois("photos", "crops", size=64, jobs=1)
    >>> sum(source.ok for source in found.sources)
    32
    """
    src, out, labels = Path(src), Path(out).absolute(), Path(labels) if labels else None
    roi = {"size": size, "finder": finder, "colour": colour or None, "mirror": mirror, "turn": turn}
    settings = recipes.amend(recipes.load(recipe), "roi", **roi)
    check_output(out, src=src)
    check_empty(out)
    check_review(review, src, out)
    found = survey(src, settings.select, "raw", layout, labels, progress, need_palms=False, pattern=pattern)

    with new_folder(out) as staging, Workers(jobs, None, len(in_tasks(found.sources))) as workers:
        space = Workspace(src, files_of(found), staging, workers, progress)
        sample = check_sample(Cropper(settings.roi, "raw", found.white), found.sources, space, may_object=False)
        cropped, pictures = _crop_all(sample.cropper, sample.known(found.sources), space)
        sources, notes = _looked_at(cropped, pictures, found, sample.cropper, space)
        names = _crop_names(sources)
        _arrange(staging, pictures.thumbnails, names)
        if names:
            crops = {sources[index].path: name for index, name in names.items()}
            listing = {"roi": sample.cropper.settings, "crops": crops, "sources": sources}
            (staging / ROIS).write_bytes(to_json(listing))
    if review:
        this_round = Round(
            command="roi", options=arguments(recipe, layout=layout, pattern=pattern, **roi), src=src, out=out,
            roi=settings.roi, input="raw", labels=labels, white=found.white, notes=notes,
            rois=lambda indices: np.array([Image.open(out / names[index]) for index in indices], np.uint8),
        )  # fmt: skip
        write_review(Path(review), sources, found.files, this_round)
    if not names:
        raise nothing_usable(sources)
    finder_note = f"the finder was {sample.cropper.settings.finder}"
    return replace(found, sources=sources, notes=[*found.notes, finder_note, *sample.notes, *notes])


def _crop_all(cropper: Cropper, sources: Sequence[Source], space: Workspace) -> tuple[list[Source], Pictures]:
    """What became of the sources, and the pictures of those that gave a crop."""
    usable = [(index, source) for index, source in enumerate(sources) if source.ok]
    tasks = [(cropper, share, space.files_for(share.values()), space.out) for share in map(dict, in_tasks(usable))]
    results, thumbnails, described, done = list(sources), dict[int, np.ndarray](), dict[int, np.ndarray](), 0
    for written in space.run(_write, tasks, space.out):
        for index, source in written.sources.items():
            results[index] = source
        thumbnails |= written.thumbnails
        described |= written.described
        done += len(written.sources)
        space.progress("cropping", done, len(usable))

    def rois(indices: list[int]) -> np.ndarray:
        return np.array([Image.open(_waiting(space.out, index)) for index in indices], np.uint8)

    return results, Pictures(thumbnails, described, Crops(results, [], rois, cropper.settings.turn).unturned)


def _looked_at(
    cropped: Sequence[Source], pictures: Pictures, found: Survey, cropper: Cropper, space: Workspace
) -> tuple[list[Source], list[str]]:
    """As in a build. But crops are of use without palms too, so doubt about the names stops nothing."""
    try:
        sources, notes = second_look(cropped, pictures, found, cropper, space)
    except NoIdentities:
        as_they_are = found.stated._replace(palms={source.path for source in cropped})
        sources, notes = second_look(cropped, pictures, replace(found, stated=as_they_are), cropper, space)
    again = [new if needs_new_roi(old, new) else new.skipped("done") for old, new in zip(cropped, sources, strict=True)]
    _crop_all(cropper, again, space)
    return sources, notes


def _write(cropper: Cropper, sources: dict[int, Source], files: Files, staging: Path) -> _Written:
    results, thumbnails, rois = {}, {}, {}
    for index, (source, thumbnail, roi) in zip(sources, cropper.crop_all(sources.values(), files), strict=True):
        results[index] = source
        if thumbnail is not None and roi is not None:
            thumbnails[index], rois[index] = thumbnail, roi
            _waiting(staging, index).write_bytes(encode(roi, ".png"))
    codes = describe_rois(np.stack(list(rois.values())), cropper.settings) if rois else []
    return _Written(results, thumbnails, dict(zip(rois, codes, strict=True)))


def _waiting(staging: Path, index: int) -> Path:
    """Where a crop lies until its palm is certain. No palm's folder starts with a dot."""
    return staging / f".{index}"


def _arrange(staging: Path, cropped: Iterable[int], names: dict[int, str]) -> None:
    for index in cropped:
        if index in names:
            (staging / names[index]).parent.mkdir(exist_ok=True)
            _waiting(staging, index).rename(staging / names[index])
        else:
            _waiting(staging, index).unlink()


def _crop_names(sources: Sequence[Source]) -> dict[int, str]:
    folders = file_names({source.palm or UNLABELLED: source.palm or UNLABELLED for source in sources}.items(), ROIS)
    stems = file_names(((source.path, str(PurePosixPath(source.path).with_suffix(""))) for source in sources), ROIS)
    return {
        index: f"{folders[source.palm or UNLABELLED]}/{stems[source.path]}.png"
        for index, source in enumerate(sources)
        if source.ok
    }
