"""Which images of a set a dataset shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

CHUNK_IMAGES = 1 << 17  # tested at a time, which bounds the memory


@dataclass(frozen=True)
class Selection:
    """These variants of these photos, photo by photo; of those, only the `kept` ones if that is given."""

    photos: np.ndarray
    variants: np.ndarray
    kept: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.photos) * len(self.variants) if self.kept is None else len(self.kept)

    def locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The photo and the variant of each index."""
        photo, variant = np.divmod(indices if self.kept is None else self.kept[indices], max(len(self.variants), 1))
        return self.photos[photo], self.variants[variant]

    def locate_one(self, index: int) -> tuple[int, int]:
        """`locate` for one index, without the cost of arrays."""
        photo, variant = divmod(index if self.kept is None else self.kept.item(index), len(self.variants))
        return self.photos.item(photo), self.variants.item(variant)

    def find(self, photos: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """The index of each image, or of the first one after it if it is not here. The inverse of `locate`."""
        indices = np.searchsorted(self.photos, photos) * len(self.variants) + np.searchsorted(self.variants, variants)
        return indices if self.kept is None else np.searchsorted(self.kept, indices.astype(self.kept.dtype))

    def where(self, test: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> "Selection":
        """The images whose photo and variant pass the test."""
        kept = [np.empty(0, np.uint32)]  # the limits on photos and variants keep an index below 2³²
        for start in range(0, len(self), CHUNK_IMAGES):
            indices = np.arange(start, min(start + CHUNK_IMAGES, len(self)))
            passed = indices[test(*self.locate(indices))]
            kept.append(passed.astype(np.uint32) if self.kept is None else self.kept[passed])
        return Selection(self.photos, self.variants, np.concatenate(kept))

    def of_variants(self, wanted: np.ndarray) -> "Selection":
        """The images of the variants that are True in `wanted`."""
        if self.kept is None:
            return Selection(self.photos, self.variants[wanted[self.variants]])
        return self.where(lambda photos, variants: wanted[variants])


class Joined:
    """The selections of several sets as one. Each set's photos, variants and indices follow on from the last set's."""

    def __init__(self, selections: Sequence[Selection], first_photos: np.ndarray, first_variants: np.ndarray) -> None:
        self._selections, self._first_photos, self._first_variants = selections, first_photos, first_variants
        self.first_images = firsts([len(selection) for selection in selections])

    def __len__(self) -> int:
        return int(self.first_images[-1])

    def locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self._selections) == 1:
            return self._selections[0].locate(indices)
        photos, variants = np.empty((2, len(indices)), np.int64)
        for k, rows in by_range(indices, self.first_images):
            own_photos, own_variants = self._selections[k].locate(indices[rows] - self.first_images[k])
            photos[rows], variants[rows] = own_photos + self._first_photos[k], own_variants + self._first_variants[k]
        return photos, variants

    def find(self, photos: np.ndarray, variants: np.ndarray) -> np.ndarray:
        indices = np.empty(len(photos), np.int64)
        for k, rows in by_range(photos, self._first_photos):
            own = photos[rows] - self._first_photos[k], variants[rows] - self._first_variants[k]
            indices[rows] = self._selections[k].find(*own) + self.first_images[k]
        return indices

    def of_variants(self, wanted: np.ndarray) -> "Joined":
        starts = self._first_variants
        narrowed = [selection.of_variants(wanted[starts[k] :]) for k, selection in enumerate(self._selections)]
        return Joined(narrowed, self._first_photos, starts)


def firsts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of these many things starts when they are laid end to end, and where the last ones end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def by_range(values: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """For each range between two bounds that holds any of the values: its number, and the rows of those values."""
    for k in range(len(bounds) - 1):
        if len(rows := np.flatnonzero((values >= bounds[k]) & (values < bounds[k + 1]))):
            yield k, rows
