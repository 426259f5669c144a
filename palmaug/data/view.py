"""One set as a dataset shows it: with which recipe, and which of its images."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec import structs

from palmaug.data.generated import Generated
from palmaug.data.options import GENERATED, OpenOptions, Ranges
from palmaug.data.selection import Selection
from palmaug.recipe import recipes
from palmaug.recipe import variants as tables
from palmaug.recipe.recipes import Synthetic
from palmaug.sources.source import by_palm
from palmaug.splits.parts import PARTS
from palmaug.splits.protocols import paper_parts
from palmaug.splits.split_files import DEFAULT, Split, read_split
from palmaug.store.images import ImageReader
from palmaug.store.manifest import Manifest


class View:
    """A set's ROIs with the variants and the border of the shown recipe. Photos are counted among those in the set.

    `opened` is True for the photos of the part that pass `select`. `asks` counts the generated palms that are to be
    made, and `shows_stored` tells whether those that the set itself holds are shown.
    """

    def __init__(self, path: Path, manifest: Manifest, options: OpenOptions) -> None:
        self.path, self.manifest = path, manifest
        own = manifest.recipe
        shown = own if options.recipe is None else recipes.load(options.recipe)
        self.steps = [*recipes.steps_of(shown), *GENERATED]
        self.split = read_split(path, manifest, options.split) if options.part or options.split != DEFAULT else None
        self.sources = np.array(manifest.photos)
        photos = [manifest.sources[index] for index in manifest.photos]
        self.labels = np.array([source.label for source in photos])
        self.opened = self.in_part(options.part)
        if options.select:
            self.opened &= [options.selects(source) for source in photos]

        # A set keeps the generated palms that it holds, unless the recipe asks for others in their place.
        others = shown.synthetic != own.synthetic and (shown.synthetic.palms or not photos[0].synthetic)
        keeps = photos[-1].synthetic and not others
        self.shows_stored = keeps and options.synthetic is not False and "drawn" not in options.without
        self.asks = Synthetic() if keeps else options.generated_of(shown.synthetic)
        roi, variants = structs.replace(own.roi, border=shown.roi.border), recipes.without(shown, options.without)
        self.recipe = structs.replace(own, name=shown.name, variants=variants, roi=roi, synthetic=shown.synthetic)
        self.variants, self.images = tables.table(variants), ImageReader(path, manifest, self.recipe)
        self.blocks = tables.blocks(variants)

    def move_by(self, moves: Mapping[str, np.ndarray]) -> None:
        """Draw the moves from this table. `recipe` stays as it was stated, and that of `images` has the table."""
        variants = recipes.with_moves(self.recipe, moves)
        self.images = ImageReader(self.path, self.manifest, structs.replace(self.recipe, variants=variants))
        self.blocks = tables.blocks(variants)

    def parameters(self, photo_keys: np.ndarray, variants: np.ndarray) -> dict[str, np.ndarray]:
        return tables.parameters(self.blocks, tables.image_keys(photo_keys, variants), variants)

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

    def select(self, photos: np.ndarray, reader: ImageReader | Generated, options: OpenOptions) -> Selection:
        """The images that the options ask for, of these photos of the reader's."""
        families, where = options.families, options.where
        variants = np.flatnonzero([families is None or variant.family in families for variant in self.variants])
        selection = Selection(photos, variants)
        if where and where.keys() - self.parameter_names:  # only another of the dataset's sets has that parameter
            selection = Selection(photos, variants[:0])
        elif where and where.keys() & self.drawn_names:
            selection = selection.where(lambda own, ks: _within(self.parameters(reader.keys(own), ks), where))
        elif where:
            every = np.arange(len(self.variants))
            selection = selection.of_variants(_within(self.parameters(np.zeros(len(every), np.uint64), every), where))
        if reader is self.images and options.part and self.split and self.split.protocol == "paper":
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
