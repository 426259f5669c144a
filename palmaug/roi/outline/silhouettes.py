"""Guesses at which pixels are the hand. The search keeps the guess that best fits a hand's proportions."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from palmaug.roi.outline.proportions import Misfits, misfits
from palmaug.roi.pictures import CELL

LEVELS = (-0.2, -0.6, 0.2, -0.88, 0.55)  # thresholds, likeliest first: 0 is Otsu's, ±1 the mean of either side
MIN_RADIUS = 18  # of a palm, in working pixels
NOISE_FLOOR = 24  # grey levels under which a ratio of two brightnesses means little
# Light multiplies, so on a logarithmic scale dim fingers stay nearer to the bright palm than to the background.
LOGARITHM = np.rint(255 * np.log1p(np.arange(256) / NOISE_FLOOR) / np.log1p(255 / NOISE_FLOOR)).astype(np.uint8)
SKIN_REDNESS, SKIN_SHARE = 20, 0.02  # colour counts when this share of the picture is at least this red
SHADES = np.array([[1, -1, 0], [0.5, 0.5, -1], [0.05, 0.05, 0.05]])  # from RGB to two tints and a little brightness
UNLIKE = 15  # the distance in shades at which the similarity has halved
MIDDLE = 0.15  # half the side of the picture's middle, as a share of its shorter side
MAX_GREY_OVER_RED = 8  # skin's brightness is at most this many times red's lead over green and blue
FEATURELESS, HAZY, SOFT = 11, 45, 65  # steepness: a cropped palm has about 7, and a scanner's clear photo over 70
GLOW, GLOW_SHARE = (31, 31), 0.87  # haze's reach in working pixels, and how much of it is taken away
HAZY_GAIN = 6  # on what is left of a hazy picture
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Silhouette:
    mask: np.ndarray  # 255 on the hand, else 0
    field: np.ndarray  # what was thresholded: high on the hand
    slope: np.ndarray  # the field's range about each pixel
    grain: float  # the mean slope in the palm
    contrast: float  # the field in the palm, less the field in the background
    clearance: np.ndarray  # for each cell, its distance in pixels to the background or the picture's edge
    open_clearance: np.ndarray  # the same, if the hand goes on beyond that edge
    centre: complex  # of the largest circle in the mask
    radius: float
    sharpness: float
    misfits: Misfits


def brightness(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def slope_of(image: np.ndarray) -> np.ndarray:
    """The range of levels about each pixel."""
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS)


def steepness(picture: np.ndarray) -> float:
    """The slope of the picture's steepest hundredth, in logarithmic grey levels."""
    slopes = slope_of(cv2.LUT(brightness(picture), LOGARITHM))[::2, ::2]
    return float(np.searchsorted(np.bincount(slopes.ravel()).cumsum(), 0.99 * slopes.size))


def silhouettes(picture: np.ndarray) -> Iterator[Silhouette]:
    """Each way of telling a hand from its background, at each threshold. Lazy, as the first is usually right."""
    redness = _redness(picture) if picture.ndim == 3 else None
    if redness is not None and np.mean(redness > SKIN_REDNESS) < SKIN_SHARE:
        picture, redness = picture.max(axis=2), None  # tinted grey, or one band of light
    colour = None if redness is None else picture
    fields = (
        (field, slope_of(field), cv2.threshold(field, 0, 255, cv2.THRESH_OTSU)) for field in _fields(picture, redness)
    )
    for level, again in zip(LEVELS, itertools.tee(fields, len(LEVELS)), strict=True):
        for field, slope, (otsu, above) in again:
            side = cv2.mean(field, above if level > 0 else cv2.bitwise_not(above))[0]
            mask = cv2.threshold(field, otsu + abs(level) * (side - otsu), 255, cv2.THRESH_BINARY)[1]
            if silhouette := _measure(mask, field, slope, level, colour):
                yield silhouette


def _fields(picture: np.ndarray, redness: np.ndarray | None) -> Iterator[np.ndarray]:
    """Images in which the hand may be the bright part, likeliest first."""
    grey = brightness(picture)
    if redness is not None:  # bright and red as well, which leaves out pegs and a white ground
        yield cv2.LUT(cv2.min(grey, cv2.convertScaleAbs(_red_lead(picture), alpha=MAX_GREY_OVER_RED)), LOGARITHM)
    yield cv2.LUT(grey, LOGARITHM)
    if redness is not None:
        yield redness
    yield ~grey
    if redness is not None:
        yield _colour_similarity(picture)
    yield _levelled(grey)
    if FEATURELESS <= steepness(grey) < HAZY:
        yield without_glow(cv2.LUT(cv2.blur(grey, (3, 3)), LOGARITHM), HAZY_GAIN)


