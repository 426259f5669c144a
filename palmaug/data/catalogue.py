"""The sets of a dataset as one: their photos, variants and labels, each numbered throughout."""

import bisect
import functools
import operator
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from palmaug.data.joining import LEFT_OUT, check_alike, check_generated, number_palms
from palmaug.data.options import OpenOptions, as_indices, check_known
from palmaug.data.order import ImageOrder, Order, weighted
from palmaug.data.per_palm import Captures, PalmOrder
from palmaug.data.selection import Joined, by_range, firsts
from palmaug.data.view import View
from palmaug.errors import PalmaugError, counted
from palmaug.recipe import recipes
from palmaug.sources.captures import captures_of
from palmaug.store.manifest import Manifest


class Catalogue:
    """Photos are counted among those that are in the sets. `labels` and `source_indices` have an entry for each."""

    def __init__(self, sets: Sequence[tuple[Path, Manifest]], options: OpenOptions) -> None:
        shown = None if options.recipe is None else recipes.load(options.recipe)
        check_alike(sets)
        if shown and options.synthetic:
            check_generated(sets, shown)
        self.views = views = [View(path, manifest, shown or manifest.recipe, options) for path, manifest in sets]
        self.sources = tuple(source for view in views for source in view.manifest.sources)
        self.variants = tuple(variant for view in views for variant in view.variants)
        self.families = [variant.family for variant in self.variants]
        options.check_selected(self.sources)
        check_known("family", options.families, self.families)
        check_known("parameter", options.where, [name for view in views for name in view.parameter_names])
        self._drawn_bounds = [name for view in views for name in view.drawn_names if name in (options.where or {})]

        self._first_photos = firsts([len(view.sources) for view in views])
        self._first_variants = firsts([len(view.variants) for view in views])
        self.source_indices = np.flatnonzero([source.ok for source in self.sources])
        self.palms, self.labels = number_palms(views, options.synthetic)
        wanted = np.isin(self.labels, np.flatnonzero(options.wanted_palms(len(self.palms))))
        self.selections = [
            view.select(own, options)
            for view, own in zip(views, np.split(wanted, self._first_photos[1:-1]), strict=True)
        ]
        self.selection = Joined(self.selections, self._first_photos, self._first_variants)
        self._first_images = self.selection.first_images.tolist()
        self.photos = np.concatenate([each.photos + self._first_photos[k] for k, each in enumerate(self.selections)])
        if options.relabel:
            self._relabel(wanted, options.part)
        if len(views) > 1:
            self._warn_of_shared_photos()

    def one(self, index: int) -> tuple[np.ndarray, int]:
        """One image and its label, in as few steps as can be."""
        bounds = self._first_images
        if not 0 <= index < bounds[-1]:
            index = as_indices([index], bounds[-1]).item()
        k = bisect.bisect_right(bounds, index) - 1
        photo, variant = self.selections[k].locate_one(index - bounds[k])
        return self.views[k].images.one(photo, variant), self.labels.item(self._first_photos.item(k) + photo)

    def images(self, photos: np.ndarray, variants: np.ndarray, salt: int) -> np.ndarray:
        if len(self.views) == 1:
            return self.views[0].images.read(photos, variants, salt)
        images = np.empty((len(photos), *self.views[0].recipe.roi.shape), np.uint8)
        for view, rows, own_photos, own_variants in self._by_set(photos, variants):
            images[rows] = view.images.read(own_photos, own_variants, salt)
        return images

    def parameters(self, photos: np.ndarray, variants: np.ndarray, salt: int) -> dict[str, np.ndarray]:
        found = {name: np.full(len(photos), np.nan) for view in self.views for name in view.parameter_names}
        for view, rows, own_photos, own_variants in self._by_set(photos, variants):
            for name, values in view.parameters(own_photos, own_variants, salt).items():
                found[name][rows] = values
        return found

    def renders(self, fresh: bool) -> bool:
        """Whether any image is made as it is read."""
        sets = zip(self.views, self.selections, strict=True)
        return any((fresh or not view.images.stored) and selection.variants.any() for view, selection in sets)

    def order(
        self, size: int, shuffle: bool, seed: int, weights: Mapping[str, float] | None, drop_last: bool,
        per_palm: int | None, fresh: bool,
    ) -> Order:  # fmt: skip
        """The order for these arguments of `Dataset.batches`."""
        if fresh and self._drawn_bounds:
            raise PalmaugError(
                f"fresh draws of {self._drawn_bounds[0]} would not keep to the bounds in `where`; "
                "narrow that parameter in a recipe instead"
            )
        common = operator.index(size), bool(shuffle), operator.index(seed), drop_last, fresh
        if per_palm is None:
            return ImageOrder(*common, self.selection, weighted(self.selection, self.families, weights or {}))
        if weights:
            raise PalmaugError("`per_palm` takes no `weights`; choose the variants with `families=` or `recipe=`")
        return PalmOrder(*common, self._captures, operator.index(per_palm))

    def image_bounds(self) -> np.ndarray:
        """The index of the first image of each of `photos`, and then the number of images."""
        return np.append(self.selection.find(self.photos, np.zeros_like(self.photos)), len(self.selection))

    @functools.cached_property
    def _captures(self) -> Captures:
        palms, spans = defaultdict(list), {}
        for photo, (start, stop) in zip(self.photos.tolist(), pairwise(self.image_bounds().tolist()), strict=True):
            if stop > start:
                palms[self.labels.item(photo)].append(self.source_indices.item(photo))
                spans[self.source_indices.item(photo)] = range(start, stop)
        grouped = (captures_of(self.sources, photos) for photos in palms.values())
        return Captures([[[spans[photo] for photo in capture] for capture in captures] for captures in grouped])

    def _by_set(
        self, photos: np.ndarray, variants: np.ndarray
    ) -> Iterator[tuple[View, np.ndarray, np.ndarray, np.ndarray]]:
        """Each set, the rows that are its images, and their photos and variants as that set counts them."""
        for k, rows in by_range(photos, self._first_photos):
            yield self.views[k], rows, photos[rows] - self._first_photos[k], variants[rows] - self._first_variants[k]

    def _relabel(self, wanted: np.ndarray, part: str | None) -> None:
        """Number the palms without gaps. A part whose palms all train takes the train part's numbers."""
        shown = np.unique(self.labels[self.photos])
        trained = np.unique(self.labels[wanted & np.concatenate([view.in_part("train") for view in self.views])])
        kept = trained if part and np.isin(shown, trained).all() else shown
        self.palms = tuple(self.palms[label] for label in kept)
        self.labels = np.where(np.isin(self.labels, kept), np.searchsorted(kept, self.labels), LEFT_OUT)

    def _warn_of_shared_photos(self) -> None:
        hashes = [self.sources[index].sha256 for index in self.source_indices[self.photos]]
        if shared := len(hashes) - len(set(hashes)):
            warnings.warn(
                f"these sets share {counted(shared, 'photo')}, so some palms have a label in each; "
                "leave them out of one set with `palms=`",
                stacklevel=5,
            )
