"""The layers of `compact`: even out the light, find which way is up, then describe the upright palm."""

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from palmaug.matching.codes import CELLS, PLANES

SIDE = 2 * CELLS  # pixels that the layers see, whatever the set's size; the lengths below are in these
SHADING_SIGMA, CONTRAST_SIGMA = 3.0, 8.0
FLAT_LEVELS = 0.5  # floor under the local contrast, so that rounding is not blown up into texture
CLIP_DEVIATIONS = 3.0
SHADING_GAIN = 4.0  # brings a palm's relative shading to about the range of the other inputs
LINE_SIGMA_ACROSS, LINE_SIGMA_ALONG, LINE_RADIUS = 1.05, 2.6, 5  # in cells of the code; finer lines drown in noise
WEAK_LINE = 0.7  # of an image's root mean square: a weaker answer is mostly noise, and is coded as 0
DIRECTIONS = 72  # that the pose stage chooses among
ZOOM_UNIT = 0.1  # of the pose stage's last output, in natural logarithms
DIMENSIONS = 256


class Even(NamedTuple):
    """Images as (n, 1, 64, 64)."""

    detail: torch.Tensor  # lines and creases at one contrast all over; 0 where nothing is known
    known: torch.Tensor  # 0 outside a turned picture and at black or white specks
    shading: torch.Tensor


class EvenOut(nn.Module):
    """No weights. Takes grey levels 0..255; each blur is two matrix products, which beat a convolution here."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.beside = nn.Buffer((_distances(size) <= 1).float(), persistent=False)
        self.near, self.wide = (nn.Buffer(_bell(sigma), persistent=False) for sigma in (SHADING_SIGMA, CONTRAST_SIGMA))

    def forward(self, images: torch.Tensor) -> Even:
        lit = images.sign()
        black = 1 - lit
        # Three blacks together are the outside, not pepper, and the pixels next to them were blended with it.
        outside = (_spread(black, self.beside) * black - 2).clamp_(min=0)
        known = (lit * (255 - images).sign_() - _spread(outside, self.beside)).clamp_(min=0)
        levels = images * known
        if images.shape[-1] != SIDE:
            levels, known = (functional.interpolate(x, SIDE, mode="bilinear", antialias=True) for x in (levels, known))
        shading = _mean(levels, known, self.near)
        detail = torch.addcmul(levels, shading, known, value=-1)
        detail *= (_mean(detail.square(), known, self.wide) + FLAT_LEVELS**2).rsqrt_()
        mean = levels.sum((2, 3), keepdim=True) / known.sum((2, 3), keepdim=True).clamp_(min=1)
        shading = (shading / mean.clamp_(min=1) - 1).mul_(known).mul_(SHADING_GAIN)
        return Even(detail.clamp_(-CLIP_DEVIATIONS, CLIP_DEVIATIONS), known, shading)


class CompactNet(nn.Module):
    def __init__(self, size: int, palms: int) -> None:
        super().__init__()
        self.even_out = EvenOut(size)
        self.poser = nn.Sequential(
            *_stage(3, 16, 4, 2), *_stage(16, 32, 3, 2), *_stage(32, 64, 3, 2),
            *_dense(64 * (SIDE // 16) ** 2, 256), nn.ReLU(), nn.Linear(256, DIRECTIONS + 1),
        )  # fmt: skip
        # No global pooling: where a line lies is what tells palms apart.
        self.embedder = nn.Sequential(
            *_stage(1, 16, 6, 2), *_stage(16, 32, 3, 2), *_stage(32, 32, 3, 1), *_stage(32, 64, 3, 2),
            *_dense(64 * (SIDE // 8) ** 2, DIMENSIONS),
        )  # fmt: skip
        self.centres = nn.Parameter(0.01 * torch.randn(palms, DIMENSIONS))
        self.line_filters = nn.Buffer(_line_filters(), persistent=False)
        self.directions = nn.Buffer(torch.arange(DIRECTIONS) * math.tau / DIRECTIONS, persistent=False)
        axis = (2 * torch.arange(SIDE) + 1) / SIDE - 1
        self.places = nn.Buffer(torch.cartesian_prod(axis, axis).flip(1), persistent=False)  # x, y of each pixel
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def pose(self, even: Even) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits of the anticlockwise turn over `directions`, and the logarithm of how much the picture has shrunk."""
        outputs = self.poser(torch.cat([_halved(maps) for maps in even], 1))
        return outputs[:, :-1], ZOOM_UNIT * outputs[:, -1]

    def upright(self, detail: torch.Tensor, radians: torch.Tensor, log_zoom: torch.Tensor) -> torch.Tensor:
        """Undo an anticlockwise turn and a shrinking."""
        cos, sin = radians.cos() / log_zoom.exp(), radians.sin() / log_zoom.exp()
        grid = self.places @ torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
        return functional.grid_sample(detail, grid.view(-1, SIDE, SIDE, 2), align_corners=False)

    def embed(self, upright: torch.Tensor) -> torch.Tensor:
        """Vectors of length 1."""
        return functional.normalize(self.embedder(upright))

    def cosines(self, vectors: torch.Tensor) -> torch.Tensor:
        """With the centre that training keeps for each palm."""
        return vectors @ self.centres.T / self.centres.norm(dim=1)

    def lines(self, upright: torch.Tensor) -> torch.Tensor:
        """(n, 6, 32, 32) booleans: which of two crossing directions is the darker, then where that is clear."""
        answers = functional.conv2d(_halved(upright), self.line_filters, padding=LINE_RADIUS)
        energy = answers.square()
        return torch.cat([answers > 0, energy > WEAK_LINE**2 * energy.mean((1, 2, 3), keepdim=True)], 1)


def _stage(maps: int, kernels: int, taps: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(maps, kernels, taps, stride, (taps - 1) // 2, bias=False)
    return [convolution, nn.BatchNorm2d(kernels), nn.ReLU(inplace=True)]


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Flatten(), nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)]


def _line_filters() -> torch.Tensor:
    """A line detector at 0°, 30° and 60°, less the same one turned by a right angle, which cancels flat grey."""
    steps = torch.arange(-LINE_RADIUS, LINE_RADIUS + 1.0)
    angles = torch.arange(2 * PLANES).view(-1, 1, 1, 1) * math.pi / (2 * PLANES)
    across = (steps * angles.cos() + steps[:, None] * angles.sin()) / LINE_SIGMA_ACROSS
    along = (steps[:, None] * angles.cos() - steps * angles.sin()) / LINE_SIGMA_ALONG
    detectors = (across**2 - 1) * torch.exp(-(across**2 + along**2) / 2)
    return detectors[:PLANES] - detectors[PLANES:]


def _halved(images: torch.Tensor) -> torch.Tensor:
    """The mean of each 2×2 pixels. On one channel `avg_pool2d` takes several times as long."""
    rows = images[..., ::2, :] + images[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def _distances(size: int) -> torch.Tensor:
    return (torch.arange(size)[:, None] - torch.arange(size)).abs()


def _spread(images: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return weights @ (images @ weights)


def _mean(weighted: torch.Tensor, known: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The local mean over the known pixels."""
    return _spread(weighted, weights) / _spread(known, weights).clamp_(min=1e-3)


def _bell(sigma: float) -> torch.Tensor:
    """A Gaussian blur along one axis. Its tails are cut, as numbers near 0 slow a processor down many times."""
    sigmas = _distances(SIDE) / sigma
    return torch.exp(-(sigmas**2) / 2) * (sigmas <= 4) / (sigma * math.sqrt(math.tau))
