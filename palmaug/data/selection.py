"""Which images of a set a dataset shows."""

from collections.abc import Callable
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
