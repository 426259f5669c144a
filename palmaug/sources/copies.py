"""Finding the photos that are re-saved, resized or converted copies of one another."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from palmaug.sources.source import Source
from palmaug.sources.survey import by_palm

THUMBNAIL_SHAPE, THUMBNAIL_DTYPE = (32, 32), np.uint16
STEPS = 256  # of a thumbnail to one grey level
COPY_LEVELS = 0.5  # grey levels, RMS


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """A small grey picture of a decoded photo, by which its copies are known."""
    import cv2

    grey = pixels if pixels.ndim == 2 else pixels[..., 1]
    small = cv2.resize(grey.astype(np.float32), THUMBNAIL_SHAPE, interpolation=cv2.INTER_AREA)
    return np.rint(small * STEPS).astype(THUMBNAIL_DTYPE)


def join_copies(
    sources: Sequence[Source], thumbnails: Mapping[int, np.ndarray], load: Callable[[int], np.ndarray]
) -> list[Source]:
    """The sources with `copy_of` set where a palm has one picture twice."""
    joined = list(sources)
    for photos in by_palm(sources).values():
        originals: list[int] = []
        for index in filter(thumbnails.__contains__, photos):
            own = thumbnails[index].astype(np.float32)
            twin = next((k for k in originals if (own - thumbnails[k]).std() <= COPY_LEVELS * STEPS), None)
            if twin is None:
                originals.append(index)
            else:
                joined[index] = sources[index].having(copy_of=sources[twin].path)
    return joined
