"""Ergen and Tümen's recogniser: autoregressive features of the spectrum, and an extreme learning machine."""

from typing import Annotated, Literal

import numpy as np
import scipy.linalg
from msgspec import Meta

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.learn.arrays import Arrays, expect, expect_classes
from palmaug.learn.model import CHUNK, Effort, Matcher, ModelSettings, TrainingData
from palmaug.matching.scores import best_by_class, minus_squared_distances
from palmaug.matching.spectrum import Filter, Part, ar_features, denoised

RIDGES = (0.1, 0.01, 1.0)  # `val` chooses; the first wins a tie, and stands where there is no `val`
SCALING_IMAGES = 4096  # give the features' mean and deviation when the training images are streamed
LEAST_DEVIATION = 1e-9

Positive = Annotated[float, Meta(ge=1e-9, le=1e6)]


class ArElmSettings(ModelSettings, frozen=True, kw_only=True):
    spectrum: Part = "absolute"
    order: Annotated[int, Meta(ge=1, le=2000)] = 200  # the paper's p
    filter: Filter = "none"
    classifier: Literal["rbf", "linear", "hidden", "nearest"] = "rbf"
    gamma: Positive = 0.25  # of the RBF kernel, on the features' mean squared difference
    ridge: Positive | None = None
    units: Annotated[int, Meta(ge=1, le=8192)] = 2000  # of the random hidden layer
    variants: bool = False  # train on every variant, not only the originals
    memory_gib: Positive = 2.0  # the most that `rbf` or `nearest` may ask for


class ArElm(Matcher):
    """`linear` and `hidden` sum their normal equations as the images stream by; the other two keep every feature."""

    Settings = ArElmSettings

    def __init__(self, settings: ArElmSettings, palms: int, size: int, generated: int = 0) -> None:
        super().__init__(settings, palms, size, generated)
        if settings.order >= size**2:
            raise PalmaugError(f"order is {settings.order}, and a spectrum has only {size**2} values; lower it")
        self.streams = settings.classifier in ("linear", "hidden")
        self.learnt: Arrays = {}

    def fit(self, training: TrainingData) -> Effort:
        settings, learnt = self.settings, self.learnt
        data = training.train if settings.variants else training.originals
        self._check_memory(len(data))
        rng = np.random.default_rng(training.seed)
        sample = np.sort(rng.permutation(len(data))[:SCALING_IMAGES]) if self.streams else None
        raw, classes = training.collect(self._raw, data, sample)
        learnt["mean"] = raw.mean(0)
        learnt["scale"] = 1 / (np.maximum(raw.std(0), LEAST_DEVIATION) * np.sqrt(settings.order))  # lengths near 1
        if settings.classifier == "hidden":
            learnt["hidden"] = rng.standard_normal((settings.order + 1, settings.units))
        if not self.streams:
            learnt["gallery"], learnt["classes"] = self._scaled(raw), classes
        if settings.classifier == "nearest":
            return Effort(len(data))
        if self.streams:
            matrix, targets = self._normal_equations(training, data)
        else:
            matrix, targets = self._layer(learnt["gallery"]), np.equal.outer(classes, range(self.palms)).astype(float)
        return Effort(len(data), chosen={"ridge": self._solve(training, matrix, targets)})

    def _scores(self, images: np.ndarray) -> np.ndarray:
        features, learnt = self._embed(images), self.learnt
        if self.settings.classifier == "nearest":
            return best_by_class(self.compare(features, learnt["gallery"]), learnt["classes"], self.palms)
        return self._layer(features) @ learnt["output"]

    def _embed(self, images: np.ndarray) -> np.ndarray:
        return self._scaled(self._raw(images))

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return minus_squared_distances(probes, gallery)

    def save(self) -> Arrays:
        return self.learnt

    def load(self, arrays: Arrays) -> None:
        settings, order = self.settings, self.settings.order
        shapes: dict[str, tuple[int, ...]] = {"mean": (order,), "scale": (order,)}
        width = settings.units if settings.classifier == "hidden" else order
        if settings.classifier == "hidden":
            shapes["hidden"] = (order + 1, width)
        if not self.streams:
            width = len(expect(arrays, "gallery", (None, order), np.float64))
            self.learnt = {"gallery": arrays["gallery"], "classes": expect_classes(arrays, width, self.palms)}
        if settings.classifier != "nearest":
            shapes["output"] = (width, self.palms)
        self.learnt |= {name: expect(arrays, name, shape, np.float64) for name, shape in shapes.items()}

    def _raw(self, images: np.ndarray) -> np.ndarray:
        return ar_features(denoised(images, self.settings.filter), self.settings.spectrum, self.settings.order)

    def _scaled(self, raw: np.ndarray) -> np.ndarray:
        return (raw - self.learnt["mean"]) * self.learnt["scale"]

    def _layer(self, features: np.ndarray) -> np.ndarray:
        """What the output weights multiply. With a linear kernel, that comes to the features themselves."""
        if self.settings.classifier == "rbf":
            kernel = self.compare(features, self.learnt["gallery"])
            return np.exp(np.multiply(kernel, self.settings.gamma, out=kernel), out=kernel)
        if self.settings.classifier == "hidden":
            weights = self.learnt["hidden"]
            return np.tanh(features @ weights[1:] + weights[0]) / np.sqrt(self.settings.units)
        return features

    def _normal_equations(self, training: TrainingData, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        width = self.settings.units if self.settings.classifier == "hidden" else self.settings.order
        matrix, targets = np.zeros((width, width)), np.zeros((width, self.palms))
        for images, classes in training.chunks(data):
            layer = self._layer(self._embed(images))
            matrix += layer.T @ layer
            np.add.at(targets.T, classes, layer)
        return matrix, targets

    def _solve(self, training: TrainingData, matrix: np.ndarray, targets: np.ndarray) -> float:
        """Set the output weights by regularised least squares, and return the ridge."""
        tried = []
        for ridge in (self.settings.ridge,) if self.settings.ridge else RIDGES:
            damped = matrix.copy(order="F")
            damped[np.diag_indices_from(damped)] += ridge
            self.learnt["output"] = scipy.linalg.cho_solve(scipy.linalg.cho_factor(damped, overwrite_a=True), targets)
            del damped
            accuracy = None if self.settings.ridge else training.validate(self, originals=not self.settings.variants)
            if accuracy is None:
                return ridge
            tried.append((accuracy, ridge, self.learnt["output"]))
        _, ridge, self.learnt["output"] = max(tried, key=lambda each: each[0])
        return ridge

    def _check_memory(self, images: int) -> None:
        settings = self.settings
        columns = 3 * settings.order + (2 * images + 3 * self.palms if settings.classifier == "rbf" else 4 * CHUNK)
        needed_gib = images * columns * np.dtype(float).itemsize / 2**30
        if not self.streams and needed_gib > settings.memory_gib:
            raise PalmaugError(
                f"classifier={settings.classifier} on {images:,} images needs {needed_gib:,.1f} GiB, over memory_gib="
                f"{settings.memory_gib:g}; raise that, or use classifier=hidden or linear, which stream"
            )
