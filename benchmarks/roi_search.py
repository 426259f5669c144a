"""Time the valley search, and check that turning, mirroring or resizing a photo leaves its ROI in place.

python benchmarks/roi_search.py PHOTOS [--finder outline] [--sample 500] [--time-only]
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from palmaug.errors import PhotoRefused
from palmaug.recipe.recipes import Finder
from palmaug.roi.finders import find, load_models
from palmaug.roi.geometry import below, corners
from palmaug.sources.photos.decode import decode

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}
OFFSET, SIDE = 0.2, 1.2  # the default ROI, in valley distances
SAME_REGION = 0.85  # intersection over union


def spread_sample(folder: Path, count: int) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    return paths[:: max(1, len(paths) // count)][:count]


def region(photo: np.ndarray, finder: Finder) -> np.ndarray | None:
    try:
        return np.array(corners(below(find(photo, finder), OFFSET, SIDE)), np.float32)
    except PhotoRefused:
        return None


def changed(photo: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The photo under a linear map, whole on a black canvas, and the matrix that leads back."""
    size = np.array(photo.shape[1::-1])
    canvas = np.ceil(np.abs(linear) @ size).astype(int)
    matrix = np.column_stack([linear, (canvas - 1) / 2 - linear @ (size - 1) / 2])
    return cv2.warpAffine(photo, matrix, canvas.tolist()), cv2.invertAffineTransform(matrix)


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    common = cv2.intersectConvexConvex(a, b)[0]
    return common / (cv2.contourArea(a) + cv2.contourArea(b) - common)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--sample", type=int, default=500, help="photos, spread evenly over the folder")
    parser.add_argument("--finder", choices=["outline", "landmarks"], default="outline")
    parser.add_argument("--time-only", action="store_true", help="leave the photos unchanged")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    paths, finder = spread_sample(arguments.photos, arguments.sample), arguments.finder
    if finder == "landmarks":
        load_models()
    rng = np.random.default_rng(0)
    seconds, overlaps = [], {}
    for path in paths:
        photo = decode(path.read_bytes())
        start = time.process_time()
        original = region(photo, finder)
        seconds.append(time.process_time() - start)
        if original is None or arguments.time_only:
            continue
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
        changes = {"turned": turn, "mirrored": np.diag([-1.0, 1]), "halved": np.eye(2) / 2, "tripled": np.eye(2) * 3}
        for name, linear in changes.items():
            other, back = changed(photo, linear)
            found = region(other, finder)
            score = 0 if found is None else overlap(original, cv2.transform(found[None], back)[0])
            overlaps.setdefault(name, []).append(score)
    mean, median = 1000 * np.mean(seconds), 1000 * np.median(seconds)
    print(f"{len(paths)} photos: {mean:.2f} ms of CPU a photo (median {median:.2f})")
    for name, scores in overlaps.items():
        same = np.mean(np.array(scores) >= SAME_REGION)
        print(f"{name:9} same region {same:7.2%} of {len(scores)}, median IoU {np.median(scores):.3f}")


if __name__ == "__main__":
    main()
