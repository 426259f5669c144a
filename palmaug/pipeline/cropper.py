"""What a worker does with one photo file: decode it, and cut its ROI."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.pipeline.workspace import Files, PhotoFile
from palmaug.recipe.recipes import Input, Roi
from palmaug.sources.photos.copies import thumbnail
from palmaug.sources.photos.decode import decode
from palmaug.sources.photos.scan import read_photo
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan

GROUP_BYTES = 3 << 20  # of decoded photos that go through each step together

Decoded = tuple[Source, np.ndarray | None]  # a skipped source has no photo


class Cropped(NamedTuple):
    """A source with its geometry, its photo's thumbnail and the ROI with its margin. A skipped source has no ROI."""

    source: Source
    thumbnail: np.ndarray | None = None
    picture: np.ndarray | None = None


@dataclass(frozen=True)
class Cropper:
    settings: Roi
    input: Input
    white: float | None
    margin: int = 0

    def decode(self, file: PhotoFile) -> np.ndarray:
        return decode(read_photo(*file), self.white)

    def crop(self, source: Source, file: PhotoFile) -> Cropped:
        return next(self.crop_all([source], {source.path: file}))

    def cut(self, source: Source, photo: np.ndarray) -> Cropped:
        from palmaug.roi.cropping import crop_photo  # a parent that only hands out tasks needs no Numba

        small = thumbnail(photo)  # first: it reads a small photo into the cache in order, which speeds the cut
        source, picture = crop_photo(photo, source, self.settings, self.input, self.margin)
        return Cropped(source, small, picture)

    def crop_all(self, sources: Iterable[Source], files: Files) -> Iterator[Cropped]:
        """In their order. Small photos take each step in groups, which keeps its code in the processor's cache."""
        group, held = list[Decoded](), 0
        for source in sources:
            try:
                photo = self.decode(files[source.path]) if source.ok else None
            except PhotoRefused as refusal:
                source, photo = source.skipped(str(refusal)), None
            group.append((source, photo))
            if (held := held + (0 if photo is None else photo.nbytes)) >= GROUP_BYTES:
                yield from self._cut_all(group)
                group, held = [], 0
        yield from self._cut_all(group)

    def _cut_all(self, group: list[Decoded]) -> list[Cropped]:
        from palmaug.roi.cropping import locate

        located = [
            (source if photo is None else locate(photo, source, self.settings, self.input), photo)
            for source, photo in group
        ]
        return [Cropped(source) if photo is None else self.cut(source, photo) for source, photo in located]


def cropper_of(plan: Plan, margin: int = 0) -> Cropper:
    return Cropper(plan.recipe.roi, plan.input, plan.white, margin)
