"""Telling a palm from a glove, or from skin so blurred or overexposed that nothing is left to recognise."""

import math

import cv2
import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.outline.frame import Frame
from palmaug.roi.outline.silhouettes import NOISE_FLOOR, brightness, steepness
from palmaug.roi.pictures import working_picture

MIDDLE, SIDE = ((-0.5, 0.49), (0.3, 1.29)), 48  # of the palm, in valley distances; and the pixels of its view
INNER = np.s_[4:-4, 4:-4]  # of those, where the blurs don't reach the edge
GRAIN, FINE, COARSE = 0.7, 1.0, 2.0  # blurs in these pixels: noise lies under the first, and lines between the others
NOISE_AMONG_LINES = 0.3  # of the noise's strength, what lies there too

# Of the lines, as a share of the skin's brightness. Sharp photos have 0.0025 or more, and infrared ones 0.001.
MIN_STRENGTH, MIN_INFRARED_STRENGTH = 0.0015, 0.0007
CRISP = 85  # a clear infrared photo's steepness. Haze dims the lines as it dims the edges, so less is asked under it
MAX_OFF_TINT = 4.0  # grey levels by which such a photo's colours stray from the shades of one, as a root mean square

NO_LINES = "no lines: the palm is blank, as in a glove or a blurred or overexposed photo; retake it"


def check_lines(picture: np.ndarray, frame: Frame) -> None:
    """Refuse a blank palm. `frame` has its valleys in the `detailed_picture`."""
    view = brightness(frame.view(picture, *MIDDLE, 0.5 / SIDE)).astype(np.float32)
    palm = cv2.resize(view, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if (strength := _line_strength(palm)) >= MIN_STRENGTH:
        return
    small = working_picture(picture)
    may_be_infrared = _one_tint(small) and palm.mean() > brightness(small).mean()  # its lamp lights the hand alone
    if not may_be_infrared or strength <= MIN_INFRARED_STRENGTH * min(steepness(small) / CRISP, 1):
        raise PhotoRefused(NO_LINES)


def _one_tint(picture: np.ndarray) -> bool:
    if picture.ndim == 2:
        return True
    colours = cv2.resize(picture, (32, 32), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(float)
    return bool(np.linalg.eigvalsh(colours.T @ colours / len(colours))[1] < MAX_OFF_TINT**2)


def _line_strength(palm: np.ndarray) -> float:
    """How much the palm varies at the width of its lines and veins, without the share that is noise."""
    skin = np.log(palm + NOISE_FLOOR)
    band = _blurred(skin, FINE) - _blurred(skin, COARSE)
    lines = np.abs(band - _blurred(band, COARSE))[INNER].mean()  # the second step takes out the palm's curvature
    noise = np.abs(skin - _blurred(skin, GRAIN))[INNER].mean()
    return math.sqrt(max(lines**2 - (NOISE_AMONG_LINES * noise) ** 2, 0))


def _blurred(image: np.ndarray, pixels: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), pixels)
