"""Each variant family as one would write it in OpenCV, for the timing scripts.

The matrices, curves and other parameters are ready made, which favours OpenCV.
"""

import cv2
import numpy as np

from palmaug.recipe.families import Geometric, Perspective


def steps(shape, border=cv2.BORDER_CONSTANT):
    """For each family a function from uint8 image to uint8 image. All geometric families together are `moves`."""
    size, channels = shape[0], shape[2] if len(shape) == 3 else 1
    affine = cv2.getRotationMatrix2D((size / 2, size / 2), 5, 1.05)
    tilted = np.vstack([affine, [0.05 / size, -0.05 / size, 1]])
    warping = {"dsize": (size, size), "flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": border}
    curve = (255 * (np.arange(256) / 255) ** 0.8).astype(np.float32)
    ramp = cv2.merge([np.tile(np.linspace(0.8, 1.2, size, dtype=np.float32), (size, 1))] * channels)
    noise, patches = np.empty((size, size * channels), np.int16), np.empty((7, 7), np.float32)

    def shading(image):
        light = cv2.resize(cv2.randn(patches, 1, 0.1), (size, size), interpolation=cv2.INTER_CUBIC)
        return cv2.multiply(image, cv2.merge([light] * channels) if channels > 1 else light, dtype=cv2.CV_8U)

    def frequency(image):
        levels = image.astype(np.float32)
        fine, coarse = (cv2.GaussianBlur(levels, (6 * s + 1,) * 2, s, borderType=cv2.BORDER_REPLICATE) for s in (1, 3))
        bands = cv2.addWeighted(coarse, -0.4, fine, -0.5, 0.4 * cv2.mean(image)[0])
        return cv2.addWeighted(bands, 1, levels, 1.5, 0, dtype=cv2.CV_8U)

    return {
        "moves": lambda image: cv2.warpAffine(image, affine, **warping),
        "perspective": lambda image: cv2.warpPerspective(image, tilted, **warping),
        "lighting": lambda image: cv2.multiply(cv2.LUT(image, curve), ramp, dtype=cv2.CV_8U),
        "shading": shading,
        "blur": lambda image: cv2.GaussianBlur(image, (7, 7), 0.85, borderType=cv2.BORDER_REPLICATE),
        "frequency": frequency,
        "gaussian": lambda image: cv2.add(image, cv2.randn(noise, 0, 12).reshape(shape), dtype=cv2.CV_8U),
    }


def chains(recipe):
    """For each variant of a recipe of drawn chains, the functions that make it in turn."""
    known = steps(recipe.roi.shape, cv2.BORDER_CONSTANT if recipe.roi.border == "black" else cv2.BORDER_REFLECT)
    found = [[]]
    for chain in recipe.variants:
        moves = {type(step) for step in chain.steps if isinstance(step, Geometric)}
        names = ["perspective" if Perspective in moves else "moves"] if moves else []
        names += [step.family for step in chain.steps if not isinstance(step, Geometric)]
        found += [[known[name] for name in names]] * chain.draws
    return found
