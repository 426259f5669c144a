"""Reading a set: by index, or in batches."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from palmaug.data.catalogue import Catalogue, Ranges
from palmaug.data.epoch import MAX_WEIGHT, Epoch, draws
from palmaug.data.order import Deal
from palmaug.errors import PalmaugError, unknown
from palmaug.recipe import recipes
from palmaug.recipe.recipes import Recipe
from palmaug.splits.protocols import PARTS
from palmaug.splits.split_files import DEFAULT, Split, read_split
from palmaug.store.manifest import read_manifest
from palmaug.store.mapped import Mapped
from palmaug.system.files import StrPath


class Batch(NamedTuple):
    images: np.ndarray  # (n, size, size) uint8
    labels: np.ndarray  # int64, like the next two
    source: np.ndarray  # indexes the manifest's sources
    variant: np.ndarray  # indexes the variant table


class Dataset:
    """Images of a set, photo by photo. `palmaug.open` makes one.

    `part` (train, val or test) picks from the split `split`, which is a name or a JSON file; without a part it is the
    whole set. `families` and `palms` (labels) narrow it, and so does `where`: {"degrees": (-30, 30)} keeps the images
    that have this parameter within these bounds. `recipe` shows the same ROIs with another recipe's variants.
    """

    def __init__(
        self,
        set: StrPath,
        split: StrPath = DEFAULT,
        part: str | None = None,
        *,
        families: Iterable[str] | None = None,
        where: Ranges | None = None,
        palms: Iterable[int] | None = None,
        recipe: StrPath | Recipe | None = None,
    ) -> None:
        if part not in (None, *PARTS):
            raise unknown("part", part, PARTS)
        self.path, self.manifest = Path(set).absolute(), read_manifest(set)
        self._stored = Mapped(self.path, self.manifest)
        own = self.manifest.recipe
        other = own if recipe is None else recipes.load(recipe)
        self.recipe = structs.replace(own, name=other.name, variants=other.variants)
        self.size = own.roi.size
        self.palms = self.manifest.palms
        self.split: Split | None = read_split(set, self.manifest, split) if part or split != DEFAULT else None
        self.part = part
        self._catalogue = Catalogue(self.manifest, self.recipe)
        self.variants = self._catalogue.variants
        self._renders = self.manifest.lazy or other.variants != own.variants
        self._selection = self._catalogue.select(
            (self.split, part) if self.split and part else None, families, where, palms
        )

    @property
    def photos(self) -> np.ndarray:
        """The indices, among the manifest's sources, of the photos in this part."""
        return self._catalogue.sources[self._selection.photos]

    @property
    def photo_labels(self) -> np.ndarray:
        """The label of each of `photos`."""
        return self._catalogue.labels[self._selection.photos]

    def __len__(self) -> int:
        return len(self._selection)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        batch = self.take([operator.index(index)])
        return batch.images[0], int(batch.labels[0])

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[np.ndarray, int]]:
        """PyTorch's DataLoader fetches a whole batch through this."""
        batch = self.take(indices)
        return list(zip(batch.images, batch.labels.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<palmaug.Dataset {self.path.name}, {self.part or 'whole'}: {len(self):,} images>"

    def take(self, indices: Sequence[int] | np.ndarray) -> Batch:
        """The images at these indices."""
        return self.read(*self._locate(indices))

    def index(self, indices: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels, sources and variants at these indices, without reading a pixel."""
        photos, variants = self._locate(indices)
        return self._catalogue.labels[photos], self._catalogue.sources[photos], variants

    def parameters(self, images: Sequence[int] | np.ndarray | Batch) -> dict[str, np.ndarray]:
        """Each parameter's value in a batch's images, or in those at these indices; NaN where a family lacks it."""
        if hasattr(images, "variant") and hasattr(images, "source"):  # also a batch of tensors
            return self._catalogue.parameters(
                np.searchsorted(self._catalogue.sources, images.source), np.asarray(images.variant)
            )
        return self._catalogue.parameters(*self._locate(images))

    def batches(
        self,
        size: int,
        shuffle: bool = True,
        seed: int = 0,
        epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        *,
        weights: Mapping[str, float] | None = None,
        drop_last: bool = False,
    ) -> Iterator[Batch]:
        """One rank's batches of one epoch, after the first `start`.

        The order is a pure function of `seed` and `epoch`. A family's weight is how often each of its images comes
        in an epoch; it is 1 unless given.
        """
        order = self.order(size, shuffle, seed, epoch, rank, world_size, weights, drop_last)
        return (self.read(*batch) for batch in order.onwards(start))

    def order(
        self, size: int, shuffle: bool, seed: int, epoch: int, rank: int, world_size: int,
        weights: Mapping[str, float] | None, drop_last: bool,
    ) -> Epoch:  # fmt: skip
        """The order that `batches` follows; `read` turns each of its items into a batch."""
        groups = [(self._selection, 1.0)]
        if weights:
            for family, weight in weights.items():
                if not 0 <= weight <= MAX_WEIGHT:
                    raise PalmaugError(f"the weight of {family} is {weight}; give one from 0 to {MAX_WEIGHT:,}")
            named = [
                (self._selection.of_variants(self._catalogue.of([name])), weights[name]) for name in sorted(weights)
            ]
            groups = [(self._selection.of_variants(~self._catalogue.of(weights)), 1.0), *named]
        deal = Deal(sum(draws(groups)), operator.index(size), rank, world_size, shuffle, drop_last)
        return Epoch(groups, deal, shuffle, seed, epoch)

    def read(self, photos: np.ndarray, variants: np.ndarray) -> Batch:
        """These variants of these photos, which are counted among all those in the set."""
        if self._renders and variants.any():
            from palmaug.augment.render import render

            distinct, which = np.unique(photos, return_inverse=True)
            images = np.empty((len(photos), self.size, self.size), np.uint8)
            render(
                self.recipe, self._stored.gather(distinct, 0), self._catalogue.keys[distinct], which, variants, images
            )
        else:
            images = self._stored.gather(photos, variants)
        return Batch(images, self._catalogue.labels[photos], self._catalogue.sources[photos], variants.copy())

    def __getstate__(self) -> dict[str, Any]:
        """No pixels travel: the copy maps the shards for itself."""
        return {name: value for name, value in vars(self).items() if name != "_stored"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._stored = Mapped(self.path, self.manifest)

    def _locate(self, indices: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wanted = np.asarray(indices).astype(np.int64, casting="same_kind" if len(indices) else "unsafe")
        if len(wanted) and not -len(self) <= wanted.min() <= wanted.max() < len(self):
            raise IndexError(f"index out of range for {len(self):,} images")
        return self._selection.locate(wanted % max(len(self), 1))


open = Dataset