def _levelled(grey: np.ndarray) -> np.ndarray:
    """Without the glare that grows across a picture. Edges are few, so the median step between cells is glare's."""
    cells = cv2.resize(grey.astype(np.float32), None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    down, right = (np.median(np.diff(cells, axis=axis)) / CELL for axis in (0, 1))
    rows, columns = np.ogrid[: grey.shape[0], : grey.shape[1]]
    level = grey - down * rows - right * columns
    return (level - level.min()).clip(0, 255).astype(np.uint8)


def without_glow(field: np.ndarray, gain: float = 1) -> np.ndarray:
    """Without most of what varies slowly: the glow of infrared light, which leaves the fingers dimmer than the palm."""
    glow = cv2.blur(cv2.blur(field, GLOW), GLOW)
    middle = 128 - gain * (1 - GLOW_SHARE) * cv2.mean(glow)[0]
    return cv2.addWeighted(field, gain, glow, -gain * GLOW_SHARE, middle)


def _colour_similarity(picture: np.ndarray) -> np.ndarray:
    """Nearness in colour to the picture's middle, for a hand held over clutter or over something red."""
    logarithms = cv2.LUT(picture, LOGARITHM).astype(np.float32)
    shades = cv2.transform(logarithms, SHADES)
    height, width = picture.shape[:2]
    middle = shades[square(complex(width, height) / 2, MIDDLE * min(height, width))]
    distance = np.linalg.norm(shades - np.median(middle, axis=(0, 1)), axis=2)
    return (255 / (1 + distance / UNLIKE)).astype(np.uint8)


def _redness(picture: np.ndarray) -> np.ndarray:
    """Red's lead over green and blue, only partly freed of brightness so that dark gaps count as background."""
    return cv2.divide(_red_lead(picture), picture[..., 0] // 2 + 50, scale=200)


def _red_lead(picture: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(picture)
    return cv2.subtract(red, cv2.addWeighted(green, 0.5, blue, 0.5, 0))


def _measure(
    mask: np.ndarray, field: np.ndarray, slope: np.ndarray, level: float, colour: np.ndarray | None
) -> Silhouette | None:
    cells = cv2.resize(mask, None, fx=1 / CELL, fy=1 / CELL)
    solid = cv2.copyMakeBorder((cells > 100).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    clearance = CELL * cv2.distanceTransform(solid, cv2.DIST_L2, 5)[1:-1, 1:-1]
    _, radius, _, (column, row) = cv2.minMaxLoc(clearance)
    if radius < MIN_RADIUS:
        return None
    centre = complex(column + 0.5, row + 0.5) * CELL
    palm, hand = square(centre, 0.6 * radius), square(centre, 2 * radius)
    outline = mask[hand] - cv2.erode(mask[hand], NEIGHBOURS)
    grain = 1 + cv2.mean(slope[palm])[0]
    sharpness = cv2.mean(slope[hand], outline)[0] / grain
    measures = {"level": level, "sharpness": sharpness, "rim": rim(cells), "radius": radius}
    if colour is not None:
        red, green, blue, _ = cv2.mean(colour[palm])
        measures["redness"] = (red - (green + blue) / 2) / (red + NOISE_FLOOR)
    open_clearance = CELL * cv2.distanceTransform(solid[1:-1, 1:-1], cv2.DIST_L2, 5).clip(max=max(solid.shape))
    contrast = max(1, cv2.mean(field[palm])[0] - cv2.mean(field, ~mask)[0])
    return Silhouette(
        mask, field, slope, grain, contrast, clearance, open_clearance, centre, radius, sharpness, misfits(measures)
    )


def rim(mask: np.ndarray) -> float:
    """The share of the picture's edge that the mask covers."""
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return int(np.count_nonzero(edge)) / len(edge)


def square(centre: complex, reach: float) -> tuple[slice, slice]:
    """The rows and columns within `reach` of a point, for indexing an image."""
    rows, columns = (slice(max(0, int(at - reach)), max(0, int(at + reach + 1))) for at in (centre.imag, centre.real))
    return rows, columns
