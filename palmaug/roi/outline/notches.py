"""The places where a silhouette's outline doubles back into the hand, as it does between two fingers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from palmaug.roi.outline.frame import Frame
from palmaug.roi.outline.silhouettes import Silhouette
from palmaug.system.jit import inlined, kernel, lean_kernel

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
        for notch in _along(outline, reach, silhouette.slope)
    ]
    return sorted(found, key=lambda notch: -notch.depth)[:MAX_NOTCHES]


def followed(notch: Notch, silhouette: Silhouette, distance: float) -> Notch:
    """The notch, moved to where its gap really ends. A peg, haze or a bright background can close a gap early."""
    frame = notch.frame(distance)
    strip = cv2.blur(frame.view(silhouette.field, *STRIP, STEP), (1, 3))
    furrows = (walls(strip) - strip)[:, LANE]
    depths = (furrows.max(axis=1) / silhouette.contrast).tolist()
    row = max((row for row, depth in enumerate(depths) if depth > GAP_RESUMES), default=0)
    while row + 1 < len(depths) and depths[row + 1] > GAP_CONTINUES:
        row += 1
    if not (notch.seen and MARGIN < row * STEP < STRIP[1][1] - MARGIN):
        return notch
    column = LANE.start + int(furrows[row].argmax())
    return replace(notch, tip=frame.to_picture(complex(STRIP[0][0] + column * STEP, row * STEP)))


@kernel
def walls(lines: np.ndarray) -> np.ndarray:
    """For each place on each line, the lower of the highest levels to its left and to its right."""
    levels = np.empty_like(lines)
    for row in range(len(lines)):
        left, right = lines[row, 0], lines[row, -1]
        for x in range(lines.shape[1]):
            levels[row, x] = left = max(left, lines[row, x])
        for x in range(lines.shape[1] - 1, -1, -1):
            right = max(right, lines[row, x])
            levels[row, x] = min(levels[row, x], right)
    return levels


def _along(outline: np.ndarray, reach: int, slope: np.ndarray) -> Iterator[Notch]:
    loop = np.concatenate([outline[-3 * reach :], outline, outline[: 3 * reach]]).astype(float).view(complex).ravel()
    depth, weight = np.empty((2, len(loop) - 2 * reach))
    _bends(loop, reach, depth, weight)
    # Smoothing merges the two corners of a flat-bottomed gap.
    smooth = cv2.blur(weight[None].astype(np.float32), (2 * reach // 3 | 1, 1))
    peaks = (smooth == cv2.dilate(smooth, np.ones((1, 2 * reach + 1), np.uint8))) & (smooth > MIN_DEPTH**2)
    last = 0
    for peak in (np.flatnonzero(peaks[0, 2 * reach : -2 * reach]) + 2 * reach).tolist():
        if peak - last > reach and (notch := Notch(*_notch_at(loop, peak, reach, depth, weight, slope))).opening:
            last = peak
            yield notch


@lean_kernel
def _bends(loop: np.ndarray, reach: int, depth: np.ndarray, weight: np.ndarray) -> None:
    """For each point but the first and the last `reach`: its depth and, where the outline is concave, a weight."""
    swept = 0.0  # twice the area that the outline sweeps about the origin, from behind the point to ahead of it
    for k in range(2 * reach - 1):
        swept += _cross(loop[k], loop[k + 1])
    for k in range(len(depth)):
        behind, here, ahead = loop[k], loop[k + reach], loop[k + 2 * reach]
        swept += _cross(loop[k + 2 * reach - 1], ahead)
        depth[k] = _length(behind + ahead - 2 * here) / (_length(behind - here) + _length(ahead - here) + 1)
        # The sign of the area between outline and chord tells a slit from a spike, which the angle at the point cannot.
        weight[k] = depth[k] ** 2 if swept + _cross(ahead, behind) > 0 else 0
        swept -= _cross(behind, loop[k + 1])


@kernel
def _notch_at(
    loop: np.ndarray, peak: int, reach: int, depth: np.ndarray, weight: np.ndarray, slope: np.ndarray
) -> tuple[complex, complex, float, float, float]:
    """The fields of a `Notch`, from the points about a peak. Its opening is 0 if they cancel out."""
    here, part = loop[reach:], range(peak - reach // 2, peak + reach // 2 + 1)
    opening, deepest, mouth = 0j, 0.0, np.inf
    for k in part:
        opening += (here[k - reach] + here[k + reach] - 2 * here[k]) * weight[k]
        deepest, mouth = max(deepest, depth[k]), min(mouth, _length(here[k + reach] - here[k - reach]))
    if not opening:
        return 0j, opening, 0.0, 0.0, 0.0
    opening /= abs(opening)
    bottom, tip, lowest = np.inf, 0j, 0
    for k in part:
        bottom = min(bottom, (here[k] / opening).real)
    for k in part:
        if (here[k] / opening).real <= bottom + 1:
            tip, lowest = tip + here[k], lowest + 1
    before, after = 0, 0
    for k in range(peak, peak + reach):
        before += slope[int(here[k - reach].imag), int(here[k - reach].real)]
        after += slope[int(here[k].imag), int(here[k].real)]
    return tip / lowest, opening, deepest, mouth / reach, min(before, after) / reach


@inlined
def _cross(one: complex, other: complex) -> float:
    return one.real * other.imag - one.imag * other.real


@inlined
def _length(step: complex) -> float:
    """`abs`, without its slow care for overflow."""
    return math.sqrt(step.real**2 + step.imag**2)
