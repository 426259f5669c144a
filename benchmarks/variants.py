"""Microseconds an image on one thread: each family and the chains of two recipes, beside the same in OpenCV.

    python benchmarks/variants.py [SIZE]

palmaug's time includes drawing the parameters.
"""

import sys
import time
import timeit

import cv2
import numpy as np
from opencv_steps import chains

from palmaug.augment.render import render_photo
from palmaug.recipe.recipes import amend, load, parse
from palmaug.synthetic.palms import draw_palms

SIZE, DRAWS, GENERATED = int(sys.argv[1]) if sys.argv[1:] else 64, 255, 256


def span(low, high):
    return {"from": low, "to": high}


FAMILIES = {
    "rotation_loss": {"degrees": span(-10, 10)},
    "perspective": {"x_tilt": span(-0.07, 0.07), "y_tilt": span(-0.07, 0.07)},
    "lighting": {"gain": span(0.7, 1.2), "gamma": span(0.7, 1.4), "x_gradient": span(-0.3, 0.3)},
    "shading": {"shade_share": span(0, 0.3)},
    "blur": {"sigma_pixels": span(0.7, 1)},
    "frequency": {"low_gain": span(0.3, 1.5), "high_gain": span(0.5, 2.5)},
    "gaussian": {"sigma_levels": span(2, 25)},
}


def microseconds(work, count):
    return min(timeit.repeat(work, number=1, repeat=8, timer=time.process_time)) / count * 1e6


def ours(recipe, roi):
    images = np.empty((recipe.count, *roi.shape), np.uint8)
    return microseconds(lambda: render_photo(recipe, roi, np.uint64(1), images), len(images))


def theirs(recipe, roi):
    images, variants = np.empty((recipe.count, SIZE, SIZE), np.uint8), chains(recipe)

    def work():
        for k, steps in enumerate(variants):
            image = roi
            for step in steps:
                image = step(image)
            images[k] = image

    return microseconds(work, len(images))


def main():
    cv2.setNumThreads(1)
    roi, recipes = np.random.default_rng(0).integers(0, 256, (SIZE, SIZE), np.uint8), {}
    for family, parameters in FAMILIES.items():
        chain = {"family": "chain", "draws": DRAWS, "steps": [{"family": family, **parameters}]}
        recipes[family] = parse({"variants": [chain]})
    recipes |= {name: load(name) for name in ("robust", "open-set")}
    print("| family or recipe | palmaug | OpenCV | ratio | colour, in times grey |\n|---|---|---|---|---|")
    for name, recipe in recipes.items():
        fast, slow = (timed(amend(recipe, "roi", size=SIZE), roi) for timed in (ours, theirs))
        colour = ours(amend(recipe, "roi", size=SIZE, colour=True), np.dstack([roi, roi.T, ~roi]))
        print(f"| `{name}` | {fast:.1f} | {slow:.1f} | {slow / fast:.1f} | {colour / fast:.1f} |")
    print(f"| `paper` | {ours(amend(load('paper'), 'roi', size=SIZE), roi):.1f} | | | |")
    palms, samples = np.divmod(np.arange(GENERATED), 2)
    drawing = microseconds(lambda: draw_palms(0, palms, samples, SIZE), GENERATED)
    print(f"| a capture of a generated palm, two a palm | {drawing:.0f} | | | |")


if __name__ == "__main__":
    main()
