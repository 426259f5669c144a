"""The whole ROI step for one photo. Builds, `roi` and `identify` all take it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.recipe.recipes import Input, Roi
from palmaug.roi.cut import cut
from palmaug.roi.geometry import Geometry, below, whole
from palmaug.sources.decode import decode
from palmaug.sources.scan import read_photo
from palmaug.sources.source import Source


@dataclass(frozen=True)
class Crop:
    roi: np.ndarray
    geometry: Geometry
    confidence: float


def crop(photo: np.ndarray, settings: Roi, input: Input, valleys: tuple[float, ...] | None = None) -> Crop:
    """Find and cut the ROI, or raise `PhotoRefused`. `valleys` (x, y, x, y) stand in for the search."""
    height, width = photo.shape[:2]
    if input == "roi":
        if photo.min() == photo.max():
            raise PhotoRefused("blank: the picture is one flat colour")
        geometry, confidence = whole(height, width), 1.0
    else:
        from palmaug.roi.outline.search import find_valleys, orient  # OpenCV loads only where something is searched

        if valleys is None:
            found = find_valleys(photo)
        elif all(0 <= x < width for x in valleys[::2]) and all(0 <= y < height for y in valleys[1::2]):
            found = orient(photo, (valleys[0], valleys[1]), (valleys[2], valleys[3]))
        else:
            raise PhotoRefused(f"valleys outside the photo: it is {width}×{height} pixels; mend the labels file")
        geometry, confidence = below(found, settings.offset, settings.side), float(found.confidence)
    return Crop(cut(photo, geometry, settings.size), geometry, round(confidence, 3))


def crop_source(source: Source, file: Path, settings: Roi, input: Input) -> tuple[Source, np.ndarray | None]:
    """The source with its geometry, and its ROI; or the source skipped. A recorded geometry is used as it is."""
    if not source.ok:
        return source, None
    try:
        photo = decode(read_photo(file, source.sha256))
        if source.geometry:
            return source, cut(photo, source.geometry, settings.size)
        found = crop(photo, settings, input, source.valleys)
    except PhotoRefused as refusal:
        return source.skipped(str(refusal)), None
    return source.having(geometry=found.geometry, confidence=found.confidence), found.roi
