"""P×K batches for metric learning: P different palms, each with K images from different captures.

A palm's images are cut into groups of K by going round its captures. The groups of all palms, palm after palm, then
fill a table of P columns, column by column, and each row is a batch. No palm is longer than a column, so no row holds
one twice. Any row can be worked out without those before it.
"""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from palmaug.data.order import Arrangement, Order, Sharding, permute, scatter
from palmaug.data.selection import firsts
from palmaug.errors import PalmaugError, counted
from palmaug.recipe.keys import key_of, word


class Captures:
    """A dataset's indices by palm, capture and photo. Captures are counted throughout, palm after palm."""

    def __init__(self, palms: Sequence[Sequence[Sequence[range]]]) -> None:
        captures = [capture for palm in palms for capture in palm]
        photos = [photo for capture in captures for photo in capture]
        self.counts = np.array([len(palm) for palm in palms], np.int64)  # of each palm's captures
        self.sizes = np.array([sum(map(len, capture)) for capture in captures], np.int64)  # of each capture, in images
        self.first = firsts(self.counts)
        self._capture_starts, self._photo_starts = firsts(self.sizes), firsts([len(photo) for photo in photos])
        self._photo_indices = np.array([photo.start for photo in photos], np.int64)

    def indices(self, captures: np.ndarray, images: np.ndarray) -> np.ndarray:
        """The dataset's index of each of these captures' `images`-th image."""
        places = self._capture_starts[captures] + images
        photos = np.searchsorted(self._photo_starts, places, "right") - 1
        return self._photo_indices[photos] + places - self._photo_starts[photos]

    def views(self, indices: np.ndarray, views: int, key: int) -> np.ndarray:
        """A row for each index: itself, and then images of other captures of its palm, as far as there are any."""
        ranked = np.argsort(self._photo_indices)
        photos = ranked[np.searchsorted(self._photo_indices[ranked], indices, "right") - 1]
        places = self._photo_starts[photos] + indices - self._photo_indices[photos]
        captures = np.searchsorted(self._capture_starts, places, "right") - 1
        palms = np.searchsorted(self.first, captures, "right") - 1
        first, counts, keys = self.first[palms, None], self.counts[palms, None], _keys(key, indices)[:, None]
        further = np.arange(views - 1)
        steps = 1 + scatter(further, np.maximum(counts - 1, 1), keys)
        chosen = first + (captures[:, None] - first + steps) % counts
        own, sizes = (places - self._capture_starts[captures])[:, None], self.sizes[chosen]
        images = (own + 1 + scatter(further, np.maximum(sizes - 1, 1), ~keys)) % sizes
        return np.column_stack([indices, self.indices(chosen, images)])


@dataclass(frozen=True)
class PalmOrder(Order):
    captures: Captures
    per_palm: int

    def __post_init__(self) -> None:
        if self.per_palm < 1 or self.size < 1 or self.size % self.per_palm:
            raise PalmaugError(
                f"the batch size is {self.size} and per_palm {self.per_palm}; give a size that is a multiple of "
                "per_palm, and at least 1 for both"
            )
        if (palms := len(self.captures.counts)) < self._columns:
            raise PalmaugError(
                f"a batch of {self.size} with per_palm={self.per_palm} needs {counted(self._columns, 'palm')}, and "
                f"the dataset has {palms:,}; lower the batch size or raise per_palm"
            )

    def settings(self) -> dict[str, int]:
        return {**super().settings(), "per_palm": self.per_palm}

    def round_sharding(self, rank: int, world_size: int) -> Sharding:
        """A position is a whole batch. Those that would not go round all ranks are left out."""
        return Sharding(self._rows, 1, rank, world_size, True, self.drop_last or self._rows >= world_size * self.epochs)

    def arrange(self, round: int) -> Arrangement:
        key = "per palm", self.seed, round if self.shuffle else 0
        counts, rows = self.captures.counts, self._rows
        palms = permute(np.arange(len(counts)), len(counts), key_of(*key, "palms"))
        starts = firsts(np.minimum(self._groups, rows)[palms])
        owners = np.repeat(np.arange(len(counts)), counts)
        captures = np.lexsort((_keys(key_of(*key, "captures"), np.arange(len(owners))), owners))

        def indices_at(positions: np.ndarray) -> np.ndarray:
            cells = self._cells(permute(positions, rows, key_of(*key, "rows")), starts, key_of(*key, "columns"))
            places = np.searchsorted(starts, cells, "right") - 1
            indices = self._group(palms[places].ravel(), (cells - starts[places]).ravel(), captures, key_of(*key))
            return indices.reshape(-1, self.size)

        return indices_at

    @property
    def _columns(self) -> int:
        return self.size // self.per_palm

    @functools.cached_property
    def _groups(self) -> np.ndarray:
        """How many groups each palm can give before an image recurs. All its captures give equally many images."""
        smallest = np.minimum.reduceat(self.captures.sizes, self.captures.first[:-1])
        return np.maximum(smallest * self.captures.counts // self.per_palm, 1)

    @functools.cached_property
    def _rows(self) -> int:
        """The most batches that can be filled, given that a palm comes at most once in each."""

        def too_many(rows: int) -> bool:
            return bool(np.minimum(self._groups, rows).sum() < rows * self._columns)

        return bisect.bisect_left(range(self._groups.sum() + 2), True, key=too_many) - 1

    def _cells(self, rows: np.ndarray, starts: np.ndarray, key: int) -> np.ndarray:
        """These rows of the table, with each column shuffled so that a palm meets many others.

        A palm that runs from the foot of one column on to the head of the next keeps its rows, which differ.
        """
        edges = np.arange(self._columns + 1) * self._rows
        heads = starts[np.searchsorted(starts, edges[:-1])] - edges[:-1]
        feet = edges[1:] - starts[np.searchsorted(starts, edges[1:], "right") - 1]
        free, below_head = self._rows - heads - feet, rows[:, None] - heads
        shuffled = scatter(below_head, np.maximum(free, 1), _keys(key, np.arange(self._columns)))
        return edges[:-1] + heads + np.where((below_head >= 0) & (below_head < free), shuffled, below_head)

    def _group(self, palms: np.ndarray, groups: np.ndarray, captures: np.ndarray, key: int) -> np.ndarray:
        """The indices in each of these palms' `groups`-th group. `captures` lists every palm's, shuffled."""
        counts = self.captures.counts[palms, None]
        laps, places = np.divmod(groups[:, None] * self.per_palm + np.arange(self.per_palm), counts)
        # After `per_palm` laps round the captures a group ends with the lap, so their order can change there.
        lap_keys = word(_keys(key_of(key, "laps"), palms), (groups // counts[:, 0]).astype(np.uint64))
        chosen = captures[self.captures.first[palms, None] + scatter(places, counts, lap_keys[:, None])]
        images = scatter(laps, self.captures.sizes[chosen], _keys(key_of(key, "images"), chosen))
        return self.captures.indices(chosen, images)


def _keys(key: int, numbers: np.ndarray) -> np.ndarray:
    return word(np.array([key], np.uint64), numbers.astype(np.uint64))
