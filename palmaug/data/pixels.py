"""A dataset's images and their parameters, by photo and variant as its catalogue numbers them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from palmaug.data.generated import Generated
from palmaug.data.selection import by_range
from palmaug.data.view import View
from palmaug.recipe.keys import key_of, word
from palmaug.store.images import ImageReader


class Supply(NamedTuple):
    """The photos of one set, or the generated ones. `view` has their variants."""

    view: View
    reader: ImageReader | Generated
    first_photo: int
    first_variant: int


class Pixels:
    """A variant's number may lie past the `table` of variants, which then repeats. Each such *lap* has other draws."""

    def __init__(self, supplies: Sequence[Supply], table: int, size: int) -> None:
        self._supplies, self._table, self._size = supplies, table, size
        self._bounds = np.array([*(supply.first_photo for supply in supplies), np.iinfo(np.int64).max])
        self._shape = (size, size, *supplies[0].view.recipe.roi.shape[2:])
        self._scales = any(supply.view.recipe.roi.size != size for supply in supplies)
        self.generates = isinstance(supplies[-1].reader, Generated)
        self._plain = len(supplies) == 1 and not self._scales

    def one(self, photo: int, variant: int) -> np.ndarray:
        if self._plain and variant < self._table:
            return self._supplies[0].view.images.one(photo, variant)
        return self.read(np.array([photo]), np.array([variant]))[0]

    def read(self, photos: np.ndarray, variants: np.ndarray, salt: int = 0) -> np.ndarray:
        """A new uint8 array. Each `salt` but 0 gives other noise and drawn parameters."""
        if self._plain:
            supply = self._supplies[0]
            return supply.reader.read(*self._own(supply, photos, variants, salt))
        images = np.empty((len(photos), *self._shape), np.uint8)
        for k, rows in by_range(photos, self._bounds):
            supply = self._supplies[k]
            images[rows] = self._scaled(supply.reader.read(*self._own(supply, photos[rows], variants[rows], salt)))
        return images

    def rois(self, photos: np.ndarray) -> np.ndarray:
        """Of photos in the sets."""
        first_variants = np.array([supply.first_variant for supply in self._supplies])
        return self.read(photos, first_variants[np.searchsorted(self._bounds, photos, "right") - 1])

    def parameters(self, photos: np.ndarray, variants: np.ndarray, salt: int = 0) -> dict[str, np.ndarray]:
        found = {name: np.full(len(photos), np.nan) for each in self._supplies for name in each.view.parameter_names}
        for k, rows in by_range(photos, self._bounds):
            supply = self._supplies[k]
            own_photos, own_variants, keys = self._own(supply, photos[rows], variants[rows], salt)
            keys = supply.reader.keys(own_photos) if keys is None else keys
            for name, values in supply.view.parameters(keys, own_variants).items():
                found[name][rows] = values
        return found

    def renders(self, varied: bool, fresh: bool) -> bool:
        """Whether any image is made as it is read, given whether any is more than an original."""
        lazy = fresh or not all(supply.reader.stored for supply in self._supplies)
        return (varied and lazy) or self._scales or self.generates

    def photos_by_supply(self, photos: np.ndarray) -> Iterator[tuple[Supply, np.ndarray]]:
        return ((self._supplies[k], photos[rows]) for k, rows in by_range(photos, self._bounds))

    def _own(
        self, supply: Supply, photos: np.ndarray, variants: np.ndarray, salt: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The photos and variants as their supply counts them, and the photos' keys if they are not its own."""
        photos, keys = photos - supply.first_photo, None
        if salt:
            keys = word(~supply.reader.keys(photos), np.array([salt], np.uint64))
        if variants.max(initial=0) >= self._table:
            laps, variants = np.divmod(variants, self._table)
            keys = supply.reader.keys(photos) if keys is None else keys
            keys = np.where(laps, word(keys ^ np.uint64(key_of("laps")), laps.astype(np.uint64)), keys)
        return photos, variants - supply.first_variant, keys

    def _scaled(self, images: np.ndarray) -> np.ndarray:
        if images.shape[1] == self._size:
            return images
        from palmaug.sources.photos.shrink import shrunk  # loads Numba

        return shrunk(images, self._size)
