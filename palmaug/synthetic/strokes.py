"""Drawing soft strokes along quadratic Bézier curves."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
from dataclasses import dataclass

import numpy as np
from numpy import float32, uint64

from palmaug.system.jit import inlined, kernel

PIXEL_RADIUS = 1.3  # pixels: no dab is narrower, or a stroke's depth would depend on where it meets the pixel grid
DAB_SPACING = 0.7  # radii
PROFILE_AREA = 16 / 15  # radii: the integral of (1 − x²)²


@dataclass(frozen=True)
class Strokes:
    """As many strokes for each of n palms. Lengths are in sides of the canvas."""

    points: np.ndarray  # (n, strokes, 3, 2): x and y of the start, the control point and the end
    radii: np.ndarray  # (n, strokes)
    depths: np.ndarray  # (n, strokes): half way along; a stroke fades towards both ends

    def add_to(self, canvases: np.ndarray) -> None:
        side = canvases.shape[1]
        _draw(self.points * side - 0.5, self.radii * side, self.depths, canvases)


@kernel
def _draw(points: np.ndarray, radii: np.ndarray, depths: np.ndarray, canvases: np.ndarray) -> None:
    across = np.empty(canvases.shape[1], float32)
    for palm in range(len(points)):
        canvas = canvases[palm]
        for stroke in range(points.shape[1]):
            curve, true_radius = points[palm, stroke], radii[palm, stroke]
            x0, y0, x1, y1, x2, y2 = curve[0, 0], curve[0, 1], curve[1, 0], curve[1, 1], curve[2, 0], curve[2, 1]
            length = _distance(x1 - x0, y1 - y0) + _distance(x2 - x1, y2 - y1)
            radius = _distance(true_radius, PIXEL_RADIUS)
            dabs = int(length / (DAB_SPACING * radius)) + 1
            ink = depths[palm, stroke] * true_radius * length / (dabs * PROFILE_AREA * radius * radius)
            for dab in range(dabs if ink else 0):
                t = (dab + 0.5) / dabs
                a, b, c = (1 - t) * (1 - t), 2 * t * (1 - t), t * t
                x, y = a * x0 + b * x1 + c * x2, a * y0 + b * y1 + c * y2
                _dab(canvas, x, y, radius, ink * min(3 * b, 1.0), across)


@inlined
def _distance(x: float, y: float) -> float:
    return np.sqrt(x * x + y * y)  # type: ignore[no-any-return]  # IEEE 754 fixes a square root, but not hypot


@inlined
def _profile(offset: float) -> float:
    rest = 1 - offset * offset
    return rest * rest


@inlined
def _dab(canvas: np.ndarray, x: float, y: float, radius: float, ink: float, across: np.ndarray) -> None:
    side, shrink = len(canvas), 1 / radius
    left, right = max(int(x - radius + 1), 0), min(int(x + radius + 1), side)
    for column in range(left, right):
        across[uint64(column)] = _profile((column - x) * shrink)
    for row in range(max(int(y - radius + 1), 0), min(int(y + radius + 1), side)):
        weight = float32(ink * _profile((row - y) * shrink))
        for column in range(left, right):
            canvas[uint64(row), uint64(column)] += weight * across[uint64(column)]
