"""The papers' classical comparisons: fixed features, a linear projection, and the nearest training image."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from msgspec import Meta
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from palmaug.errors import PalmaugError
from palmaug.learn.arrays import Arrays, expect, expect_classes
from palmaug.learn.model import Effort, Matcher, ModelSettings, TrainingData
from palmaug.matching import textures

MAX_IMAGES = 20_000  # whose features are held at once
SHRINKAGE = 0.1  # of LDA's within-palm covariance; it keeps one or two photos a palm solvable


class SubspaceSettings(ModelSettings, frozen=True, kw_only=True):
    components: Annotated[int, Meta(ge=1, le=2000)] = 200  # principal ones that are kept, at most
    per_palm: Annotated[int, Meta(ge=1, le=MAX_IMAGES)] | None = None  # random variants; None: the originals


class Subspace(Matcher):
    Settings = SubspaceSettings
    DISCRIMINANT = True  # LDA follows the PCA

    @abstractmethod
    def features(self, images: np.ndarray) -> np.ndarray: ...

    def fit(self, training: TrainingData) -> Effort:
        per_palm = self.settings.per_palm
        data = training.train if per_palm else training.originals
        count = min(per_palm * self.palms, len(data)) if per_palm else len(data)
        if count > MAX_IMAGES:
            raise PalmaugError(f"{count:,} images pass this model's limit of {MAX_IMAGES:,}; set per_palm lower")
        features, self.classes = training.collect(self.features, data, training.draw(per_palm) if per_palm else None)
        pca = PCA(min(self.settings.components, *features.shape), random_state=training.seed % 2**32).fit(features)
        self.mean, self.axes = pca.mean_.astype(np.float32), pca.components_.T.astype(np.float32)
        if self.DISCRIMINANT:
            if np.bincount(self.classes).max() < 2:
                raise PalmaugError("LDA needs a palm with two training images; set per_palm, or use pca")
            lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=SHRINKAGE)
            lda.fit(pca.transform(features).astype(float), self.classes)
            self.axes = self.axes @ lda.scalings_[:, : self.palms - 1].astype(np.float32)
        self.gallery = (features - self.mean) @ self.axes
        return Effort(len(features))

    def _embed(self, images: np.ndarray) -> np.ndarray:
        return (self.features(images) - self.mean) @ self.axes

    def save(self) -> Arrays:
        return {"mean": self.mean, "axes": self.axes, "gallery": self.gallery, "classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        width = self.features(np.zeros((1, self.size, self.size), np.uint8)).shape[1]
        self.mean = expect(arrays, "mean", (width,), np.float32)
        self.axes = expect(arrays, "axes", (width, None), np.float32)
        self.gallery = expect(arrays, "gallery", (None, self.axes.shape[1]), np.float32)
        self.classes = expect_classes(arrays, len(self.gallery), self.palms)


class Pca(Subspace):
    """Eigenpalms."""

    DISCRIMINANT = False

    def features(self, images: np.ndarray) -> np.ndarray:
        return textures.standardised(images).reshape(len(images), -1)


class GaborLda(Subspace):
    def features(self, images: np.ndarray) -> np.ndarray:
        return textures.gabor_magnitudes(images)


class LbpLda(Subspace):
    def features(self, images: np.ndarray) -> np.ndarray:
        return textures.lbp_histograms(images, blocks=1)


class MultiBlockLbpLda(Subspace):
    def features(self, images: np.ndarray) -> np.ndarray:
        return textures.lbp_histograms(images, blocks=4)
