"""Shading: smooth shadows at random, as a hand's mounds cast them. It only darkens, so no level is clipped."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import float32, int32, uint64

from palmaug.augment.fields import Spline, add_fields, spline, weights_at, widen
from palmaug.augment.strips import scratch
from palmaug.augment.tables import fixed
from palmaug.recipe.keys import word
from palmaug.system.jit import lean_kernel

SHARE_BITS = 16
KNOTS = 9  # a side of the lattice on which the fields are summed, so that a pixel is visited only once
SPREADS = {1: 1.0, 4: 0.7, 8: 0.5}  # for each number of cells across the lattice


def shading_settings(shade_share: np.ndarray) -> np.ndarray:
    return fixed(shade_share, SHARE_BITS)


def shading(images: np.ndarray, rows: np.ndarray, shares: np.ndarray, keys: np.ndarray) -> None:
    patches = np.zeros((len(rows), KNOTS, KNOTS), float32)
    for cells, spread in SPREADS.items():
        add_fields(word(keys, np.array([cells], uint64)), cells, spread, patches)
    patches = patches.reshape(-1, KNOTS**2)
    patches -= patches.min(axis=1, keepdims=True)
    depths = (shares[:, None] / (1 << SHARE_BITS)).astype(float32) / patches.max(axis=1, keepdims=True)
    size = images.shape[2]
    _multiply(images, rows, 1 - depths * patches, spline(KNOTS - 2, size), scratch(float32, KNOTS, size))


@lean_kernel
def _multiply(images: np.ndarray, rows: np.ndarray, lights: np.ndarray, curve: Spline, lines: np.ndarray) -> None:
    _, planes, size, _ = images.shape
    for k, row in enumerate(rows):
        widen(lights[k], curve, lines)
        for plane in range(planes):
            image = images[row, plane]
            for y in range(size):
                first, a, b, c = weights_at(curve, y)
                for x in range(size):
                    light = a * lines[first, x] + b * lines[first + uint64(1), x] + c * lines[first + uint64(2), x]
                    image[y, x] = int32(float32(image[y, x]) * light + float32(0.5))
