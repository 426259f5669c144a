"""The convolutional network of Zhou et al. (2018)."""

from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
import torch
from torch import nn

from palmaug.data.dataset import Batch
from palmaug.learn import stage
from palmaug.learn.eigen_adam import EigenAdam
from palmaug.learn.model import Effort, Job
from palmaug.learn.neural import Centre, Neural, NeuralSettings
from palmaug.learn.stage import TAPS

BASE_IMAGES, EPOCHS = 200_000, 4  # the default budget: the kernels take the first to learn, whatever the set's size
LEAST_IMAGES, MOST_EPOCHS, MOST_IMAGES = 20_000, 10, 6_000_000
SIGMOID_GAIN = 4.0  # a sigmoid's slope is 1/4 at best, so weights start four times as large

Kernels = Annotated[int, msgspec.Meta(ge=1, le=64)]


class CnnSettings(NeuralSettings, frozen=True, kw_only=True):
    kernels: Annotated[tuple[Kernels, ...], msgspec.Meta(min_length=1, max_length=8)] = (6, 6)  # in each layer
    batch: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 128
    rate: Annotated[float, msgspec.Meta(gt=0, le=10)] = 0.02
    decay: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.2  # of the first kernels alone, which noise passes through
    margin: Annotated[float, msgspec.Meta(ge=0, le=100)] = 10.0  # in logits, by which a Gaussian variant must win


class Cnn(Neural):
    Settings = CnnSettings
    WEIGHTS: ClassVar = {"gaussian": 4.0, "salt_pepper": 2.0}

    def network(self) -> nn.Module:
        layers: list[nn.Module] = [Centre()]
        maps, side = 1, self.size
        for kernels in self.settings.kernels:
            if side <= TAPS:  # the paper's deepest networks run out of pixels, and it doesn't say what then
                before, after = TAPS // 2, TAPS // 2 + side % 2
                layers.append(nn.ZeroPad2d((before, after, before, after)))
                side += before + after
            layers.append(Stage(maps, kernels))
            maps, side = kernels, (side - TAPS + 1) // 2
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(maps * side * side, self.palms))

    def budget(self, job: Job) -> int:
        return default_images(len(job.train))

    def fit(self, job: Job) -> Effort:
        self._margins = np.array(
            [self.settings.margin * (each.family == "gaussian") for each in job.train.variants], np.float32
        )
        return super().fit(job)

    def loss(
        self, images: torch.Tensor, classes: torch.Tensor, done: float, batch: Batch
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Cross-entropy. A photo has so few noisy variants that, without a margin, they are learnt by heart."""
        logits, margins = self.net(images), torch.from_numpy(self._margins[batch.variant]).to(self.device)
        handicapped = logits.scatter_add(1, classes[:, None], -margins[:, None])
        return nn.functional.cross_entropy(handicapped, classes), logits

    def optimiser(self) -> torch.optim.Optimizer:
        first, *others = self.net.parameters()
        return EigenAdam(
            [{"params": [first], "weight_decay": self.settings.decay}, {"params": others}], self.settings.rate
        )


def default_images(train_images: int) -> int:
    return min(BASE_IMAGES + EPOCHS * train_images, max(MOST_EPOCHS * train_images, LEAST_IMAGES), MOST_IMAGES)


class Stage(nn.Conv2d):
    """Convolution, sigmoid and mean pool, less ½.

    The next layer's bias absorbs the ½, so the functions that the network can learn are the paper's. But its inputs are
    centred, which keeps its sigmoids from saturating in the first steps.
    """

    def __init__(self, maps: int, kernels: int) -> None:
        super().__init__(maps, kernels, TAPS)
        if maps > 1:
            with torch.no_grad():
                self.weight.mul_(SIGMOID_GAIN)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        # The kernels check no bounds, so they get only what they were written for.
        square = maps.shape[1:] == (self.in_channels, maps.shape[2], maps.shape[2]) and maps.shape[2] > TAPS
        if square and maps.is_cpu and maps.dtype == self.weight.dtype == torch.float32:
            return _CpuStage.apply(maps, self.weight, self.bias) - 0.5
        return self.plain(maps)

    def plain(self, maps: torch.Tensor) -> torch.Tensor:
        """The same in PyTorch's own operations, for a GPU."""
        return nn.functional.avg_pool2d(super().forward(maps).sigmoid(), 2) - 0.5


class _CpuStage(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: torch.Tensor, weights: torch.Tensor, biases: torch.Tensor) -> torch.Tensor:
        arrays = [tensor.detach().contiguous().numpy() for tensor in (maps, weights, biases)]
        pooled, sigmoids = stage.forward(*arrays)
        context.kept = (*arrays[:2], sigmoids)
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(context: Any, by_pooled: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        maps, weights, sigmoids = context.kept
        want_maps = context.needs_input_grad[0]
        gradients = stage.backward(maps, weights, sigmoids, by_pooled.contiguous().numpy(), want_maps)
        by_maps, by_weights, by_biases = map(torch.from_numpy, gradients)
        return by_maps if want_maps else None, by_weights, by_biases
