"""The whole ROI step for one picture: find the valleys, cut the square, and set it upright."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.recipe.recipes import Finder, Hand, Input, Roi
from palmaug.roi.cut import cut
from palmaug.roi.geometry import Geometry, Valleys, below, valley_fault, whole
from palmaug.sources.decode import decode_alone
from palmaug.sources.scan import MAX_FILE_BYTES
from palmaug.sources.source import Identity
from palmaug.system.files import StrPath, checked, read_bytes

UNKNOWN = Identity()


@dataclass(frozen=True)
class Place:
    """Where a photo's ROI lies, and what the finder saw."""

    geometry: Geometry
    confidence: float = 1.0
    seen_hand: Hand | None = None


def crop(
    image: StrPath | np.ndarray | Image.Image, size: int = 128, *, finder: Finder = "auto", colour: bool = False
) -> np.ndarray:
    """Cut the ROI from one photo of a hand.

    Parameters
    ----------
    image : path, PIL image or uint8 array
        An array is (height, width) if grey and (height, width, 3) if RGB.
    size : int
        The ROI's side in pixels, from 16 to 512.
    finder : {"auto", "outline", "landmarks"}
        How the hand is found. `auto` takes the one that suits this picture.
    colour : bool
        Keep RGB. Otherwise the ROI is grey.

    Returns
    -------
    numpy.ndarray
        uint8, (size, size) or (size, size, 3). Where no palm is found, `PalmaugError` gives the reason.

    Examples
    --------
    >>> palmaug.crop("photos/palm-001/01.jpg").shape
    (128, 128)
    """
    size = int(size) if isinstance(size, np.integer) else size
    return crop_picture(_pixels(image), checked({"size": size, "finder": finder, "colour": colour}, Roi, "option"))


def crop_picture(photo: np.ndarray, settings: Roi, input: Input = "raw") -> np.ndarray:
    """The ROI of a decoded picture of which nothing else is known, or `PhotoRefused`."""
    place = locate(photo, settings, input)
    return cut_upright(photo, place.geometry, settings, place.seen_hand)


def locate(photo: np.ndarray, settings: Roi, input: Input, known: Identity = UNKNOWN) -> Place:
    """Find the ROI, or raise `PhotoRefused`. Valleys that the user gave stand in for the search."""
    if input == "roi":
        if photo.min() == photo.max():
            raise PhotoRefused("blank: the picture is one flat colour")
        return Place(whole(*photo.shape[:2]))
    from palmaug.roi import finders  # OpenCV loads only where something is searched

    if known.valleys is None:
        found = finders.find(photo, finders.suited(photo) if settings.finder == "auto" else settings.finder)
    elif fault := valley_fault(known.valleys, *photo.shape[:2]):
        raise PhotoRefused(f"{fault}; mend the labels file")
    else:
        first, second = known.valleys[:2], known.valleys[2:]
        found = Valleys(first, second) if known.ordered else finders.orient(photo, first, second)
    return Place(below(found, settings.offset, settings.side), round(float(found.confidence), 3), found.hand)


def cut_upright(photo: np.ndarray, geometry: Geometry, settings: Roi, hand: Hand | None, margin: int = 0) -> np.ndarray:
    """The ROI with `margin` pixels of its surroundings, turned and then mirrored as the settings ask."""
    if settings.mirror and not hand:
        raise PhotoRefused("unknown hand: mirroring needs to know left from right; give it in a labels file")
    picture = np.rot90(cut(photo, geometry, settings.size, margin, settings.colour), settings.turn // 90)
    return np.ascontiguousarray(picture[:, ::-1] if settings.mirror and hand == settings.mirror else picture)


def _pixels(image: StrPath | np.ndarray | Image.Image) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        return decode_alone(read_bytes(Path(image), "the photo", MAX_FILE_BYTES))
    if isinstance(image, Image.Image) and image.mode in ("RGBA", "LA", "P", "CMYK", "YCbCr", "HSV"):
        image = image.convert("RGB")
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise PalmaugError(
            f"the image is {pixels.dtype} {pixels.shape}; give a path, or uint8 pixels as (height, width) or "
            "(height, width, 3)"
        )
    return pixels
