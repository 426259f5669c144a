"""The steps of `compact` that have no weights: evening out the light, and coding the lines. Needs PyTorch."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from palmaug.matching.codes import CELLS, PLANES

SIDE = 2 * CELLS  # pixels that the layers see, whatever the set's size; the lengths below are in these
SHADING_SIGMA, CONTRAST_SIGMA = 3.0, 8.0
FLAT_LEVELS = 0.5  # floor under the local contrast, so that rounding is not blown up into texture
CLIP_DEVIATIONS = 3.0
SHADING_GAIN = 4.0  # brings a palm's relative shading to about the range of the other inputs
LINE_SIGMAS, LINE_TAPS = (1.2, 3.8), 16  # across and along a line: finer ones tell palms apart but drown in noise
REACH_CELLS = 5  # how far a code is shifted either way
WEAK_LINE = 0.4  # of an image's root mean square response: a weaker one is mostly noise, and is coded as 0


class Even(NamedTuple):
    """Images as (n, 1, 64, 64)."""

    detail: Tensor  # lines and creases at one contrast all over; 0 where nothing is known
    known: Tensor  # 0 outside a turned picture and at black or white specks
    shading: Tensor


class EvenOut(nn.Module):
    """No weights. Takes grey levels 0..255; each blur is two matrix products, which beat a convolution here."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.beside = nn.Buffer((_distances(size) <= 1).float(), persistent=False)
        self.near, self.wide = (nn.Buffer(_bell(sigma), persistent=False) for sigma in (SHADING_SIGMA, CONTRAST_SIGMA))

    def forward(self, images: Tensor) -> Even:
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


def line_code(detail: Tensor) -> Tensor:
    """(n, 6, 32, 32) booleans: which of two crossing directions is the darker, then where that is clear."""
    filters = _line_filters(*LINE_SIGMAS, LINE_TAPS).to(detail)
    return _signs(functional.conv2d(detail, filters, stride=2, padding=LINE_TAPS // 2 - 1), WEAK_LINE)


def format_1_line_code(detail: Tensor) -> Tensor:
    """The coarser code with which runs of format 1 enrolled their photos."""
    return _signs(functional.conv2d(halved(detail), _line_filters(1.05, 2.6, 11).to(detail), padding=5), 0.7)


def _signs(responses: Tensor, weak: float) -> Tensor:
    energy = responses.square()
    return torch.cat([responses > 0, energy > weak**2 * energy.mean((1, 2, 3), keepdim=True)], 1)


def _line_filters(sigma_across: float, sigma_along: float, taps: int) -> Tensor:
    """A line detector at 0°, 30° and 60°, minus the same one turned by a right angle, which cancels flat grey."""
    steps = torch.arange(taps) - (taps - 1) / 2
    angles = torch.arange(2 * PLANES).view(-1, 1, 1, 1) * math.pi / (2 * PLANES)
    across = (steps * angles.cos() + steps[:, None] * angles.sin()) / sigma_across
    along = (steps[:, None] * angles.cos() - steps * angles.sin()) / sigma_along
    detectors = (across**2 - 1) * torch.exp(-(across**2 + along**2) / 2)
    return detectors[:PLANES] - detectors[PLANES:]


def halved(images: Tensor) -> Tensor:
    """The mean of each 2×2 pixels. On one channel `avg_pool2d` takes several times as long."""
    rows = images[..., ::2, :] + images[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def _distances(size: int) -> Tensor:
    return (torch.arange(size)[:, None] - torch.arange(size)).abs()


def _spread(images: Tensor, weights: Tensor) -> Tensor:
    return weights @ (images @ weights)


def _mean(weighted: Tensor, known: Tensor, weights: Tensor) -> Tensor:
    """The local mean over the known pixels."""
    return _spread(weighted, weights) / _spread(known, weights).clamp_(min=1e-3)


def _bell(sigma: float) -> Tensor:
    """A Gaussian blur along one axis. Its tails are cut, as numbers near 0 slow a processor down many times."""
    sigmas = _distances(SIDE) / sigma
    return torch.exp(-(sigmas**2) / 2) * (sigmas <= 4) / (sigma * math.sqrt(math.tau))
