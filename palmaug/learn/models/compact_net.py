"""The networks of `compact`: find which way is up, then describe the upright palm."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from palmaug.errors import PalmaugError
from palmaug.matching.lines import SIDE, Even, EvenOut, format_1_line_code, halved, line_code

DIRECTIONS = 72  # that the pose network chooses among
PEAK_RADIANS = math.radians(16)  # directions this close to the likeliest count as the same turn
ZOOM_UNIT = 0.1  # of the pose network's last output, in natural logarithms
DIMENSIONS = 256


class Embedder(nn.Module):
    """From grey uint8 ROIs (n, 1, size, size) at any angle to unit vectors (n, 256). It holds nobody's templates."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.even_out = size, EvenOut(size)
        self.poser = nn.Sequential(
            *_conv(3, 16, 4, 2), *_conv(16, 32, 3, 2), *_conv(32, 64, 3, 2),
            *_dense(64 * (SIDE // 16) ** 2, 256), nn.ReLU(), nn.Linear(256, DIRECTIONS + 1),
        )  # fmt: skip
        # No global pooling: where a line lies is what tells palms apart.
        self.embedder = nn.Sequential(
            *_conv(1, 16, 6, 2), *_conv(16, 32, 3, 2), *_conv(32, 32, 3, 1), *_conv(32, 64, 3, 2),
            *_dense(64 * (SIDE // 8) ** 2, DIMENSIONS),
        )  # fmt: skip
        self.directions = nn.Buffer(torch.arange(DIRECTIONS) * math.tau / DIRECTIONS, persistent=False)
        axis = (2 * torch.arange(SIDE) + 1) / SIDE - 1
        self.places = nn.Buffer(torch.cartesian_prod(axis, axis).flip(1), persistent=False)  # x, y of each pixel
        # The pose network sees only this disc. The corners, black or mirrored, would give a variant's turn away.
        self.disc = nn.Buffer(halved((self.places.norm(dim=1) < 1).float().view(SIDE, SIDE)))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        if images.dtype != torch.uint8 or images.shape[1:] != (1, self.size, self.size):
            raise PalmaugError(f"give uint8 images (n, 1, {self.size}, {self.size}), not {images.dtype} {images.shape}")
        even = self.even_out(images.float())
        logits, log_zoom = self.pose(even)
        return self.embed(self.upright(even.detail, self.mean_turn(self.peak(logits.softmax(1))), log_zoom))

    def pose(self, even: Even) -> tuple[Tensor, Tensor]:
        """Logits of the anticlockwise turn over `directions`, and the logarithm of how much the picture has shrunk."""
        outputs = self.poser(torch.cat([halved(maps) for maps in even], 1) * self.disc)
        return outputs[:, :-1], ZOOM_UNIT * outputs[:, -1]

    def peak(self, chances: Tensor) -> Tensor:
        """The chances of the directions near the likeliest, and 0 for the others."""
        return chances * ((self.directions[chances.argmax(1), None] - self.directions).cos() > math.cos(PEAK_RADIANS))

    def mean_turn(self, chances: Tensor) -> Tensor:
        return torch.atan2(chances @ self.directions.sin(), chances @ self.directions.cos())

    def upright(self, detail: Tensor, radians: Tensor, log_zoom: Tensor) -> Tensor:
        """Undo an anticlockwise turn and a shrinking."""
        cos, sin = radians.cos() / log_zoom.exp(), radians.sin() / log_zoom.exp()
        grid = self.places @ torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
        return functional.grid_sample(detail, grid.view(-1, SIDE, SIDE, 2), align_corners=False)

    def embed(self, upright: Tensor) -> Tensor:
        return functional.normalize(self.embedder(upright))


class CompactNet(Embedder):
    """Adds the line code, and the centre that training keeps for each palm."""

    lines = staticmethod(line_code)

    def __init__(self, size: int, classes: int) -> None:
        super().__init__(size)
        self.centres = nn.Parameter(0.01 * torch.randn(classes, DIMENSIONS))

    def cosines(self, vectors: Tensor) -> Tensor:
        return vectors @ self.centres.T / self.centres.norm(dim=1)


class Format1Net(CompactNet):
    """The network in runs of format 1: it sees the corners too, and its photos were enrolled with coarser lines."""

    lines = staticmethod(format_1_line_code)

    def __init__(self, size: int, classes: int) -> None:
        super().__init__(size, classes)
        self.disc = nn.Buffer(torch.ones_like(self.disc), persistent=False)


def _conv(maps: int, kernels: int, taps: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(maps, kernels, taps, stride, (taps - 1) // 2, bias=False)
    return [convolution, nn.BatchNorm2d(kernels), nn.ReLU(inplace=True)]


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Flatten(), nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)]
