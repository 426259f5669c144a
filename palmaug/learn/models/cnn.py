"""The convolutional network of Zhou et al. (2018)."""

from typing import Annotated, ClassVar

import numpy as np
import torch
from msgspec import Meta
from torch import Tensor, nn
from torch.nn import functional

from palmaug.data.batch import Batch
from palmaug.extras import import_for
from palmaug.learn.model import Effort, TrainingData
from palmaug.learn.neural import BatchSize, Centre, Decay, Neural, NeuralSettings, Rate

TAPS = 5  # a kernel's side
SIGMOID_GAIN = 4.0  # a sigmoid's slope is 1/4 at best, so weights start four times as large
BASE_IMAGES, EPOCHS = 200_000, 4  # the kernels need the first to learn, whatever the set's size
LEAST_IMAGES, MOST_EPOCHS, MOST_IMAGES = 20_000, 10, 6_000_000


class CnnSettings(NeuralSettings, frozen=True, kw_only=True):
    kernels: Annotated[tuple[Annotated[int, Meta(ge=1, le=64)], ...], Meta(min_length=1, max_length=8)] = (6, 6)
    batch: BatchSize = 128
    rate: Rate = 0.02
    decay: Decay = 0.2  # of the first layer's kernels alone, which the noise passes through
    margin: Annotated[float, Meta(ge=0, le=100)] = 10.0  # in logits, by which a Gaussian variant must win
    hardest: BatchSize | None = None  # learn only from so many images of a batch: those with the highest loss
    bfloat16: bool = False  # multiply in it: twice as fast on a processor that has it, and far slower on others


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
            layers.append(PooledConv(maps, kernels))
            maps, side = kernels, (side - TAPS + 1) // 2
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(maps * side * side, self.palms + self.generated))

    @staticmethod
    def budget(palms: int, images: int) -> int:
        return min(BASE_IMAGES + EPOCHS * images, max(MOST_EPOCHS * images, LEAST_IMAGES), MOST_IMAGES)

    def fit(self, training: TrainingData) -> Effort:
        self._gaussian = np.array([each.family == "gaussian" for each in training.train.variants], np.float32)
        # Autocast doesn't reach the optimiser's products.
        products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        before = products.fp32_precision
        products.fp32_precision = "bf16" if self.settings.bfloat16 else before
        try:
            return super().fit(training)
        finally:
            products.fp32_precision = before

    def loss(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        """Late in a run, most images teach nothing. Finding the few that do takes a quarter of the time of learning."""
        images = self.pixels(batch.images)
        margins = self.settings.margin * torch.from_numpy(self._gaussian[batch.variant]).to(images, non_blocking=True)
        if not self.settings.hardest or len(images) <= self.settings.hardest:
            logits = self._logits(images)
            return _losses(logits, classes, margins).mean(), logits
        logits = self.infer(self._logits, images)
        hard = _losses(logits, classes, margins).topk(self.settings.hardest).indices
        return _losses(self._logits(images[hard]), classes[hard], margins[hard]).mean(), logits

    def _logits(self, images: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, self.settings.bfloat16):
            return self.net(images).float()

    def optimiser(self) -> torch.optim.Optimizer:
        """SOAP. Neighbouring pixels and pooled sigmoids are nearly copies of each other, which makes Adam crawl."""
        first, *others = self.net.parameters()
        return import_for("training cnn", "pytorch_optimizer").SOAP(
            [{"params": [first], "weight_decay": self.settings.decay}, {"params": others, "weight_decay": 0.0}],
            self.settings.rate,
            betas=(0.9, 0.99),
            precondition_frequency=50,
            max_precondition_dim=2048,
        )


def _losses(logits: Tensor, classes: Tensor, margins: Tensor) -> Tensor:
    """Cross-entropies. A photo has so few noisy variants that, without a margin, they are learnt by heart."""
    handicapped = logits.scatter_add(1, classes[:, None], -margins[:, None])
    return functional.cross_entropy(handicapped, classes, reduction="none")


class PooledConv(nn.Conv2d):
    """Convolution, sigmoid and 2×2 mean pool, minus ½.

    The next layer's bias absorbs the ½, so the functions that the network can learn are the paper's. But its inputs are
    centred, which keeps its sigmoids from saturating in the first steps.
    """

    def __init__(self, maps: int, kernels: int) -> None:
        super().__init__(maps, kernels, TAPS)
        self.weight.data *= SIGMOID_GAIN if maps > 1 else 1
        self.pool = nn.Buffer(torch.eye(kernels).repeat(4, 1) / 4, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        # Six channels leave a CPU's vector lanes half empty. So the four places under a pool become four times as many
        # channels of one convolution with stride 2, and the pool is a mean over those channels.
        shifted = torch.cat([functional.pad(self.weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)])
        sums = functional.conv2d(maps, shifted.to(memory_format=torch.channels_last), self.bias.repeat(4), stride=2)  # type: ignore[union-attr]
        return (sums.sigmoid_().movedim(1, -1) @ self.pool).sub_(0.5).movedim(-1, 1)
