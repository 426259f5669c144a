"""The convolutional network of Zhou et al. (2018)."""

from typing import Annotated, Any, ClassVar

import msgspec
import torch
from torch import nn

from palmaug.learn import stage
from palmaug.learn.model import Job
from palmaug.learn.neural import Neural, NeuralSettings, Standardise
from palmaug.learn.stage import TAPS

EPOCHS = 12
MOST_IMAGES = 6_000_000
LEAST_IMAGES = 20_000
SIGMOID_GAIN = 4.0  # a sigmoid's slope is 1/4 at best, so weights start four times as large

Kernels = Annotated[int, msgspec.Meta(ge=1, le=64)]


class CnnSettings(NeuralSettings, frozen=True, kw_only=True):
    kernels: Annotated[tuple[Kernels, ...], msgspec.Meta(min_length=1, max_length=8)] = (6, 6)  # in each layer


class Cnn(Neural):
    Settings = CnnSettings
    WEIGHTS: ClassVar = {"gaussian": 4.0, "salt_pepper": 8.0}

    def network(self) -> nn.Module:
        layers: list[nn.Module] = [Standardise()]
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
        return min(max(EPOCHS * len(job.train), LEAST_IMAGES), MOST_IMAGES)


class Stage(nn.Conv2d):
    """Convolution, sigmoid and mean pool, less ½.

    The next layer's bias absorbs the ½, so the functions that the network can learn are the paper's. But its inputs are
    centred, and that keeps the sigmoids from saturating in the first steps, which is how the paper's runs collapse.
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
    def backward(context: Any, by_pooled: torch.Tensor) -> tuple[torch.Tensor | None, ...]:  # type: ignore[override]
        maps, weights, sigmoids = context.kept
        want_maps = context.needs_input_grad[0]
        gradients = stage.backward(maps, weights, sigmoids, by_pooled.contiguous().numpy(), want_maps)
        by_maps, by_weights, by_biases = map(torch.from_numpy, gradients)
        return by_maps if want_maps else None, by_weights, by_biases
