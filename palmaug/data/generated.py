"""The generated palms that a dataset makes when it is opened. No shard holds them.

Both kinds are blended from two donors. A *remixed* palm's donors are real palms of the opened part, and a *drawn*
palm's come from a stock that belongs to nobody. Both lie under the light of the opened part's photos.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from palmaug.data.selection import firsts
from palmaug.recipe.keys import key_of, word
from palmaug.recipe.recipes import Recipe, Synthetic
from palmaug.recipe.variants import image_keys
from palmaug.sources.groups import spread
from palmaug.sources.source import Source

if TYPE_CHECKING:
    from palmaug.synthetic.remix import Donors

STOCK_PALMS, STOCK_CAPTURES = 256, 4  # more would delay the first batch
DONOR_PALMS, DONOR_PHOTOS = 512, 4096  # at most, since every process holds their details in memory

Rois = Callable[[np.ndarray], np.ndarray]
"""Gives the ROIs of these photos."""


class Generated:
    """The drawn and then the remixed palms that `asked` counts. Each has `samples` places that pose as photos.

    `real` lists the photos of each palm that may be a donor, and `rois` reads them.
    """

    stored = False

    def __init__(self, asked: Synthetic, recipe: Recipe, seed: int, real: Sequence[Sequence[int]], rois: Rois) -> None:
        self.asked, self.recipe, self._seed, self._rois = asked, recipe, seed, rois
        chosen = spread(real, DONOR_PALMS)
        self._real = [spread(photos, DONOR_PHOTOS // len(chosen)) for photos in chosen]
        counts = {"generated": asked.palms, "remixed": asked.remixed}
        self.palms = tuple(f"{kind}-{number:06}" for kind, count in counts.items() for number in range(1, count + 1))
        self._palm_keys = np.concatenate(
            [word(np.uint64(key_of(kind, seed)), np.arange(count, dtype=np.uint64)) for kind, count in counts.items()]
        )

    def __getstate__(self) -> dict[str, Any]:
        """No pixels travel: the copy reads its donors for itself."""
        return {name: value for name, value in vars(self).items() if name != "_donors"}

    def sources(self, first_label: int) -> tuple[Source, ...]:
        return tuple(
            Source(path=f"{palm}/{sample}", palm=palm, subject=palm, capture=str(sample), label=label, synthetic=True)
            for label, palm in enumerate(self.palms, first_label)
            for sample in range(1, self.asked.samples + 1)
        )

    def keys(self, photos: np.ndarray) -> np.ndarray:
        palms, samples = np.divmod(photos, self.asked.samples)
        return word(self._palm_keys[palms] ^ np.uint64(key_of("samples")), samples.astype(np.uint64))

    def read(self, photos: np.ndarray, variants: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
        """As `ImageReader.read`. Every variant begins with a blend of its own."""
        from palmaug.augment.render import render
        from palmaug.synthetic.remix import remix

        (donors, lights, pairs), palms = self._donors, photos // self.asked.samples
        keys = self.keys(photos) if keys is None else keys
        pictures = remix(donors, lights, pairs[palms], self._palm_keys[palms], ~image_keys(keys, variants))
        images = np.empty_like(pictures)
        render(self.recipe, pictures, keys, np.arange(len(photos)), variants, images)
        return images

    @functools.cached_property
    def _donors(self) -> tuple["Donors", np.ndarray, np.ndarray]:
        """The stock and the real donors as one, the lights to choose from, and each palm's two donors."""
        from palmaug.synthetic.remix import Donors

        drawn_keys, remixed_keys = np.split(self._palm_keys, [self.asked.palms])
        stock = self._stock() if len(drawn_keys) else None
        real = None
        if self._real:
            real = Donors.of(self._rois(np.concatenate(self._real)), firsts([len(photos) for photos in self._real]))
        kinds = [(donors, keys) for donors, keys in ((stock, drawn_keys), (real, remixed_keys)) if donors and len(keys)]
        first_palms = firsts([donors.palms for donors, _ in kinds])
        pairs = [donors.pairs(keys) + first for (donors, keys), first in zip(kinds, first_palms, strict=False)]
        joined = Donors.joined([donors for donors, _ in kinds])
        return joined, (real or joined).lights, np.concatenate(pairs)

    def _stock(self) -> "Donors":
        from palmaug.synthetic.palms import draw_palms
        from palmaug.synthetic.remix import Donors

        count, roi = min(max(self.asked.palms, 2), STOCK_PALMS), self.recipe.roi
        palms, captures = np.divmod(np.arange(count * STOCK_CAPTURES), STOCK_CAPTURES)
        rois = draw_palms(self._seed, palms, captures, roi.size, roi.colour)
        return Donors.of(rois, np.arange(count + 1) * STOCK_CAPTURES)
