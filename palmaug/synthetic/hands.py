"""Drawn hands for the demo and the tests: no real person's biometrics, and their true valleys are known.

A hand is laid out in valley distances with the outer valleys at (-0.5, 0) and (0.5, 0), the fingers towards -y and the
thumb towards +x. Its shape and skin depend on the palm alone; pose, spread and light also on the capture.
"""

import functools
import math
from pathlib import Path

import cv2
import numpy as np

from palmaug.roi.geometry import Valleys

SKIN_PIXELS = 80  # in one valley distance
SKIN_CORNER, SKIN_SHAPE = (-1.6, -1.9), (360, 290)  # the skin's top left in valley distances, and its pixels
WEB = 0.04  # radius of a valley's round end, in valley distances
FINGER_LENGTHS = (1.05, 1.38, 1.5, 1.36)  # little to index, in valley distances
FINGER_DEGREES = (-22.0, -8.0, 2.0, 14.0)  # clockwise from straight up
SUBPIXEL_BITS = 4
SHAPE, SKIN, POSE = range(3)  # independent random streams
JPEG_QUALITY = 92

# fmt: off
LITTLE_SIDE = [(-0.66, 9), (-0.62, 2.7), (-0.6, 2.15), (-0.88, 1.7), (-0.95, 0.9), (-0.9, 0.35)]
THUMB_WEB = [(0.95, 0.3), (0.92, 0.75), (1.08, 0.92)]
THUMB = [(1.36, 0.62), (1.62, 0.25), (1.86, 0.2), (1.9, 0.45), (1.62, 1.0)]
THUMB_SIDE = [(1.22, 1.55), (0.88, 1.95), (0.62, 2.2), (0.64, 2.7), (0.7, 9)]
CREASES = [  # the heart, head and life lines
    [(-0.95, 0.55), (-0.4, 0.52), (0.1, 0.42), (0.45, 0.15)],
    [(0.93, 0.55), (0.4, 0.62), (-0.1, 0.85), (-0.6, 1.15)],
    [(0.93, 0.62), (0.35, 0.85), (0.08, 1.4), (0.2, 2.0)],
]
# fmt: on


