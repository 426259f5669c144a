"""What is compared with what. Every protocol is a choice of a gallery, which is enrolled, and of probes."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import structs

from palmaug.data.dataset import Dataset
from palmaug.data.options import Select
from palmaug.errors import PalmaugError, some
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Recipe, Synthetic, load
from palmaug.sources.captures import captures_by_palm
from palmaug.sources.source import Source, by_palm
from palmaug.system.files import StrPath

WHOLE_SET = "whole set"
DISJOINT_PALMS = ("subject", "palm")  # the protocols that keep the tested palms out of training
BATCH_IMAGES = 256  # handed to a model at once, unless the caller says

Gallery = StrPath | Dataset | Select


class Roster:
    """Who is who in one set. `palms` and `captures` have a number for each of its sources."""

    def __init__(self, data: Dataset) -> None:
        self.manifest, self.sources, self.notes = data.manifest, data.sources, list[str]()
        self.palms = np.array([source.label or 0 for source in self.sources])

    @functools.cached_property
    def captures_by_palm(self) -> list[list[list[int]]]:
        """Each palm's captures in the order in which they were taken, and each capture's bands and copies."""
        palms = by_palm(self.sources, self.manifest.recipe.split.train_session)
        return list(captures_by_palm(self.sources, palms).values())

    @functools.cached_property
    def captures(self) -> np.ndarray:
        numbers = np.arange(len(self.sources))
        for capture in itertools.chain.from_iterable(self.captures_by_palm):
            if len(capture) > 1:
                numbers[capture] = capture[0]
        return numbers

    def join(self, other: "Roster") -> None:
        """Take the numbers of another set: for palms of the same name, and for captures that both sets hold."""
        here, there = ({k: each for k, each in enumerate(side.sources) if each.ok} for side in (self, other))
        labels = {source.palm: source.label for source in there.values()}
        self.palms = np.array([labels.get(each.palm, len(there) + (each.label or 0)) for each in self.sources])

        # Where one name stands for two pictures, each set numbers its captures afresh, and only digests can tell.
        named = {(*_capture_name(each), each.band): each.digests for each in there.values() if each.capture}
        afresh = any(
            named.get((*_capture_name(each), each.band), each.digests).isdisjoint(each.digests)
            for each in here.values()
        )
        if afresh:
            self.notes.append(
                "the two sets number their captures alike, and these were taken for other captures; if they are "
                "bands of the same ones, build with a --pattern that has {band}"
            )

        def marks(source: Source) -> list[object]:
            return [*source.digests, *([_capture_name(source)] if source.capture and not afresh else [])]

        known = {mark: twin for twin, source in there.items() for mark in marks(source)}
        numbers = len(other.sources) + np.arange(len(self.sources))  # by this set's own number of a capture
        for k, twin in ((k, known[mark]) for k, source in here.items() for mark in marks(source) if mark in known):
            if here[k].palm != there[twin].palm:
                raise PalmaugError(
                    f"the photo {here[k].path} is of the palm {here[k].palm} in the gallery's set, and of "
                    f"{there[twin].palm} in the tested set; build both so that they name their palms alike"
                )
            numbers[self.captures[k]] = other.captures[twin]
        self.captures = numbers[self.captures]


def _capture_name(source: Source) -> tuple[str | None, ...]:
    return source.palm, source.session, source.capture


@dataclass(frozen=True)
class ImageList:
    """Some images of a set: whose they are, and their pixels on request. The arrays have one entry for each."""

    data: Dataset
    roster: Roster
    indices: np.ndarray  # in `data`
    sources: np.ndarray
    variants: np.ndarray

    @classmethod
    def of(cls, data: Dataset, roster: Roster, photos: np.ndarray | None = None) -> "ImageList":
        """The images in `data` of these photos; by default of its real ones, or of all where none is real."""
        if photos is None:
            generated = np.array([data.sources[photo].synthetic for photo in data.photos], bool)
            photos = data.photos if generated.all() else data.photos[~generated]
        _, sources, variants = data.index(np.arange(len(data)))
        indices = np.flatnonzero(np.isin(sources, photos))
        return cls(data, roster, indices, sources[indices], variants[indices])

    @property
    def palms(self) -> np.ndarray:
        return self.roster.palms[self.sources]

    @property
    def captures(self) -> np.ndarray:
        return self.roster.captures[self.sources]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice | np.ndarray) -> "ImageList":
        return ImageList(self.data, self.roster, self.indices[rows], self.sources[rows], self.variants[rows])

    def by_palm(self) -> "ImageList":
        return self[np.argsort(self.palms, kind="stable")]

    def rows_of(self, sources: np.ndarray) -> np.ndarray:
        """Where these photos stand, in a list with one image of each."""
        rows = np.zeros(len(self.roster.sources), int)
        rows[self.sources] = np.arange(len(self))
        return rows[sources]

    def sample(self, most: int | None) -> "ImageList":
        """A fixed random `most` of them, if there are more."""
        if most is None or most >= len(self):
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))]

    def embedded(
        self, embed: Callable[["ImageList"], np.ndarray], batch_size: int = BATCH_IMAGES, progress: Progress = silent
    ) -> np.ndarray:
        """The templates of all, of which there is at least one. They are never in memory twice."""
        templates = np.empty(0)
        for start in range(0, len(self), batch_size):
            part = embed(self[start : start + batch_size])
            if not start:
                templates = np.empty((len(self), *part.shape[1:]), part.dtype)
            templates[start : start + len(part)] = part
            progress("embed", start + len(part), len(self))
        return templates

    def pixels(self) -> np.ndarray:
        return self.data.take(self.indices).images

    def photos(self) -> list[Source]:
        return [self.roster.sources[source] for source in self.sources.tolist()]


@dataclass(frozen=True)
class PairList:
    file: Path
    sources: np.ndarray  # a row for each pair: the tested photo, and the one in the gallery
    left_out: int  # pairs in the file of which the set skipped a photo


@dataclass(frozen=True)
class Experiment:
    """The unaugmented photos on each side, in the order of their palms."""

    data: Dataset  # as it was asked for, with its variants
    protocol: str  # the split's, or WHOLE_SET
    tested: ImageList
    gallery: ImageList
    probes: ImageList  # the tested photos, less any that were enrolled
    gallery_from: Literal["caller", "training", "tested"]  # from "tested", the pairs are all those among the tested
    variants_named: bool = False  # by the caller; a run on its own split is ranked on the set's variants unasked
    pair_list: PairList | None = None

    @classmethod
    def of(cls, data: Dataset, gallery: Gallery | None = None, variants_named: bool = False) -> "Experiment":
        """Without a `gallery` it is the split's training photos, or where the palms are new their first captures."""
        protocol = data.split.protocol if data.split and (data.part or data.split.protocol == "paper") else WHOLE_SET
        if not len(data):
            where = f"the {data.part} part of this {protocol} split" if data.part else "the selection"
            raise PalmaugError(f"{where} is empty; use a split or a selection that has photos there")
        roster = Roster(data)
        # The paper's split divides images, so every photo lies in every part.
        originals = _originals(data, part=None if protocol == "paper" else data.part)
        tested = ImageList.of(originals, roster, ImageList.of(data, roster).sources).by_palm()
        closed = data.part in ("val", "test") and protocol not in (*DISJOINT_PALMS, "paper")
        training = _training_photos(originals) if closed else None
        if training and not np.isin(tested.palms, roster.palms[training.photos]).any():
            training = None
        if gallery is not None:
            chosen = (training or originals).reopened(select=gallery) if isinstance(gallery, Mapping) else gallery
            return cls(data, protocol, tested, _enrolled(chosen, tested), tested, "caller", variants_named)
        if training:
            return cls(
                data, protocol, tested, ImageList.of(training, roster).by_palm(), tested, "training", variants_named
            )
        first = np.isin(tested.sources, first_captures(tested))
        return cls(data, protocol, tested, tested[first], tested[~first], "tested", variants_named)


