"""Recipes: the part of a manifest that is known before a build."""

import math
import tomllib
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeGuard

import msgspec
import numpy as np
from msgspec import Meta, structs

from palmaug.errors import PalmaugError, unknown
from palmaug.recipe.families import Chain, Settings, Span, Step
from palmaug.recipe.split_rule import SplitRule
from palmaug.recipe.variants import Column, blocks
from palmaug.system.files import StrPath, checked, read_text

MAX_RECIPE_BYTES = 1 << 20
MAX_PHOTO_BYTES = 256 << 20  # all images of one photo, which a job holds in memory
MAX_GENERATED = 300_000  # captures of generated palms in one set
CHOICES = ("family", "hand", "protocol", "finder", "border", "mirror")  # keys whose values may come in any letter case
MIN_SIZE, MAX_SIZE = 16, 512  # pixels

Hand = Literal["left", "right"]
Input = Literal["raw", "roi"]
Finder = Literal["auto", "outline", "landmarks", "both"]
Border = Literal["black", "mirror", "photo"]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Count = Annotated[int, Meta(ge=1, le=10**9)]


class Select(Settings, frozen=True):
    """Which photos go into the set."""

    hand: Hand | None = None
    max_per_palm: Count | None = None
    max_palms: Count | None = None


class Roi(Settings, frozen=True):
    """The ROI: `size` in pixels, `offset` and `side` in distances between the two valleys."""

    size: Annotated[int, Meta(ge=MIN_SIZE, le=MAX_SIZE)] = 64
    offset: Annotated[float, Meta(ge=-1, le=2)] = 0.2
    side: Annotated[float, Meta(ge=0.1, le=4)] = 1.2
    finder: Finder = "auto"
    rectify: bool | None = None  # `landmarks` undoes a tilt unless this is false; a build records which it was
    border: Border = "black"  # what a move brings into view
    colour: bool = False
    mirror: Hand | None = None  # these hands are mirrored into the other side's
    turn: Literal[0, 90, 180, 270] = 0  # degrees anticlockwise

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one image."""
        return self.shape_with(0)

    def shape_with(self, margin: int) -> tuple[int, ...]:
        """Of a ROI with this many pixels of its surroundings on every side."""
        side = self.size + 2 * margin
        return (side, side, 3) if self.colour else (side, side)

    @property
    def image_bytes(self) -> int:
        return math.prod(self.shape)


def middle(pictures: np.ndarray, size: int) -> np.ndarray:
    """A view of the ROIs in a stack of pictures that may include their surroundings."""
    margin = (pictures.shape[1] - size) // 2
    return pictures[:, margin : margin + size, margin : margin + size]


class Synthetic(Settings, frozen=True):
    """Generated palms that join the train part as further classes. Each has the variants of `samples` photos."""

    palms: Annotated[int, Meta(ge=0, le=MAX_GENERATED)] = 0  # drawn ones
    samples: Annotated[int, Meta(ge=1, le=1000)] = 2
    remixed: Annotated[int, Meta(ge=0, le=MAX_GENERATED)] = 0
    adapt: bool = False  # given a run's length, scale the two numbers to it

    @property
    def count(self) -> int:
        return self.palms + self.remixed

    def __post_init__(self) -> None:
        if self.count * self.samples > MAX_GENERATED:
            raise ValueError(
                f"{self.count:,} generated palms of {self.samples} samples are over the limit of "
                f"{MAX_GENERATED:,} for one set; make several sets with different seeds, and open them as one"
            )


class Recipe(Settings, frozen=True):
    name: Annotated[str, Meta(max_length=255)] = "custom"
    select: Select = Select()
    roi: Roi = Roi()
    split: SplitRule = SplitRule()
    variants: tuple[Step | Chain, ...] = ()
    synthetic: Synthetic = Synthetic()

    def __post_init__(self) -> None:
        if self.split.protocol == "paper":
            raise ValueError("the default split never leaks, so it cannot be `paper`; make that with `palmaug split`")
        if self.count * self.roi.image_bytes > MAX_PHOTO_BYTES:
            raise PalmaugError(f"a photo's images take over {MAX_PHOTO_BYTES >> 20} MiB; lower `size` or the variants")

    @property
    def count(self) -> int:
        """Images a photo, the original included."""
        return blocks(self.variants)[-1].stop


def shipped() -> dict[str, Path]:
    """The recipes that come with palmaug: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "manifests" if (package / "manifests").is_dir() else package.parent / "manifests"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load(recipe: StrPath | Recipe | dict[str, Any]) -> Recipe:
    """The recipe of this name, in this TOML file, or with this content."""
    if isinstance(recipe, Recipe | dict):
        return parse(msgspec.to_builtins(recipe))
    names = shipped()
    path = names.get(str(recipe), Path(recipe))
    if not path.suffix and not path.is_file():
        raise unknown("recipe", str(recipe), names)
    text = read_text(path, "recipe", MAX_RECIPE_BYTES)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PalmaugError(f"recipe {path} is not valid TOML: {error}") from None
    if not table:
        raise PalmaugError(f"recipe {path} is empty; for ROIs without variants, use the recipe `originals`")
    return checked(_any_case({"name": path.stem, **table}), Recipe, f"recipe {path}")


