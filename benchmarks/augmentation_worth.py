"""What a training set teaches a plain network about palms that it never saw.

    python benchmarks/augmentation_worth.py TONGJI_ROI CASIA WORK --palms 40 300 --methods usual open-set --seeds 0 1 2

It trains on Tongji's first palms, both sessions, and scores all pairs of Tongji's palms 301 to 600 and of Zhou's
selection from CASIA. A method is a recipe, `usual` or `trivial` (which needs torchvision). With `--palms 0` only the
recipe's generated palms train. Results gather in WORK; the table and the plot are of all that are there.
"""

import argparse
import itertools
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from plain_network import BATCH, NETWORKS, train
from torch.nn import functional

import palmaug
from palmaug.recipe import recipes

IMAGES = 150_000
TESTS = "Tongji 301–600", "CASIA"


def between(low, high, *shape):
    return low + (high - low) * torch.rand(*shape)


def usual(images):
    """What one writes by hand: a turn of ±6°, ±8 % of scale and ±5 % of shift, uneven light, and noise."""
    count = len(images)
    turn, scale = between(-0.1, 0.1, count), between(0.92, 1.08, count)
    cos, sin = scale * turn.cos(), scale * turn.sin()
    linear = torch.stack([cos, -sin, sin, cos], 1).view(count, 2, 2)
    grid = functional.affine_grid(torch.cat([linear, between(-0.1, 0.1, count, 2, 1)], 2), images.shape, False)
    moved = functional.grid_sample(images.float(), grid, padding_mode="reflection", align_corners=False)
    corners = (1 + 0.07 * torch.randn(count, 1, 2, 2)) * between(0.7, 1.3, count, 1, 1, 1)
    light = functional.interpolate(corners, images.shape[2:], mode="bilinear", align_corners=True)
    return moved * light + between(0, 3, count, 1, 1, 1) * torch.randn_like(moved)


def trivial(images):
    from torchvision.transforms import InterpolationMode, TrivialAugmentWide

    augment = TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR)
    return torch.stack([augment(image) for image in images])


BY_HAND = {"usual": usual, "trivial": trivial}


def built(src, out, recipe, **options):
    if not (out / "manifest.json").exists():
        palmaug.build(src, out, recipe, lazy=True, check=False, jobs=1, **options)
    return out


def training_set(tongji, work, method, palms):
    recipe = "originals" if method in BY_HAND else method
    out = work / f"{Path(recipe).stem}-{palms}"
    if palms:
        built(tongji, out, recipe, input="roi", max_palms=palms)
    elif not (out / "manifest.json").exists():
        palmaug.synth(recipes.load(recipe).synthetic.palms, out, recipe, jobs=1)
    return palmaug.open(out)


def batches(data, method, seed):
    for epoch in itertools.count():
        for images, labels in data.batches(BATCH, seed=seed, epoch=epoch, drop_last=True):
            pixels = torch.from_numpy(images)[:, None]
            yield BY_HAND[method](pixels) if method in BY_HAND else pixels, torch.from_numpy(labels)


def measure(given):
    work = given.work
    tongji = palmaug.open(built(given.tongji, work / "tongji", "originals", input="roi"), palms=range(300, 600))
    casia = palmaug.open(built(given.casia, work / "casia", "zhou2018"))
    for seed, palms, method in itertools.product(given.seeds, given.palms, given.methods):
        result = work / f"{given.network}-{given.images}-{Path(method).stem}-{palms}-{seed}.json"
        if result.exists():
            continue
        data = training_set(given.tongji, work, method, palms)
        network = train(given.network, batches(data, method, seed), len(data.palms), given.images, seed)
        figures = [
            (found.eer, found.tar["1e-4"]) for found in (palmaug.evaluate(network, on=t) for t in (tongji, casia))
        ]
        run = given.network, given.images, Path(method).stem, palms
        result.write_text(json.dumps({"run": run, "figures": figures}), "utf-8")


def gather(work):
    """For each (network, images, method, real palms), an array of (seed, test, EER or TAR)."""
    runs = defaultdict(list)
    for path in work.glob("*.json"):
        result = json.loads(path.read_text("utf-8"))
        runs[tuple(result["run"])].append(result["figures"])
    return {run: np.array(runs[run]) for run in sorted(runs)}


def print_table(runs):
    print("| network | images | method | real palms | seeds |", " | ".join(TESTS), "|")
    print("|---" * (5 + len(TESTS)) + "|")
    for run, figures in runs.items():
        cells = [
            f"{eers.mean():.2f} / {tars.mean():.1f}"
            + (f" ({eers.min():.2f}–{eers.max():.2f})" if len(eers) > 1 else "")
            for eers, tars in figures.transpose(1, 2, 0)
        ]
        print("|", " | ".join(map(str, [*run, len(figures), *cells])), "|")


def plot(runs, file):
    """A curve for each method that the plain network tried with several numbers of palms, if there is one."""
    curves = defaultdict(dict)
    for (network, images, method, palms), figures in runs.items():
        if (network, images) == ("plain", IMAGES):
            curves[method][palms] = figures[:, :, 0].mean(0)
    curves = {method: curve for method, curve in curves.items() if len(curve) > 1}
    if not curves:
        return
    counts = sorted({palms for curve in curves.values() for palms in curve})
    figure = Figure((8, 3.4), layout="constrained")
    for test, axes in enumerate(figure.subplots(1, len(TESTS), sharey=True)):
        for method, curve in curves.items():
            axes.plot(list(curve), [eers[test] for eers in curve.values()], "o-", label=method, clip_on=False)
        axes.set_xscale("symlog", linthresh=10, linscale=0.5)
        axes.set(title=f"tested on {TESTS[test]}", xlabel="real Tongji palms in training")
        axes.set_xticks(counts, map(str, counts))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    axes.set_ylim(bottom=0)
    figure.supylabel("EER, %", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("tongji", "casia", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--palms", type=int, nargs="+", choices=range(301), metavar="0..300", default=[40])
    parser.add_argument("--methods", nargs="+", default=["usual", "open-set"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--network", choices=NETWORKS, default="plain")
    parser.add_argument("--images", type=int, default=IMAGES)
    given = parser.parse_args()
    torch.set_flush_denormal(True)  # a loss near 0 gives gradients so small that they slow the processor
    measure(given)
    runs = gather(given.work)
    print_table(runs)
    plot(runs, given.work / "augmentation-worth.png")


if __name__ == "__main__":
    main()
