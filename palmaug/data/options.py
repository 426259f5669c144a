"""The arguments of `palmaug.open` that choose images, and their checks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, structs

from palmaug.errors import PalmaugError, counted, unknown
from palmaug.recipe.recipes import MAX_SIZE, MIN_SIZE, Count, Recipe, Synthetic
from palmaug.sources.source import Source, natural, number
from palmaug.splits.parts import PARTS
from palmaug.system.files import StrPath, checked

Ranges = Mapping[str, tuple[float, float]]
Select = Mapping[str, str | int | Iterable[str | int]]

GENERATED = ("drawn", "remixed")  # the kinds of generated palm, which `without` takes too
SELECTABLE = ("band", "session", "device", "hand", "subject")


@dataclass
class OpenOptions:
    """As `Dataset` describes them."""

    split: StrPath
    part: str | None
    families: Iterable[str] | None
    where: Ranges | None
    palms: Iterable[int] | None
    recipe: StrPath | Recipe | dict[str, Any] | None
    synthetic: bool | Literal["only"]
    relabel: bool
    select: Select | None
    images: int | None
    real_share: float | None
    without: Collection[str]
    size: int | None

    def __post_init__(self) -> None:
        if self.part not in (None, *PARTS):
            raise unknown("part", self.part, PARTS)
        if self.families is not None:
            self.families = (self.families,) if isinstance(self.families, str) else tuple(self.families)
        if self.palms is not None:
            if isinstance(self.palms, str) or not isinstance(self.palms, Iterable):
                raise PalmaugError(f"`palms` is {self.palms!r}; give labels, such as [3, 7] or range(10)")
            self.palms = tuple(self.palms)
        for name, bounds in (self.where or {}).items():
            if np.shape(bounds) != (2,):
                raise PalmaugError(f"the range of {name} is {bounds!r}; give its two bounds, such as (-30, 30)")
            if not bounds[0] <= bounds[1]:
                raise PalmaugError(
                    f"the range of {name} runs from {bounds[0]} down to {bounds[1]}; give the lower bound first"
                )
        if not isinstance(self.select, Mapping | None):
            raise PalmaugError(f"`select` is {self.select!r}; give fields and values, such as {{'hand': 'left'}}")
        check_known("field", self.select, SELECTABLE)
        self._selected = {name: _spellings(values) for name, values in (self.select or {}).items()}
        self.select = {name: sorted(values) for name, values in self._selected.items()} or None
        if self.relabel not in (True, False):
            raise PalmaugError(f"`relabel` is {self.relabel!r}; give True or False")
        self._check_mix()

    def _check_mix(self) -> None:
        if isinstance(self.synthetic, bool | np.bool_):
            self.synthetic = bool(self.synthetic)
        elif self.synthetic != "only":
            raise PalmaugError(f'`synthetic` is {self.synthetic!r}; give True, False or "only"')
        if isinstance(self.images, float) and self.images.is_integer():  # as 3e5 is
            self.images = int(self.images)
        self.images = checked(self.images, Count | None, "images")  # type: ignore[arg-type]
        self.real_share = checked(self.real_share, Annotated[float, Meta(ge=0, le=1)] | None, "real_share")  # type: ignore[arg-type]
        self.size = checked(self.size, Annotated[int, Meta(ge=MIN_SIZE, le=MAX_SIZE)] | None, "size")  # type: ignore[arg-type]
        self.without = (self.without,) if isinstance(self.without, str) else tuple(self.without or ())
        if self.mixed and self.part in ("val", "test"):
            raise PalmaugError(f"`images` and `real_share` are for training; the part {self.part} has each image once")
        if self.real_share is not None and self.synthetic is not True:
            raise PalmaugError(f"`real_share` and synthetic={self.synthetic!r} both set the share; give one of them")

    @property
    def mixed(self) -> bool:
        """Whether images are left out or repeated, to reach a length or a share."""
        return self.images is not None or self.real_share is not None

    def generated_of(self, asked: Synthetic) -> Synthetic:
        """Those of a recipe's generated palms that these options let in."""
        some = self.synthetic is not False and self.part in (None, "train")
        palms, remixed = (some and kind not in self.without for kind in GENERATED)
        return structs.replace(asked, palms=asked.palms * palms, remixed=asked.remixed * remixed)

    def selects(self, source: Source) -> bool:
        """Whether `select` lets this photo through, be it in the set or skipped. Generated palms always pass."""
        return source.synthetic or all(_field(source, name) in wanted for name, wanted in self._selected.items())

    def check_selected(self, sources: Sequence[Source]) -> None:
        """Refuse a value in `select` that no photo has."""
        for name, wanted in self._selected.items():
            known = {value for source in sources if source.ok and (value := _field(source, name))}
            if not known:
                raise PalmaugError(f"no photo has a {name}; build with a --pattern or --labels that gives it")
            check_known(name, sorted(wanted), sorted(known, key=natural))

    def names(self, labels: np.ndarray) -> np.ndarray:
        """True for each of these labels that `palms` asks for."""
        if self.palms is None:
            return np.ones(len(labels), bool)
        given = np.array(self.palms)
        if given.dtype.kind == "U":
            raise PalmaugError(f"`palms` takes labels, not names such as '{given[0]}'; use data.palms.index(name)")
        return np.isin(labels, np.flatnonzero(given) if given.dtype == bool else given)

    def wanted(self, labels: np.ndarray, real: np.ndarray, count: int) -> np.ndarray:
        """True for each photo that `palms` and `synthetic` ask for. Labels run from 0 to before `count`."""
        named, given = self.names(labels) & (labels >= 0), np.array(self.palms or ())
        if self.images and real.any():  # the run decides how many generated palms there are, so nobody can name them
            named, count = named | (~real & (labels >= 0)), labels[real].max() + 1
        if given.dtype == bool and len(given) != count:
            raise PalmaugError(f"the mask in `palms` has length {len(given):,}, and there are {count:,} palms")
        if given.dtype != bool and len(strangers := given[~np.isin(given, np.arange(count))]):
            raise PalmaugError(f"no palm has the label {strangers[0]}; the labels run from 0 to {count - 1}")
        if self.synthetic != "only":
            return named
        if not (named & ~real).any() and self.part in (None, "train"):
            raise PalmaugError('synthetic="only" leaves nothing, as there is no generated palm; pass recipe="open-set"')
        return named & ~real


