"""The papers' classical comparisons: fixed features, a linear projection, and the nearest training image."""

import functools
from abc import abstractmethod
from typing import Annotated

import msgspec
import numpy as np
import scipy.fft
from skimage.feature import local_binary_pattern
from skimage.filters import gabor_kernel
from skimage.measure import block_reduce
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from palmaug.errors import PalmaugError
from palmaug.learn.model import Arrays, Effort, Job, Matcher, Settings, best_by_class, expect, expect_classes

MAX_IMAGES = 20_000  # whose features are held at once
SHRINKAGE = 0.1  # of LDA's within-palm covariance; it keeps one or two photos a palm solvable
GABOR_CYCLES, GABOR_DIRECTIONS, GABOR_CELLS = (4, 8, 16), 6, 8  # cycles and cells along the ROI's side
LBP_NEIGHBOURS, LBP_RADIUS_PIXELS, LBP_CODES = 8, 2, 59  # 58 uniform patterns and one code for the rest


class SubspaceSettings(Settings, frozen=True, kw_only=True):
    components: Annotated[int, msgspec.Meta(ge=1, le=2000)] = 200  # principal ones that are kept, at most
    per_palm: Annotated[int, msgspec.Meta(ge=1, le=MAX_IMAGES)] | None = None  # random variants; None: the originals


class Subspace(Matcher):
    Settings = SubspaceSettings
    DISCRIMINANT = True  # LDA follows the PCA

    @abstractmethod
    def features(self, images: np.ndarray) -> np.ndarray: ...

    def fit(self, job: Job) -> Effort:
        per_palm = self.settings.per_palm
        data = job.train if per_palm else job.originals
        count = min(per_palm * self.palms, len(data)) if per_palm else len(data)
        if count > MAX_IMAGES:
            raise PalmaugError(
                f"{count:,} training images pass this model's limit of {MAX_IMAGES:,}; set per_palm lower"
            )
        indices = job.draw(per_palm) if per_palm else None
        chunks = [(self.features(images), classes) for images, classes in job.chunks(data, indices)]
        features, self.classes = map(np.concatenate, zip(*chunks, strict=True))
        pca = PCA(min(self.settings.components, *features.shape), random_state=job.seed % 2**32).fit(features)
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

    def _scores(self, images: np.ndarray) -> np.ndarray:
        return best_by_class(self.compare(self._embed(images), self.gallery), self.classes, self.palms)

    def save(self) -> Arrays:
        return {"mean": self.mean, "axes": self.axes, "gallery": self.gallery, "classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        width = self.features(np.zeros((1, self.size, self.size), np.uint8)).shape[1]
        self.mean = expect(arrays, "mean", (width,), np.float32)
        self.axes = expect(arrays, "axes", (width, None), np.float32)
        self.gallery = expect(arrays, "gallery", (None, self.axes.shape[1]), np.float32)
        self.classes = expect_classes(arrays, "classes", len(self.gallery), self.palms)


class Pca(Subspace):
    """Eigenpalms."""

    DISCRIMINANT = False

    def features(self, images: np.ndarray) -> np.ndarray:
        return _standardised(images).reshape(len(images), -1)


class GaborLda(Subspace):
    """The mean magnitude of each Gabor filter's response in each cell of a grid."""

    def features(self, images: np.ndarray) -> np.ndarray:
        spectra, cell = scipy.fft.fft2(_standardised(images)), self.size // GABOR_CELLS
        responses = (abs(scipy.fft.ifft2(spectra * gains)) for gains in _gabor_bank(self.size))
        cells = [block_reduce(response, (1, cell, cell), np.mean).reshape(len(images), -1) for response in responses]
        return np.sqrt(np.hstack(cells))


class LbpLda(Subspace):
    """The histogram of uniform local binary patterns."""

    BLOCKS = 1  # along the ROI's side

    def features(self, images: np.ndarray) -> np.ndarray:
        along = np.arange(self.size) * self.BLOCKS // self.size
        first_bin = (along[:, None] * self.BLOCKS + along) * LBP_CODES
        codes = (local_binary_pattern(image, LBP_NEIGHBOURS, LBP_RADIUS_PIXELS, "nri_uniform") for image in images)
        bins = self.BLOCKS**2 * LBP_CODES
        counts = [np.bincount((first_bin + code.astype(int)).ravel(), minlength=bins) for code in codes]
        return np.sqrt(np.array(counts, np.float32))


class MultiBlockLbpLda(LbpLda):
    """One such histogram for each block of a grid."""

    BLOCKS = 4


def _standardised(images: np.ndarray) -> np.ndarray:
    pixels = images.astype(np.float32)
    return (pixels - pixels.mean((1, 2), keepdims=True)) / np.maximum(pixels.std((1, 2), keepdims=True), 1)


@functools.cache
def _gabor_bank(size: int) -> list[np.ndarray]:
    """Each filter's spectrum. A kernel is folded about the origin, so that it shifts nothing."""
    bank = []
    for cycles in GABOR_CYCLES:
        for direction in range(GABOR_DIRECTIONS):
            kernel = gabor_kernel(cycles / size, np.pi * direction / GABOR_DIRECTIONS)
            folded = np.zeros((size, size), np.complex64)
            np.add.at(folded, np.ix_(*((np.arange(side) - side // 2) % size for side in kernel.shape)), kernel)
            bank.append(scipy.fft.fft2(folded))
    return bank
