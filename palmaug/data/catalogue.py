"""The sets of a dataset and its generated palms as one: their photos, variants and labels, each numbered throughout."""

import functools
import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from palmaug.data import mix
from palmaug.data.generated import Generated
from palmaug.data.joining import LEFT_OUT, check_alike, check_apart, number_palms
from palmaug.data.mixed_order import MixedOrder
from palmaug.data.options import OpenOptions, as_indices, check_known
from palmaug.data.order import ImageOrder, Order, weighted
from palmaug.data.per_palm import Captures, PalmOrder
from palmaug.data.pixels import Pixels, Supply
from palmaug.data.selection import Joined, Selection, by_range, firsts
from palmaug.data.view import View
from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import takes_real_moves
from palmaug.sources.captures import captures_of
from palmaug.store.manifest import Manifest


class Catalogue:
    """Photos are counted among those that are in the sets, and the generated ones follow.

    `labels` and `source_indices` have an entry for each. `photos` are those that the dataset shows.
    """

    def __init__(self, sets: Sequence[tuple[Path, Manifest]], options: OpenOptions) -> None:
        check_alike(sets, options.size)
        self.views = views = [View(path, manifest, options) for path, manifest in sets]
        self.size = options.size or views[0].recipe.roi.size
        self.sources = tuple(source for view in views for source in view.manifest.sources)
        self.variants = tuple(variant for view in views for variant in view.variants)
        self.families = [variant.family for variant in self.variants]
        self._check(options)
        self.source_indices = np.flatnonzero([source.ok for source in self.sources])
        self.palms, self.labels = number_palms(views)
        self._first_photos = firsts([len(view.sources) for view in views])
        self._first_variants = firsts([len(view.variants) for view in views])

        real_share, generated = self._mix(options)
        self.pixels = Pixels([*self._supplies(), *generated], len(self.variants), self.size)
        real = self._real()
        wanted = options.wanted(self.labels, real, len(self.palms))
        selections = self._selections(wanted, real, options)
        self.photos = np.concatenate([each.photos for each in selections])
        self.mixed = options.mixed
        if self.mixed:
            self.selection = mix.resampled(selections, real, options, real_share, len(self.variants))
            self.variants *= self.selection.laps
        else:
            self.selection = Joined(selections)
        if options.relabel:
            self._relabel(wanted, options.part)
        self.generated = len(np.setdiff1d(self.labels[~real], [LEFT_OUT]))

    def one(self, index: int) -> tuple[np.ndarray, int]:
        """One image and its label, in as few steps as can be."""
        if not 0 <= index < len(self.selection):
            index = as_indices([index], len(self.selection)).item()
        photo, variant = self.selection.locate_one(index)
        return self.pixels.one(photo, variant), self.labels.item(photo)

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
        if weights and (per_palm is not None or self.mixed):
            other = "a dataset with `images` or `real_share`" if self.mixed else "`per_palm`"
            raise PalmaugError(f"{other} takes no `weights`; choose the variants with `families=` or `recipe=`")
        common = operator.index(size), bool(shuffle), operator.index(seed), drop_last, fresh
        parts = [part for part in self.selection.parts if len(part)]
        if per_palm is None and shuffle and not weights and parts and (self.mixed or self.pixels.generates):
            turns = len(parts[-1]) // len(np.unique(self.labels[parts[-1].photos]))  # generated palms have the fewest
            real = [not self.sources[self.source_indices[part.photos[0]]].synthetic for part in parts]
            return MixedOrder(*common, np.array([len(part) for part in parts]), np.array(real), turns)
        if per_palm is None:
            return ImageOrder(*common, self.selection, weighted(self.selection, self.families, weights or {}))
        return PalmOrder(*common, self.captures, operator.index(per_palm))

    def renders(self, fresh: bool) -> bool:
        """Whether any image is made as it is read."""
        varied = any(self.families[k] != "original" for part in self.selection.parts for k in part.variants)
        return self.mixed or self.pixels.renders(varied, fresh)

    def image_bounds(self) -> np.ndarray:
        """The index of the first image of each of `photos`, and then the number of images."""
        return np.append(self.selection.find(self.photos, np.zeros_like(self.photos)), len(self.selection))

    @functools.cached_property
    def captures(self) -> Captures:
        bounds = self.image_bounds()
        spans = dict(zip(self.photos.tolist(), (range(*own) for own in pairwise(bounds.tolist())), strict=True))
        palms = self._by_palm(self.photos[np.diff(bounds) > 0])
        return Captures([[[spans[photo] for photo in capture] for capture in captures] for captures in palms])

    def _check(self, options: OpenOptions) -> None:
        views = self.views
        options.check_selected(self.sources)
        check_known("step", options.without, [step for view in views for step in view.steps])
        check_known("family", options.families, self.families)
        check_known("parameter", options.where, [name for view in views for name in view.parameter_names])
        check_apart(views, options)
        self._drawn_bounds = [name for view in views for name in view.drawn_names if name in (options.where or {})]

    def _real(self) -> np.ndarray:
        return np.array([not self.sources[index].synthetic for index in self.source_indices.tolist()], bool)

    def _supplies(self) -> list[Supply]:
        places = zip(self.views, self._first_photos.tolist(), self._first_variants.tolist(), strict=False)
        return [Supply(view, view.images, photo, variant) for view, photo, variant in places]

    def _mix(self, options: OpenOptions) -> tuple[float, list[Supply]]:
        """Take the moves from the opened photos and add the generated palms. Gives the share of real images too."""
        k, view = max(enumerate(self.views), key=lambda each: each[1].asks.count)
        if not (options.mixed or view.asks.count):
            return 1, []
        opened = np.concatenate([each.opened for each in self.views]) & self._real()
        named = opened & options.names(self.labels)
        real = self._by_palm(np.flatnonzero(named if named.any() else opened))
        rois = Pixels(self._supplies(), len(self.variants), view.recipe.roi.size).rois
        real_share, asked = mix.mix(options, len(real), view.asks)
        if options.images and any(takes_real_moves(entry) for each in self.views for entry in each.recipe.variants):
            from palmaug.data.poses import moves_like  # loads Numba

            moves = moves_like([[capture[0] for capture in captures] for captures in real], rois)
            for each in self.views:
                each.move_by(moves)
        if not asked.count:
            return real_share, []
        donors = [[photo for capture in captures for photo in capture] for captures in real]
        generated = Generated(asked, view.images.recipe, view.manifest.seed, donors, rois)
        supply = Supply(view, generated, len(self.labels), self._first_variants.item(k))
        sources = generated.sources(first_label=len(self.palms))
        self.source_indices = np.append(self.source_indices, len(self.sources) + np.arange(len(sources)))
        self.labels = np.append(self.labels, [source.label or 0 for source in sources])
        self.sources, self.palms = self.sources + sources, self.palms + generated.palms
        return real_share, [supply]

    def _selections(self, wanted: np.ndarray, real: np.ndarray, options: OpenOptions) -> list[Selection]:
        """The images that the options ask for. No selection holds both real and generated photos."""
        selections = []
        for supply, photos in self.pixels.photos_by_supply(np.flatnonzero(wanted)):
            made = isinstance(supply.reader, Generated)
            for kind in (photos[real[photos]], photos[~real[photos]]):
                own = kind - supply.first_photo
                chosen = supply.view.select(own if made else own[supply.view.opened[own]], supply.reader, options)
                selections.append(chosen.shifted(supply.first_photo, supply.first_variant))
        nothing = Selection(np.empty(0, np.int64), np.empty(0, np.int64))
        return [each for each in selections if len(each.photos)] or [nothing]

    def _by_palm(self, photos: np.ndarray) -> list[list[list[int]]]:
        """These photos by palm and capture."""
        palms = defaultdict(list)
        for _, rows in by_range(photos, np.append(self._first_photos, len(self.labels))):  # names recur between sets
            indices = self.source_indices[photos[rows]].tolist()
            photo_of = dict(zip(indices, photos[rows].tolist(), strict=True))
            for capture in captures_of(self.sources, indices):
                palms[self.labels.item(photo_of[capture[0]])].append([photo_of[index] for index in capture])
        return list(palms.values())

    def _relabel(self, wanted: np.ndarray, part: str | None) -> None:
        """Number the palms without gaps. A part whose palms all train takes the train part's numbers."""
        trains = np.ones(len(wanted), bool)
        trains[: self._first_photos[-1]] = np.concatenate([view.in_part("train") for view in self.views])
        shown, trained = np.unique(self.labels[self.photos]), np.unique(self.labels[wanted & trains])
        kept = trained if part and np.isin(shown, trained).all() else shown
        self.palms = tuple(self.palms[label] for label in kept)
        self.labels = np.where(np.isin(self.labels, kept), np.searchsorted(kept, self.labels), LEFT_OUT)
