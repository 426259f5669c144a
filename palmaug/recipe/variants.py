"""The variant table of a recipe, and the parameters of any one image."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from palmaug.errors import PalmaugError
from palmaug.recipe.families import Chain, Span, Step, Values
from palmaug.recipe.keys import key_of, word

MAX_VARIANTS = 10_000  # a photo
DRAW_STREAMS = 1 << 32  # an image's key gives its noise below this counter and its parameters from it on


class Variant(Struct, frozen=True):
    """A row of the variant table. Parameters that are drawn anew for each photo are not in it."""

    family: str
    parameters: dict[str, float]


@dataclass(frozen=True, eq=False)
class Column:
    """A parameter's values in a table, in place of its range. An image draws one row for all such parameters."""

    values: np.ndarray


@dataclass(frozen=True)
class Block:
    """The consecutive variants that one `[[variants]]` entry of a recipe gives."""

    family: str
    steps: tuple[Step, ...]
    drawn: bool
    start: int
    stop: int

    def grid(self) -> dict[str, np.ndarray]:
        """Each parameter's value in every variant of a block that is not drawn. The last parameter runs fastest."""
        axes = {name: _listed(values) for name, values in _settings(self.steps)}
        return {name: axis.ravel() for name, axis in zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True)}

    def draw(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        """Each parameter's value in the images with these keys, in a block that is drawn."""
        settings = list(_settings(self.steps))
        streams = np.arange(len(settings), dtype=np.uint64)[:, None] + np.uint64(DRAW_STREAMS)
        shares = (word(keys, streams) >> np.uint64(11)) * 2.0**-53
        return {
            name: _picked(values.values, shares[0]) if isinstance(values, Column) else _drawn(values, share)
            for (name, values), share in zip(settings, shares, strict=True)
        }


def blocks(entries: Sequence[Step | Chain]) -> list[Block]:
    """The blocks of a recipe's entries, after that of the original."""
    found = [Block("original", (), False, 0, 1)]
    for entry in entries:
        chain = entry if isinstance(entry, Chain) else Chain((entry,), entry.family)
        settings = dict(_settings(chain.steps))
        for name, values in settings.items():
            if _is_continuous(values) and not chain.draws:
                raise PalmaugError(f"`{name}` of {chain.name} needs a `step`, unless it is in a chain with `draws`")
        counts = [_count(values) for values in settings.values() if not _is_continuous(values)]
        start, count = found[-1].stop, chain.draws or math.prod(counts)
        if max([start + count, *counts]) > MAX_VARIANTS:
            raise PalmaugError(f"{chain.name} brings the recipe over the limit of {MAX_VARIANTS:,} variants a photo")
        found.append(Block(chain.name, chain.steps, bool(chain.draws), start, start + count))
    return found


def table(entries: Sequence[Step | Chain]) -> list[Variant]:
    """What a shard's `/variant` indexes."""
    rows = []
    for block in blocks(entries):
        grid = {} if block.drawn else block.grid()
        for row in range(block.stop - block.start):
            rows.append(Variant(block.family, {name: float(values[row]) for name, values in grid.items()}))
    return rows


def photo_key(seed: int, sha256: str) -> np.uint64:
    """Keys all that is random in a photo's variants; `image_keys` narrows it to one of them."""
    return np.uint64(key_of("variants", seed, sha256))


def image_keys(photo_keys: np.ndarray, variants: np.ndarray) -> np.ndarray:
    return word(photo_keys, variants.astype(np.uint64))


def parameters(blocks: Sequence[Block], keys: np.ndarray, variants: np.ndarray) -> dict[str, np.ndarray]:
    """Every parameter of the images with these keys and variants; NaN where an image's family has no such one."""
    found = {name: np.full(len(variants), np.nan) for block in blocks for name, _ in _settings(block.steps)}
    for block in blocks:
        rows = np.flatnonzero((variants >= block.start) & (variants < block.stop))
        for name, values in (block.draw(keys[rows]) if block.drawn else block.grid()).items():
            found[name][rows] = values if block.drawn else values[variants[rows] - block.start]
    return found


def _settings(steps: Sequence[Step]) -> Iterator[tuple[str, Values[float]]]:
    return ((name, getattr(step, name)) for step in steps for name in step.__struct_fields__)


def _is_continuous(values: Values[float]) -> bool:
    return isinstance(values, Span) and values.step is None


def _count(values: Values[float]) -> int:
    if isinstance(values, Span) and values.step:
        return math.floor((values.high - values.low) / values.step + 1e-9) + 1
    return len(values) if isinstance(values, tuple) else 1


def _listed(values: Values[float]) -> np.ndarray:
    if isinstance(values, Span) and values.step:
        return np.round(values.low + values.step * np.arange(_count(values)), 9)  # 0.3, not 0.30000000000000004
    return np.array(values, float, ndmin=1)


def _drawn(values: Values[float], share: np.ndarray) -> np.ndarray:
    if isinstance(values, Span) and values.step is None:
        return values.low + (values.high - values.low) * share
    return _picked(_listed(values), share)


def _picked(listed: np.ndarray, share: np.ndarray) -> np.ndarray:
    return listed[(share * len(listed)).astype(np.intp)]
