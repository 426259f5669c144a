"""Guesses at which pixels are the hand. None is trusted: a hand's proportions decide between them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from palmaug.roi.outline.proportions import Misfits, misfits

LEVELS = (-0.2, -0.6, 0.2, -0.88, 0.55)  # thresholds, likeliest first: 0 is Otsu's, ±1 the mean of either side
CELL = 4  # working pixels in a cell of the distance map
MIN_RADIUS = 18  # of a palm, in working pixels
NOISE_FLOOR = 24  # grey levels under which a ratio of two brightnesses means little
# Light multiplies, so on a logarithmic scale dim fingers stay nearer to the bright palm than to the background.
LOGARITHM = np.rint(255 * np.log1p(np.arange(256) / NOISE_FLOOR) / np.log1p(255 / NOISE_FLOOR)).astype(np.uint8)
SKIN_REDNESS, SKIN_SHARE = 20, 0.02  # colour counts when this share of the picture is at least this red
SHADES = np.array([[1, -1, 0], [0.5, 0.5, -1], [0.05, 0.05, 0.05]])  # from RGB to two tints and a little brightness
UNLIKE = 15  # the distance in shades at which likeness has halved
MIDDLE = 0.15  # half the side of the picture's middle, as a share of its shorter side
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Silhouette:
    mask: np.ndarray  # 255 on the hand, else 0
    field: np.ndarray  # what was thresholded: high on the hand
    slope: np.ndarray  # the field's range about each pixel
    grain: float  # the mean slope in the palm
    contrast: float  # the field in the palm, less the field in the background
    room: np.ndarray  # for each cell, the pixels from it to the background or the picture's edge
    open_room: np.ndarray  # the same if the hand goes on beyond that edge
    centre: complex  # of the largest circle in the mask
    radius: float
    sharpness: float
    misfits: Misfits


def brightness(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def silhouettes(picture: np.ndarray) -> Iterator[Silhouette]:
    """Each way of telling a hand from its background, at each threshold. Lazy, as the first is usually right."""
    redness = _redness(picture) if picture.ndim == 3 else None
    if redness is not None and np.mean(redness > SKIN_REDNESS) < SKIN_SHARE:
        picture, redness = picture.max(axis=2), None  # tinted grey, or one band of light
    fields = (
        (field, cv2.morphologyEx(field, cv2.MORPH_GRADIENT, NEIGHBOURS), cv2.threshold(field, 0, 255, cv2.THRESH_OTSU))
        for field in _fields(picture, redness)
    )
    for level, again in zip(LEVELS, itertools.tee(fields, len(LEVELS)), strict=True):
        for field, slope, (otsu, above) in again:
            side = cv2.mean(field, above if level > 0 else cv2.bitwise_not(above))[0]
            mask = cv2.threshold(field, otsu + abs(level) * (side - otsu), 255, cv2.THRESH_BINARY)[1]
            if silhouette := _measure(mask, field, slope, level, None if redness is None else picture):
                yield silhouette


def _fields(picture: np.ndarray, redness: np.ndarray | None) -> Iterator[np.ndarray]:
    grey = brightness(picture)
    yield cv2.LUT(grey, LOGARITHM)
    if redness is not None:
        yield redness
    yield ~grey
    if redness is not None:
        yield _likeness(picture)
    yield _levelled(grey)


def _levelled(grey: np.ndarray) -> np.ndarray:
    """Without the glare that grows across a picture. Edges are few, so the median step between cells is glare's."""
    cells = cv2.resize(grey.astype(np.float32), None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    down, right = (np.median(np.diff(cells, axis=axis)) / CELL for axis in (0, 1))
    rows, columns = np.ogrid[: grey.shape[0], : grey.shape[1]]
    level = grey - down * rows - right * columns
    return (level - level.min()).clip(0, 255).astype(np.uint8)


def _likeness(picture: np.ndarray) -> np.ndarray:
    """Nearness in colour to the picture's middle, for a hand held over clutter or over something red."""
    logarithms = cv2.LUT(picture, LOGARITHM).astype(np.float32)
    shades = cv2.transform(logarithms, SHADES)
    height, width = picture.shape[:2]
    middle = shades[square(complex(width, height) / 2, MIDDLE * min(height, width))]
    distance = np.linalg.norm(shades - np.median(middle, axis=(0, 1)), axis=2)
    return (255 / (1 + distance / UNLIKE)).astype(np.uint8)


def _redness(picture: np.ndarray) -> np.ndarray:
    """Red's lead over green and blue, only partly freed of brightness so that dark gaps count as background."""
    red, green, blue = cv2.split(picture)
    lead = cv2.subtract(red, cv2.addWeighted(green, 0.5, blue, 0.5, 0))
    return cv2.divide(lead, red // 2 + 50, scale=200)


def _measure(
    mask: np.ndarray, field: np.ndarray, slope: np.ndarray, level: float, colour: np.ndarray | None
) -> Silhouette | None:
    cells = cv2.resize(mask, None, fx=1 / CELL, fy=1 / CELL)
    solid = cv2.copyMakeBorder((cells > 100).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    room = CELL * cv2.distanceTransform(solid, cv2.DIST_L2, 5)[1:-1, 1:-1]
    _, radius, _, (column, row) = cv2.minMaxLoc(room)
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
    open_room = CELL * cv2.distanceTransform(solid[1:-1, 1:-1], cv2.DIST_L2, 5).clip(max=max(solid.shape))
    contrast = max(1, cv2.mean(field[palm])[0] - cv2.mean(field, ~mask)[0])
    return Silhouette(
        mask, field, slope, grain, contrast, room, open_room, centre, radius, sharpness, misfits(measures)
    )


def rim(mask: np.ndarray) -> float:
    """The share of the picture's edge that the mask covers."""
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return int(np.count_nonzero(edge)) / len(edge)


def square(centre: complex, reach: float) -> tuple[slice, slice]:
    """The rows and columns within `reach` of a point, for indexing an image."""
    rows, columns = (slice(max(0, int(at - reach)), max(0, int(at + reach + 1))) for at in (centre.imag, centre.real))
    return rows, columns
