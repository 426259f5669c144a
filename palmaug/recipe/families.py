"""The variant families as a recipe names them: their parameters, units and limits. `augment` has their kernels."""

from typing import Annotated, Generic, TypeAlias, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a recipe. An unknown key is an error."""


class Span(Settings, Generic[T], rename={"low": "from", "high": "to"}, omit_defaults=True, frozen=True):
    """From `low` to `high`, both included: at every `step`, or without a step anywhere between."""

    low: T
    high: T
    step: Annotated[float, Meta(ge=1e-6, le=360)] | None = None

    def __post_init__(self) -> None:
        if self.low > self.high:  # type: ignore[operator]
            raise ValueError(f"`from` ({self.low}) is above `to` ({self.high})")


Values: TypeAlias = T | Annotated[tuple[T, ...], Meta(min_length=1)] | Span[T]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Share = Annotated[float, Meta(ge=-0.5, le=0.5)]
Strain = Annotated[float, Meta(ge=-0.2, le=0.2)]
Factor = Annotated[float, Meta(ge=0.25, le=4)]
Gain = Annotated[float, Meta(ge=0, le=4)]


class Family(Settings, tag_field="family", frozen=True):
    """One kind of change. Its fields are its parameters."""

    @property
    def family(self) -> str:
        return str(self.__struct_config__.tag)


class Geometric(Family, frozen=True):
    """A family that moves pixels. Those of one chain are multiplied into a single resampling."""


class RotationLossless(Geometric, tag="rotation_lossless", frozen=True):
    degrees: Values[Degrees]


class RotationLoss(Geometric, tag="rotation_loss", frozen=True):
    degrees: Values[Degrees]


class Shift(Geometric, tag="shift", frozen=True):
    x_share: Values[Share] = 0.0
    y_share: Values[Share] = 0.0


class Scale(Geometric, tag="scale", frozen=True):
    factor: Values[Factor]


class Stretch(Geometric, tag="stretch", frozen=True):
    aspect_share: Values[Strain] = 0.0
    shear_share: Values[Strain] = 0.0


class Perspective(Geometric, tag="perspective", frozen=True):
    x_tilt: Values[Share] = 0.0
    y_tilt: Values[Share] = 0.0


class Lighting(Family, tag="lighting", frozen=True):
    gain: Values[Gain] = 1.0
    gamma: Values[Factor] = 1.0
    x_gradient: Values[Share] = 0.0
    y_gradient: Values[Share] = 0.0


class Shading(Family, tag="shading", frozen=True):
    shade_share: Values[Annotated[float, Meta(ge=0, le=1)]]


class Blur(Family, tag="blur", frozen=True):
    sigma_pixels: Values[Annotated[float, Meta(ge=0, le=8)]]


class Frequency(Family, tag="frequency", frozen=True):
    low_gain: Values[Gain] = 1.0
    mid_gain: Values[Gain] = 1.0
    high_gain: Values[Gain] = 1.0


class Gaussian(Family, tag="gaussian", frozen=True):
    sigma_levels: Values[Annotated[float, Meta(ge=0, le=255)]]


class SaltPepper(Family, tag="salt_pepper", frozen=True):
    density: Values[Annotated[float, Meta(ge=0, le=1)]]


Move = RotationLossless | RotationLoss | Shift | Scale | Stretch | Perspective
Change = Lighting | Shading | Blur | Frequency | Gaussian | SaltPepper
Step = Move | Change


class Chain(Family, tag="chain", omit_defaults=True, frozen=True):
    """Several families in turn: every combination of their values, or `draws` random ones for each photo."""

    steps: Annotated[tuple[Step, ...], Meta(min_length=1)]
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")] = "chain"
    draws: Annotated[int, Meta(ge=1)] | None = None
    real_moves: bool = False  # given a run's length, move as the opened photos' hands do, in place of the ranges

    def __post_init__(self) -> None:
        moves = [isinstance(step, Geometric) for step in self.steps]
        if moves != sorted(moves, reverse=True):
            raise ValueError("rotation, shift, scale, stretch and perspective must be a chain's first steps")
        names = [name for step in self.steps for name in step.__struct_fields__]
        if len(set(names)) < len(names):
            raise ValueError("a chain takes each family once, and one rotation")
        if self.real_moves and not self.draws:
            raise ValueError("a chain with `real_moves` needs `draws`")
        if self.name == "original":
            raise ValueError("a chain cannot be named `original`")
