"""Drawn hands as a phone would see them."""

import cv2
import numpy as np

SKIN = np.array([1.2, 0.85, 0.7])


def on_wood(photo):
    grain = 0.75 + 0.1 * np.sin(np.arange(photo.shape[1]) / 3 + 4 * np.sin(np.arange(len(photo)) / 60)[:, None])
    scene = np.where(photo[..., None] > 70, photo[..., None] * SKIN, grain[..., None] * (105, 65, 35))
    return scene.clip(0, 255).astype(np.uint8)


def tilted(photo, axis, degrees):
    """A square photo turned in space about an axis at `axis` degrees, and the matrix that moves its points."""
    side, direction = len(photo), np.array([np.cos(np.radians(axis)), np.sin(np.radians(axis)), 0])
    turned = np.column_stack([cv2.Rodrigues(np.radians(degrees) * direction)[0][:, :2], (0, 0, 1.5)])
    camera = np.array([[1.5 * side, 0, side / 2], [0, 1.5 * side, side / 2], [0, 0, 1]])
    matrix = camera @ turned @ np.array([[1 / side, 0, -0.5], [0, 1 / side, -0.5], [0, 0, 1]])
    return cv2.warpPerspective(photo, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE), matrix
