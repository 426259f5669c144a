"""Scenes for roi_pasted.py: hands cut out of photos with a plain background, and backgrounds to paste them on."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from PIL import Image

from palmaug.errors import PhotoRefused
from palmaug.roi.finders import find
from palmaug.roi.geometry import Valleys
from palmaug.roi.outline.search import best_fit
from palmaug.roi.pictures import working_picture

PHOTOGRAPHS = (  # those that come with scikit-image
    "astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "grass.png", "gravel.png",
    "ihc.png", "motorcycle_left.png", "page.png", "retina.jpg", "rocket.jpg",
)  # fmt: skip
SKIN_TONES = np.array([(236, 188, 170), (220, 165, 130), (198, 140, 110), (170, 115, 80), (130, 85, 60)])
WOODS = np.array([(205, 160, 110), (170, 110, 60), (125, 70, 40), (215, 185, 150), (150, 80, 50)])
LONG_SIDE = 800  # pixels, of a scene and of a cut-out
AGREEMENT = 0.1  # valley distances
SCALES = 0.1, 0.26  # the valley distance, as a share of the scene's shorter side


@dataclass(frozen=True)
class Cutout:
    photo: np.ndarray
    mask: np.ndarray  # 0 to 255
    valleys: Valleys


def cut_out(photo: np.ndarray) -> Cutout:
    """The hand, by `outline`'s silhouette. Its valleys are the truth; raises PhotoRefused unless both finders agree."""
    scale = LONG_SIDE / max(photo.shape)
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    valleys, second = find(photo, "outline"), find(photo, "landmarks")
    apart = max(math.dist(valleys.left, second.left), math.dist(valleys.right, second.right))
    if apart > AGREEMENT * math.dist(valleys.left, valleys.right):
        raise PhotoRefused("doubtful: the two finders disagree")
    silhouette = best_fit(working_picture(photo)).silhouette
    _, parts = cv2.connectedComponents(silhouette.mask)
    hand = parts == parts[int(silhouette.centre.imag), int(silhouette.centre.real)]
    mask = cv2.resize(cv2.GaussianBlur(hand * np.uint8(255), (3, 3), 0), photo.shape[1::-1])
    return Cutout(photo, ((mask - 128.0) * 3).clip(0, 255).astype(np.uint8), valleys)


def paste(hand: Cutout, ground: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Valleys]:
    """The hand at any angle and size, with its shadow. Whatever its photo's edge cut off runs on, as an arm does."""
    height, width = ground.shape[:2]
    left, right = complex(*hand.valleys.left), complex(*hand.valleys.right)
    across = rng.uniform(*SCALES) * min(height, width) * np.exp(2j * np.pi * rng.random())
    middle = complex(width * rng.uniform(0.4, 0.6), height * rng.uniform(0.4, 0.6)) - 0.3j * across
    turn = across / (right - left)
    shift = middle - turn * (left + right) / 2
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    skin, mask = (
        cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
        for image in (hand.photo, hand.mask)
    )
    if skin.ndim == 2:
        skin = skin[..., None] * np.float32(rng.choice(SKIN_TONES) / np.percentile(hand.photo[hand.mask > 0], 70))
    cover = mask[..., None] / 255
    blur = round(abs(across) * rng.uniform(0.05, 0.5))
    shadow = np.roll(cv2.blur(mask, (blur, blur)), np.rint(rng.normal(0, 0.15 * abs(across), 2)).astype(int), (0, 1))
    ground = ground * (1 - rng.uniform(0, 0.5) / 255 * shadow[..., None])
    ends = (middle - across / 2, middle + across / 2)
    return photographed(ground + cover * (skin - ground), rng), Valleys(*((end.real, end.imag) for end in ends))


def photographed(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Under uneven, tinted light, slightly blurred."""
    light = rng.uniform(0.7, 1.1, (2, 3, 1)) * rng.uniform(0.94, 1.06, 3)
    lit = scene * cv2.resize(light.astype(np.float32), scene.shape[1::-1])
    return cv2.GaussianBlur(lit.clip(0, 255).astype(np.uint8), (3, 3), 0)


def background(kind: str, rng: np.random.Generator) -> np.ndarray:
    """A float RGB picture of one of the `BACKGROUNDS`, at a random angle and zoom."""
    texture = BACKGROUNDS[kind](rng).astype(np.float32)
    width, height = rng.permutation([LONG_SIDE, LONG_SIDE * 3 // 4]).tolist()
    centre = texture.shape[1] / 2, texture.shape[0] / 2
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), rng.uniform(1.2, 2.5))
    matrix[:, 2] += np.array([width, height]) / 2 - centre
    return cv2.warpAffine(texture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def _noise(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return cv2.resize(rng.standard_normal((rows, columns), np.float32), (480, 480), interpolation=cv2.INTER_CUBIC)


def _photograph(rng: np.random.Generator) -> np.ndarray:
    picture = np.asarray(Image.open(Path(skimage.data.data_dir) / rng.choice(PHOTOGRAPHS)).convert("RGB"))
    return cv2.resize(picture, None, fx=480 / len(picture), fy=480 / len(picture), interpolation=cv2.INTER_AREA)


def _wood(rng: np.random.Generator) -> np.ndarray:
    rings = np.sin(np.arange(480) / rng.uniform(2, 12) + rng.uniform(2, 7) * _noise(rng, 3, 6))
    grain = 1 - rng.uniform(0.1, 0.5) * ((1 + rings) / 2) ** 3 + 0.05 * _noise(rng, 12, 240) + 0.08 * _noise(rng, 3, 14)
    grain[:, :: rng.integers(60, 240)] *= 0.3  # joints between boards
    return grain[..., None] * rng.choice(WOODS)


def _skin_tone(rng: np.random.Generator) -> np.ndarray:
    return (1 + 0.07 * _noise(rng, 5, 5) + 0.02 * _noise(rng, 120, 120))[..., None] * rng.choice(SKIN_TONES)


def _keyboard(rng: np.random.Generator) -> np.ndarray:
    key, case, letter = rng.permutation([25, 110, 225]).tolist()
    picture, pitch = np.full((480, 480, 3), case, np.uint8), int(rng.integers(24, 48))
    for row, y in enumerate(range(60, 360, pitch)):
        for x in range(row * pitch // 3 % pitch, 480, pitch):
            cv2.rectangle(picture, (x, y), (x + pitch * 5 // 6, y + pitch * 5 // 6), (key,) * 3, cv2.FILLED)
            cv2.putText(picture, chr(rng.integers(65, 91)), (x + 4, y + pitch // 2), 0, pitch / 90, (letter,) * 3)
    picture[400:] = rng.choice(WOODS)
    return picture


BACKGROUNDS = {"photograph": _photograph, "wood": _wood, "skin tone": _skin_tone, "keyboard": _keyboard}
