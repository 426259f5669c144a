"""The whole ROI step for one photo: find the valleys, cut the ROI, and set it upright."""

import dataclasses
import os
import typing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs
from PIL import Image

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.recipe.recipes import MAX_SIZE, Finder, Hand, Input, Roi
from palmaug.roi.cut import cut
from palmaug.roi.geometry import Valleys, below, valley_fault, whole
from palmaug.sources.photos.decode import decode, decode_alone
from palmaug.sources.photos.scan import MAX_FILE_BYTES
from palmaug.sources.source import Source
from palmaug.system.files import StrPath, checked, read_bytes

NewPhoto = StrPath | np.ndarray | Image.Image


class Crop(NamedTuple):
    """A source with its geometry, and its ROI. A photo that was refused has a skipped source and no ROI."""

    source: Source
    roi: np.ndarray | None = None


def crop(image: NewPhoto, size: int = 128, *, finder: Finder = "auto", colour: bool = False) -> np.ndarray:
    """Cut the ROI from one photo of a hand.

    Parameters
    ----------
    image : path, PIL image or uint8 array
        An array is (height, width) if grey and (height, width, 3) if RGB.
    size : int
        The ROI's side in pixels, from 16 to 512.
    finder : {"auto", "outline", "landmarks", "both"}
        How the hand is found. `auto` takes the one that suits this picture. `both` does too, and asks
        `landmarks` where `outline` is unsure. `landmarks` undoes the palm's tilt.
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
    settings = checked({"size": size, "finder": finder, "colour": colour}, Roi, "option")
    rois, _ = crop_new_photo(image, settings, "raw")
    return rois[0]


def crop_photo(photo: np.ndarray, source: Source, settings: Roi, input: Input, margin: int = 0) -> Crop:
    """The ROI of a decoded photo, with `margin` pixels of its surroundings. A recorded geometry is used as it is."""
    source = locate(photo, source, settings, input)
    try:
        return Crop(source, _upright(photo, source, settings, margin) if source.ok else None)
    except PhotoRefused as refusal:
        return Crop(source.skipped(str(refusal)))


def locate(photo: np.ndarray, source: Source, settings: Roi, input: Input) -> Source:
    """The source with its geometry, or skipped."""
    try:
        return _located(photo, source, settings, input) if source.ok and not source.geometry else source
    except PhotoRefused as refusal:
        return source.skipped(str(refusal))


def crop_new_photo(
    image: NewPhoto, settings: Roi, input: Input | None, white: float | None = None
) -> tuple[np.ndarray, Input]:
    """The ROI of a photo that is in no set, along a first axis, and whether it was a raw photo or a crop.

    Without `input`, the picture decides. `white` is that of the set whose photos this one should be like. Where one
    hand is mirrored and the picture does not tell which this is, there are two ROIs: one for each hand. Raises
    `PhotoRefused` where there is none.
    """
    photo = _pixels(image, white)
    input = _input_of(photo, input)
    source, roi = crop_photo(photo, Source(path="photo"), structs.replace(settings, mirror=None), input)
    if roi is None:
        raise PhotoRefused(str(source.reason))
    hands = typing.get_args(Hand) if settings.mirror and not source.seen_hand else [source.seen_hand]
    return np.stack([_mirrored(roi, settings, hand) for hand in hands]), input


def _located(photo: np.ndarray, source: Source, settings: Roi, input: Input) -> Source:
    """The source with its geometry, or `PhotoRefused`. Valleys that the user gave stand in for the search."""
    if input == "roi":
        if photo.min() == photo.max():
            raise PhotoRefused("blank: the picture is one flat colour")
        return source.having(geometry=whole(*photo.shape[:2]), confidence=1.0)
    from palmaug.roi import finders  # OpenCV loads only where something is searched

    if source.valleys is None:
        found = finders.find(photo, settings.finder)
    elif fault := valley_fault(source.valleys, *photo.shape[:2]):
        raise PhotoRefused(f"{fault}; mend the labels file")
    else:
        found = finders.given(photo, Valleys(source.valleys[:2], source.valleys[2:]), source.ordered, settings.finder)
    found = dataclasses.replace(found, plane=None) if settings.rectify is False else found
    geometry = below(found, settings.offset, settings.side)
    return source.having(geometry=geometry, confidence=round(float(found.confidence), 3), seen_hand=found.hand)


def _upright(photo: np.ndarray, source: Source, settings: Roi, margin: int) -> np.ndarray:
    """The ROI with `margin` pixels of its surroundings, turned and then mirrored as the settings ask."""
    assert source.geometry
    hand = source.hand or source.seen_hand
    if settings.mirror and not hand:
        raise PhotoRefused("unknown hand: mirroring needs to know left from right; give it in a labels file")
    picture = cut(photo, source.geometry, settings.size, margin, settings.colour)
    picture = picture[:, ::-1] if source.mirrored else picture
    return _mirrored(np.rot90(picture, settings.turn // 90) if settings.turn else picture, settings, hand)


def _mirrored(roi: np.ndarray, settings: Roi, hand: Hand | None) -> np.ndarray:
    return np.ascontiguousarray(roi[:, ::-1] if settings.mirror and hand == settings.mirror else roi)


def _input_of(photo: np.ndarray, expected: Input | None) -> Input:
    if expected == "raw":
        return expected
    from palmaug.roi.finders import shows_whole_hand

    if expected is None:
        return "roi" if photo.shape[0] == photo.shape[1] <= MAX_SIZE and not shows_whole_hand(photo) else "raw"
    if shows_whole_hand(photo):
        # Cropping it here would be a guess: whoever cut the set's crops may have placed and turned them otherwise.
        raise PhotoRefused("a whole hand: finished crops are expected; cut it as the set's were, as by `palmaug roi`")
    return expected


def _pixels(image: NewPhoto, white: float | None) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        try:
            data = read_bytes(Path(image), "the photo", MAX_FILE_BYTES)
        except (PalmaugError, OSError) as error:
            raise PhotoRefused(f"unreadable: {error}") from None
        return decode_alone(data) if white is None else decode(data, white)
    if isinstance(image, Image.Image) and image.mode in ("RGBA", "LA", "P", "CMYK", "YCbCr", "HSV"):
        image = image.convert("RGB")
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise PalmaugError(
            f"the image is {pixels.dtype} {pixels.shape}; give a path, or uint8 pixels as (height, width) or "
            "(height, width, 3)"
        )
    return pixels
