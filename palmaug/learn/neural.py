"""What the PyTorch models share: their settings, their device, and the way in and out of plain arrays."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from msgspec import Meta
from torch import Tensor, nn

from palmaug.data.batch import Batch
from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.learn.arrays import Arrays, expect
from palmaug.learn.loop import seeded, train_loop
from palmaug.learn.model import Effort, Model, ModelSettings, TrainingData
from palmaug.matching.images import grey

FORWARD_IMAGES = 64  # a pass over more would spill its activations out of a processor's cache
UNIT_LEVELS = 16  # grey levels that a network sees as 1: about a ROI's standard deviation

BatchSize = Annotated[int, Meta(ge=1, le=8192)]
Rate = Annotated[float, Meta(gt=0, le=10)]
Decay = Annotated[float, Meta(ge=0, le=10)]


class NeuralSettings(ModelSettings, frozen=True, kw_only=True):
    """A model changes a default by declaring the field again."""

    images: Annotated[int, Meta(ge=1, le=10**12)] | None = None  # shown in all; None: the model's budget
    epochs: Annotated[float, Meta(gt=0, le=10**6)] | None = None  # the same, in passes over the train part
    batch: BatchSize = 64
    rate: Rate = 0.01  # the learning rate at its peak
    decay: Decay = 0.0  # weight decay
    weights: dict[str, Annotated[float, Meta(ge=0, le=1000)]] | None = None  # of families; None: the model's
    device: Literal["auto", "cpu", "cuda"] = "auto"
    checkpoint_seconds: Annotated[float, Meta(ge=0, le=10**6)] = 30.0

    def __post_init__(self) -> None:
        if self.images is not None and self.epochs is not None:
            raise ValueError("give images or epochs, not both")


class Neural(Model):
    """A network. A model writes `network` and `budget`; `loss` and `optimiser` have defaults."""

    Settings: ClassVar[type[ModelSettings]] = NeuralSettings
    USES_GENERATED = True
    WEIGHTS: ClassVar[Mapping[str, float]] = {}  # how often a family's images come in an epoch, if not once
    net: nn.Module

    @abstractmethod
    def network(self) -> nn.Module:
        """A fresh network from float grey levels 0..255, shaped (n, 1, size, size), to a logit for each class."""

    @staticmethod
    @abstractmethod
    def budget(palms: int, images: int) -> int:
        """Images to show in all for a train part of this size, unless the settings say."""

    @classmethod
    def length(cls, settings: Any, train: Dataset, real: Dataset) -> int:
        """Generated palms lengthen no run, unless there are no others."""
        if settings.images or settings.epochs:
            return settings.images or math.ceil(settings.epochs * len(train))
        counted = real if len(real) else train
        return cls.budget(len(np.unique(counted.photo_labels)), len(counted))

    def loss(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        """A batch's mean loss and its logits."""
        logits = self.net(self.pixels(batch.images))
        return nn.functional.cross_entropy(logits, classes), logits

    def optimiser(self) -> torch.optim.Optimizer:
        """Each group's `lr` is its peak: the loop scales it by the schedule."""
        settings = self.settings
        return torch.optim.AdamW(self.net.parameters(), settings.rate, weight_decay=settings.decay, fused=True)

    def fit(self, training: TrainingData) -> Effort:
        settings, data = self.settings, training.train
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise PalmaugError("device=cuda, but PyTorch finds no GPU; leave that out, or install its CUDA build")
        self._create(training.seed)
        assert training.images
        usual = {each.family: self.WEIGHTS[each.family] for each in data.variants if each.family in self.WEIGHTS}
        return train_loop(
            self.net,
            self.optimiser(),
            self.loss,
            lambda: training.validate(self),
            training,
            steps=math.ceil(training.images / settings.batch),
            batch_size=settings.batch,
            weights=usual if settings.weights is None else settings.weights,
            checkpoint_seconds=settings.checkpoint_seconds,
        )

    def pixels(self, images: np.ndarray) -> Tensor:
        """uint8 images as the network takes them. They travel to the device as bytes, a quarter of the floats."""
        return torch.from_numpy(grey(images).copy()).to(self.device, non_blocking=True).unsqueeze(1).float()

    @torch.no_grad()
    def infer(self, forward: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """A GPU takes all the images at once, as it would spend its time on starting small passes."""
        return torch.cat([forward(part) for part in images.split(len(images) if images.is_cuda else FORWARD_IMAGES)])

    def save(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.net.state_dict().items()}

    def load(self, arrays: Arrays) -> None:
        self._create(0)
        state = {name: expect(arrays, name, fresh.shape, fresh.dtype) for name, fresh in Neural.save(self).items()}
        self.net.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})

    def _scores(self, images: np.ndarray) -> np.ndarray:
        """Log-probabilities among the real palms."""
        logits = self.infer(self.net.eval(), self.pixels(images))
        return logits[:, : self.palms].log_softmax(1).numpy(force=True)

    def _create(self, seed: int) -> None:
        on_gpu = self.settings.device != "cpu" and torch.cuda.is_available()
        self.device = torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
        with seeded(self.device, seed):
            self.net = self.network().to(self.device)


class Centre(nn.Module):
    """Mean 0 over an image's non-black pixels. Black, as around a turned picture, becomes 0 too.

    The scale is fixed: dividing by each image's own deviation would let noise shrink the palm's lines.
    """

    def forward(self, images: Tensor) -> Tensor:
        lit = images.sign()
        mean = images.sum((1, 2, 3), keepdim=True) / lit.sum((1, 2, 3), keepdim=True).clamp_(min=1)
        return torch.addcmul(images, lit, mean, value=-1).div_(UNIT_LEVELS)
