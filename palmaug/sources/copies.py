"""Finding the photos that are re-saved, resized or converted copies of one another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from palmaug.sources.similarity import (
    THUMBNAIL_DTYPE,
    THUMBNAIL_SHAPE,
    by_pixels,
    by_thumbnails,
    cells_of,
    size_of,
    thumbnail,
)
from palmaug.sources.source import TWO_PALMS, Source

__all__ = ["THUMBNAIL_DTYPE", "THUMBNAIL_SHAPE", "join_copies", "thumbnail"]

PALM_NEIGHBOURS, GRID_NEIGHBOURS = 24, 8  # that a photo is compared with in each order, which keeps the work linear
GRIDS, GRID_LEVELS = 4, 4.0  # with these, two points under one grey level apart share a box in one of the grids
ONE_SIZE_LEVELS, TWO_SIZES_LEVELS = 1.0, 2.0  # grey levels between 4×4 cells, beyond which a pair is not examined
MAX_MISSES = 3  # pairs of a photo that may prove to be no copies before it is let be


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
    groups = _Groups(sources)
    sizes = {index: size_of(small) for index, small in thumbnails.items()}
    uses, misses = Counter(sizes.values()), Counter[int]()
    traced = set[int]()  # a resized copy has one original, the nearest; else it would link that with a similar shot
    for one, other in _near_pairs(sources, thumbnails):
        if groups.of(one) == groups.of(other) or max(misses[one], misses[other]) >= MAX_MISSES:
            continue
        resized = sizes[one] != sizes[other]
        copy = min(one, other, key=lambda index: (uses[sizes[index]], sizes[index]))  # of the rarer or smaller size
        if resized and copy in traced:
            continue
        same = by_thumbnails(thumbnails[one], thumbnails[other])
        if same is None or (same and sources[one].palm != sources[other].palm):  # a skip needs more proof than a join
            same = by_pixels(load(one), load(other), doubted=same is None)
        if same:
            groups.join(one, other)
            if resized:
                traced.add(copy)
        else:
            misses.update((one, other))
    return groups.of_several()


class _Groups:
    """The usable photos in groups of copies. It begins with those that are known as copies by their names."""

    def __init__(self, sources: Sequence[Source]) -> None:
        first: dict[object, int] = {}
        self._parent = {
            index: first.setdefault((source.palm, source.copy_of or source.path), index)
            for index, source in enumerate(sources)
            if source.ok
        }

    def of(self, index: int) -> int:
        while (parent := self._parent[index]) != index:
            self._parent[index], index = self._parent[parent], parent
        return index

    def join(self, one: int, other: int) -> None:
        self._parent[self.of(other)] = self.of(one)

    def of_several(self) -> list[list[int]]:
        members = defaultdict(list)
        for index in self._parent:
            members[self.of(index)].append(index)
        return [group for group in members.values() if len(group) > 1]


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
