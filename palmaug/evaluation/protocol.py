"""What a protocol compares with what: the tested photos, and the gallery."""

import functools
import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.progress import Progress
from palmaug.recipe.recipes import Recipe, Synthetic, load
from palmaug.sources.captures import captures_of
from palmaug.sources.source import by_palm
from palmaug.system.files import StrPath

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


WHOLE_SET = "whole set"
DISJOINT_PALMS = ("subject", "palm")  # the protocols that keep the tested palms out of training


def open_tested(
    on: StrPath | Dataset, split: StrPath | None, part: str | None, recipe: StrPath | Recipe | None
) -> Dataset:
    """The data that `evaluate` is asked to test on."""
    if not isinstance(on, Dataset | str | os.PathLike):
        raise PalmaugError(
            f"`on` takes one set, and not a {type(on).__name__}; for some of it, give palmaug.open(set, part=, palms=)"
        )
    if split is not None:
        part = part or "test"
    asked: dict[str, Any] = {"split": split, "part": part, "recipe": recipe and variants_only(recipe)}
    changes = {name: value for name, value in asked.items() if value is not None}
    return on.reopened(**changes) if isinstance(on, Dataset) else Dataset(on, **changes)


def variants_only(recipe: StrPath | Recipe) -> Recipe:
    """Generated palms are never tested beside real ones, so a set need not hold those that the recipe asks for."""
    return structs.replace(load(recipe), synthetic=Synthetic())


def names_variants(data: Dataset) -> bool:
    """Whether variants were asked for, rather than only being in the set."""
    return any(option is not None for option in (data.options.recipe, data.options.families, data.options.where))


@dataclass(frozen=True)
class Trial:
    data: Dataset
    protocol: str  # the split's, or WHOLE_SET
    tested: Images  # the original of each tested photo, in the order of their palms
    training: Images | None  # the originals of the split's train part, if another part is tested

    @classmethod
    def of(cls, data: Dataset) -> "Trial":
        protocol = data.split.protocol if data.split and (data.part or data.split.protocol == "paper") else WHOLE_SET
        if not len(data):
            where = f"the {data.part} part of this {protocol} split" if data.part else "the selection"
            raise PalmaugError(f"{where} is empty; use a split or a selection that has photos there")
        # The paper's split divides images, so every photo lies in every part.
        originals = data.reopened(part=None if protocol == "paper" else data.part, families=["original"], where=None)
        training = None
        if protocol != "paper" and data.part in ("val", "test"):
            train = originals.reopened(part="train")
            training = Images.of(train, real_photos(train)).by_palm()
        return cls(data, protocol, Images.of(originals, real_photos(data)).by_palm(), training)

    @property
    def palms_in_training(self) -> int:
        """Of the tested palms, by the split's own lists."""
        return len(np.intersect1d(self.tested.palms, self.training.palms)) if self.training else 0

    @property
    def closed_gallery(self) -> Images | None:
        """The training photos, where they are the gallery."""
        return self.training if self.protocol not in DISJOINT_PALMS and self.palms_in_training else None

    def enrolled(self) -> np.ndarray:
        """The tested photos that stand for their palms: the first session, or of one session its first half."""
        sources, tested, chosen = self.data.manifest.sources, set(self.tested.sources.tolist()), []
        for every in self._captures_by_palm:
            captures = [inside for capture in every if (inside := [photo for photo in capture if photo in tested])]
            first = [capture for capture in captures if sources[capture[0]].session == sources[captures[0][0]].session]
            if len(first) == len(captures):
                first = captures[: max(len(captures) // 2, 1)]
            chosen += [photo for capture in first for photo in capture]
        return np.array(chosen)

    @functools.cached_property
    def captures(self) -> np.ndarray:
        """By source: one number for the bands and copies of one capture."""
        numbers = np.arange(len(self.data.manifest.sources))
        for capture in itertools.chain.from_iterable(self._captures_by_palm):
            if len(capture) > 1:
                numbers[capture] = capture[0]
        return numbers

    @functools.cached_property
    def _captures_by_palm(self) -> list[list[list[int]]]:
        """The sources of the tested palms, in the order in which they were taken."""
        sources, palms = self.data.manifest.sources, set(self.tested.palms.tolist())
        own = [photo for photo in self.data.manifest.photos if sources[photo].label in palms]
        in_order = by_palm([sources[photo] for photo in own]).values()
        return [captures_of(sources, [own[k] for k in photos]) for photos in in_order]
