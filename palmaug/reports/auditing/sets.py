"""The audit of a whole set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from palmaug.errors import counted
from palmaug.progress import Progress, silent
from palmaug.reports.auditing.findings import Finding, Parts, finding_of
from palmaug.reports.auditing.groups import Groups
from palmaug.reports.auditing.scores import Gallery, Rois
from palmaug.reports.auditing.suspects import find_suspects
from palmaug.sources.source import Source
from palmaug.splits.parts import PARTS
from palmaug.splits.split_files import read_split, split_names
from palmaug.store.images import rois_of
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.system.files import StrPath


class Audit(Struct, frozen=True, kw_only=True):
    """What `palmaug.audit` found.

    Attributes
    ----------
    findings : tuple of Finding
        The most certain first.
    photos, palms : int
        How many were audited. Generated palms are not.
    absent : int
        Photos of the whole set that this copy lacks, and that were not audited either.

    Examples
    --------
    >>> palmaug.audit("shards").photos
    32
    """

    findings: tuple[Finding, ...]
    photos: int
    palms: int
    absent: int

    def __repr__(self) -> str:
        return f"<palmaug.Audit of {counted(self.photos, 'photo')}: {counted(len(self.findings), 'finding')}>"


def audit(set: StrPath, *, progress: Progress = silent) -> Audit:
    """Match a set's ROIs against their labels, and report the photos that look misfiled or badly cropped.

    Nothing is trained, and the set is only read.

    Parameters
    ----------
    set : str or path
        The folder that `build` wrote.
    progress : callable, optional
        Called with a stage's name, the photos done and their total.

    Returns
    -------
    Audit
        Its `findings` name photos that belong to another palm or match none of their own, one palm under two names
        and two palms under one name, and say which splits each of these crosses.

    Examples
    --------
    >>> palmaug.audit("shards")
    <palmaug.Audit of 32 photos: 0 findings>
    """
    manifest = read_manifest(set)
    real = [source for source in manifest.sources if source.ok and not source.synthetic]
    return Audit(
        findings=tuple(examine(manifest.sources, rois_of(Path(set), manifest), read_parts(set, manifest), progress)),
        photos=len(real),
        palms=len({source.palm for source in real}),
        absent=manifest.absent,
    )


def examine(
    sources: Sequence[Source], rois: Rois, splits: Mapping[str, Parts], progress: Progress = silent
) -> list[Finding]:
    """The findings among those of the sources that are real photos of known palms, and in use."""
    indices = [k for k, source in enumerate(sources) if source.ok and source.palm and not source.synthetic]
    if len(indices) < 2:
        return []
    photos = [sources[index] for index in indices]
    palms: dict[str | None, int] = {}
    numbers = [palms.setdefault(each.palm, len(palms)) for each in photos]
    gallery = Gallery.read(rois, indices, np.array(numbers), progress)
    captures: dict[object, int] = {}
    first_band = [
        captures.setdefault((each.palm, each.session, each.capture), k) if each.band and each.capture else k
        for k, each in enumerate(photos)
    ]
    return [finding_of(suspect, photos, splits) for suspect in find_suspects(Groups(gallery, np.array(first_band)))]


def read_parts(folder: StrPath, manifest: Manifest) -> dict[str, Parts]:
    """The set's splits that give each photo a part, by name."""
    splits = {}
    for name in split_names(folder):
        split = read_split(folder, manifest, name)
        photos = [(manifest.sources[index], part) for part in PARTS for index in getattr(split, part)]
        sides = {(source.palm, part) for source, part in photos}
        if photos:
            apart = len(sides) == len({palm for palm, _ in sides})
            splits[name] = Parts({source.path: part for source, part in photos}, apart)
    return splits
