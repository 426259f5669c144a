"""Finding the two outer finger valleys in a photo."""

import itertools
import math

import cv2
import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.roi.geometry import Point, Valleys


def find_valleys(photo: np.ndarray) -> Valleys:
    """The valleys of the hand in a grey or RGB photo. Raises PhotoRefused."""
    mask = _mask(photo)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours or min(mask.shape) < 32:
        raise PhotoRefused("no hand: nothing stands out from the background")
    outline = max(contours, key=len)[:, 0].astype(float)
    _, radius, _, centre = cv2.minMaxLoc(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3))
    z = outline[:, 0] + 1j * outline[:, 1]
    reach = max(2, round(0.3 * radius))
    a, b = np.roll(z, reach) - z, np.roll(z, -reach) - z
    depth = np.abs(a + b) / (2 * reach) * ((a.conj() * b).imag < 0)
    peaks = cv2.dilate(depth[None], np.ones((1, 2 * reach + 1), np.uint8))[0]
    found = np.flatnonzero((depth == peaks) & (depth > 0.5))
    best, pair = 25.0, None
    for i, j in itertools.permutations(found[:20], 2):
        if z[i] == z[j]:
            continue
        palm = (complex(*centre) - (z[i] + z[j]) / 2) / (z[j] - z[i])
        tilt = np.angle(1j * (a[i] + b[i] + a[j] + b[j]) / (z[j] - z[i]))
        cost = (math.log(abs(z[j] - z[i]) / radius) / 0.15) ** 2 + abs((palm - 1j) / 0.25) ** 2 + (tilt / 0.25) ** 2
        if cost < best:
            best, pair = cost, (outline[i].tolist(), outline[j].tolist())
    if pair is None:
        raise PhotoRefused("no finger valleys: spread the fingers, or give the valleys in the labels file")
    return Valleys((pair[0][0], pair[0][1]), (pair[1][0], pair[1][1]), math.exp(-best / 10))


def orient(photo: np.ndarray, a: Point, b: Point) -> Valleys:
    """Two valleys given in either order, as left and right."""
    mask = _mask(photo)
    dx, dy = (b[0] - a[0]) / 16, (b[1] - a[1]) / 16
    matrix = np.array([[dx, -dy, a[0] + 16 * dy], [dy, dx, a[1] - 16 * dx]])
    view = cv2.warpAffine(mask, matrix, (17, 33), flags=cv2.WARP_INVERSE_MAP)
    return Valleys(b, a) if view[:16].mean() > view[17:].mean() else Valleys(a, b)


def _mask(photo: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if photo.ndim == 3 else photo
    return cv2.threshold(cv2.blur(grey, (3, 3)), 0, 255, cv2.THRESH_OTSU)[1]
