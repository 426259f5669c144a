"""Ways to colour a picture for the detector, which all but misses a hand that is not skin-coloured.

Each takes a uint8 grey or RGB picture and gives RGB, or None if it makes no sense for that picture.
"""

import cv2
import numpy as np

from palmaug.roi.outline.silhouettes import brightness

SEPIA_GAMMAS, WARM_GAMMAS = (0.6, 1.1, 1.42), (0.8, 1.05, 1.2)  # of red, green and blue
MIDDLE_GREY, SKIN_GREY = 128, 170


def natural(picture: np.ndarray) -> np.ndarray | None:
    return picture if picture.ndim == 3 else None


def swapped(picture: np.ndarray) -> np.ndarray | None:
    """For a photo that was saved with red and blue exchanged."""
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if picture.ndim == 3 else None


def sepia(picture: np.ndarray) -> np.ndarray:
    """Middle tones take the colour of skin, while a black or white background stays neutral."""
    return _toned(brightness(picture), 1, SEPIA_GAMMAS)


def skin_coloured(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 3 else sepia(picture)


def balanced(picture: np.ndarray) -> np.ndarray:
    """The mean colour becomes a warm grey, which undoes dim or coloured light and sets a hand off from wood."""
    return _toned(picture, MIDDLE_GREY / (1 + picture[::4, ::4].mean(axis=(0, 1))), WARM_GAMMAS)


def set_off(picture: np.ndarray) -> np.ndarray:
    """The commonest brightness, usually the background's, becomes black, and whatever differs from it sepia."""
    grey = brightness(picture)
    difference = np.abs(grey - np.median(grey[::4, ::4]))
    gain = SKIN_GREY / (1 + np.percentile(difference[::4, ::4], 95))
    return sepia(cv2.convertScaleAbs(difference, alpha=gain))


def _toned(picture: np.ndarray, gains: np.ndarray | float, gammas: tuple[float, float, float]) -> np.ndarray:
    levels = np.minimum(np.linspace(0, 1, 256)[None, :, None] * gains, 1)
    table = np.rint(255 * levels ** np.array(gammas)).astype(np.uint8)
    return cv2.LUT(picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB), table)
