"""Microseconds an image on one thread: each family and a chain of them all, beside the same in OpenCV.

    python benchmarks/variants.py [SIZE]

OpenCV gets its matrices, curves and other parameters ready made, which favours it; palmaug's time includes them.
"""

import sys
import timeit

import cv2
import numpy as np

from palmaug.augment.render import render_photo
from palmaug.recipe.recipes import amend, load, parse

N, DRAWS = int(sys.argv[1]) if sys.argv[1:] else 64, 749


def span(low, high):
    return {"from": low, "to": high}


STEPS = {
    "moves": [
        {"family": "shift", "x_share": span(-0.06, 0.06), "y_share": span(-0.06, 0.06)},
        {"family": "scale", "factor": span(0.9, 1.1)},
        {"family": "perspective", "x_tilt": span(-0.07, 0.07), "y_tilt": span(-0.07, 0.07)},
        {"family": "rotation_loss", "degrees": span(0, 360)},
    ],
    "lighting": [
        {"family": "lighting", "gain": span(0.7, 1.2), "gamma": span(0.7, 1.4), "x_gradient": span(-0.3, 0.3)}
    ],
    "blur": [{"family": "blur", "sigma_pixels": span(0.7, 1)}],
    "frequency": [{"family": "frequency", "low_gain": span(0.3, 1.5), "high_gain": span(0.5, 2.5)}],
    "gaussian": [{"family": "gaussian", "sigma_levels": span(2, 25)}],
}
MATRIX = np.vstack([cv2.getRotationMatrix2D((N / 2, N / 2), 33, 1.05), [0.05 / N, -0.05 / N, 1]])
CURVE = (255 * (np.arange(256) / 255) ** 0.8).astype(np.float32)
RAMP, NOISE = np.tile(np.linspace(0.8, 1.2, N, dtype=np.float32), (N, 1)), np.empty((N, N), np.int16)


def frequency(image):
    levels = image.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(levels, (6 * s + 1,) * 2, s, borderType=cv2.BORDER_REPLICATE) for s in (1, 3))
    bands = cv2.addWeighted(coarse, -0.4, fine, -0.5, 0.4 * cv2.mean(image)[0])
    return cv2.addWeighted(bands, 1, levels, 1.5, 0, dtype=cv2.CV_8U)


OPENCV = {
    "moves": lambda image: cv2.warpPerspective(image, MATRIX, (N, N), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP),
    "lighting": lambda image: cv2.multiply(cv2.LUT(image, CURVE), RAMP, dtype=cv2.CV_8U),
    "blur": lambda image: cv2.GaussianBlur(image, (7, 7), 0.85, borderType=cv2.BORDER_REPLICATE),
    "frequency": frequency,
    "gaussian": lambda image: cv2.add(image, cv2.randn(NOISE, 0, 12), dtype=cv2.CV_8U),
}


def microseconds(work):
    return min(timeit.repeat(work, number=1, repeat=12)) / len(images) * 1e6


def ours(recipe):
    return microseconds(lambda: render_photo(recipe, roi, np.uint64(1), images))


def theirs(names):
    def work():
        for k in range(len(images)):
            image = roi
            for name in names:
                image = OPENCV[name](image)
            images[k] = image

    return microseconds(work)


cv2.setNumThreads(1)
roi, images = np.random.default_rng(0).integers(0, 256, (N, N), np.uint8), np.empty((1 + DRAWS, N, N), np.uint8)
print("| steps | palmaug | OpenCV | ratio |\n|---|---|---|---|")
for names in [*([name] for name in STEPS), list(STEPS)[:-1], list(STEPS)]:
    chain = {"family": "chain", "draws": DRAWS, "steps": [step for name in names for step in STEPS[name]]}
    fast, slow = ours(parse({"roi": {"size": N}, "variants": [chain]})), theirs(names)
    print(f"| {', '.join(names)} | {fast:.1f} | {slow:.1f} | {slow / fast:.1f} |")
print(f"| the paper's 750 | {ours(amend(load('paper'), 'roi', size=N)):.1f} | | |")
