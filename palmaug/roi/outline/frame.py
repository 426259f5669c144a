"""A hand's own coordinates. The search writes a point as the complex number x + iy, so turning is multiplying."""

from dataclasses import dataclass

import cv2
import numpy as np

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
