"""The geometric families. Each gives (n, 3, 3) matrices from a variant's pixels back to the ROI's, about the centre."""

import numpy as np

from palmaug.augment.tables import cos_sin


def rotation_loss(size: int, degrees: np.ndarray) -> np.ndarray:
    cos, sin = cos_sin(degrees)
    return _matrices({(0, 0): cos, (0, 1): -sin, (1, 0): sin, (1, 1): cos})


def rotation_lossless(size: int, degrees: np.ndarray) -> np.ndarray:
    matrices = rotation_loss(size, degrees)
    canvas = np.ceil(size * (abs(matrices[:, 0, 0]) + abs(matrices[:, 0, 1])) - 1e-9)
    matrices[:, :2, :2] *= (canvas / size)[:, None, None]
    return matrices


def shift(size: int, x_share: np.ndarray, y_share: np.ndarray) -> np.ndarray:
    return _matrices({(0, 2): -size * x_share, (1, 2): -size * y_share})


def scale(size: int, factor: np.ndarray) -> np.ndarray:
    return _matrices({(0, 0): 1 / factor, (1, 1): 1 / factor})


def stretch(size: int, aspect_share: np.ndarray, shear_share: np.ndarray) -> np.ndarray:
    return _matrices({(0, 0): 1 - aspect_share, (1, 1): 1 + aspect_share, (0, 1): -shear_share, (1, 0): -shear_share})


def perspective(size: int, x_tilt: np.ndarray, y_tilt: np.ndarray) -> np.ndarray:
    return _matrices({(2, 0): x_tilt / (size / 2), (2, 1): y_tilt / (size / 2)})


def compose(first: np.ndarray, then: np.ndarray) -> np.ndarray:
    """The matrix product, spelt out because BLAS may fuse or reorder its sums."""
    terms = first[:, :, :, None] * then[:, None, :, :]
    return terms[:, :, 0] + terms[:, :, 1] + terms[:, :, 2]


def _matrices(entries: dict[tuple[int, int], np.ndarray]) -> np.ndarray:
    matrices = np.zeros((len(next(iter(entries.values()))), 3, 3))
    matrices[:, (0, 1, 2), (0, 1, 2)] = 1
    for (row, column), values in entries.items():
        matrices[:, row, column] = values
    return matrices
