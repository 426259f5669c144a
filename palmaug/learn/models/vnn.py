"""The plain three-layer network that Zhou et al. compare theirs with."""

from typing import Annotated, Literal

from msgspec import Meta
from torch import nn

from palmaug.learn.neural import BatchSize, Centre, Neural, NeuralSettings, Rate

IMAGES = 100_000
ACTIVATIONS = {"tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


class VnnSettings(NeuralSettings, frozen=True, kw_only=True):
    units: Annotated[int, Meta(ge=1, le=8192)] = 4096
    activation: Literal["tanh", "sigmoid"] = "tanh"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # share of the hidden units left out
    rate: Rate = 0.0003
    batch: BatchSize = 256


class Vnn(Neural):
    """Input, one hidden layer, output."""

    Settings = VnnSettings

    def network(self) -> nn.Module:
        settings = self.settings
        return nn.Sequential(
            Centre(),
            nn.Flatten(),
            nn.Linear(self.size**2, settings.units),
            ACTIVATIONS[settings.activation](),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.units, self.palms + self.generated),
        )

    @staticmethod
    def budget(palms: int, images: int) -> int:
        return IMAGES
