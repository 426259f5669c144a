"""Parting fingers that touch, along the dark lines between them."""

import cmath
import dataclasses
import functools

import cv2
import numpy as np

from palmaug.roi.outline.silhouettes import NEIGHBOURS, Silhouette, slope_of
from palmaug.roi.pictures import CELL

# In palm radii.
HAND_REACH = 3.2  # from the palm's centre to the fingertips
CORE = 0.9  # a line nearer than this to the centre is a crease of the palm
HALF_WIDTH, HALF_LENGTH, HALF_BREAK = 0.11, 0.16, 0.08  # of the widest seam, the shortest, and a break in one

TURNS = (-0.4, -0.2, 0.0, 0.2, 0.4)  # radians between a seam and the hand's axis
# Darkness is the share of the light on both sides that a line lacks.
MIN_DARKNESS, MEAN_DARKNESS = 0.1, 0.17  # of each pixel of a seam, and along it
MAX_DARKNESS = 0.3  # counted for one pixel, so that a black crease across a finger makes no seam
HEART = 0.6  # only pixels with this share of a seam's deepest darkness are cut, which keeps the fingers wide
DIM = 8  # grey levels added to the light, so that noise in the black is not a line


def darkness(grey: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return (sides - grey) / (sides + np.float32(DIM))


def parted(silhouette: Silhouette, grey: np.ndarray) -> Silhouette:
    """The silhouette with the dark lines that run along the hand, outside its palm, cut out."""
    axis = _axis(silhouette)
    across = _line(1j * axis * HALF_WIDTH)
    dark = darkness(grey, cv2.morphologyEx(grey, cv2.MORPH_CLOSE, across))
    capped = np.minimum(dark, MAX_DARKNESS)
    lines = (_line(axis * cmath.rect(HALF_LENGTH, turn)) for turn in TURNS)
    along = functools.reduce(np.maximum, (_mean_along(capped, line) for line in lines))
    found = (along > MEAN_DARKNESS) & (dark > MIN_DARKNESS) & (dark >= HEART * cv2.dilate(dark, across))
    seams = cv2.morphologyEx(found.view(np.uint8), cv2.MORPH_CLOSE, _line(axis * HALF_BREAK))
    centre = round(silhouette.centre.real), round(silhouette.centre.imag)
    cv2.circle(seams, centre, round(CORE * silhouette.radius), (0,), cv2.FILLED)
    seams = cv2.dilate(seams, NEIGHBOURS[1:, 1:])  # or an outline slips through a diagonal seam
    field = silhouette.field * (1 - seams)
    return dataclasses.replace(silhouette, mask=silhouette.mask * (1 - seams), field=field, slope=slope_of(field))


def _axis(silhouette: Silhouette) -> complex:
    """The hand's long direction, either way, one palm radius long. Far parts weigh most: fingers, not the thumb."""
    rows, columns = np.nonzero(silhouette.clearance)
    cells = (columns + 0.5 + 1j * (rows + 0.5)) * CELL - silhouette.centre
    cells = cells[np.abs(cells) < HAND_REACH * silhouette.radius]
    return cmath.rect(silhouette.radius, cmath.phase(np.sum((cells * np.abs(cells)) ** 2)) / 2)


def _mean_along(image: np.ndarray, line: np.ndarray) -> np.ndarray:
    """What `cv2.filter2D` gives, which takes a Fourier transform for a kernel of this size, however thin the line."""
    padded, total = np.pad(image, len(line) // 2, "reflect"), np.zeros_like(image)
    for y, x in np.argwhere(line):
        cv2.accumulate(padded[y : y + len(image), x : x + image.shape[1]], total)
    return total / np.float32(line.sum())


def _line(half: complex) -> np.ndarray:
    """A kernel of ones from -half to half."""
    reach, x, y = max(1, round(abs(half))), round(half.real), round(half.imag)
    return cv2.line(np.zeros((2 * reach + 1,) * 2, np.uint8), (reach - x, reach - y), (reach + x, reach + y), (1,))
