"""What a worker does with one photo file: decode it, and cut its ROI."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.pipeline.workspace import PhotoFile
from palmaug.recipe.recipes import Input, Roi
from palmaug.sources.photos.decode import decode
from palmaug.sources.photos.scan import read_photo
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan


class Cropped(NamedTuple):
    """A source with its geometry, the decoded photo and the ROI with its margin. A skipped source has no ROI."""

    source: Source
    photo: np.ndarray | None = None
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
        try:
            return self.cut(source, self.decode(file))
        except PhotoRefused as refusal:
            return Cropped(source.skipped(str(refusal)))

    def cut(self, source: Source, photo: np.ndarray) -> Cropped:
        from palmaug.roi.cropping import crop_photo  # a parent that only hands out tasks needs no Numba

        source, picture = crop_photo(photo, source, self.settings, self.input, self.margin)
        return Cropped(source, photo, picture)


def cropper_of(plan: Plan, margin: int = 0) -> Cropper:
    return Cropper(plan.recipe.roi, plan.input, plan.white, margin)
