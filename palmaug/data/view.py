"""One set as a dataset shows it: with which recipe, and which of its images."""

import functools
import math
from pathlib import Path

import numpy as np
from msgspec import structs

from palmaug.data.options import OpenOptions, Ranges
from palmaug.data.selection import Selection
from palmaug.recipe import variants as tables
from palmaug.recipe.recipes import Recipe
from palmaug.sources.source import by_palm
from palmaug.splits.parts import PARTS
from palmaug.splits.protocols import paper_parts
from palmaug.splits.split_files import DEFAULT, Split, read_split
from palmaug.store.images import Images
from palmaug.store.manifest import Manifest


class View:
    """A set's ROIs with the variants and the border of `shown`. Photos are counted among those that are in the set."""

    def __init__(self, path: Path, manifest: Manifest, shown: Recipe, options: OpenOptions) -> None:
        self.path, self.manifest = path, manifest
        roi = structs.replace(manifest.recipe.roi, border=shown.roi.border)
        self.recipe = structs.replace(manifest.recipe, name=shown.name, variants=shown.variants, roi=roi)
        self.images = Images(path, manifest, self.recipe)
        self.split = read_split(path, manifest, options.split) if options.part or options.split != DEFAULT else None
        self.variants, self.blocks = tables.table(shown.variants), tables.blocks(shown.variants)
        self.sources = np.array(manifest.photos)
        self.labels = np.array([source.label for source in manifest.sources if source.ok])

    def parameters(self, photos: np.ndarray, variants: np.ndarray, salt: int = 0) -> dict[str, np.ndarray]:
        return tables.parameters(self.blocks, tables.image_keys(self.images.keys(photos, salt), variants), variants)

    @functools.cached_property
    def parameter_names(self) -> list[str]:
        return list(tables.parameters(self.blocks, np.empty(0, np.uint64), np.empty(0, np.int64)))

    @functools.cached_property
    def drawn_names(self) -> list[str]:
        """The parameters that are drawn for each image."""
        return [name for block in self.blocks if block.drawn for name in block.draw(np.empty(0, np.uint64))]

    def in_part(self, part: str | None) -> np.ndarray:
        """True for the photos that may have images in this part."""
        if part and self.split and self.split.protocol != "paper":
            return np.isin(self.sources, getattr(self.split, part))
        return np.ones(len(self.sources), bool)

    def select(self, wanted: np.ndarray, options: OpenOptions) -> Selection:
        """The images that the options ask for, of the photos that are True in `wanted`."""
        families, where = options.families, options.where
        variants = np.flatnonzero([families is None or variant.family in families for variant in self.variants])
        if options.select:
            wanted = wanted & [options.selects(self.manifest.sources[index]) for index in self.sources]
        selection = Selection(np.flatnonzero(wanted & self.in_part(options.part)), variants)
        if where and where.keys() - self.parameter_names:  # only another of the dataset's sets has that parameter
            selection = Selection(selection.photos, variants[:0])
        elif where and where.keys() & self.drawn_names:
            selection = selection.where(lambda photos, variants: _within(self.parameters(photos, variants), where))
        elif where:
            every = np.arange(len(self.variants))
            selection = selection.of_variants(_within(self.parameters(np.zeros_like(every), every), where))
        if options.part and self.split and self.split.protocol == "paper":
            inside = self._in_papers_part(self.split, options.part, selection.photos)
            return selection.where(lambda photos, variants: inside[photos, variants])
        return selection

    def _in_papers_part(self, split: Split, part: str, photos: np.ndarray) -> np.ndarray:
        """True for each (photo, variant) in this part. A copy that lacks some photos agrees with the whole set."""
        sources = self.manifest.whole().sources
        palms, inside = by_palm(sources), np.zeros((len(sources), len(self.variants)), bool)
        for label in np.unique(self.labels[photos]):
            own = palms[self.manifest.palms[label]]
            if sources[own[0]].synthetic:
                inside[own] = part == "train"
            else:
                hashes = [str(sources[index].sha256) for index in own]
                inside[own] = paper_parts(hashes, len(self.variants), split.rule, split.seed) == PARTS.index(part)
        return inside[self.sources]


def _within(parameters: dict[str, np.ndarray], where: Ranges) -> np.ndarray:
    tests = []
    for name, (low, high) in where.items():
        values = parameters[name]
        if name == "degrees" and math.isfinite(low):  # 350° lies between −30° and 30°
            values = np.where((values >= low) & (values <= high), values, low + (values - low) % 360)
        tests.append((values >= low) & (values <= high))
    return np.logical_and.reduce(tests)
