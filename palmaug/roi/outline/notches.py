"""The places where a silhouette's outline doubles back into the hand, as it does between two fingers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from palmaug.roi.outline.frame import Frame
from palmaug.roi.outline.silhouettes import Silhouette

REACH = 0.3  # how far the outline is followed to either side of a point, in palm radii
MIN_DEPTH = 0.35
MAX_OUTLINES, MAX_NOTCHES = 8, 16  # bound the work on a cluttered picture

# In valley distances.
STRIP, STEP = ((-0.2, 0.2), (0.0, 0.44)), 0.02  # past a notch, in line with its gap
LANE = np.s_[5:16]  # the strip's middle columns
MARGIN = 0.05  # a gap must run on further than this past its notch, and end this far within the strip
# Depths of a furrow in that strip, as shares of the hand's contrast. A crease of the palm seldom reaches the first.
GAP_RESUMES, GAP_CONTINUES = 0.55, 0.4


@dataclass(frozen=True)
class Notch:
    tip: complex
    opening: complex  # unit vector out along the gap
    depth: float  # 0 for a straight outline, 1 for a slit
    mouth: float  # the gap's width at the reach from the tip, over the reach
    slope: float  # of the field, along the softer of its two walls
    seen: bool = True  # or inferred from its neighbours, at the picture's edge

    def frame(self, distance: float) -> Frame:
        """Coordinates with the tip at 0 and the gap straight above it, in units of `distance` pixels."""
        half = 0.5j * self.opening * distance
        return Frame(self.tip - half, self.tip + half)


def notches(silhouette: Silhouette) -> list[Notch]:
    """The deepest notches. Holes count too: fingers that touch further up turn their gap into one."""
    reach = round(REACH * silhouette.radius)
    outlines = sorted(cv2.findContours(silhouette.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], key=len)
    found = [
        notch
        for outline in outlines[-MAX_OUTLINES:]
        if len(outline) >= 3 * reach
        for notch in _along(outline.astype(float).view(complex).ravel(), reach, silhouette.slope)
    ]
    return sorted(found, key=lambda notch: -notch.depth)[:MAX_NOTCHES]


def followed(notch: Notch, silhouette: Silhouette, distance: float) -> Notch:
    """The notch, moved to where its gap really ends. A peg, haze or a bright background can close a gap early."""
    frame = notch.frame(distance)
    strip = cv2.blur(frame.view(silhouette.field, *STRIP, STEP), (1, 3))
    walls = np.minimum(np.maximum.accumulate(strip, axis=1), np.maximum.accumulate(strip[:, ::-1], axis=1)[:, ::-1])
    furrows = (walls - strip)[:, LANE]
    depths = (furrows.max(axis=1) / silhouette.contrast).tolist()
    row = max((row for row, depth in enumerate(depths) if depth > GAP_RESUMES), default=0)
    while row + 1 < len(depths) and depths[row + 1] > GAP_CONTINUES:
        row += 1
    if not (notch.seen and MARGIN < row * STEP < STRIP[1][1] - MARGIN):
        return notch
    column = LANE.start + int(furrows[row].argmax())
    return replace(notch, tip=frame.to_picture(complex(STRIP[0][0] + column * STEP, row * STEP)))


def _along(outline: np.ndarray, reach: int, slope: np.ndarray) -> Iterator[Notch]:
    loop = np.concatenate([outline[-3 * reach :], outline, outline[: 3 * reach]])
    behind, here, ahead = loop[: -2 * reach], loop[reach:-reach], loop[2 * reach :]
    opening = behind + ahead - 2 * here
    depth = np.abs(opening) / (np.abs(behind - here) + np.abs(ahead - here) + 1)
    # The sign of the area between outline and chord tells a slit from a spike, which the angle at the point cannot.
    swept = np.concatenate([[0], np.cumsum((loop[:-1].conj() * loop[1:]).imag)])
    concave = swept[2 * reach :] - swept[: -2 * reach] + (ahead.conj() * behind).imag > 0
    weight = (depth * concave) ** 2
    # Smoothing merges the two corners of a flat-bottomed gap.
    smooth = cv2.blur(weight[None].astype(np.float32), (2 * reach // 3 | 1, 1))
    peaks = (smooth == cv2.dilate(smooth, np.ones((1, 2 * reach + 1), np.uint8))) & (smooth > MIN_DEPTH**2)
    last = 0
    for peak in (np.flatnonzero(peaks[0, 2 * reach : -2 * reach]) + 2 * reach).tolist():
        part = slice(peak - reach // 2, peak + reach // 2 + 1)
        direction = complex(opening[part] @ weight[part])
        if peak - last <= reach or not direction:
            continue
        last, points, direction = peak, here[part], direction / abs(direction)
        height = (points / direction).real
        lowest = points[height <= height.min() + 1].tolist()
        walls = here[peak - reach : peak + reach]
        softer = slope[walls.imag.astype(int), walls.real.astype(int)].reshape(2, -1).sum(axis=1).min() / reach
        mouth = float(np.abs(ahead[part] - behind[part]).min()) / reach
        yield Notch(sum(lowest) / len(lowest), direction, float(depth[part].max()), mouth, float(softer))
