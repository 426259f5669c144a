"""Three kinds of network and a fixed way to train them, so that only the training images differ between runs.

Each embeds a grey ROI as a vector, and learns with an additive cosine margin (CosFace).
"""

import itertools
import math
from collections import namedtuple

import torch
from torch import nn
from torch.nn import functional

SCALE, MARGIN = 30, 0.2  # of the cosines
CENTRE_RATE, DECAY, WARM_UP = 0.01, 0.05, 0.1  # for AdamW under a one-cycle schedule

Kind = namedtuple("Kind", "layers size length batch rate")  # `size` is of an image, and `length` of its vector


class Standardise(nn.Module):
    def forward(self, images):
        levels = images.float()
        spread, mean = torch.std_mean(levels, (2, 3), keepdim=True)
        return (levels - mean) / (spread + 1)


def convolution(inputs, outputs, kernel=3, stride=1):
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


def head(features):
    return [nn.Flatten(), nn.Linear(features, 256, bias=False), nn.BatchNorm1d(256)]


def plain():
    """Five convolutions, 1.1 M weights with the head."""
    layers = []
    for shape in (1, 16, 5, 2), (16, 32, 3, 2), (32, 32), (32, 64, 3, 2), (64, 64):
        layers += [*convolution(*shape), nn.ReLU(inplace=True)]
    return [*layers, *head(64 * 8 * 8)]


def line_filters(directions=8, periods=(8, 13), radius=7):
    """Even Gabor filters, each with a mean of 0 and a length of 1."""
    steps, filters = torch.arange(-radius, radius + 1), []
    for direction, period in itertools.product(range(directions), periods):
        cos, sin = math.cos(math.pi * direction / directions), math.sin(math.pi * direction / directions)
        across, along = cos * steps + sin * steps[:, None], cos * steps[:, None] - sin * steps
        envelope = torch.exp(-((across / (0.39 * period)) ** 2 + (along / 5.5) ** 2) / 2)
        wave = envelope * torch.cos(math.tau * across / period)
        filters.append((wave - wave.mean()) / (wave - wave.mean()).norm())
    return torch.stack(filters)[:, None]


def gabor():
    """In the manner of CompNet and its successors: fixed line filters, two convolutions, dropout and no batch norm."""
    lines = nn.Conv2d(1, 16, 15, stride=3, padding=7, bias=False)
    lines.weight = nn.Parameter(line_filters(), requires_grad=False)
    learnt = nn.Conv2d(16, 40, 4, stride=2), nn.MaxPool2d(2), nn.ReLU(), nn.Conv2d(40, 16, 3)
    return [lines, *learnt, nn.Flatten(), nn.Linear(16 * 8 * 8, 512), nn.Dropout(0.5)]


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        first, second = convolution(inputs, outputs, 3, stride), convolution(outputs, outputs)
        self.body = nn.Sequential(*first, nn.ReLU(inplace=True), *second)
        self.shortcut = nn.Sequential(*(convolution(inputs, outputs, 1, stride) if stride > 1 else []))

    def forward(self, maps):
        return functional.relu(self.body(maps) + self.shortcut(maps))


def resnet(width=16):
    """ResNet-18 at a quarter of its width. Its last 2×2 map is flattened, not averaged, as is usual for palms."""
    widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    stem = [*convolution(1, width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    return [*stem, *itertools.starmap(Residual, itertools.pairwise(widths)), *head(widths[-1] * 2 * 2)]


NETWORKS = {
    "plain": Kind(plain, 64, 256, 120, 0.01),
    "gabor": Kind(gabor, 128, 512, 60, 0.002),
    "resnet": Kind(resnet, 64, 256, 120, 0.01),
}


def train(kind, batches, palms, images, seed, bfloat16):
    """A network of this kind, after `images` from `batches`: pairs of images (n, 1, size, size) and labels."""
    torch.manual_seed(seed)
    network = nn.Sequential(Standardise(), *kind.layers()).to(memory_format=torch.channels_last)
    centres, steps = nn.Parameter(0.01 * torch.randn(palms, kind.length)), images // kind.batch
    groups = [{"params": [each for each in network.parameters() if each.requires_grad]}, {"params": [centres]}]
    optimiser = torch.optim.AdamW(groups, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [kind.rate, CENTRE_RATE], steps, pct_start=WARM_UP)
    for pixels, labels in itertools.islice(batches, steps):
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            vectors = network(pixels)
        logits = SCALE * functional.normalize(vectors.float()) @ functional.normalize(centres).T
        logits[torch.arange(len(labels)), labels] -= SCALE * MARGIN
        optimiser.zero_grad()
        functional.cross_entropy(logits, labels).backward()
        optimiser.step()
        schedule.step()
    return network.eval()
