"""How many copies are caught, how many distinct photos are joined, and what the search costs.

    python benchmarks/copies.py FOLDER... [--copies N] [--after-palms N] [--input roi]

Each folder is one database. All its photos are searched as they are; then once more, with copies of every kind added
for a spread sample of them.
"""

import argparse
import io
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from palmaug.progress import silent
from palmaug.recipe.recipes import Select
from palmaug.sources.photos.copies import join_copies, thumbnail
from palmaug.sources.photos.decode import decode
from palmaug.sources.photos.shots import join_shots
from palmaug.sources.source import by_palm
from palmaug.sources.survey import survey


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def resized(image, factor, resample):
    return image.resize((round(image.width * factor), round(image.height * factor)), resample)


KINDS = {
    "PNG": lambda image: saved(image, "PNG", compress_level=1),
    "JPEG 90": lambda image: saved(image, quality=90),
    "JPEG 75": lambda image: saved(image, quality=75),
    "JPEG 50": lambda image: saved(image, quality=50),
    "WebP 80": lambda image: saved(image, "WEBP", quality=80, method=0),
    "half, JPEG 75": lambda image: saved(resized(image, 0.5, Image.Resampling.LANCZOS), quality=75),
    "half, nearest": lambda image: saved(resized(image, 0.5, Image.Resampling.NEAREST), "BMP"),
    "0.6, OpenCV": lambda image: saved(Image.fromarray(cv2.resize(np.asarray(image), None, fx=0.6, fy=0.6)), "BMP"),
    "1.5, JPEG 85": lambda image: saved(resized(image, 1.5, Image.Resampling.BICUBIC), quality=85),
}


def measure(folder, copies, after_palms, cropped):
    found = survey(folder, Select(), None, None, None, silent)
    photos = [index for palm in list(by_palm(found.sources).values())[after_palms:] for index in palm]
    sources, files = [found.sources[index] for index in photos], [found.files[index] for index in photos]
    made, looks, seconds = {}, [], Counter()

    def load(index):
        looks.append(index)
        return decode(made.get(index) or files[index].read_bytes())

    def timed(step, function, *arguments):
        started = time.process_time()
        result = function(*arguments)
        seconds[step] += time.process_time() - started
        return result

    thumbnail(load(0))  # compiles
    thumbnails = {index: timed("thumbnail", thumbnail, load(index)) for index in range(len(sources))}
    looks.clear()
    joined = timed("search", join_copies, sources, thumbnails, load)
    wrong = sum(bool(source.copy_of) or not source.ok for source in joined)
    costs = ", ".join(f"{step} {1e6 * spent / len(sources):.0f} µs" for step, spent in seconds.items())
    print(f"{folder.name}: {wrong} of {len(sources):,} photos joined or skipped ({wrong / len(sources):.2%})")
    print(f"  {sum(not each.ok for each in joined)} skipped, {len(looks) // 2} closer looks; a photo: {costs}")

    shots = join_shots(joined, thumbnails, load, {}, cropped)
    print(f"  {sum(bool(source.copy_of) for source in shots)} joined in all, if no layout told the captures")

    pairs = {kind: [] for kind in KINDS}
    for count, original in enumerate(np.linspace(0, len(files) - 1, copies * len(KINDS), dtype=int).tolist()):
        kind, index = list(KINDS)[count % len(KINDS)], len(sources)
        made[index] = KINDS[kind](Image.fromarray(load(original)))
        thumbnails[index] = thumbnail(load(index))
        sources.append(sources[original].having(path=f"copy-{index}"))
        pairs[kind].append((original, index))
    groups = [source.ok and (source.copy_of or source.path) for source in join_copies(sources, thumbnails, load)]
    caught = {kind: sum(groups[a] == groups[b] for a, b in own) for kind, own in pairs.items()}
    print(f"  {sum(caught.values()) / (copies * len(KINDS)):.1%} of the copies caught; of {copies} each: {caught}")
    print(f"  {len(files) - len(set(groups[: len(files)]))} distinct photos joined in the presence of these copies")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--copies", type=int, default=60, help="of each kind")
    parser.add_argument("--after-palms", type=int, default=0, help="leave out this many palms at the start")
    parser.add_argument("--input", choices=["raw", "roi"], default="raw")
    options = parser.parse_args()
    for folder in options.folders:
        measure(folder, options.copies, options.after_palms, options.input == "roi")
