"""Which images a dataset shows: from its indices to photos and variants, and back."""

import bisect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from palmaug.recipe.keys import word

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

    def shifted(self, first_photo: int, first_variant: int) -> "Selection":
        """The same where photos and variants are counted from these numbers."""
        return Selection(self.photos + first_photo, self.variants + first_variant, self.kept)


@dataclass(frozen=True)
class Resampled:
    """`count` images spread evenly over a selection, in its order.

    If they are fewer than it has, each is one of the next few. If they are more, each recurs, and every time its
    variant lies one `table` of variants further on.
    """

    whole: Selection
    count: int
    table: int

    @property
    def photos(self) -> np.ndarray:
        return self.whole.photos

    @property
    def variants(self) -> np.ndarray:
        return self.whole.variants

    def __len__(self) -> int:
        return self.count

    def locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = self._places(indices)
        photos, variants = self.whole.locate(places)
        laps = np.maximum(indices + places * self.count // -len(self.whole), 0) if self.count > len(self.whole) else 0
        return photos, variants + laps * self.table

    def locate_one(self, index: int) -> tuple[int, int]:
        photos, variants = self.locate(np.array([index]))
        return photos.item(), variants.item()

    def find(self, photos: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """As `Selection.find`, in the first lap."""
        places = self.whole.find(photos, variants)
        indices = -(places * self.count // -max(len(self.whole), 1))  # the first whose span begins there or later
        return indices - ((indices > 0) & (self._places(np.maximum(indices - 1, 0)) >= places))

    def _places(self, indices: np.ndarray) -> np.ndarray:
        """In the whole selection. A draw within each span keeps even strides from meeting one variant only."""
        low, high = (each * len(self.whole) // max(self.count, 1) for each in (indices, indices + 1))
        draws = (word(np.uint64(0), indices.astype(np.uint64)) >> np.uint64(1)).astype(np.int64)
        return low + draws % np.maximum(high - low, 1)


class Joined:
    """Several selections as one. Each one's photos and indices follow on from the last one's."""

    def __init__(self, parts: Sequence[Selection | Resampled]) -> None:
        self.parts, self._first_images = parts, firsts([len(part) for part in parts])
        self._listed_firsts: list[int] = self._first_images.tolist()

    def __len__(self) -> int:
        return self._listed_firsts[-1]

    @property
    def laps(self) -> int:
        """The most times that any image recurs."""
        resampled = (part for part in self.parts if isinstance(part, Resampled) and part.count)
        return max((math.ceil(part.count / len(part.whole)) for part in resampled), default=1)

    def locate(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.parts) == 1:
            return self.parts[0].locate(indices)
        photos, variants = np.empty((2, len(indices)), np.int64)
        for k, rows in by_range(indices, self._first_images):
            photos[rows], variants[rows] = self.parts[k].locate(indices[rows] - self._first_images[k])
        return photos, variants

    def locate_one(self, index: int) -> tuple[int, int]:
        k = bisect.bisect_right(self._listed_firsts, index) - 1
        return self.parts[k].locate_one(index - self._listed_firsts[k])

    def find(self, photos: np.ndarray, variants: np.ndarray) -> np.ndarray:
        indices = np.empty(len(photos), np.int64)
        for k, rows in by_range(photos, np.array([0, *(part.photos.max(initial=0) + 1 for part in self.parts)])):
            indices[rows] = self.parts[k].find(photos[rows], variants[rows]) + self._first_images[k]
        return indices

    def of_variants(self, wanted: np.ndarray) -> "Joined":
        return Joined([part.of_variants(wanted) for part in self.parts if isinstance(part, Selection)])


def firsts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of these many things starts when they are laid end to end, and where the last ones end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def by_range(values: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """For each range between two bounds that holds any of the values: its number, and the rows of those values."""
    for k in range(len(bounds) - 1):
        if len(rows := np.flatnonzero((values >= bounds[k]) & (values < bounds[k + 1]))):
            yield k, rows
