"""What a training set teaches a network about palms that it never saw.

    python benchmarks/augmentation_worth.py WORK --tongji ROIS --casia PHOTOS --polyu-ms PHOTOS --bfloat16

Each network trains on a database's first palms, with the usual augmentation or with `open-set`, for runs of several
lengths. It then scores all pairs of other palms. Results gather in WORK; the table and the plot are of all that are
there.
"""

import argparse
import itertools
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from networks import NETWORKS, train
from torch.nn import functional

import palmaug

# For each database: its name, how it is built, and the palms that are tested.
DATABASES = {
    "tongji": ("Tongji", {"input": "roi"}, range(300, 600)),
    "casia": ("CASIA", {"hand": "right", "max_per_palm": 8}, range(40, 310)),
    "polyu_ms": ("PolyU infrared", {"max_palms": 240}, range(40, 240)),
}
METHODS = "usual", "open-set"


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


def batches(data, size, method, seed):
    for epoch in itertools.count():
        for images, labels in data.batches(size, seed=seed, epoch=epoch, drop_last=True, threads=1):
            pixels = torch.from_numpy(images)[:, None]
            yield usual(pixels) if method == "usual" else pixels, torch.from_numpy(labels)


def measure(given, database, network, palms, images, method, seed):
    """The EER and the TAR at 1e-4."""
    (_, options, tested), kind = DATABASES[database], NETWORKS[network]
    folder = given.work / f"{database}-{kind.size}"
    if not (folder / "manifest.json").exists():
        palmaug.build(getattr(given, database), folder, "open-set", size=kind.size, lazy=True, jobs=1, **options)
    opened = {"families": ["original"], "synthetic": False} if method == "usual" else {"images": images}
    if method not in METHODS:
        opened["without"] = [method.removeprefix("no-")]
    data = palmaug.open(folder, recipe="open-set", palms=range(palms), relabel=True, **opened)
    model = train(kind, batches(data, kind.batch, method, seed), len(data.classes), images, seed, given.bfloat16)
    result = palmaug.evaluate(model, on=palmaug.open(folder, palms=tested))
    return result.eer, result.tar["1e-4"]


def gather(work):
    """The mean EER over the seeds, by (database, real palms), network, method and images."""
    runs = defaultdict(list)
    for path in work.glob("*.json"):
        (database, network, palms, images, method, _), (eer, _) = json.loads(path.read_text("utf-8"))
        runs[(DATABASES[database][0], palms), network, method, images].append(eer)
    return {run: np.mean(runs[run]) for run in sorted(runs)}


def axis(runs, place):
    return sorted({run[place] for run in runs})


def print_table(runs):
    lengths, methods = axis(runs, 3), [*METHODS, *sorted(set(axis(runs, 2)) - set(METHODS))]
    print("| real palms | network |", " | ".join(f"{images:,}" for images in lengths), "|")
    print("|---" * (2 + len(lengths)) + "|")
    for palms, network in dict.fromkeys(run[:2] for run in runs):
        cells = ([(palms, network, method, images) for method in methods] for images in lengths)
        row = (" → ".join(f"{runs[run]:.2f}" for run in cell if run in runs) for cell in cells)
        print(f"| {palms[0]}, {palms[1]} | {network} |", " | ".join(row), "|")
    print("A cell:", " → ".join(methods))


def plot(runs, file):
    groups, lengths = axis(runs, 0), axis(runs, 3)
    figure = Figure((2.3 * len(groups) + 1.6, 3), layout="constrained")
    for palms, axes in zip(groups, figure.subplots(1, len(groups), sharey=True, squeeze=False)[0], strict=True):
        for (colour, network), (line, method) in itertools.product(
            enumerate(NETWORKS), zip(":-", METHODS, strict=True)
        ):
            own = [images for images in lengths if (palms, network, method, images) in runs]
            eers = [runs[palms, network, method, images] for images in own]
            axes.loglog(own, eers, f"C{colour}{'os^'[colour]}{line}", markersize=4, label=f"{network}, {method}")
        axes.set_title(f"{palms[0]}, {palms[1]} real palms", fontsize="medium")
        axes.set_xticks(lengths, [f"{images // 1000}k" for images in lengths])
        axes.set_yticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    figure.supxlabel("images in the run", fontsize="medium")
    figure.supylabel("EER on unseen palms, %", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False, fontsize="small")
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    for database in DATABASES:
        parser.add_argument("--" + database.replace("_", "-"), type=Path)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--palms", type=int, nargs="+", default=[40])
    parser.add_argument("--images", type=int, nargs="+", default=[6000, 24_000, 96_000])
    parser.add_argument("--methods", nargs="+", default=METHODS, help="also no-drawn, no-remixed, or no-STEP")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--bfloat16", action="store_true", help="quicker, on a processor that has it")
    given = parser.parse_args()
    torch.set_flush_denormal(True)  # a loss near 0 gives gradients so small that they slow the processor
    databases = [database for database in DATABASES if getattr(given, database)]
    for run in itertools.product(databases, given.networks, given.palms, given.images, given.methods, given.seeds):
        result, trained = given.work / f"{'-'.join(map(str, run))}.json", run[2]
        if trained <= DATABASES[run[0]][2].start and not result.exists():
            result.write_text(json.dumps([run, measure(given, *run)]), "utf-8")
    print_table(runs := gather(given.work))
    plot(runs, given.work / "augmentation-worth.png")


if __name__ == "__main__":
    main()
