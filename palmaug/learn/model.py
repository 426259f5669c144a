"""What every recogniser offers: fit, scores, save and load."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
import numpy as np

from palmaug.errors import PalmaugError
from palmaug.matching.images import grey
from palmaug.progress import Progress

if TYPE_CHECKING:
    from palmaug.data.dataset import Dataset

CHUNK = 256  # images that a model is handed at once, which bounds its working memory

Arrays = dict[str, np.ndarray]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A model's options. A run's file is read through them, so bound every field that sizes an array."""


class Effort(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What training took. A resumed run counts the steps that it kept."""

    images: int
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    waiting_seconds: float | None = None  # for data; known only where training goes in steps
    device: str = "cpu"
    chosen: dict[str, float] = {}  # settings that were left open


@dataclass(frozen=True)
class Job:
    """All that a model may learn from. The test part is not here, so no choice can depend on it."""

    train: Dataset
    originals: Dataset  # the unaugmented images of `train`
    labels: np.ndarray  # the set's label of each class, ascending
    validate: Callable[..., float | None]  # (model, originals=False): % on a fixed sample of `val`, if there is one
    seed: int
    folder: Path  # the run, for checkpoints
    progress: Progress

    def classes(self, labels: np.ndarray) -> np.ndarray:
        """The set's labels as columns of `Model.scores`."""
        return np.searchsorted(self.labels, labels)

    def draw(self, per_palm: int) -> np.ndarray:
        """The indices in `train` of so many random images of each palm, or of all that it has."""
        order = np.random.default_rng(self.seed).permutation(len(self.train))
        labels = self.train.index(order)[0]
        return np.sort(np.concatenate([order[labels == label][:per_palm] for label in self.labels]))

    def chunks(self, data: Dataset, indices: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Images and their classes in order, a few at a time, reporting progress."""
        indices = np.arange(len(data)) if indices is None else indices
        if not len(indices):
            raise PalmaugError("the split leaves this model no image to train on; give its train part more photos")
        for start in range(0, len(indices), CHUNK):
            batch = data.take(indices[start : start + CHUNK])
            yield grey(batch.images), self.classes(batch.labels)
            self.progress("train", start + len(batch.labels), len(indices))


class Model(ABC):
    """A recogniser of `palms` classes in uint8 images of shape (n, size, size)."""

    Settings: ClassVar[type[Settings]] = Settings
    RECIPE: ClassVar[str | None] = None  # whose variants it trains on unless told; None: the set's own

    def __init__(self, settings: Any, palms: int, size: int) -> None:
        self.settings = settings
        self.palms = palms
        self.size = size

    @abstractmethod
    def fit(self, job: Job) -> Effort:
        """Learn. Times that the answer leaves at 0 are measured by the caller."""

    def scores(self, images: np.ndarray) -> np.ndarray:
        """(n, palms): higher is likelier."""
        return self._in_chunks(self._scores, images)

    @abstractmethod
    def _scores(self, images: np.ndarray) -> np.ndarray:
        """`scores` of 1 to `CHUNK` grey images."""

    def _in_chunks(self, function: Callable[[np.ndarray], np.ndarray], images: np.ndarray) -> np.ndarray:
        images = grey(images, self.size)
        if not len(images):
            return function(np.zeros((1, self.size, self.size), np.uint8))[:0]
        return np.concatenate([function(images[start : start + CHUNK]) for start in range(0, len(images), CHUNK)])

    @abstractmethod
    def save(self) -> Arrays:
        """All that was learnt, as arrays of numbers."""

    @abstractmethod
    def load(self, arrays: Arrays) -> None:
        """The reverse of `save`. The arrays come from a file: take each through `expect`."""


class Matcher(Model):
    """A model that also compares images of palms it has never seen, so that they can be enrolled."""

    def embed(self, images: np.ndarray) -> np.ndarray:
        """One template for each image, along the first axis."""
        return self._in_chunks(self._embed, images)

    @abstractmethod
    def _embed(self, images: np.ndarray) -> np.ndarray:
        """`embed` of 1 to `CHUNK` grey images."""

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """(probes, gallery): how alike two templates are. The cosine, unless the model knows better."""
        return unit(probes) @ unit(gallery).T


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; a row of zeros stays."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)


def best_by_class(likeness: np.ndarray, classes: np.ndarray, palms: int) -> np.ndarray:
    """(n, palms) from (n, gallery): each palm scores as its likest template, and -inf if it has none."""
    order = np.argsort(classes, kind="stable")
    present, starts = np.unique(classes[order], return_index=True)
    scores = np.full((len(likeness), palms), -np.inf, np.float32)
    scores[:, present] = np.maximum.reduceat(likeness[:, order], starts, axis=1)
    return scores


def expect(arrays: Arrays, name: str, shape: tuple[int | None, ...], dtype: Any) -> np.ndarray:
    """`arrays[name]` if it has that type and shape, where None is any length but 0."""
    array = arrays.get(name)
    if array is None:
        raise PalmaugError(f"the array {name!r} is missing")
    fits = array.ndim == len(shape) and all(
        have > 0 if want is None else have == want for have, want in zip(array.shape, shape, strict=True)
    )
    if not fits or array.dtype != dtype:
        raise PalmaugError(f"the array {name!r} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}")
    return array


def expect_classes(arrays: Arrays, name: str, count: int, palms: int) -> np.ndarray:
    """`arrays[name]` if it is `count` int64 classes below `palms`."""
    classes = expect(arrays, name, (count,), np.int64)
    if classes.min() < 0 or classes.max() >= palms:
        raise PalmaugError(f"the array {name!r} names classes outside 0 to {palms - 1}")
    return classes
