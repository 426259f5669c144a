"""What several test files need."""

import hashlib
import io

import numpy as np
from PIL import Image

from palmaug.augment.render import render_photo
from palmaug.recipe.recipes import parse


def texture(size=64, seed=0):
    """White noise: the hardest picture to resample, and the same with every NumPy."""
    return np.frombuffer(hashlib.shake_128(bytes([seed % 256, seed // 256])).digest(size * size), np.uint8).reshape(
        size, size
    )


def variants_of(roi, *entries, key=1):
    """The images that these recipe entries make of a ROI, without the original."""
    recipe = parse({"roi": {"size": len(roi)}, "variants": list(entries)})
    images = np.empty((recipe.count, *roi.shape), np.uint8)
    render_photo(recipe, roi, np.uint64(key), images)
    return images[1:]


def write_crops(folder, paths):
    """A distinct small picture at each path, to be built with input="roi"."""
    for seed, path in enumerate(paths):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(texture(16, seed)).save(folder / path, "PNG")
    return folder


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def snapshot(folder):
    """Tells whether anything under a folder was written, added or removed."""
    return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in folder.rglob("*") if path.is_file()}


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))
