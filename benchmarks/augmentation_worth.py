"""What augmenting buys on photos that training never saw, on the first 100 palms of Tongji's ROIs.

    python benchmarks/augmentation_worth.py families TONGJI_ROI WORK    each family's worth, by leaving it out
    python benchmarks/augmentation_worth.py recipes TONGJI_ROI WORK     three models on three recipes, and a plot

Seven photos a palm of the first session train. Its other three are the new photos, and the second session is the new
session. Runs are kept in WORK, so a second call only tests.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from msgspec import structs

import palmaug
from palmaug.learn.training import train
from palmaug.learn.trial import Judge, ask, probes
from palmaug.recipe import recipes

PALMS, HELD_OUT_PHOTOS, TEST_IMAGES = 100, 3, 2000
SPLIT = "worth"
TESTS = {  # as families of `paper`
    "upright": ["original"],
    "turned": ["rotation_lossless", "rotation_loss"],
    "noisy": ["gaussian", "salt_pepper"],
}
PARTS = {"new photos": "val", "new session": "test"}
RECIPES = {"originals": "#999999", "paper": "#E69F00", "robust": "#0072B2"}
MODELS = {
    "cnn": {"images": 500_000},
    # The one form that takes every variant. Its ridge is fixed, as `val` is a test here.
    "ar-elm": {"variants": True, "classifier": "hidden", "units": 1000, "ridge": 0.1},
    "compact": {"images": 50_000},
}
# With its line match `compact` makes too few errors on 100 palms to tell recipes apart.
LEAVE_OUT_MODELS = {"compact": {"images": 30_000, "shortlist": 0}, "cnn": {"images": 150_000}}
SEEDS = 3  # of the whole recipe, to show how much is chance


def accuracies(work, name, model, recipe, parts, seed=0, **settings):
    """Train, then the accuracy in % on each test of each part."""
    run = train(work / "set", model, work / name, SPLIT, recipe, seed=seed, **settings)
    judge, found = Judge(run.model().scores, np.arange(PALMS)), []
    for part in parts:
        for families in TESTS.values():
            data = palmaug.open(work / "set", SPLIT, part, families=families)
            found.append(100 * ask(judge, data, probes(judge, data, TEST_IMAGES)).hit.mean())
    return found, run.record.effort.cpu_seconds


def without(recipe, family):
    """The same number of variants, with that step left out of every chain."""
    chains = [
        structs.replace(chain, steps=tuple(step for step in chain.steps if not step.family.startswith(family)))
        for chain in recipe.variants
    ]
    return structs.replace(recipe, variants=tuple(chains))


def row(*cells):
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def families(work):
    whole = recipes.load(Path(__file__).with_name("every-family.toml"))
    names = dict.fromkeys(step.family.partition("_loss")[0] for chain in whole.variants for step in chain.steps)
    trials = [(f"nothing, seed {seed}", whole, seed) for seed in range(SEEDS)]
    trials += [(family, without(whole, family), 0) for family in names]
    trials += [(f"all that robust lacks, seed {seed}", recipes.load("robust"), seed) for seed in range(SEEDS)]
    row("left out", *(f"{model}, {test}" for model in LEAVE_OUT_MODELS for test in TESTS))
    for label, variants, seed in trials:
        found = []
        for model, settings in LEAVE_OUT_MODELS.items():
            name = f"{model}-without-{label.replace(', seed ', '-')}"
            found += accuracies(work, name, model, variants, ["test"], seed, **settings)[0]
        row(label, *found)


def compare(work):
    columns = [f"{part}, {test}" for part in PARTS for test in TESTS]
    row("model", "recipe", *columns, "CPU seconds")
    table = {}
    for model, settings in MODELS.items():
        for recipe in RECIPES:
            table[model, recipe], seconds = accuracies(
                work, f"{model}-{recipe}", model, recipe, PARTS.values(), **settings
            )
            row(model, recipe, *table[model, recipe], round(seconds))
    figure = Figure((10, 5.2), layout="constrained")
    panels = figure.subplots(len(PARTS), len(TESTS), sharey=True)
    for column, axes in enumerate(panels.flat):
        for place, (recipe, colour) in enumerate(RECIPES.items()):
            heights = [table[model, recipe][column] for model in MODELS]
            bars = axes.bar(np.arange(len(MODELS)) + 0.29 * (place - 1), heights, 0.27, color=colour, label=recipe)
            axes.bar_label(bars, fmt="%.0f", fontsize="x-small", padding=1)
        axes.set(title=columns[column], ylim=(0, 112), yticks=range(0, 101, 25))
        axes.set_xticks(range(len(MODELS)), MODELS)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("accuracy, %", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), title="trained on", loc="outside right center", frameon=False)
    figure.savefig(work / "augmentation-worth.png", dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["families", "recipes"])
    parser.add_argument("src", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    work = arguments.work
    palmaug.build(arguments.src, work / "set", "paper", input="roi", max_palms=PALMS, lazy=True, jobs=1)
    palmaug.split(work / "set", protocol="session", name=SPLIT, val=HELD_OUT_PHOTOS)
    if arguments.what == "families":
        families(work)
    else:
        compare(work)


if __name__ == "__main__":
    main()
