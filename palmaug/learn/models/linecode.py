"""The line code of `compact` by itself. It learns nothing: training enrols the photos."""

import numpy as np
import torch

from palmaug.learn.arrays import Arrays, expect, expect_classes
from palmaug.learn.model import Effort, Matcher, TrainingData
from palmaug.matching import codes
from palmaug.matching.lines import REACH_CELLS, EvenOut, line_code


class LineCode(Matcher):
    """Keeps the code of every unaugmented training ROI. A palm scores as its nearest."""

    def fit(self, training: TrainingData) -> Effort:
        self.gallery, self.classes = training.collect(self._embed, training.originals)
        return Effort(images=len(self.gallery))

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return codes.symmetric_similarity(probes, gallery, REACH_CELLS)

    def save(self) -> Arrays:
        return {"gallery": self.gallery, "classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        self.gallery = expect(arrays, "gallery", (None, 2 * codes.PLANES, codes.BLOCKS, codes.BLOCKS), np.uint64)
        self.classes = expect_classes(arrays, len(self.gallery), self.palms)

    def _embed(self, images: np.ndarray) -> np.ndarray:
        even = EvenOut(self.size)(torch.tensor(images)[:, None].float())
        return codes.pack(line_code(even.detail).numpy())