def draw_hand(
    palm: int,
    capture: int,
    *,
    degrees: float = 0.0,
    size: int = 480,
    light_background: bool = False,
    ring: bool = False,
    sleeve: bool = False,
    peg: bool = False,
    clutter: bool = False,
    closed: bool = False,
    cut_fingers: bool = False,
) -> tuple[np.ndarray, Valleys]:
    """A square grey photo, `size` pixels wide, and its valleys. Odd palms have the thumb on the left.

    The fingers point up, give or take the pose, and then `degrees` anticlockwise.
    """
    rng = np.random.default_rng([POSE, palm, capture])
    pose = _pose(rng, size, degrees, mirrored=palm % 2 == 1, cut_fingers=cut_fingers)
    outline, fingers = _outline(palm, rng, closed)

    def cover(polygon: np.ndarray) -> np.ndarray:
        points = np.rint((polygon @ pose[:, :2].T + pose[:, 2]) * 2**SUBPIXEL_BITS).astype(np.int32)
        drawn = cv2.fillPoly(np.zeros((size, size), np.uint8), [points], 255, cv2.LINE_8, SUBPIXEL_BITS)
        return cv2.GaussianBlur(drawn, (3, 3), 0).astype(np.float32) / 255

    def paint(polygon: np.ndarray, level: float | np.ndarray) -> None:
        photo[:] += cover(polygon) * (level - photo)

    ground, tone = (rng.uniform(215, 235), 115) if light_background else (rng.uniform(15, 35), 175)
    photo = np.full((size, size), ground, np.float32)
    if clutter:
        photo[: size // 9, : size // 5] = photo[-size // 7 :, -size // 12 :] = 255 - ground
    from_skin = pose @ np.array([[1 / SKIN_PIXELS, 0, SKIN_CORNER[0]], [0, 1 / SKIN_PIXELS, SKIN_CORNER[1]], [0, 0, 1]])
    skin = cv2.warpAffine(_skin(palm), from_skin, (size, size), borderMode=cv2.BORDER_REFLECT)
    rounded = cv2.blur(cover(outline), (size // 50 + 1,) * 2)  # skin darkens where it curves away
    paint(outline, skin * (0.6 + 0.4 * rounded) * tone * rng.uniform(0.88, 1.12))
    for index, (base, along) in enumerate(fingers):
        for joint in (0.02, 0.36, 0.68):
            _crease(photo, pose, _bar(base + joint * along, along, 0.15, 0)[:2], 0.8, 0.015)
        if closed and index:
            web = np.array([index / 2 - 1, -0.1 if index == 2 else 0.0])
            _crease(photo, pose, np.array([web, web + 0.95 * along]), 0.4, 0.03)
    if ring:
        paint(_bar(fingers[1][0] + 0.16 * fingers[1][1], fingers[1][1], 0.22, 0.05), ground)
    if peg:
        paint(_bar(np.array([0.0, -0.25]), np.array([0.0, -1.0]), 0.2, 0.22), ground)
    if sleeve:
        paint(_bar(np.array([0.0, 6.15]), np.array([0.0, 1.0]), 0.9, 4), 255 - ground)

    light = cv2.resize(rng.uniform(0.88, 1.08, (2, 2)).astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    photo = photo * light + rng.integers(-3, 4, photo.shape, np.int8)
    left, right = (tuple((pose @ (x, 0, 1)).tolist()) for x in ((0.5, -0.5) if palm % 2 else (-0.5, 0.5)))
    return np.rint(photo).clip(0, 255).astype(np.uint8), Valleys(left, right)


def write_hands(folder: str | Path, palms: int, captures: int) -> None:
    """Write `palm-001/01.jpg` and so on: `draw_hand(1, 1)` onwards, one folder a palm."""
    for palm in range(1, palms + 1):
        home = Path(folder) / f"palm-{palm:03d}"
        home.mkdir(parents=True, exist_ok=True)
        for capture in range(1, captures + 1):
            _, data = cv2.imencode(".jpg", draw_hand(palm, capture)[0], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            (home / f"{capture:02d}.jpg").write_bytes(data.tobytes())


def _pose(rng: np.random.Generator, size: int, degrees: float, mirrored: bool, cut_fingers: bool) -> np.ndarray:
    """The 2×3 matrix from the hand's coordinates to the photo's."""
    scale = size * rng.uniform(0.94, 1.04) * (0.36 if cut_fingers else 0.23)
    angle = math.radians(degrees + rng.uniform(-14, 14))
    turn = scale * np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    turn[:, 0] *= -1 if mirrored else 1
    middle = np.array((0.0, 0.75) if cut_fingers else (0.25, 0.35)) + rng.uniform(-0.07, 0.07, 2)
    return np.column_stack([turn, size / 2 - turn @ middle])


def _outline(palm: int, rng: np.random.Generator, closed: bool) -> tuple[np.ndarray, list[np.ndarray]]:
    """The hand's polygon, and each finger's base and vector to its tip."""
    own = np.random.default_rng([SHAPE, palm])
    lengths = np.array(FINGER_LENGTHS) * own.uniform(0.93, 1.07) + own.uniform(-0.04, 0.04, 4)
    stretch = np.array([own.uniform(0.97, 1.04), own.uniform(0.95, 1.05)])
    angles = np.radians(np.array(FINGER_DEGREES) * rng.uniform(0.7, 1.3) + rng.uniform(-2, 2, 4)) * (not closed)
    web = 0.0 if closed else WEB
    roots = np.array([(-0.9, 0.1), (-0.5, -web), (0, -0.1 - web), (0.5, -web), (0.97, 0.02)]) * (stretch[0], 1)
    roots[1:4, 0] = -0.5, 0, 0.5
    half_turn = np.linspace(0, np.pi, 12)
    arc = np.column_stack([-np.cos(half_turn), np.sin(half_turn)])
    parts, fingers = [_smooth(np.array(LITTLE_SIDE) * stretch)], []
    for index, (length, angle) in enumerate(zip(lengths, angles, strict=True)):
        start, end = roots[index] + (web * (index > 0), 0), roots[index + 1] - (web * (index < 3), 0)
        up, across = np.array([np.sin(angle), -np.cos(angle)]), np.array([np.cos(angle), np.sin(angle)])
        base, radius = (start + end) / 2, (end - start)[0] * (0.5 if closed else 0.39)
        parts += [start[None], base + (length - radius) * up + radius * arc @ np.array([across, up]), end[None]]
        if index < 3:
            parts.append(roots[index + 1] + web * arc)
        fingers.append(np.array([base, length * up]))
    thumb = np.array(THUMB) + rng.uniform(-0.06, 0.06, 2)
    parts.append(_smooth(np.concatenate([THUMB_WEB, thumb, THUMB_SIDE]) * stretch))
    return np.concatenate(parts), fingers


@functools.lru_cache(maxsize=4)
def _skin(palm: int) -> np.ndarray:
    """The palm's reflectance, about 1: mounds, ridged grain, three main creases and many small ones."""
    rng = np.random.default_rng([SKIN, palm])
    height, width = SKIN_SHAPE
    skin = np.ones(SKIN_SHAPE, np.float32)
    for cell, depth in ((45, 0.035), (12, 0.02), (rng.uniform(3, 6), 0.022)):
        shape = round(height / cell * rng.uniform(0.7, 1.4)), round(width / cell * rng.uniform(0.7, 1.4))
        grain = rng.standard_normal(shape, np.float32)
        skin += depth * cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)
    to_skin = SKIN_PIXELS * np.array([[1, 0, -SKIN_CORNER[0]], [0, 1, -SKIN_CORNER[1]]])
    for crease in CREASES:
        line = _smooth(crease + rng.normal(0, 0.085, (4, 2)) + (0, rng.normal(0, 0.05)))
        _crease(skin, to_skin, line, rng.uniform(0.6, 0.72), 0.028)
    for _ in range(40):
        start, step = rng.uniform((-0.8, 0.15), (0.8, 1.8)), rng.normal(0, 0.16, 2)
        line = _smooth(start + np.outer((-1, 0, 1), step) + rng.normal(0, 0.03, (3, 2)))
        _crease(skin, to_skin, line, rng.uniform(0.72, 0.9), 0.014)
    return cv2.GaussianBlur(skin, (0, 0), 0.7)


def _crease(image: np.ndarray, matrix: np.ndarray, line: np.ndarray, shade: float, width: float) -> None:
    """Multiply the image by `shade` along a line given in the hand's coordinates."""
    points = line @ matrix[:, :2].T + matrix[:, 2]
    thickness = max(1, round(width * math.hypot(*matrix[0, :2])))
    x, y = np.maximum(points.min(axis=0) - thickness - 1, 0).astype(int)
    right, bottom = np.maximum(points.max(axis=0) + thickness + 2, 0).astype(int)
    patch = image[y:bottom, x:right]
    if patch.size:
        fixed = np.rint((points - (x, y)) * 2**SUBPIXEL_BITS).astype(np.int32)
        ink = cv2.polylines(np.zeros(patch.shape, np.uint8), [fixed], False, 255, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        patch *= 1 - (1 - shade) / 255 * ink


def _bar(centre: np.ndarray, along: np.ndarray, half_width: float, half_length: float) -> np.ndarray:
    """The corners of a rectangle whose length lies `along`."""
    x, y = along / np.hypot(*along)
    return centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (half_width, half_length) @ [(-y, x), (x, y)]


def _smooth(points: np.ndarray) -> np.ndarray:
    """Round a polyline's corners by cutting them (Chaikin), keeping its ends."""
    for _ in range(3):
        cuts = np.stack([3 * points[:-1] + points[1:], points[:-1] + 3 * points[1:]], axis=1).reshape(-1, 2) / 4
        points = np.concatenate([points[:1], cuts, points[-1:]])
    return points
