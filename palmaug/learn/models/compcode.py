"""The competitive code as a recogniser. It learns nothing: training enrols the photos."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from palmaug.learn.arrays import Arrays, expect, expect_classes
from palmaug.learn.model import Effort, Matcher, ModelSettings, TrainingData
from palmaug.matching import competitive
from palmaug.matching.codes import BLOCKS, PLANES


class CompCodeSettings(ModelSettings, frozen=True, kw_only=True):
    reach: Annotated[int, Meta(ge=0, le=8)] = competitive.REACH_CELLS  # each cell is 1/32 of the side


class CompCode(Matcher):
    """Keeps the code of every unaugmented training ROI. A palm scores as its nearest."""

    Settings = CompCodeSettings

    def fit(self, training: TrainingData) -> Effort:
        self.gallery, self.classes = training.collect(self._embed, training.originals)
        return Effort(images=len(self.gallery))

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return competitive.similarity(probes, gallery, self.settings.reach)

    def save(self) -> Arrays:
        return {"gallery": self.gallery, "classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        self.gallery = expect(arrays, "gallery", (None, PLANES, BLOCKS, BLOCKS), np.uint64)
        self.classes = expect_classes(arrays, len(self.gallery), self.palms)

    def _embed(self, images: np.ndarray) -> np.ndarray:
        return competitive.encode(images)
