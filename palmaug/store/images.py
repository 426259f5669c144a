"""Any image of a set: read from its shard, or made from its ROI."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from palmaug.recipe.recipes import Recipe
from palmaug.recipe.variants import photo_key
from palmaug.store.manifest import Manifest
from palmaug.store.mapped import Mapped


class ImageReader:
    """The set's ROIs with the variants and the border of `recipe`. Photos are counted among those in the set."""

    def __init__(self, folder: Path, manifest: Manifest, recipe: Recipe) -> None:
        self._folder, self._manifest, self.recipe = folder, manifest, recipe
        self._mapped = Mapped(folder, manifest)
        own = manifest.recipe
        self.stored = not manifest.lazy and (recipe.variants, recipe.roi.border) == (own.variants, own.roi.border)
        real = sum(source.ok and not source.synthetic for source in manifest.sources)
        self._surrounded = real if recipe.roi.border == "photo" and manifest.margin else 0  # so many photos, the first
        self._keys: np.ndarray | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """No pixels travel: the copy maps the shards for itself."""
        return ImageReader, (self._folder, self._manifest, self.recipe)

    def keys(self, photos: np.ndarray) -> np.ndarray:
        """What decides these photos' noise and drawn parameters."""
        if self._keys is None:
            seed, sources = self._manifest.seed, self._manifest.sources
            self._keys = np.array([photo_key(seed, str(source.sha256)) for source in sources if source.ok])
        return self._keys[photos]

    def read(self, photos: np.ndarray, variants: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
        """A new uint8 array, (n, size, size) or (n, size, size, 3). `keys` stand in for the photos' own."""
        if (self.stored and keys is None) or not variants.any():
            return self._mapped.gather(photos, variants)
        keys, surrounded = self.keys(photos) if keys is None else keys, photos < self._surrounded
        if surrounded.all() or not surrounded.any():
            return self._make(photos, variants, keys)
        images = np.empty((len(photos), *self.recipe.roi.shape), np.uint8)
        for rows in (surrounded, ~surrounded):
            images[rows] = self._make(photos[rows], variants[rows], keys[rows])
        return images

    def one(self, photo: int, variant: int) -> np.ndarray:
        if self.stored or not variant:
            return self._mapped.one(photo, variant)
        return self.read(np.array([photo]), np.array([variant]))[0]

    def _make(self, photos: np.ndarray, variants: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Of photos that are all shown with their surroundings, or all without."""
        from palmaug.augment.render import render

        pictures, places = self._mapped.pictures(photos, surrounded=photos[0] < self._surrounded)
        images = np.empty((len(photos), *self.recipe.roi.shape), np.uint8)
        render(self.recipe, pictures, keys, places, variants, images)
        return images


def rois_of(folder: Path, manifest: Manifest) -> Callable[[list[int]], np.ndarray]:
    """A function from indices among the manifest's sources to their ROIs."""
    mapped, photos = Mapped(folder, manifest), np.array(manifest.photos)
    return lambda indices: mapped.gather(np.searchsorted(photos, np.array(indices, np.int64)), 0)
