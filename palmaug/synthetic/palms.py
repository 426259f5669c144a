"""Palms that belong to nobody: a pure function of a seed, with the same bytes on every machine."""

import numpy as np

from palmaug.recipe.keys import key_of, word
from palmaug.synthetic.capture import capture
from palmaug.synthetic.chance import Chance
from palmaug.synthetic.skin import draw_skin

LEAST_SIZE = 64  # pixels: a smaller capture is drawn at a multiple of its size and averaged
BATCH_PIXELS = 1 << 18  # drawn at a time, which bounds the memory


def draw_palms(seed: int, palms: np.ndarray, samples: np.ndarray, size: int, colour: bool = False) -> np.ndarray:
    """uint8 ROIs: image k is capture `samples[k]` of palm `palms[k]`. In colour its three planes are equal.

    It is quickest when a palm's captures stand together.
    """
    palm_keys = word(np.uint64(key_of("palms", seed)), np.asarray(palms, np.uint64))
    capture_keys = word(~palm_keys, np.asarray(samples, np.uint64))
    factor = -(-LEAST_SIZE // size)
    drawn, images = factor * size, np.empty((len(palm_keys), size, size), np.uint8)
    step = max(BATCH_PIXELS // drawn**2, 2)
    for start in range(0, len(images), step):
        batch = slice(start, start + step)
        keys, which = np.unique(palm_keys[batch], return_inverse=True)
        pixels = capture(Chance(capture_keys[batch]), draw_skin(Chance(keys), drawn * 3 // 2), which, drawn)
        images[batch] = pixels if factor == 1 else _averaged(pixels, factor)
    return np.repeat(images[..., None], 3, axis=3) if colour else images


def _averaged(pixels: np.ndarray, factor: int) -> np.ndarray:
    size = pixels.shape[1] // factor
    sums = pixels.reshape(-1, size, factor, size, factor).sum(axis=(2, 4))
    return (sums + factor**2 // 2) // factor**2
