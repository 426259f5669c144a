"""The audit's code of a ROI, which needs no training. It is one row of bytes with two halves.

The ordinal code says, at each of 32×32 places, which of two crossing directions is the darker; it decides a match. The
vector says how common each direction of line is around each place of a coarse grid; it picks the ROIs worth comparing.
"""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from palmaug.matching import codes
from palmaug.matching.codes import BLOCK, BLOCKS, CELLS, PLANES
from palmaug.matching.competitive import ORIENTATIONS, responses
from palmaug.matching.images import grey

REACH_CELLS = 5  # how far a code is shifted either way
MIN_SIZE = 2 * CELLS  # pixels; a smaller ROI is enlarged, since the filters need room
CHUNK_PHOTOS = 16  # filtered at a time, so that they stay in the processor's cache
CODE_BYTES = PLANES * CELLS * CELLS // 8
GRID = 12  # places along a side of the vector
BLUR_CELLS = 1.3  # so that a small shift changes a vector little
REVERSED_BITS = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def describe(images: np.ndarray) -> np.ndarray:
    """A row for each grey or RGB ROI."""
    images = grey(images)
    if images.shape[1] < MIN_SIZE:
        images = np.array([Image.fromarray(image).resize((MIN_SIZE, MIN_SIZE)) for image in images])
    offsets = np.arange(CELLS) - ((np.arange(GRID)[:, None] + 0.5) * CELLS / GRID - 0.5)
    bell = np.exp(-(offsets**2) / (2 * BLUR_CELLS**2), dtype=np.float32)
    bell /= bell.sum(1, keepdims=True)
    rows = []
    for start in range(0, len(images), CHUNK_PHOTOS):
        lines = responses(images[start : start + CHUNK_PHOTOS])
        code = codes.pack(lines[:, :PLANES] > lines[:, PLANES:]).reshape(len(lines), -1).view(np.uint8)
        shares = bell @ (lines == lines.min(1, keepdims=True)).astype(np.float32) @ bell.T
        rows.append(np.hstack([code, np.rint(255 * shares).astype(np.uint8).reshape(len(lines), -1)]))
    return np.concatenate(rows)


def turned(image: np.ndarray, degrees: Iterable[float]) -> np.ndarray:
    """The rows of one ROI at each of these angles."""
    picture, fill = Image.fromarray(grey(image[None])[0]), round(image.mean())
    return describe(np.array([picture.rotate(each, Image.Resampling.BILINEAR, fillcolor=fill) for each in degrees]))


def mirrored(rows: np.ndarray) -> np.ndarray:
    """The rows of the ROIs' mirror images, left for right. A direction of 30° becomes one of 150°, and so on."""
    code = REVERSED_BITS[rows[:, :CODE_BYTES]].reshape(-1, PLANES, BLOCKS, BLOCKS, BLOCK)[:, [0, 2, 1], :, ::-1]
    code[:, 1:] ^= 0xFF
    shares = vectors_of(rows).reshape(-1, ORIENTATIONS, GRID, GRID)[:, -np.arange(ORIENTATIONS), :, ::-1]
    return np.hstack([code.reshape(len(rows), -1), shares.reshape(len(rows), -1)])


def vectors_of(rows: np.ndarray) -> np.ndarray:
    return rows[:, CODE_BYTES:]


def similarity(probes: np.ndarray, gallery: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """Shaped as `picks`: how alike each probe is to those rows of the gallery. A pick of −1 gives 0.

    It is 1 for the same code and about 0.2 for strangers. Each block of a code may shift a little by itself.
    """
    return codes.elastic_similarity(_words(probes), _words(gallery), np.ascontiguousarray(picks, np.int64), REACH_CELLS)


def _words(rows: np.ndarray) -> np.ndarray:
    """Every cell counts."""
    words = np.full((len(rows), 2 * CODE_BYTES), 0xFF, np.uint8)
    words[:, :CODE_BYTES] = rows[:, :CODE_BYTES]
    return words.view("<u8").reshape(-1, 2 * PLANES, BLOCKS, BLOCKS)
