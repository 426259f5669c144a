"""Telling from two square crops of one palm whether the hand was tilted between them. It needs no model."""

import itertools

import cv2
import numpy as np

SIZE, INNER = 48, 36  # pixels of a crop, and of the part of it that is sought in the other
FINE, COARSE = 0.8, 2.3  # pixels; the lines lie between these two blurs
# A square crop keeps the line of the valleys in place, so all that a tilt does to it is to stretch and shear it.
STRETCHES, SHEARS = (0.8, 0.9, 1, 1.11, 1.25), (-0.2, -0.1, 0, 0.1, 0.2)

# Correlations of the lines.
ALIGNED = 0.85  # from here on no stretch is tried
SAME_PALM = 0.6  # two different palms stay under this
BETTER = 0.05  # what a stretch must gain


def tilted_between(one: np.ndarray, other: np.ndarray) -> bool | None:
    """Whether two grey crops of SIZE pixels match clearly better once one is stretched; None if they never match."""
    one, other = _lines(one), _lines(other)
    if (plain := _correlation(one, other, 1, 0)) >= ALIGNED:
        return False
    best = max(_correlation(one, other, *change) for change in itertools.product(STRETCHES, SHEARS))
    return best - plain > BETTER if best >= SAME_PALM else None


def _lines(crop: np.ndarray) -> np.ndarray:
    levels = np.log1p(crop, dtype=np.float32)
    return cv2.GaussianBlur(levels, (0, 0), FINE) - cv2.GaussianBlur(levels, (0, 0), COARSE)


def _correlation(one: np.ndarray, other: np.ndarray, stretch: float, shear: float) -> float:
    """At the best shift."""
    linear = np.array([[1, shear], [0, stretch]], float)
    matrix = np.column_stack([linear, (SIZE - 1) / 2 - linear.sum(axis=1) * (INNER - 1) / 2])
    inner = cv2.warpAffine(other, matrix, (INNER, INNER), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return float(cv2.matchTemplate(one, inner, cv2.TM_CCOEFF_NORMED).max())
