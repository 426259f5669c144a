"""Reading a set: by index, or in batches."""

import dataclasses
import functools
import operator
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np

from palmaug.data.batch import Batch, TupleBatch
from palmaug.data.catalogue import Catalogue
from palmaug.data.options import OpenOptions, Ranges, Select, as_indices
from palmaug.data.prefetch import Prefetch
from palmaug.data.view import View
from palmaug.errors import PalmaugError, counted, some
from palmaug.recipe.recipes import Recipe
from palmaug.splits.split_files import DEFAULT, Split
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.system.files import StrPath

Chosen = Sequence[int] | np.ndarray | slice
"""Indices, a boolean mask or a slice."""

CLASS_COUNTS_OPENED: set[int] = set()
"""Of the training sets that this process has opened. By them `evaluate` tells a network's logits from its features."""


class Dataset:
    """The images of a set, photo by photo, each photo's variants in a row. `palmaug.open` is its other name.

    `data[i]` is an image and its label, so PyTorch's DataLoader takes it as it stands. A slice, a boolean mask or a
    list of indices gives a `Batch`.

    Parameters
    ----------
    set
        A set's folder, or a list of them with images of one shape. Their labels, sources and variants follow on.
    split
        The name of a split, or a JSON file.
    part
        "train", "val" or "test". Without a part it is the whole set.
    families
        Only the variants of these families, such as ["original"].
    where
        Only the images that have these parameters within these bounds, such as {"degrees": (-30, 30)}.
    palms
        Only the palms with these labels, as they are before `relabel`. With `images`, generated palms join them.
    recipe
        Show the same ROIs with the variants, the border and the generated palms of this recipe: a name, a TOML
        file, or its content as a dict.
    synthetic
        False leaves generated palms out, and "only" the real ones. Real palms keep their labels, which come first.
    relabel
        Number the part's palms from 0 without gaps. If they all train, the part shares the train part's numbers.
    select
        Only the photos of this band, session, device, hand or subject, or of a list of them: {"band": "460"}.
    images
        The length of the training run. The dataset then has so many images, mixed to suit such a run.
    real_share
        The share of the images that show real palms, from 0 to 1, in place of the one that `images` would choose.
    without
        Drop these steps from every chain, such as ["shading"]; or the "drawn" or the "remixed" palms.
    size
        Scale the images down to this side, in pixels.

    Attributes
    ----------
    classes, palms : list, tuple of str
        The name of each label's palm.
    generated : int
        How many of them are generated palms. They are the last.
    sources, variants : tuple
        What a batch's `source` and `variant` index: the manifest's entry for each file, then entries for the generated
        palms; and each variant's family and parameters.
    photos, photo_labels : numpy.ndarray
        The indices into `sources` of the photos in this part, and their labels.
    size, colour : int, bool
        An image's side in pixels, and whether it is RGB.
    paths, part, options
        The sets' folders, the part, and all the other arguments as given.

    Examples
    --------
    >>> train = palmaug.open("shards", part="train")
    >>> train
    <palmaug.Dataset shards, train: 15,000 images>
    >>> image, label = train[0]
    >>> image.shape, train.classes[label]
    ((64, 64), 'palm-001')
    """

    def __init__(
        self,
        set: StrPath | Iterable[StrPath],
        split: StrPath = DEFAULT,
        part: str | None = None,
        *,
        families: Iterable[str] | None = None,
        where: Ranges | None = None,
        palms: Iterable[int] | None = None,
        recipe: StrPath | Recipe | dict[str, Any] | None = None,
        synthetic: bool | Literal["only"] = True,
        relabel: bool = False,
        select: Select | None = None,
        images: int | None = None,
        real_share: float | None = None,
        without: Collection[str] = (),
        size: int | None = None,
    ) -> None:
        options = OpenOptions(
            split, part, families, where, palms, recipe, synthetic, relabel, select, images, real_share, without, size
        )
        folders = [set] if isinstance(set, str | os.PathLike) else set
        self._open([(Path(folder).absolute(), read_manifest(folder)) for folder in folders], options)

    def _open(self, sets: Sequence[tuple[Path, Manifest]], options: OpenOptions) -> None:
        self.catalogue = catalogue = Catalogue(sets, options)
        self.paths, self.part, self.options = tuple(path for path, _ in sets), options.part, options
        self.palms, self.classes = catalogue.palms, list(catalogue.palms)
        self.sources, self.variants = catalogue.sources, catalogue.variants
        self.photos, self.photo_labels = catalogue.source_indices[catalogue.photos], catalogue.labels[catalogue.photos]
        self.size, self.colour, self.generated = catalogue.size, sets[0][1].recipe.roi.colour, catalogue.generated
        if options.part == "train" or options.images:
            CLASS_COUNTS_OPENED.add(len(self.classes))

    @property
    def path(self) -> Path:
        """The set's folder. Like `manifest`, `recipe` and `split`, it is an error where several sets are open."""
        return self._only().path

    @property
    def manifest(self) -> Manifest:
        """The set's manifest."""
        return self._only().manifest

    @property
    def recipe(self) -> Recipe:
        """The set's recipe, with the variants and the border that are shown."""
        return self._only().recipe

    @property
    def split(self) -> Split | None:
        """The split, if a part or a split was named."""
        return self._only().split

    @functools.cached_property
    def targets(self) -> np.ndarray:
        """The label of every image, as int64."""
        return np.repeat(self.photo_labels, np.diff(self.catalogue.image_bounds()))

    def __len__(self) -> int:
        return len(self.catalogue.selection)

    @overload
    def __getitem__(self, index: int) -> tuple[np.ndarray, int]: ...
    @overload
    def __getitem__(self, index: Chosen) -> Batch: ...
    def __getitem__(self, index: Any) -> Any:
        try:
            index = operator.index(index)
        except TypeError:
            return self.take(index)
        return self.catalogue.one(index)

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[np.ndarray, int]]:
        """PyTorch's DataLoader fetches a whole batch through this."""
        from palmaug.torch.batch import Sample

        if _has_own_items(self):
            return [self[index] for index in indices]
        images, labels = self.take(indices)
        return list(map(Sample, zip(images, labels.tolist(), strict=True)))

    def __repr__(self) -> str:
        absent = sum(view.manifest.absent for view in self.catalogue.views)
        names, lack = " + ".join(path.name for path in self.paths), f" (lacks {counted(absent, 'photo')})"
        return f"<palmaug.Dataset {names}{lack if absent else ''}, {self.part or 'whole'}: {len(self):,} images>"

    def reopened(self, **changes: Any) -> "Dataset":
        """The same sets with some arguments of `palmaug.open` changed. It does not read the manifests again.

        Parameters
        ----------
        **changes
            Any arguments but `set`. `images` and `real_share` belong to one run, and hold only if given again.

        Returns
        -------
        Dataset

        Examples
        --------
        >>> palmaug.open("shards", part="train").reopened(part="test", families=["original"])
        <palmaug.Dataset shards, test: 8 images>
        """
        refuse_own_items(self)
        other = Dataset.__new__(Dataset)
        sets = [(view.path, view.manifest) for view in self.catalogue.views]
        changes = {"images": None, "real_share": None, **changes}
        other._open(sets, dataclasses.replace(self.options, **changes))
        return other

    def take(self, indices: Chosen, *, salt: int = 0) -> Batch:
        """Read these images.

        Parameters
        ----------
        indices
            Indices, a boolean mask or a slice.
        salt
            Each number but 0 gives other noise and drawn parameters than the set's own.

        Returns
        -------
        Batch

        Examples
        --------
        >>> data = palmaug.open("shards", families=["original"])
        >>> data.take(data.targets == 2)
        <Batch: images (8, 64, 64) uint8>
        """
        catalogue = self.catalogue
        photos, variants = self._locate(indices)
        images = catalogue.pixels.read(photos, variants, salt)
        return Batch(images, catalogue.labels[photos], catalogue.source_indices[photos], variants, salt)

    def index(self, indices: Chosen) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Tell what these images are, without reading a pixel.

        Parameters
        ----------
        indices
            Indices, a boolean mask or a slice.

        Returns
        -------
        labels, source, variant : numpy.ndarray
            As in a `Batch`.

        Examples
        --------
        >>> palmaug.open("shards").index([1, -1])
        (array([0, 3]), array([ 0, 31]), array([  1, 749]))
        """
        photos, variants = self._locate(indices)
        return self.catalogue.labels[photos], self.catalogue.source_indices[photos], variants

    def parameters(self, images: Chosen | Batch) -> dict[str, np.ndarray]:
        """Tell how these images were augmented.

        Parameters
        ----------
        images
            A batch, of arrays or of tensors on the CPU; or indices, a boolean mask or a slice.

        Returns
        -------
        dict of numpy.ndarray
            Each parameter's value in each image; NaN where an image's family lacks it.

        Examples
        --------
        >>> palmaug.open("shards").parameters([0, 1, 2])["degrees"]
        array([nan,  1.,  2.])
        """
        if isinstance(images, Batch):
            photos = np.searchsorted(self.catalogue.source_indices, np.asarray(images.source))
            return self.catalogue.pixels.parameters(photos, np.asarray(images.variant), images.salt)
        return self.catalogue.pixels.parameters(*self._locate(images))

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
        per_palm: int | None = None,
        fresh: bool = False,
        threads: int | None = None,
    ) -> Iterator[Batch]:
        """Read one epoch. Its order is a pure function of `seed` and `epoch`, the same on every machine.

        Parameters
        ----------
        size
            Images in a batch.
        shuffle, seed, epoch
            Whether to shuffle, and which shuffle.
        rank, world_size
            This process, and the number of processes. All get equally many batches, and each image goes to one.
        start
            Batches to skip, without reading them.
        weights
            How often each image of a family comes in an epoch, such as {"gaussian": 4}. It is 1 unless given.
        drop_last
            Give full batches only.
        per_palm
            Fill each batch with `size / per_palm` palms, and take this many images of each, from different captures.
        fresh
            Draw the noise and the drawn parameters anew for every seed and epoch.
        threads
            How many threads make the images that are not stored. By default one a core, up to four.

        Returns
        -------
        iterator of Batch

        Examples
        --------
        >>> for images, labels in palmaug.open("shards", part="val").batches(2000, epoch=3):
        ...     print(images.shape, labels.shape)
        (2000, 64, 64) (2000,)
        (1000, 64, 64) (1000,)
        """
        refuse_own_items(self)
        order = self.catalogue.order(size, shuffle, seed, weights, drop_last, per_palm, fresh)
        epoch = operator.index(epoch)
        take = functools.partial(self.take, salt=order.salt(epoch))
        batches = Prefetch(self.catalogue, order, threads).read(take, order.batches(epoch, rank, world_size, start))
        return (TupleBatch(**vars(batch)) for batch in batches)

    def _locate(self, indices: Chosen) -> tuple[np.ndarray, np.ndarray]:
        return self.catalogue.selection.locate(as_indices(indices, len(self)))

    def _only(self) -> View:
        if len(self.paths) > 1:
            raise PalmaugError(f"this needs one set, and {some([path.name for path in self.paths])} are open as one")
        return self.catalogue.views[0]


open = Dataset


def _has_own_items(data: Dataset) -> bool:
    return type(data).__getitem__ is not Dataset.__getitem__


def refuse_own_items(data: Dataset) -> None:
    if _has_own_items(data):
        raise PalmaugError(
            f"palmaug reads whole batches, and would pass by {type(data).__name__}.__getitem__; give that work to "
            "the `transform=` of a Loader or of `evaluate`, or read the subclass with torch.utils.data.DataLoader"
        )