def _field(source: Source, name: str) -> str | None:
    value = (source.hand or source.seen_hand) if name == "hand" else getattr(source, name)
    return value and _spelling(value)


def _spellings(values: object) -> set[str]:
    return set(map(_spelling, values if isinstance(values, Iterable) and not isinstance(values, str) else [values]))


def _spelling(value: object) -> str:
    """So that 1 selects the session 01, and "NIR" the band nir."""
    return number(str(value)).casefold()


def check_known(what: str, names: Iterable[str] | None, known: Sequence[str]) -> None:
    if strangers := [name for name in names or () if name not in known]:
        raise unknown(what, strangers[0], dict.fromkeys(known))


def as_indices(chosen: Any, count: int) -> np.ndarray:
    """The indices from 0 that a slice, a boolean mask or a sequence of indices picks among `count` images."""
    if isinstance(chosen, slice):
        return np.arange(*chosen.indices(count))
    wanted = np.asarray(chosen)
    if wanted.ndim != 1 or (len(wanted) and wanted.dtype.kind not in "biu"):
        raise IndexError("choose images by a slice, a boolean mask or a flat sequence of whole numbers")
    if wanted.dtype == bool:
        if len(wanted) != count:
            raise IndexError(f"the mask has length {len(wanted):,}, and there are {count:,} images")
        return np.flatnonzero(wanted)
    if len(wanted) and not -count <= wanted.min() <= wanted.max() < count:
        raise IndexError(f"index out of range for {counted(count, 'image')}")
    return wanted.astype(np.int64) % max(count, 1)
