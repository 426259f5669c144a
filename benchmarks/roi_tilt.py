"""Copy a folder of JPEG photos as a near camera would see each if the hand were tilted, or squashed to a square.

    python benchmarks/roi_tilt.py PHOTOS OUT [--squash]

Each gets its own tilt, of up to 40° about any axis. The hand is taken as flat, which is kinder than a real tilt.
Crop the copies with `palmaug roi`, and judge the crops with `roi_score.py`.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

MAX_DEGREES = 40
DISTANCE = 1.2  # of the camera, over the photo's longer side


def tilted(photo: np.ndarray, axis: float, angle: float) -> np.ndarray:
    height, width = photo.shape[:2]
    distance = DISTANCE * max(height, width)
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])
    rotation, _ = cv2.Rodrigues(angle * np.array([np.cos(axis), np.sin(axis), 0]))
    camera = np.array([[distance, 0, width / 2], [0, distance, height / 2], [0, 0, 1]])
    matrix = camera @ np.column_stack([rotation[:, :2], (0, 0, distance)]) @ centred
    return cv2.warpPerspective(photo, matrix, (width, height), flags=cv2.INTER_CUBIC)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--squash", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    for path in sorted(arguments.photos.rglob("*.jpg")):
        photo = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if arguments.squash:
            photo = cv2.resize(photo, (min(photo.shape[:2]),) * 2, interpolation=cv2.INTER_AREA)
        else:
            photo = tilted(photo, rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(0, MAX_DEGREES)))
        copy = arguments.out / path.relative_to(arguments.photos)
        copy.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(copy), photo)


if __name__ == "__main__":
    main()