def first_captures(images: ImageList) -> list[int]:
    """The photos that stand for their palms: the first session, or of one session its first half."""
    sources, present, chosen = images.roster.sources, set(images.sources.tolist()), []
    for every in images.roster.captures_by_palm:
        captures = [inside for capture in every if (inside := [photo for photo in capture if photo in present])]
        first = [capture for capture in captures if sources[capture[0]].session == sources[captures[0][0]].session]
        if len(first) == len(captures):
            first = captures[: max(len(captures) // 2, 1)]
        chosen += [photo for capture in first for photo in capture]
    return chosen


def _originals(data: Dataset, **changes: Any) -> Dataset:
    return data.reopened(families=["original"], where=None, **changes)


def _training_photos(originals: Dataset) -> Dataset:
    """The train part with the same selection. Under a split by session, the split alone chooses its session."""
    select = dict(originals.options.select or {})
    if originals.split and originals.split.protocol == "session":
        select.pop("session", None)
    return originals.reopened(part="train", select=select, synthetic=False)


def _enrolled(gallery: StrPath | Dataset, tested: ImageList) -> ImageList:
    data, roster = _originals(open_one(gallery, "gallery", size=tested.data.options.size)), tested.roster
    if not data.path.samefile(tested.data.path):
        roster = Roster(data)
        roster.join(tested.roster)
    enrolled = ImageList.of(data, roster).by_palm()
    if not np.isin(tested.palms, enrolled.palms).any():
        raise PalmaugError(
            f"no tested palm is in the gallery, so nobody could be recognised: the tested palms are "
            f"{_names(tested.photos())}, and the gallery's {_names(enrolled.photos())}; "
            "two sets join by their palms' names"
        )
    return enrolled


def _names(photos: Iterable[Source]) -> str:
    return some(list(dict.fromkeys(str(photo.palm) for photo in photos)), 3) or "none"


def open_one(set: StrPath | Dataset, argument: str, **changes: Any) -> Dataset:
    """A set's folder or a selection of it, with those of the `changes` that are not None."""
    if not isinstance(set, Dataset | str | os.PathLike):
        raise PalmaugError(
            f"`{argument}` takes one set, and not a {type(set).__name__}; for some of it, give palmaug.open(set, ...)"
        )
    changes = {name: value for name, value in changes.items() if value is not None}
    if not isinstance(set, Dataset):
        return Dataset(set, **changes)
    if isinstance(changes.get("select"), Mapping):
        changes["select"] = {**(set.options.select or {}), **changes["select"]}
    return set.reopened(images=None, real_share=None, **changes)  # a training mix would repeat images


def variants_only(recipe: StrPath | Recipe) -> Recipe:
    """Generated palms are never tested beside real ones, so a set need not hold those that the recipe asks for."""
    return structs.replace(load(recipe), synthetic=Synthetic())


def names_variants(data: Dataset) -> bool:
    """Whether variants were asked for, rather than only being in the set."""
    return any(option is not None for option in (data.options.recipe, data.options.families, data.options.where))
