"""The plane of a palm: the perspective that takes a hand seen square-on to this hand in this picture.

Points are complex numbers, x + iy. On the plane they are in valley distances, as in `Frame`: the outer valleys lie near
x = ±0.5, y = 0, the fingers at y < 0 and the palm at y > 0.
"""

from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

Points = TypeVar("Points", complex, np.ndarray)

PERSPECTIVE_WEIGHT = 0.3  # of the belief that there is none, which holds the fit where the points tell little
MAX_STEP = 1.5  # pixels between samples, past which a picture is halved first: the models misread jagged lines
HALVING = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
PALM_CENTRE, HAND_CORNERS = 0.8j, np.array([-1.5 - 1j, 1.5 - 1j, 1.5 + 2.5j, -1.5 + 2.5j])


@dataclass(frozen=True)
class Plane:
    matrix: np.ndarray  # 3×3, from the plane to the picture

    @staticmethod
    def square_on(origin: complex, across: complex) -> "Plane":
        """A plane that faces the camera, with 0 at `origin` and 1 at `origin + across`."""
        x, y = across.real, across.imag
        return Plane(np.array([[x, -y, origin.real], [y, x, origin.imag], [0, 0, 1]]))

    def to_picture(self, points: Points) -> Points:
        return _mapped(self.matrix, points)

    def to_plane(self, pixels: Points) -> Points:
        return _mapped(np.linalg.inv(self.matrix), pixels)

    def part(self, origin: complex, across: complex) -> "Plane":
        """The same plane in other coordinates, whose 0 is `origin` and whose 1 is `origin + across`."""
        return Plane(self.matrix @ Plane.square_on(origin, across).matrix)

    def view(self, picture: np.ndarray, columns: int, rows: int) -> np.ndarray:
        """The picture at the plane's whole coordinates, from 0 on. Its edge repeats."""
        middle = complex(columns, rows) / 2
        if abs(self.to_picture(middle + 1) - self.to_picture(middle)) > MAX_STEP and min(picture.shape[:2]) > 1:
            return Plane(HALVING @ self.matrix).view(cv2.resize(picture, None, fx=0.5, fy=0.5), columns, rows)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(picture, self.matrix, (columns, rows), None, flags, cv2.BORDER_REPLICATE)

    @property
    def stretch(self) -> float:
        """The palm's longest diameter over its shortest, were it a disc: 1 square-on, 1.3 at 40°, 2 at 60°."""
        if np.ptp(np.sign(self.matrix[2] @ [HAND_CORNERS.real, HAND_CORNERS.imag, np.ones(4)])):
            return np.inf  # part of the hand would lie behind the camera
        left, right, top, bottom = self.to_picture(PALM_CENTRE + np.array([-0.5, 0.5, -0.5j, 0.5j]))
        across, down = right - left, (bottom - top) / 1j
        kept, lost = abs(across + down), abs(across - down)
        return (kept + lost) / (kept - lost) if kept > lost else np.inf


def nearest_square_on(pixels: np.ndarray, usual: np.ndarray) -> Plane:
    """The plane that faces the camera and best takes the `usual` points to these."""
    (origin, across), *_ = np.linalg.lstsq(np.column_stack([np.ones_like(usual), usual]), pixels, rcond=None)
    return Plane.square_on(origin, across)


def fitted(pixels: np.ndarray, usual: np.ndarray, weights: np.ndarray) -> Plane:
    """The plane on which these points lie nearest to their `usual` places, by least squares.

    A weight's real part counts for the point's x, and its imaginary part for its y.
    """
    start = nearest_square_on(pixels, usual)
    points = start.to_plane(pixels)
    seen, none = np.column_stack([points.real, points.imag, np.ones(len(points))]), np.zeros((len(points), 3))
    equations = np.vstack(
        [
            np.column_stack([seen, none, -usual.real[:, None] * seen[:, :2], usual.real]) * weights.real[:, None],
            np.column_stack([none, seen, -usual.imag[:, None] * seen[:, :2], usual.imag]) * weights.imag[:, None],
            PERSPECTIVE_WEIGHT * np.eye(9)[6:8],
        ]
    )
    numbers, *_ = np.linalg.lstsq(equations[:, :8], equations[:, 8], rcond=None)
    return Plane(start.matrix @ np.linalg.pinv(np.append(numbers, 1).reshape(3, 3)))


def _mapped(matrix: np.ndarray, points: Points) -> Points:
    x, y, depth = (row[0] * points.real + row[1] * points.imag + row[2] for row in matrix.tolist())
    return (x + 1j * y) / depth
