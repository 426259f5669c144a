"""What the PyTorch models share: their settings, their device, and the way in and out of plain arrays."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np
import torch
from torch import nn

from palmaug.data.dataset import Batch
from palmaug.errors import PalmaugError
from palmaug.learn import loop
from palmaug.learn.model import Arrays, Effort, Job, Model, Settings, expect

FORWARD_IMAGES = 64  # a pass over more would spill its activations out of the cache
UNIT_LEVELS = 16  # grey levels that a network sees as 1: about a ROI's standard deviation


class NeuralSettings(Settings, frozen=True, kw_only=True):
    """A model changes a default by declaring the field again."""

    images: Annotated[int, msgspec.Meta(ge=1, le=10**12)] | None = None  # shown in all; None: the model's budget
    epochs: Annotated[float, msgspec.Meta(gt=0, le=10**6)] | None = None  # the same, in passes over the train part
    batch: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 64
    rate: Annotated[float, msgspec.Meta(gt=0, le=10)] = 0.01  # the learning rate at its peak
    decay: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.0  # AdamW's weight decay
    weights: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1000)]] | None = None  # of families; None: the model's
    device: Literal["auto", "cpu", "cuda"] = "auto"
    checkpoint_seconds: Annotated[float, msgspec.Meta(ge=0, le=10**6)] = 30.0

    def __post_init__(self) -> None:
        if self.images is not None and self.epochs is not None:
            raise ValueError("give images or epochs, not both")


class Neural(Model):
    """A network trained by `loop.descend`. A model writes `network` and `budget`; the other hooks have defaults."""

    Settings: ClassVar[type[Settings]] = NeuralSettings
    WEIGHTS: ClassVar[Mapping[str, float]] = {}  # times an image of a family comes an epoch, where the recipe has it
    net: nn.Module
    device: torch.device

    @abstractmethod
    def network(self) -> nn.Module:
        """A fresh network from float grey levels 0..255, shaped (n, 1, size, size), to (n, palms) logits."""

    @abstractmethod
    def budget(self, job: Job) -> int:
        """Images to show in all, unless the settings say."""

    def loss(
        self, images: torch.Tensor, classes: torch.Tensor, done: float, batch: Batch
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """A batch's mean loss and its logits. `done` is the share of the steps that have been taken."""
        logits = self.net(images)
        return nn.functional.cross_entropy(logits, classes), logits

    def optimiser(self) -> torch.optim.Optimizer:
        """Each group's `lr` is its peak: the loop scales it by the schedule."""
        settings = self.settings
        return torch.optim.AdamW(self.net.parameters(), settings.rate, weight_decay=settings.decay, fused=True)

    def fit(self, job: Job) -> Effort:
        wanted = self.settings.device
        if wanted == "cuda" and not torch.cuda.is_available():
            raise PalmaugError(
                "device=cuda, but PyTorch finds no GPU; leave the setting out, or install its CUDA build"
            )
        self.device = torch.device("cpu") if wanted == "cpu" else _best_device()
        with loop.seeded(self.device, job.seed):
            self.net = self.network().to(self.device)
        return loop.descend(self, job)

    def _scores(self, images: np.ndarray) -> np.ndarray:
        """Log-probabilities."""
        return self.forward(lambda pixels: self.net(pixels).log_softmax(1), images)

    def forward(self, function: Callable[[torch.Tensor], torch.Tensor], images: np.ndarray) -> np.ndarray:
        """`function` of uint8 images, with the network in evaluation mode."""
        self.net.eval()
        with torch.no_grad():
            return torch.cat([function(part) for part in self.pixels(images).split(FORWARD_IMAGES)]).cpu().numpy()

    def pixels(self, images: np.ndarray) -> torch.Tensor:
        """uint8 images as the network takes them. They travel to the device as bytes, a quarter of the floats."""
        return torch.tensor(images).to(self.device).unsqueeze(1).float()

    def save(self) -> Arrays:
        return self.weights()

    def weights(self) -> Arrays:
        """The network alone, which is all that a model in mid-training has."""
        return {name: tensor.cpu().numpy() for name, tensor in self.net.state_dict().items()}

    def load(self, arrays: Arrays) -> None:
        self.device = torch.device("cpu") if self.settings.device == "cpu" else _best_device()
        with loop.seeded(self.device, 0):
            self.net = self.network().to(self.device)
        self.restore(arrays)

    def restore(self, arrays: Arrays) -> None:
        """Put saved weights into the network as it stands."""
        state = {name: expect(arrays, name, fresh.shape, fresh.dtype) for name, fresh in self.weights().items()}
        self.net.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})


class Centre(nn.Module):
    """Mean 0 over an image's non-black pixels. Black, as around a turned picture, becomes 0 too.

    The scale is fixed: dividing by each image's own deviation would let noise shrink the palm's lines.
    """

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        lit = images.sign()
        mean = images.sum((1, 2, 3), keepdim=True) / lit.sum((1, 2, 3), keepdim=True).clamp_(min=1)
        return torch.addcmul(images, lit, mean, value=-1).div_(UNIT_LEVELS)


def _best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")
