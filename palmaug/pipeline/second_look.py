"""What can be told only once every photo is cropped, by matching all the crops: the second look.

Mirror images are turned back, the names are checked, near shots become one capture, and the findings are recorded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError, counted, some
from palmaug.matching.gallery import Gallery, Rois
from palmaug.matching.suspects import Groups
from palmaug.pipeline.cropper import Cropper, cropper_of
from palmaug.pipeline.name_check import check_names, twins
from palmaug.pipeline.workspace import Workspace
from palmaug.sources.groups import members, sharing
from palmaug.sources.labels.identity import NoIdentities
from palmaug.sources.photos.copies import join_copies
from palmaug.sources.photos.shots import join_shots
from palmaug.sources.source import Source, by_palm, matchable
from palmaug.sources.survey import Survey, check_disputes
from palmaug.splits.overlap import crops_of
from palmaug.splits.protocols import check_default_split
from palmaug.store.manifest import Manifest, Plan, palms_of
from palmaug.store.shard import read_thumbnails


@dataclass(frozen=True)
class Pictures:
    """What the cropping left of each photo, by its source's index."""

    thumbnails: Mapping[int, np.ndarray]
    described: Mapping[int, np.ndarray]  # the audit's code of its ROI, where a worker made that in this run
    rois: Rois  # as they were before any `turn`


def revised_plan(found: Survey, space: Workspace, manifest: Manifest, described: Mapping[int, np.ndarray]) -> Plan:
    """The plan of a new set as it should be, with notes on what was found."""
    pictures = Pictures(_thumbnails(manifest, space.out), described, crops_of(space.out, manifest).unturned)
    sources, notes = second_look(manifest.sources, pictures, found, cropper_of(manifest), space)
    check_disputes(sources)
    try:
        check_default_split(sources, manifest.recipe.split)
    except PalmaugError as error:  # the labelling that was taken has sessions of its own
        raise NoIdentities("\n".join([*notes, str(error)])) from None
    labels: dict[str | None, int] = {palm: label for label, palm in enumerate(palms_of(sources))}
    labelled = tuple(source.having(label=labels[source.palm] if source.ok else None) for source in sources)
    return manifest.plan(sources=labelled, notes=tuple(dict.fromkeys([*manifest.notes, *notes])))


def second_look(
    sources: Sequence[Source], pictures: Pictures, found: Survey, cropper: Cropper, space: Workspace
) -> tuple[list[Source], list[str]]:
    """The sources as the pictures show them, and notes. One whose ROI must be cut again has no `roi_digest`."""

    def load(index: int) -> np.ndarray:
        return cropper.decode(space.files[sources[index].path])

    revised = join_copies(sources, pictures.thumbnails, load)
    known = set(matchable(revised))
    indices = [index for photos in by_palm(revised).values() for index in photos if index in known]
    if len(indices) < 2:
        return revised, []
    gallery = Gallery.read(pictures.rois, indices, pictures.described, space.progress)
    groups = Groups(gallery, [revised[index] for index in indices]).mirrored_back()
    groups, notes = check_names(groups, found.stated, space.src.resolve().name if space.src else "")
    if mirrored := [source.path for source in groups.sources if source.mirrored]:
        notes.append(
            f"{counted(len(mirrored), 'photo')} mirrored back, to match the rest of the palm: {some(mirrored, 3)}"
        )
    photos, twin_notes = _with_findings(groups)
    for index, source in zip(indices, photos, strict=True):
        revised[index] = source.having(roi_digest=None) if needs_new_roi(revised[index], source) else source
    free = {index: pictures.thumbnails[index] for index in indices if sources[index].path not in found.stated.captures}
    return join_shots(revised, free, load, found.times, cropper.input == "roi"), notes + twin_notes


def needs_new_roi(old: Source, new: Source) -> bool:
    """With another hand, the option `mirror` may treat a photo otherwise."""
    return (old.mirrored, old.hand) != (new.mirrored, new.hand)


def _with_findings(groups: Groups) -> tuple[list[Source], list[str]]:
    """Each photo with what the audit holds against it, and with its palm's first name where that has several."""
    kinds = {photo: suspect.kind for suspect in reversed(groups.suspects) for photo in suspect.photos.tolist()}
    doubled = [[str(groups.sources[photo].palm) for photo in photos] for photos in twins(groups)]
    joined = [sorted({name for k in each for name in doubled[k]}) for each in members(sharing(doubled))]
    first = {name: names[0] for names in joined for name in names[1:]}
    sources = [
        source.having(finding=kinds.get(photo), twin_of=first.get(str(source.palm)))
        for photo, source in enumerate(groups.sources)
    ]
    note = (
        f"the pictures show {counted(len(joined), 'palm')} under several names: "
        f"{some([' = '.join(names) for names in joined], 3)}. They stay on one side of every split that keeps palms or "
        "people apart, but are separate classes until you merge them"
    )
    return sources, [note] if joined else []


def _thumbnails(manifest: Manifest, out: Path) -> dict[int, np.ndarray]:
    members, found = manifest.members(), dict[int, np.ndarray]()
    for shard in manifest.shards:
        photos = [index for index in members[shard.file] if manifest.sources[index].ok]
        found.update(zip(photos, read_thumbnails(out / shard.file), strict=True))
    return found
