"""All that is known about a set's images without reading them, and choosing among them."""

import functools
import math
from collections.abc import Iterable, Mapping

import numpy as np

from palmaug.data.selection import Selection
from palmaug.errors import PalmaugError, unknown
from palmaug.recipe import variants as tables
from palmaug.recipe.recipes import Recipe
from palmaug.splits.protocols import PARTS, paper_parts
from palmaug.splits.split_files import Split
from palmaug.store.manifest import Manifest

Ranges = Mapping[str, tuple[float, float]]


class Catalogue:
    """The variants of `recipe` for each photo of a set. Photos are counted among those that are in the set."""

    def __init__(self, manifest: Manifest, recipe: Recipe) -> None:
        used = [source for source in manifest.sources if source.ok]
        self.sources, self.labels = np.array(manifest.photos), np.array([source.label for source in used])
        self.variants = tuple(tables.table(recipe.variants))
        self._seed, self._hashes = manifest.seed, [str(source.sha256) for source in used]
        self._blocks = tables.blocks(recipe.variants)

    @functools.cached_property
    def keys(self) -> np.ndarray:
        return np.array([tables.photo_key(self._seed, sha256) for sha256 in self._hashes])

    def parameters(self, photos: np.ndarray, variants: np.ndarray) -> dict[str, np.ndarray]:
        return tables.parameters(self._blocks, tables.image_keys(self.keys[photos], variants), variants)

    def of(self, families: Iterable[str]) -> np.ndarray:
        """True for the variants of these families."""
        names = [families] if isinstance(families, str) else list(families)
        known = dict.fromkeys(block.family for block in self._blocks)
        if strangers := [name for name in names if name not in known]:
            raise unknown("family", strangers[0], known)
        return np.array([variant.family in names for variant in self.variants])

    def select(
        self, part: tuple[Split, str] | None, families: Iterable[str] | None, where: Ranges | None,
        palms: Iterable[int] | None,
    ) -> Selection:  # fmt: skip
        wanted = np.ones(len(self.labels), bool) if palms is None else self._of_palms(list(palms))
        if part and part[0].protocol != "paper":
            wanted &= np.isin(self.sources, getattr(*part))
        every = np.arange(len(self.variants))
        selection = Selection(np.flatnonzero(wanted), every if families is None else every[self.of(families)])
        if where and any(block.drawn for block in self._blocks):
            selection = selection.where(lambda photos, variants: _within(self.parameters(photos, variants), where))
        elif where:
            selection = selection.of_variants(_within(self.parameters(np.zeros_like(every), every), where))
        return self._in_papers_part(selection, *part) if part and part[0].protocol == "paper" else selection

    def _in_papers_part(self, selection: Selection, split: Split, part: str) -> Selection:
        inside = np.zeros((len(self.sources), len(self.variants)), bool)
        for label in np.unique(self.labels[selection.photos]):
            own = np.flatnonzero(self.labels == label)
            parts = paper_parts([self._hashes[photo] for photo in own], len(self.variants), split.rule, split.seed)
            inside[own] = parts == PARTS.index(part)
        return selection.where(lambda photos, variants: inside[photos, variants])

    def _of_palms(self, labels: list[int]) -> np.ndarray:
        if names := [label for label in labels if isinstance(label, str)]:
            raise PalmaugError(f"`palms` takes labels, not names such as {names[0]!r}; use data.palms.index(name)")
        return np.isin(self.labels, labels)


def _within(parameters: dict[str, np.ndarray], where: Ranges) -> np.ndarray:
    tests = []
    for name, (low, high) in where.items():
        if name not in parameters:
            raise unknown("parameter", name, parameters)
        if not low <= high:
            raise PalmaugError(f"the range of {name} runs from {low} down to {high}; give the lower bound first")
        values = parameters[name]
        if name == "degrees" and math.isfinite(low):  # 350° lies between −30° and 30°
            values = np.where((values >= low) & (values <= high), values, low + (values - low) % 360)
        tests.append((values >= low) & (values <= high))
    return np.logical_and.reduce(tests)
