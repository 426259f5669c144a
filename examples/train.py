"""Train a small network on a set, in a loop of your own.

python examples/train.py SET
torchrun --nproc-per-node 2 examples/train.py SET
"""

import os
import sys

import torch
from torch import distributed, nn

import palmaug
from palmaug.torch import Loader

EPOCHS = 2


def main(folder):
    parallel = "RANK" in os.environ
    if parallel:
        distributed.init_process_group("gloo")  # "nccl" with GPUs
    train, test = (palmaug.open(folder, part=part) for part in ("train", "test"))
    channels = 3 if train.colour else 1
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.InstanceNorm2d(channels),
        *(nn.Conv2d(channels, 16, 5, stride=4), nn.ReLU(), nn.Conv2d(16, 32, 3, stride=2), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(7), nn.Flatten(), nn.Linear(32 * 7 * 7, len(train.classes))),
    )
    model = nn.parallel.DistributedDataParallel(network) if parallel else network
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)

    loader = Loader(train, 128, seed=0)  # takes its rank from torch.distributed, and reshuffles for each pass
    for _ in range(EPOCHS):
        for images, labels in loader:
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images.float()), labels).backward()
            optimiser.step()

    counts = torch.zeros(2, dtype=torch.int64)
    with torch.no_grad():
        for images, labels in Loader(test, 256, shuffle=False):  # each image once, on one of the ranks
            right = network(images.float()).argmax(1) == labels
            counts += torch.tensor([right.sum(), len(right)])
    if parallel:
        distributed.all_reduce(counts)
        distributed.destroy_process_group()
    print(f"{counts[0]} of {counts[1]} test images right")


if __name__ == "__main__":
    main(sys.argv[1])
