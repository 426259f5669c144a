"""A plain network and a fixed way to train it, so that only the training images differ between runs.

It embeds a 64×64 grey ROI as 256 numbers, and learns with an additive cosine margin (CosFace).
"""

import itertools

import torch
from torch import nn
from torch.nn import functional

BATCH, EMBEDDING = 120, 256
SCALE, MARGIN = 30, 0.2  # of the cosines
RATE, DECAY, WARM_UP = 0.01, 0.05, 0.1  # for AdamW under a one-cycle schedule


class Standardise(nn.Module):
    def forward(self, images):
        levels = images.float()
        spread, mean = torch.std_mean(levels, (2, 3), keepdim=True)
        return (levels - mean) / (spread + 1)


def convolution(inputs, outputs, kernel=3, stride=1):
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]


def plain():
    """Five convolutions, 1.1 M weights with the head."""
    layers = []
    for shape in (1, 16, 5, 2), (16, 32, 3, 2), (32, 32), (32, 64, 3, 2), (64, 64):
        layers += [*convolution(*shape), nn.ReLU(inplace=True)]
    return layers, 64 * 8 * 8


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        first, second = convolution(inputs, outputs, 3, stride), convolution(outputs, outputs)
        self.body = nn.Sequential(*first, nn.ReLU(inplace=True), *second)
        self.shortcut = nn.Sequential(*(convolution(inputs, outputs, 1, stride) if stride > 1 else []))

    def forward(self, maps):
        return functional.relu(self.body(maps) + self.shortcut(maps))


def resnet18(width=64):
    """Its last 2×2 map is flattened, not averaged, as is usual for faces and palms."""
    widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    stem = [*convolution(1, width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    return [*stem, *itertools.starmap(Residual, itertools.pairwise(widths))], widths[-1] * 2 * 2


NETWORKS = {"plain": plain, "resnet18": resnet18, "narrow-resnet18": lambda: resnet18(width=16)}


def train(name, batches, palms, images, seed):
    """The network of this name, after `images` from `batches`: pairs of images (n, 1, 64, 64) and labels."""
    torch.manual_seed(seed)
    layers, features = NETWORKS[name]()
    head = nn.Flatten(), nn.Linear(features, EMBEDDING, bias=False), nn.BatchNorm1d(EMBEDDING)
    network = nn.Sequential(Standardise(), *layers, *head).to(memory_format=torch.channels_last)
    centres, steps = nn.Parameter(0.01 * torch.randn(palms, EMBEDDING)), images // BATCH
    optimiser = torch.optim.AdamW([*network.parameters(), centres], RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps, pct_start=WARM_UP)
    for pixels, labels in itertools.islice(batches, steps):
        logits = SCALE * functional.normalize(network(pixels)) @ functional.normalize(centres).T
        logits[torch.arange(BATCH), labels] -= SCALE * MARGIN
        optimiser.zero_grad()
        functional.cross_entropy(logits, labels).backward()
        optimiser.step()
        schedule.step()
    return network.eval()
