"""An ordinal code: at each of 32×32 places, which of two crossing directions is the darker."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from palmaug.matching import codes, shortlist
from palmaug.matching.codes import CELLS, PLANES
from palmaug.matching.competitive import responses
from palmaug.matching.images import grey

REACH_CELLS = 5  # how far a code is shifted either way
MIN_SIZE = 2 * CELLS  # pixels; a smaller ROI is enlarged, since the filters need room


def describe(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3, 32, 32) boolean codes of grey or RGB ROIs, and their vectors for a shortlist."""
    images = grey(images)
    if images.shape[1] < MIN_SIZE:
        images = np.array([Image.fromarray(image).resize((MIN_SIZE, MIN_SIZE)) for image in images])
    lines = responses(images)
    return lines[:, :PLANES] > lines[:, PLANES:], shortlist.vectors(lines)


def turned(image: np.ndarray, degrees: Iterable[float]) -> np.ndarray:
    """The boolean codes of one ROI at each of these angles."""
    picture, fill = Image.fromarray(grey(image[None])[0]), round(image.mean())
    return describe(np.array([picture.rotate(each, Image.Resampling.BILINEAR, fillcolor=fill) for each in degrees]))[0]


def pack(bits: np.ndarray) -> np.ndarray:
    """Codes in the form that `elastic` compares. Every cell counts."""
    return codes.pack(np.concatenate([bits, np.ones_like(bits)], axis=1))


def elastic(packed: np.ndarray, probes: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """Shaped as `picks`: the similarity of each probe to its row of picks. Both index `packed`.

    It is 1 for the same code and about 0.2 for strangers. Each block of a code may shift a little by itself.
    """
    gallery, places = np.unique(picks, return_inverse=True)
    return codes.elastic_similarity(packed[probes], packed[gallery], places.reshape(picks.shape), REACH_CELLS)


def rigid(bits: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The correlation of each code with its mate in `others`, at the best shift of the whole code.

    It is coarser and slower than `elastic`, but loads no compiled kernel, which takes longer than a few hundred pairs.
    """
    padded = (CELLS + 8, CELLS + 8)  # leaves room for the shifts, at a size that transforms quickly
    one, other = (np.fft.rfft2(2 * each.astype(np.float32) - 1, padded) for each in (bits, others))
    sums = np.fft.irfft2((one * other.conj()).sum(-3), padded)
    shifts = np.arange(-REACH_CELLS, REACH_CELLS + 1)
    return sums[..., shifts[:, None], shifts].max((-2, -1)) / (PLANES * CELLS**2)
