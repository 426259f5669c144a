"""What every recogniser offers: fit, scores, save and load."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.learn.arrays import Arrays
from palmaug.matching.images import grey
from palmaug.matching.scores import best_by_class, cosines
from palmaug.progress import Progress

CHUNK = 256  # images that a model is handed at once, which bounds its working memory


class ModelSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A model's options. A run's file is read through them, so bound every field that sizes an array."""


class Effort(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What training took. A resumed run counts the steps that it kept."""

    images: int
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    waiting_seconds: float | None = None  # for data; networks only
    device: str = "cpu"
    chosen: dict[str, float] = {}  # settings that were chosen on `val`


@dataclass(frozen=True)
class TrainingData:
    """All that a model may learn from. The test part is not here, so no choice can depend on it."""

    train: Dataset
    originals: Dataset  # the unaugmented images of its real palms
    labels: np.ndarray  # the set's label of each class, ascending: real palms, then generated ones
    validate: Callable[..., float | None]  # (model, originals=False) gives rank-1 % on `val`, or None without one
    seed: int
    folder: Path  # the run's, for checkpoints
    progress: Progress
    images: int | None = None  # that a network is to be shown

    def classes(self, labels: np.ndarray) -> np.ndarray:
        """The set's labels as columns of `Model.scores`."""
        return np.searchsorted(self.labels, labels)

    def draw(self, per_palm: int) -> np.ndarray:
        """The indices in `train` of so many random images of each palm, or of all that it has."""
        shuffled = np.random.default_rng(self.seed).permutation(len(self.train))
        labels = self.train.targets[shuffled]
        by_palm = np.argsort(labels, kind="stable")
        place_in_palm = np.arange(len(labels)) - np.searchsorted(labels[by_palm], labels[by_palm])
        return np.sort(shuffled[by_palm[place_in_palm < per_palm]])

    def chunks(self, data: Dataset, indices: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Grey images and their classes in order, a few at a time, reporting progress."""
        indices = np.arange(len(data)) if indices is None else indices
        if not len(indices):
            raise PalmaugError("the split leaves this model no image to train on; give its train part more photos")
        for start in range(0, len(indices), CHUNK):
            batch = data.take(indices[start : start + CHUNK])
            yield grey(batch.images), self.classes(batch.labels)
            self.progress("train", start + len(batch.labels), len(indices))

    def collect(
        self, describe: Callable[[np.ndarray], np.ndarray], data: Dataset, indices: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `describe` makes of each image, and the image's class."""
        described, classes = zip(*((describe(images), own) for images, own in self.chunks(data, indices)), strict=True)
        return np.concatenate(described), np.concatenate(classes)


class Model(ABC):
    """A recogniser of `palms` real palms in ROIs of `size` pixels a side, also trained on `generated` further ones."""

    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    RECIPE: ClassVar[str | None] = None  # whose variants it trains on unless told; None: the set's own
    USES_GENERATED: ClassVar[bool] = False  # whether it can learn from palms that it must not name

    def __init__(self, settings: Any, palms: int, size: int, generated: int = 0) -> None:
        self.settings, self.palms, self.size, self.generated = settings, palms, size, generated

    @classmethod
    def length(cls, settings: Any, train: Dataset, real: Dataset) -> int | None:
        """How many images a network is shown in all. `real` is `train` without its generated palms."""
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.palms:,} palms, {self.size}×{self.size} pixels>"

    def scores(self, images: np.ndarray) -> np.ndarray:
        """Score ROIs against the palms that the model was trained on.

        Parameters
        ----------
        images : uint8 array (n, size, size), or (n, size, size, 3), which is converted to grey

        Returns
        -------
        array (n, palms)
            Higher is likelier. The columns are `run.plan.palms`.

        Examples
        --------
        >>> palmaug.learn.open_run("run").model().scores(palmaug.open("shards").take([0]).images).shape
        (1, 4)
        """
        if not self.palms:
            raise PalmaugError("this run knows only generated palms; test it with --on, or enrol people with --gallery")
        return self._in_chunks(self._scores, images)

    @abstractmethod
    def fit(self, training: TrainingData) -> Effort:
        """Learn. Times that the result leaves at 0 are measured by the caller."""

    @abstractmethod
    def save(self) -> Arrays:
        """All that was learnt, as arrays of numbers."""

    @abstractmethod
    def load(self, arrays: Arrays) -> None:
        """The reverse of `save`. The arrays come from a file: take each through `expect`."""

    @abstractmethod
    def _scores(self, images: np.ndarray) -> np.ndarray:
        """`scores` of 1 to `CHUNK` grey images."""

    def _in_chunks(self, function: Callable[[np.ndarray], np.ndarray], images: np.ndarray) -> np.ndarray:
        images = grey(images, self.size)
        if not len(images):
            return function(np.zeros((1, self.size, self.size), np.uint8))[:0]
        return np.concatenate([function(images[start : start + CHUNK]) for start in range(0, len(images), CHUNK)])


class Matcher(Model):
    """A model that also compares images of palms it has never seen, so that they can be enrolled."""

    gallery: np.ndarray  # the templates of the training photos
    classes: np.ndarray  # the class of each

    def embed(self, images: np.ndarray) -> np.ndarray:
        """Turn ROIs into templates for `compare`.

        Parameters
        ----------
        images : uint8 array (n, size, size), or (n, size, size, 3), which is converted to grey

        Returns
        -------
        array
            A template for each image along the first axis. `compact` gives records with the field `vector`.

        Examples
        --------
        >>> model = palmaug.learn.open_run("run").model()
        >>> templates = model.embed(palmaug.open("shards").take([0, 1]).images)
        >>> model.compare(templates, templates).shape
        (2, 2)
        """
        return self._in_chunks(self._embed, images)

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """The similarity (probes, gallery) of two results of `embed`. It is symmetric, and by the pair alone."""
        return cosines(probes, gallery)

    @abstractmethod
    def _embed(self, images: np.ndarray) -> np.ndarray:
        """`embed` of 1 to `CHUNK` grey images."""

    def _scores(self, images: np.ndarray) -> np.ndarray:
        return best_by_class(self.compare(self._embed(images), self.gallery), self.classes, self.palms)
