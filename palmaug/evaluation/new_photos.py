"""What using a recogniser takes beside the model: a new photo's ROI, and a set as the gallery."""

import typing
from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec import structs

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.progress import silent
from palmaug.recipe.recipes import MAX_SIZE, Hand, Input, Roi
from palmaug.sources.photos.scan import MAX_FILE_BYTES
from palmaug.system.files import StrPath, read_bytes

Function = Callable[[np.ndarray], np.ndarray]


def rois_of(photo: StrPath, settings: Roi, input: Input | None) -> tuple[np.ndarray, Input]:
    """The photo's ROI along a first axis, and whether it was a raw photo or a crop; or `PhotoRefused`.

    Without `input`, the picture decides. Where one hand is mirrored and the picture does not tell which this is, there
    are two ROIs: one for each hand.
    """
    from palmaug.roi.cropping import cut_upright, locate  # these load Numba, OpenCV and Pillow
    from palmaug.roi.finders import shows_whole_hand
    from palmaug.sources.photos.decode import decode_alone

    try:
        data = read_bytes(Path(photo), "the photo", MAX_FILE_BYTES)
    except (PalmaugError, OSError) as error:
        raise PhotoRefused(f"unreadable: {error}") from None
    pixels = decode_alone(data)
    if input is None:
        is_crop = pixels.shape[0] == pixels.shape[1] <= MAX_SIZE and not shows_whole_hand(pixels)
        input = "roi" if is_crop else "raw"
    elif input == "roi" and shows_whole_hand(pixels):
        # Cropping it here would be a guess: whoever cut the set's crops may have placed and turned them otherwise.
        raise PhotoRefused("a whole hand: finished crops are expected; cut it as the set's were, as by `palmaug roi`")
    place = locate(pixels, settings, input)
    hands = typing.get_args(Hand) if settings.mirror and not place.seen_hand else [place.seen_hand]
    return np.stack([cut_upright(pixels, place.geometry, settings, hand) for hand in hands]), input


def as_built(settings: Roi) -> Roi:
    """A build records the finder that it chose. Format 1 recorded none, and had only `outline`."""
    return structs.replace(settings, finder="outline") if settings.finder == "auto" else settings


def enrolled(
    set: StrPath, embed: Function, compare: Callable[[np.ndarray, np.ndarray], np.ndarray], size: int
) -> tuple[list[str], Function, Roi, Input]:
    """A set's real palms by name, a function from ROIs to their scores, and how the set's photos were cut."""
    from palmaug.data.dataset import Dataset  # a photo without a gallery should not wait for these
    from palmaug.evaluation.images import Images, real_photos
    from palmaug.evaluation.ranks import nearest
    from palmaug.evaluation.recognisers import scaled

    data = Dataset(set, families=["original"])
    images = Images.of(data, real_photos(data)).by_palm()

    def templates_of(rois: np.ndarray) -> np.ndarray:
        return embed(scaled(rois, size))

    templates = images.embedded(lambda some: templates_of(some.pixels()), silent)
    scores, labels = nearest(templates, images.palms, templates_of, compare)
    return [data.manifest.palms[label] for label in labels], scores, data.manifest.recipe.roi, data.manifest.input
