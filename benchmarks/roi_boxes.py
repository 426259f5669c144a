"""Count the crops that lie inside a palm box that somebody drew: in colour, in grey, and with red and blue swapped.

    python benchmarks/roi_boxes.py PHOTOS [--finder landmarks]

Each images/NAME.jpg under PHOTOS has a labels/NAME.txt in YOLO's format: a class, the box's centre and its size.
"""

import argparse
import collections
from pathlib import Path

import cv2
import numpy as np
from roi_search import region, spread_sample

from palmaug.sources.photos.decode import decode

MIN_INSIDE = 0.8  # share of the crop


def palm_box(path: Path, photo: np.ndarray) -> np.ndarray:
    numbers = (path.parents[1] / "labels" / f"{path.stem}.txt").read_text("utf-8").split()
    centre, size = np.array(numbers[1:5], float).reshape(2, 2) * photo.shape[1::-1]
    return cv2.boxPoints((centre.tolist(), size.tolist(), 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--finder", choices=["outline", "landmarks"], default="landmarks")
    parser.add_argument("--sample", type=int, default=500, help="photos, spread evenly over the folder")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    counts = collections.defaultdict(collections.Counter)
    for path in spread_sample(arguments.photos, arguments.sample):
        photo = decode(path.read_bytes())
        box = palm_box(path, photo)
        for name, code in {"colour": None, "grey": cv2.COLOR_RGB2GRAY, "swapped": cv2.COLOR_RGB2BGR}.items():
            crop = region(photo if code is None else cv2.cvtColor(photo, code), arguments.finder)
            if crop is None:
                counts[name]["refused"] += 1
            else:
                inside = cv2.intersectConvexConvex(crop, box)[0] / cv2.contourArea(crop)
                counts[name]["inside" if inside >= MIN_INSIDE else "outside"] += 1
    for name, count in counts.items():
        print(f"{name:8} {count['inside']} inside the box, {count['outside']} outside, {count['refused']} refused")


if __name__ == "__main__":
    main()
