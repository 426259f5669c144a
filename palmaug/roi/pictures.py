"""The two small pictures of a photo in which it is searched, so that the time does not depend on its size."""

import math

import cv2
import numpy as np

from palmaug.roi.geometry import Point
from palmaug.sources.photos.stored import Stored, as_stored, thinned

WORKING_PIXELS = 320 * 240
CELL = 4  # working pixels in a cell of a silhouette's distance map
MIN_SIDE = 48  # pixels, of a photo and of its pictures
DETAILED_SIDE = 800  # pixels, along the longer side


def working_picture(photo: np.ndarray) -> np.ndarray:
    """The photo at one area, in whole cells. Outlines are sought here, and the steepness of edges is measured."""
    stored = as_stored(photo)
    height, width = stored.block.shape[:2]
    scale = math.sqrt(WORKING_PIXELS / (height * width))
    longest = WORKING_PIXELS // MIN_SIDE  # bounds the work on a very thin photo
    columns, rows = (CELL * max(1, round(min(side * scale, longest) / CELL)) for side in (width, height))
    dense = cv2.resize(stored.block, (2 * columns, 2 * rows))  # reads little of a large photo, and still averages noise
    return _packed(stored._replace(block=cv2.resize(dense, (columns, rows), interpolation=cv2.INTER_AREA)))


def detailed_picture(photo: np.ndarray) -> np.ndarray:
    """The photo, thinned if it is large. It shows the palm's lines, and the models look at it."""
    return _packed(as_stored(thinned(photo, DETAILED_SIDE)))


def rescale(point: Point, source: np.ndarray, target: np.ndarray) -> Point:
    """A point of one image in another size of it."""
    x, y = point
    return (x + 0.5) * target.shape[1] / source.shape[1] - 0.5, (y + 0.5) * target.shape[0] / source.shape[0] - 0.5


def _packed(stored: Stored) -> np.ndarray:
    """Upright, grey or RGB, and in one piece of memory, as OpenCV needs it."""
    block = np.atleast_3d(stored.block)
    block = cv2.cvtColor(block, cv2.COLOR_RGBA2RGB) if block.shape[2] == 4 else block
    return np.ascontiguousarray(stored.upright(block if block.shape[2] == 3 else block[..., 0]))
