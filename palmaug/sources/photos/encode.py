"""From pixels to a picture file's bytes."""

import numpy as np


def encode(image: np.ndarray, suffix: str) -> bytes:
    """A grey or RGB image as a ".png" or ".bmp" file."""
    import cv2  # it writes a PNG file three times as fast as Pillow

    return cv2.imencode(suffix, np.atleast_3d(image)[..., ::-1])[1].tobytes()
