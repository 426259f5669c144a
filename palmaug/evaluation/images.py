"""Some images of a set: whose they are, and their pixels on request."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.progress import Progress

BATCH_IMAGES = 256  # handed to a model at once


@dataclass(frozen=True)
class Images:
    """The arrays have one entry for each image."""

    data: Dataset
    indices: np.ndarray  # in `data`
    palms: np.ndarray  # the set's own labels
    sources: np.ndarray
    variants: np.ndarray

    @classmethod
    def of(cls, data: Dataset, sources: np.ndarray) -> "Images":
        """The images in `data` of these photos."""
        _, of_image, variants = data.index(np.arange(len(data)))
        indices = np.flatnonzero(np.isin(of_image, sources))
        labels = np.array([source.label or 0 for source in data.manifest.sources], np.int32)
        return cls(data, indices, labels[of_image[indices]], of_image[indices], variants[indices])

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice | np.ndarray) -> "Images":
        return Images(self.data, self.indices[rows], self.palms[rows], self.sources[rows], self.variants[rows])

    def by_palm(self) -> "Images":
        return self[np.argsort(self.palms, kind="stable")]

    def sample(self, most: int | None) -> "Images":
        """A fixed random `most` of them, if there are more."""
        if most is None or most >= len(self):
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))]

    def batches(self) -> Iterator["Images"]:
        return (self[start : start + BATCH_IMAGES] for start in range(0, len(self), BATCH_IMAGES))

    def embedded(self, embed: Callable[["Images"], np.ndarray], progress: Progress) -> np.ndarray:
        """The templates of all, of which there is at least one. They are never in memory twice."""
        templates, done = np.empty(0), 0
        for part in map(embed, self.batches()):
            if not done:
                templates = np.empty((len(self), *part.shape[1:]), part.dtype)
            templates[done : done + len(part)] = part
            done += len(part)
            progress("embed", done, len(self))
        return templates

    def pixels(self) -> np.ndarray:
        return self.data.take(self.indices).images


def real_photos(data: Dataset) -> np.ndarray:
    """The sources of the data's photos, without generated palms unless it has no others."""
    generated = np.array([data.manifest.sources[photo].synthetic for photo in data.photos], bool)
    return data.photos if generated.all() else data.photos[~generated]
