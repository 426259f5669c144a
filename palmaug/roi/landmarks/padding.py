"""Black padding, as an editor leaves it around a photo that was turned or fitted into another shape.

The models take its edge for the end of the hand, and then misplace the wrist and the thumb.
"""

import cv2
import numpy as np

from palmaug.roi.outline.silhouettes import brightness

BLACK = 2  # grey levels; JPEG leaves this much on zero
MIN_PADDING = 0.01  # share of the picture
MAX_CORNERS, MAX_BLACK_INSIDE = 8, 0.05  # of the photo proper, which is a rectangle cut by another; and a share of it
RINGING = 4  # pixels beside the padding that JPEG and resampling have darkened


def unpadded(picture: np.ndarray) -> np.ndarray:
    """The picture with any padding filled from the nearest pixel of the photo proper, as beyond its edge."""
    if picture[:: len(picture) - 1, :: picture.shape[1] - 1].min() > BLACK:  # padding always reaches a corner
        return picture
    lit = (cv2.medianBlur(brightness(picture), 3) > BLACK).view(np.uint8)
    if not MIN_PADDING < 1 - cv2.countNonZero(lit) / lit.size < 1:
        return picture
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    photo = cv2.erode(cv2.fillConvexPoly(np.zeros_like(lit), hull, (1,)), np.ones((2 * RINGING + 1,) * 2, np.uint8))
    if len(cv2.approxPolyDP(hull, RINGING, True)) > MAX_CORNERS or cv2.mean(lit, photo)[0] < 1 - MAX_BLACK_INSIDE:
        return picture  # a hand on a black ground
    _, nearest = cv2.distanceTransformWithLabels(1 - photo, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return np.asarray(picture[photo > 0][nearest.astype(np.intp) - 1])
