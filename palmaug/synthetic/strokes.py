"""Drawing soft strokes along quadratic Bézier curves."""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
from dataclasses import dataclass

import numpy as np
from numpy import float32, uint64

from palmaug.system.jit import inlined, kernel

SPAN = 1.25  # sides of the ROI that a canvas shows, so that a capture may move over it
PIXEL_RADIUS = 1.3  # pixels: no dab is narrower, or a stroke's depth would depend on where it meets the pixel grid
DAB_SPACING = 0.7  # radii
PROFILE_AREA = 16 / 15  # radii: the integral of (1 − x²)²


@dataclass(frozen=True)
class Strokes:
    """As many strokes for each of n palms. Places and lengths are in sides of the ROI, from its top left corner."""

    points: np.ndarray  # (n, strokes, 3, 2): x and y of the start, the control point and the end
    radii: np.ndarray  # (n, strokes)
    depths: np.ndarray  # (n, strokes): half way along; a stroke fades towards both ends

    def add_to(self, canvases: np.ndarray) -> None:
        """Draw on (n, side, side) canvases that show `SPAN` about the ROI's centre."""
        side = canvases.shape[1]
        _draw((self.points - 0.5) * (side / SPAN) + (side - 1) / 2, self.radii * (side / SPAN), self.depths, canvases)


@kernel
def _draw(points: np.ndarray, radii: np.ndarray, depths: np.ndarray, canvases: np.ndarray) -> None:
    for palm in range(len(points)):
        canvas = canvases[palm]
        for stroke in range(points.shape[1]):
            curve, true_radius = points[palm, stroke], radii[palm, stroke]
            x0, y0, x1, y1, x2, y2 = curve[0, 0], curve[0, 1], curve[1, 0], curve[1, 1], curve[2, 0], curve[2, 1]
            length = _distance(x1 - x0, y1 - y0) + _distance(x2 - x1, y2 - y1)
            radius = _distance(true_radius, PIXEL_RADIUS)
            dabs = int(length / (DAB_SPACING * radius)) + 1
            ink = depths[palm, stroke] * true_radius * length / (dabs * PROFILE_AREA * radius * radius)
            for dab in range(dabs):
                t = (dab + 0.5) / dabs
                a, b, c = (1 - t) * (1 - t), 2 * t * (1 - t), t * t
                x, y = a * x0 + b * x1 + c * x2, a * y0 + b * y1 + c * y2
                _dab(canvas, x, y, radius, ink * min(3 * b, 1.0))


@inlined
def _distance(x: float, y: float) -> float:
    return np.sqrt(x * x + y * y)  # IEEE 754 fixes a square root, but not hypot


@inlined
def _profile(offset: float) -> float:
    rest = max(float32(1) - offset * offset, float32(0))
    return rest * rest


@inlined
def _dab(canvas: np.ndarray, x: float, y: float, radius: float, ink: float) -> None:
    """Four columns at a time, which is all that most dabs have; a loop so short would cost more than its work."""
    side, shrink = len(canvas), float32(1 / radius)
    top, bottom = max(int(y - radius + 1), 0), min(int(y + radius + 1), side)
    left, right = max(int(x - radius + 1), 0), min(int(x + radius + 1), side - 3)
    for column in range(left, right, 4):
        at, offset = uint64(column), float32(column - x) * shrink
        a, b = _profile(offset), _profile(offset + shrink)
        c, d = _profile(offset + float32(2) * shrink), _profile(offset + float32(3) * shrink)
        for row in range(top, bottom):
            line, weight = uint64(row), float32(ink) * _profile(float32(row - y) * shrink)
            canvas[line, at] += weight * a
            canvas[line, at + uint64(1)] += weight * b
            canvas[line, at + uint64(2)] += weight * c
            canvas[line, at + uint64(3)] += weight * d
