"""The plain three-layer network that Zhou et al. compare theirs with."""

from typing import Annotated, Literal

import msgspec
from torch import nn

from palmaug.learn.model import Job
from palmaug.learn.neural import Centre, Neural, NeuralSettings

IMAGES = 100_000
ACTIVATIONS = {"tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


class VnnSettings(NeuralSettings, frozen=True, kw_only=True):
    units: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 4096
    activation: Literal["tanh", "sigmoid"] = "tanh"
    dropout: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0  # share of the hidden units left out
    rate: Annotated[float, msgspec.Meta(gt=0, le=10)] = 0.0003
    batch: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 256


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
            nn.Linear(settings.units, self.palms),
        )

    def budget(self, job: Job) -> int:
        return IMAGES
