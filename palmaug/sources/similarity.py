"""Whether two photos are one picture.

Saving a picture again adds fine noise, which cancels out over large areas. Between two shots the hand moves and the
light changes, which does not. So copies are told by how little their coarse cells differ. Differences are in grey
levels, as the root of the mean square; `benchmarks/copies.py` measures what these limits catch.
"""

import numpy as np
from PIL import Image

SIDE = 16  # cells of a thumbnail
THUMBNAIL_SHAPE, THUMBNAIL_DTYPE = (2 + SIDE * SIDE,), np.uint16  # the photo's height and width, then its cells
STEPS = 256  # of a cell's value to one grey level
GREY_WEIGHTS, COLOUR_WEIGHTS = np.array([STEPS]), np.array([77, 150, 29])  # BT.601

SURE_SHARE = 0.05  # of the picture's contrast; where no cell differs by more, the thumbnails are proof enough
NEAR_LEVELS = 0.5  # between 8×8 cells; up to this, a closer look decides
RESIZED_LEVELS = 1.0  # the same for photos of two sizes, once they are aligned
MAX_CELL_NOISE, MAX_PIXEL_NOISE = 0.15, 0.7  # as shares of the picture's contrast
MAX_COARSE_SHARE = 0.2  # of the pixels' difference, that may be left between 8×8 cells
ROUNDING_LEVELS = 0.3  # what rounding to 8 bits alone does to a pixel
CLOSE_SIDE = 256  # pixels; larger photos are reduced to about this for the closer look


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """The few numbers by which a decoded photo's copies are known."""
    from palmaug.sources.shrink import shrink

    small = np.empty(THUMBNAIL_SHAPE, THUMBNAIL_DTYPE)
    small[:2] = [min(length, 0xFFFF) for length in pixels.shape[:2]]
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    shrink(rows, GREY_WEIGHTS if pixels.ndim == 2 else COLOUR_WEIGHTS, small[2:].reshape(SIDE, SIDE))
    return small


def size_of(small: np.ndarray) -> tuple[int, int]:
    """The height and width of a thumbnail's photo."""
    return int(small[0]), int(small[1])


def cells_of(thumbnails: np.ndarray, side: int = SIDE) -> np.ndarray:
    """The grey levels of one thumbnail or of many, pooled to `side`×`side`."""
    return _pooled(thumbnails[..., 2:].reshape(*thumbnails.shape[:-1], SIDE, SIDE), side) / np.float32(STEPS)


def by_thumbnails(one: np.ndarray, other: np.ndarray) -> bool | None:
    """Whether the photos are copies; None if only a closer look can tell."""
    cells, difference = cells_of(one), cells_of(one) - cells_of(other)
    if np.abs(difference).max() <= SURE_SHARE * cells.std():
        return True
    if size_of(one) == size_of(other):
        return None if _coarse(difference) <= NEAR_LEVELS else False
    # Two shots of one camera have one size, so here more may differ.
    if _coarse(_aligned(difference, cells)) > RESIZED_LEVELS:
        return False
    return True if _rms(difference) <= MAX_CELL_NOISE * cells.std() else None


def by_pixels(one: np.ndarray, other: np.ndarray, doubted: bool) -> bool:
    """The closer look: two decoded photos show the same detail and, if `doubted`, differ by fine noise alone."""
    height, width = min(one.shape[:2], other.shape[:2])
    step = max(1, min(height, width) // CLOSE_SIDE)
    greys = [Image.fromarray(pixels).convert("L") for pixels in (one, other)]
    a, b = (
        np.asarray(grey.resize((width // step, height // step), Image.Resampling.BOX), np.float32) for grey in greys
    )
    noise, coarse = _rms(a - b), _coarse(cells_of(thumbnail(one)) - cells_of(thumbnail(other)))
    if noise > MAX_PIXEL_NOISE * a.std():
        return False
    return not doubted or one.shape[:2] != other.shape[:2] or coarse <= MAX_COARSE_SHARE * (noise + ROUNDING_LEVELS)


def _aligned(difference: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The difference without what a slight shift and stretch explain: resizers disagree on where a pixel lies."""
    down, across = np.gradient(cells)
    y, x = np.indices(cells.shape)
    moves = np.stack([down, across, down * y, across * x], axis=-1)
    amounts = np.linalg.lstsq(moves.reshape(difference.size, -1), difference.ravel(), rcond=None)[0]
    return np.asarray(difference - moves @ amounts)


def _coarse(difference: np.ndarray) -> float:
    return _rms(_pooled(difference, SIDE // 2))


def _pooled(cells: np.ndarray, side: int) -> np.ndarray:
    blocks = cells.reshape(*cells.shape[:-2], side, SIDE // side, side, SIDE // side)
    return np.asarray(blocks.mean(axis=(-3, -1), dtype=np.float32))


def _rms(difference: np.ndarray) -> float:
    return float(np.sqrt(np.square(difference).mean()))
