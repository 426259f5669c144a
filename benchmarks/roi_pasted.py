"""Does a finder know when it is wrong? Paste real hands on busy backgrounds, and count the crops that miss the palm.

    python benchmarks/roi_pasted.py PHOTOS... [--finder outline] [--scenes 1000] [--sheet FILE.png]

PHOTOS are folders of palm photos with a plain background. A quarter as many scenes again show no hand.
"""

import argparse
import collections
import contextlib
import itertools
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from roi_scenes import BACKGROUNDS, Cutout, background, cut_out, paste, photographed
from roi_search import overlap, spread_sample

from palmaug.errors import PhotoRefused
from palmaug.roi.finders import find
from palmaug.roi.geometry import Valleys, below, corners
from palmaug.sources.photos.decode import decode

ROI, PALM = (0.2, 1.2), (0.0, 1.9)  # squares below the valleys: offset and side, in valley distances
MIN_INSIDE, MIN_OVERLAP = 0.8, 0.4  # of a right crop: its share within the palm, and its IoU with the true ROI
OUTCOMES = "on the palm", "refused", "wrong"
THUMBNAIL = 240, 240


def square(valleys: Valleys, offset: float, side: float) -> np.ndarray:
    return np.array(corners(below(valleys, offset, side)), np.float32)


def on_palm(found: Valleys, true: Valleys) -> bool:
    crop = square(found, *ROI)
    inside = cv2.intersectConvexConvex(crop, square(true, *PALM))[0] / cv2.contourArea(crop)
    return inside >= MIN_INSIDE and overlap(crop, square(true, *ROI)) >= MIN_OVERLAP


def cutouts(folders: list[Path], each: int) -> list[Cutout]:
    hands = []
    for path in itertools.chain(*(spread_sample(folder, each) for folder in folders)):
        with contextlib.suppress(PhotoRefused):
            hands.append(cut_out(decode(path.read_bytes())))
    return hands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--finder", choices=["outline", "landmarks"], default="outline")
    parser.add_argument("--hands", type=int, default=30, help="from each folder")
    parser.add_argument("--scenes", type=int, default=1000, help="with a hand")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sheet", type=Path, help="save the wrong crops side by side")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rng, hands = np.random.default_rng(arguments.seed), cutouts(arguments.photos, arguments.hands)
    counts, wrong = collections.defaultdict(collections.Counter), []
    for number, kind in zip(range(arguments.scenes * 5 // 4), itertools.cycle(BACKGROUNDS)):
        ground, empty = background(kind, rng), number >= arguments.scenes
        scene, true = (photographed(ground, rng), None) if empty else paste(rng.choice(hands), ground, rng)
        try:
            found = find(scene, arguments.finder)
            outcome = "on the palm" if true and on_palm(found, true) else "wrong"
        except PhotoRefused:
            outcome = "refused"
        counts["no hand" if empty else kind][outcome] += 1
        if outcome == "wrong":
            marked = cv2.polylines(scene, [square(found, *ROI).astype(np.int32)], True, (0, 255, 0), 4)
            wrong.append(cv2.resize(marked, THUMBNAIL, interpolation=cv2.INTER_AREA))
    print(f"{len(hands)} hands".ljust(12), *(outcome.rjust(12) for outcome in OUTCOMES))
    for kind, count in counts.items():
        print(kind.ljust(12), *(f"{count[outcome]:12}" for outcome in OUTCOMES))
    accepted = len(wrong) + sum(count["on the palm"] for count in counts.values())
    print(f"{len(wrong)} of {accepted} accepted crops are wrong: {len(wrong) / max(accepted, 1):.2%}")
    if arguments.sheet and wrong:
        Image.fromarray(np.hstack(wrong)).save(arguments.sheet)


if __name__ == "__main__":
    main()