def parse(table: dict[str, Any]) -> Recipe:
    """The recipe that a TOML file with this content would give."""
    return checked(table, Recipe, "recipe")


def amend(recipe: Recipe, section: str, **settings: object) -> Recipe:
    """The recipe with those of `settings` that are not None put into one of its sections."""
    table = msgspec.to_builtins(recipe)
    for name, value in settings.items():
        if value is not None:
            table[section][name] = value.item() if isinstance(value, np.generic) else value
    try:
        return checked(_any_case(table), Recipe, "option")
    except PalmaugError as error:
        fault, _, place = str(error).removeprefix("option: ").partition(" - at ")
        if (name := place.strip("`").removeprefix(f"{section}.")) not in settings:
            raise
        raise PalmaugError(f"--{name.replace('_', '-')} cannot be {settings[name]!r:.60}: {fault}") from None


def steps_of(recipe: Recipe) -> list[str]:
    """The families of all its steps, in chains or alone."""
    return [step.family for block in blocks(recipe.variants) for step in block.steps]


def without(recipe: Recipe, families: Container[str]) -> tuple[Step | Chain, ...]:
    """Its variants, less the steps of these families. An entry that has no step left is gone."""
    entries: list[Step | Chain] = []
    for entry in recipe.variants:
        if not isinstance(entry, Chain):
            entries += [entry] * (entry.family not in families)
        elif steps := tuple(step for step in entry.steps if step.family not in families):
            entries.append(structs.replace(entry, steps=steps))
    return tuple(entries)


def takes_real_moves(entry: Step | Chain) -> TypeGuard[Chain]:
    return isinstance(entry, Chain) and entry.real_moves


def with_moves(recipe: Recipe, moves: Mapping[str, np.ndarray]) -> tuple[Step | Chain, ...]:
    """Its variants, where chains with `real_moves` draw these parameters from one table, not each from its range."""

    def tabled(step: Step) -> Step:
        ranges = [name for name in step.__struct_fields__ if isinstance(getattr(step, name), Span)]
        return structs.replace(step, **{name: Column(moves[name]) for name in ranges if name in moves})

    return tuple(
        structs.replace(entry, steps=tuple(map(tabled, entry.steps))) if takes_real_moves(entry) else entry
        for entry in recipe.variants
    )


def _any_case(value: Any, key: str = "", depth: int = 5) -> Any:
    """`hand = "Right"` can mean one thing only. No choice lies deeper than a chain's steps."""
    if depth and isinstance(value, dict):
        return {key: _any_case(inner, key, depth - 1) for key, inner in value.items()}
    if depth and isinstance(value, list):
        return [_any_case(inner, key, depth - 1) for inner in value]
    return value.lower() if isinstance(value, str) and key in CHOICES else value
