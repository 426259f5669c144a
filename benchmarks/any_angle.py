"""Rank-1 accuracy of a run on crops that are cut from the raw test photos at an angle, in %.

    python benchmarks/any_angle.py RUN PHOTOS [--step DEGREES]

These crops are not palmaug's variants: OpenCV cuts each from the photo, so its corners hold whatever lies there.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

import palmaug
from palmaug.learn.run import SPLIT, open_run
from palmaug.roi.geometry import corners

OVERSAMPLING = 4  # a crop is cut this much larger and then averaged down, as a ROI is


def turned_crop(photo, geometry, degrees, size):
    square, side = np.array(corners(geometry)), OVERSAMPLING * size
    turned = cv2.transform(square[None], cv2.getRotationMatrix2D(square.mean(0), -degrees, 1))[0]
    target = np.float32([(0, 0), (side, 0), (side, side)]) - 0.5
    to_crop = cv2.getAffineTransform(np.float32(turned[:3]), target)
    large = cv2.warpAffine(photo, to_crop, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(large, (size, size), interpolation=cv2.INTER_AREA)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--step", type=float, default=11)
    arguments = parser.parse_args()
    run = open_run(arguments.run)
    data = palmaug.open(run.find_set(), run.folder / SPLIT, "test", families=["original"], palms=run.plan.labels)
    sources = [data.sources[index] for index in data.photos]
    photos = [cv2.imread(str(arguments.photos / source.path), cv2.IMREAD_GRAYSCALE) for source in sources]
    model, labels, accuracies = run.model(), np.array(run.plan.labels), {}
    for degrees in np.arange(0, 360, arguments.step):
        crops = [
            turned_crop(photo, own.geometry, degrees, data.size) for photo, own in zip(photos, sources, strict=True)
        ]
        accuracies[degrees] = 100 * np.mean(labels[model.scores(np.stack(crops)).argmax(1)] == data.photo_labels)
        print(f"{degrees:5g}° {accuracies[degrees]:6.2f}", flush=True)
    worst = min(accuracies, key=accuracies.get)
    mean = np.mean([*accuracies.values()])
    print(f"{len(photos)} photos: mean {mean:.2f}, worst {accuracies[worst]:.2f} at {worst:g}°")


if __name__ == "__main__":
    main()
