"""A hand's own coordinates. The search writes a point as the complex number x + iy, so turning is multiplying."""

from dataclasses import dataclass

import cv2
import numpy as np

from palmaug.roi.geometry import Point
from palmaug.sources.photos.stored import Stored, as_stored

Span = tuple[float, float]

PALM = (-0.5, 0.5), (0.2, 1.3)  # x and y of the part that every hand has, in valley distances


@dataclass(frozen=True)
class Frame:
    """Coordinates in valley distances: the valleys lie at x = ±0.5, y = 0, the fingers at y < 0, the palm at y > 0."""

    left: complex  # in the picture's pixels
    right: complex

    @property
    def across(self) -> complex:
        return self.right - self.left

    def to_picture(self, point: complex) -> complex:
        return self.left + (point + 0.5) * self.across

    def to_hand(self, pixel: complex) -> complex:
        return (pixel - self.left) / self.across - 0.5

    def view(self, image: np.ndarray, x: Span, y: Span, step: float, outside: float | None = None) -> np.ndarray:
        """Samples every `step` over both spans, ends included. Beyond the image: `outside`, or else its edge."""
        origin, right = self.to_picture(complex(x[0], y[0])), self.across * step
        matrix = np.array([[right.real, -right.imag, origin.real], [right.imag, right.real, origin.imag]])
        size = round((x[1] - x[0]) / step) + 1, round((y[1] - y[0]) / step) + 1
        if outside is None:
            flags, border = cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        else:  # a marker must not be blended
            flags, border = cv2.INTER_NEAREST, cv2.BORDER_CONSTANT
        return cv2.warpAffine(image, matrix, size, None, flags | cv2.WARP_INVERSE_MAP, border, (outside or 0,))

    def shows(self, image: np.ndarray, point: complex) -> bool:
        pixel = self.to_picture(point)
        return 0 <= pixel.real <= image.shape[1] - 1 and 0 <= pixel.imag <= image.shape[0] - 1

    def unseen(self, image: np.ndarray) -> float:
        """The share of the palm that lies beyond the image."""
        return 1 - float(self.view(np.ones(image.shape[:2], np.uint8), *PALM, 0.05, outside=0).mean())


def shrink(photo: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """Each pixel is the mean of four samples. That reads little of a large photo, and still averages noise."""
    stored = as_stored(photo)
    width, height = (rows, columns) if stored.transposed else (columns, rows)
    dense = cv2.resize(stored.block, (2 * width, 2 * height))
    return packed(stored._replace(block=cv2.resize(dense, (width, height), interpolation=cv2.INTER_AREA)))


def packed(stored: Stored) -> np.ndarray:
    """Upright, grey or RGB, and in one piece of memory, as OpenCV needs it."""
    block = np.atleast_3d(stored.block)
    block = cv2.cvtColor(block, cv2.COLOR_RGBA2RGB) if block.shape[2] == 4 else block
    return np.ascontiguousarray(stored.upright(block if block.shape[2] == 3 else block[..., 0]))


def rescale(point: Point, source: np.ndarray, target: np.ndarray) -> Point:
    """A point of one image in another size of it."""
    x, y = point
    return (x + 0.5) * target.shape[1] / source.shape[1] - 0.5, (y + 0.5) * target.shape[0] / source.shape[0] - 0.5
