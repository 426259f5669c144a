"""The paper's set as a capable user would script it, to time `palmaug build` against.

    python benchmarks/peers.py opencv|albumentations|disk|direct SRC OUT JOBS

The scripts shrink the whole photo in place of searching a ROI, and keep no digests; both favour them. `disk` computes
nothing and writes as many bytes through h5py. `direct` writes them past the page cache: the disk's own limit.
"""

import math
import mmap
import os
import sys
from pathlib import Path

import cv2
import h5py
import joblib
import numpy as np

N, PHOTOS_A_SHARD = 64, 64
DEGREES, SIGMAS, DENSITIES = np.arange(1, 360), np.arange(10, 26), (np.arange(36, 51) / 255) ** 2


def with_opencv():
    random, turns = np.random.default_rng(), []
    for degrees in DEGREES.tolist():
        in_place = cv2.getRotationMatrix2D(((N - 1) / 2, (N - 1) / 2), degrees, 1)
        side = math.ceil(N * np.abs(in_place[0, :2]).sum() - 1e-9)
        on_canvas = in_place.copy()
        on_canvas[:, 2] += (side - N) / 2
        turns.append((in_place, on_canvas, (side, side)))
    sigmas, densities = (values.astype(np.float32).reshape(-1, 1, 1) for values in (SIGMAS, DENSITIES))

    def fill(roi, images):
        original, lossless, loss, gaussian, specked = np.split(images, [1, 360, 719, 735])
        original[0] = roi
        for (in_place, on_canvas, canvas), whole, cropped in zip(turns, lossless, loss, strict=True):
            cv2.resize(cv2.warpAffine(roi, on_canvas, canvas), (N, N), whole)
            cv2.warpAffine(roi, in_place, (N, N), cropped)
        gaussian[:] = np.clip(np.rint(random.standard_normal(gaussian.shape, np.float32) * sigmas + roi), 0, 255)
        chance = random.random(specked.shape, np.float32)
        specked[:] = np.where(chance < densities, np.where(chance < densities / 2, 0, 255), roi)

    return fill


def with_albumentations():
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as al

    transforms = [al.NoOp()]
    transforms += [
        al.Compose([al.Affine(rotate=(d, d), fit_output=True, p=1), al.Resize(N, N)]) for d in DEGREES.tolist()
    ]
    transforms += [al.Rotate((d, d), p=1) for d in DEGREES.tolist()]
    transforms += [al.GaussNoise((s, s), p=1) for s in (SIGMAS / 255).tolist()]
    transforms += [al.SaltAndPepper((d, d), (0.5, 0.5), p=1) for d in DENSITIES.tolist()]

    def fill(roi, images):
        for image, transform in zip(images, transforms, strict=True):
            image[:] = transform(image=roi)["image"]

    return fill


def with_nothing():
    return lambda roi, images: None


def write(engine, photos, path):
    cv2.setNumThreads(1)
    images = np.frombuffer(mmap.mmap(-1, 750 * N * N), np.uint8).reshape(750, N, N)
    images[:] = np.random.default_rng().integers(0, 256, images.shape, np.uint8)
    if engine == "direct":
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
        os.posix_fallocate(file, 0, len(photos) * images.size)
        for _ in photos:
            os.write(file, images)
    else:
        fill = {"opencv": with_opencv, "albumentations": with_albumentations, "disk": with_nothing}[engine]()
        with h5py.File(path, "w") as shard:
            stored = shard.create_dataset("images", (750 * len(photos), N, N), np.uint8)
            for start, photo in zip(range(0, len(stored), 750), photos, strict=True):
                if engine != "disk":
                    grey = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
                    fill(cv2.resize(grey, (N, N), interpolation=cv2.INTER_AREA), images)
                stored[start : start + 750] = images
        file = os.open(path, os.O_RDONLY)
    os.fsync(file)
    os.close(file)


if __name__ == "__main__":
    engine, src, out, jobs = sys.argv[1:]
    photos = sorted(path for path in Path(src).rglob("*") if path.suffix.lower() in (".jpg", ".png", ".bmp"))
    Path(out).mkdir()
    starts = range(0, len(photos), PHOTOS_A_SHARD)
    joblib.Parallel(int(jobs))(
        joblib.delayed(write)(engine, photos[k : k + PHOTOS_A_SHARD], Path(out, f"{k}.h5")) for k in starts
    )
