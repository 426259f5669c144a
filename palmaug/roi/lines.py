"""Telling a palm from a glove, or from skin so blurred or overexposed that nothing is left to recognise."""

import cv2
import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.outline.frame import Frame
from palmaug.roi.outline.silhouettes import NOISE_FLOOR, brightness, steepness

MIDDLE, STEP = ((-0.5, 0.5), (0.3, 1.3)), 0.0125  # of the palm, in valley distances
BLUR, WIDEST = 1.5, np.ones((9, 9), np.uint8)  # in steps: against noise, and the widest line
LINE_SHARE = 0.05  # of the palm, the darkest
# Their least darkness, as a share of the skin's brightness. Infrared photos, which have one tint, have the faintest.
MIN_DARKNESS, MIN_TINTED_DARKNESS = 0.016, 0.007
CRISP = 85  # the steepness of a clear one. Haze dims the lines as it dims the edges, so less is asked under it
MAX_OFF_TINT = 4.0  # grey levels by which such a photo's colours stray from the shades of one, as a root mean square

NO_LINES = "no lines: the palm is blank, as in a glove or a blurred or overexposed photo; retake it"


def check_lines(picture: np.ndarray, frame: Frame) -> None:
    lines = _darkness(picture, frame)
    if lines >= MIN_DARKNESS:
        return
    if not _one_tint(picture) or lines < MIN_TINTED_DARKNESS * min(steepness(picture) / CRISP, 1):
        raise PhotoRefused(NO_LINES)


def _one_tint(picture: np.ndarray) -> bool:
    if picture.ndim == 2:
        return True
    colours = cv2.resize(picture, (32, 32), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(float)
    return bool(np.linalg.eigvalsh(colours.T @ colours / len(colours))[1] < MAX_OFF_TINT**2)


def _darkness(picture: np.ndarray, frame: Frame) -> float:
    """Of the lines in the palm below these valleys."""
    skin = cv2.GaussianBlur(brightness(frame.view(picture, *MIDDLE, STEP)).astype(np.float32), (0, 0), BLUR)
    depths = cv2.morphologyEx(skin, cv2.MORPH_BLACKHAT, WIDEST)[::2, ::2].ravel()
    rank = round((1 - LINE_SHARE) * len(depths))
    return float(np.partition(depths, rank)[rank]) / (cv2.mean(skin)[0] + NOISE_FLOOR)
