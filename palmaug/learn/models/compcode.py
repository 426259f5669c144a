"""The competitive code as a recogniser. It learns nothing: training enrols the photos."""

from typing import Annotated

import msgspec
import numpy as np

from palmaug.learn.model import Arrays, Effort, Job, Matcher, Settings, best_by_class, expect, expect_classes
from palmaug.matching import competitive
from palmaug.matching.codes import BLOCKS, PLANES


class CompCodeSettings(Settings, frozen=True, kw_only=True):
    reach: Annotated[int, msgspec.Meta(ge=0, le=8)] = competitive.REACH_CELLS  # each cell is 1/32 of the side


class CompCode(Matcher):
    """Keeps the code of every unaugmented training ROI. A palm scores as its nearest."""

    Settings = CompCodeSettings

    def fit(self, job: Job) -> Effort:
        chunks = [(self._embed(images), classes) for images, classes in job.chunks(job.originals)]
        self.gallery, self.classes = map(np.concatenate, zip(*chunks, strict=True))
        return Effort(images=len(self.gallery))

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return competitive.similarity(probes, gallery, self.settings.reach)

    def save(self) -> Arrays:
        return {"gallery": self.gallery, "classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        self.gallery = expect(arrays, "gallery", (None, PLANES, BLOCKS, BLOCKS), np.uint64)
        self.classes = expect_classes(arrays, "classes", len(self.gallery), self.palms)

    def _scores(self, images: np.ndarray) -> np.ndarray:
        return best_by_class(self.compare(self._embed(images), self.gallery), self.classes, self.palms)

    def _embed(self, images: np.ndarray) -> np.ndarray:
        return competitive.encode(images)
