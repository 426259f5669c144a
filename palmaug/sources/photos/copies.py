"""Finding the photos that are re-saved, resized or converted copies of one another.

Saving a picture again adds fine noise, which cancels out over large areas. Between two shots the hand moves and the
light changes, which does not. So copies are told by how little their coarse cells differ. Differences are in grey
levels, as the root of the mean square; `benchmarks/copies.py` measures what these limits catch.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from palmaug.sources.source import TWO_PALMS, Source

PALM_NEIGHBOURS, GRID_NEIGHBOURS = 24, 8  # that a photo is compared with in each order, which keeps the work linear
GRIDS, GRID_LEVELS = 4, 4.0  # with these, two points under one grey level apart share a box in one of the grids
ONE_SIZE_LEVELS, TWO_SIZES_LEVELS = 1.0, 2.0  # grey levels between 4×4 cells, beyond which a pair is not examined
MAX_MISSES = 3  # pairs of a photo that may prove to be no copies before it is let be

SIDE = 16  # cells of a thumbnail
THUMBNAIL_SHAPE, THUMBNAIL_DTYPE = (2 + SIDE * SIDE,), np.uint16  # the photo's height and width, then its cells
STEPS = 256  # of a cell's value to one grey level

SURE_SHARE = 0.05  # of the picture's contrast; where no cell differs by more, the thumbnails are proof enough
NEAR_LEVELS = 0.5  # between 8×8 cells; up to this, a closer look decides
RESIZED_LEVELS = 1.0  # the same for photos of two sizes, once they are aligned
MAX_CELL_NOISE, MAX_PIXEL_NOISE = 0.15, 0.7  # as shares of the picture's contrast
MAX_COARSE_SHARE = 0.2  # of the pixels' difference, that may be left between 8×8 cells
ROUNDING_LEVELS = 0.3  # what rounding to 8 bits alone does to a pixel
CLOSE_SIDE = 256  # pixels; larger photos are reduced to about this for the closer look


def join_copies(
    sources: Sequence[Source], thumbnails: Mapping[int, np.ndarray], load: Callable[[int], np.ndarray]
) -> list[Source]:
    """Set `copy_of` where a palm has one picture several times, and skip a picture that stands under two palms.

    `thumbnails` are by the sources' indices, and `load` decodes the photo of an index for a closer look.
    """
    joined = list(sources)
    for members in _copies(sources, thumbnails, load):
        first = min((sources[index] for index in members), key=Source.taken)
        rival = next((sources[index] for index in members if sources[index].palm != first.palm), None)
        for index in members:
            source = sources[index]
            if rival:
                twin = rival if source.palm == first.palm else first
                joined[index] = source.skipped(f"{TWO_PALMS}: the same picture as {twin.path}")
            else:
                joined[index] = source.having(copy_of=None if source is first else first.path)
    return joined


def _copies(
    sources: Sequence[Source], thumbnails: Mapping[int, np.ndarray], load: Callable[[int], np.ndarray]
) -> list[list[int]]:
    """The indices of each picture that is there several times."""
    pairs = _near_pairs(sources, thumbnails)
    if not pairs and not any(source.copy_of for source in sources):
        return []
    groups = {index: [index] for index, source in enumerate(sources) if source.ok}  # shared by a group's members
    first: dict[object, int] = {}
    for index in groups:  # some are known as copies by their names
        source = sources[index]
        _merge(groups, first.setdefault((source.palm, source.copy_of or source.path), index), index)
    sizes = {index: size_of(small) for index, small in thumbnails.items()}
    uses, misses = Counter(sizes.values()), Counter[int]()
    traced = set[int]()  # a resized copy has one original, the nearest; else it would link that with a similar shot
    for one, other in pairs:
        if groups[one] is groups[other] or max(misses[one], misses[other]) >= MAX_MISSES:
            continue
        resized = sizes[one] != sizes[other]
        copy = min(one, other, key=lambda index: (uses[sizes[index]], sizes[index]))  # of the rarer or smaller size
        if resized and copy in traced:
            continue
        same = by_thumbnails(thumbnails[one], thumbnails[other])
        if same is None or (same and sources[one].palm != sources[other].palm):  # a skip needs more proof than a join
            same = by_pixels(load(one), load(other), doubted=same is None)
        if same:
            _merge(groups, one, other)
            if resized:
                traced.add(copy)
        else:
            misses.update((one, other))
    return [sorted(group) for index, group in groups.items() if len(group) > 1 and index == group[0]]


def _merge(groups: dict[int, list[int]], one: int, other: int) -> None:
    smaller, larger = sorted([groups[one], groups[other]], key=len)
    if smaller is not larger:
        larger += smaller
        groups.update(dict.fromkeys(smaller, larger))


def _near_pairs(sources: Sequence[Source], thumbnails: Mapping[int, np.ndarray]) -> list[tuple[int, int]]:
    """The pairs of photos that may be copies, nearest first. The bands of a capture are none."""
    indices = [index for index in sorted(thumbnails) if sources[index].ok]
    if len(indices) < 2:
        return []
    stack = np.stack([thumbnails[index] for index in indices])
    sizes, cells = stack[:, :2], cells_of(stack, 4).reshape(len(stack), -1)
    palms = np.unique([str(sources[index].palm) for index in indices], return_inverse=True)[1]
    found = {}
    for order, neighbours in _orders(cells, palms):
        ordered = cells[order]
        for gap in range(1, min(neighbours + 1, len(order))):
            differences = ordered[gap:] - ordered[:-gap]
            levels = np.sqrt(np.einsum("ij,ij->i", differences, differences) / cells.shape[1])
            near = np.flatnonzero(levels <= TWO_SIZES_LEVELS)
            one, other = np.sort([order[near], order[near + gap]], axis=0)
            kept = (levels[near] <= ONE_SIZE_LEVELS) | (sizes[one] != sizes[other]).any(axis=1)
            for a, b, level in zip(one[kept], other[kept], levels[near][kept], strict=True):
                found[indices[a], indices[b]] = level
    pairs = sorted(found, key=lambda pair: (found[pair], pair))
    return [(a, b) for a, b in pairs if sources[a].band == sources[b].band or sources[a].palm != sources[b].palm]


def _orders(cells: np.ndarray, palms: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Orders in which copies come to stand close together, by the grey of a photo's four quarters."""
    quarters = cells.reshape(-1, 2, 2, 2, 2).mean(axis=(2, 4)).reshape(-1, 4).T
    yield np.lexsort([quarters[0], palms]), PALM_NEIGHBOURS
    for grid in range(GRIDS):
        boxes = np.floor(quarters[1:] / GRID_LEVELS + grid / GRIDS)
        yield np.lexsort([quarters[0], *boxes]), GRID_NEIGHBOURS


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """The few numbers by which a decoded photo's copies are known."""
    from palmaug.sources.photos.shrink import grey_cells

    small = np.empty(THUMBNAIL_SHAPE, THUMBNAIL_DTYPE)
    small[:2] = [min(length, 0xFFFF) for length in pixels.shape[:2]]
    small[2:] = grey_cells(pixels, SIDE).ravel()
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
