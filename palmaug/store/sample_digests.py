"""What a fingerprint rests on: each photo's ROI, the recipe, and one variant of each of the recipe's entries.

Another machine that made other bytes would so be noticed, without a lazy build having to make every variant.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
import xxhash

from palmaug.augment.render import render
from palmaug.recipe.recipes import middle
from palmaug.recipe.variants import blocks, photo_key
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan


def sample_digests(plan: Plan, sources: Sequence[Source], pictures: np.ndarray) -> list[str]:
    """Of these photos, whose ROIs, with any surroundings, are `pictures`."""
    recipe = plan.recipe
    pictures = np.ascontiguousarray(pictures if recipe.roi.border == "photo" else middle(pictures, recipe.roi.size))
    keys = np.array([photo_key(plan.seed, str(source.sha256)) for source in sources], np.uint64)
    settings = xxhash.xxh3_128_digest(msgspec.json.encode([recipe.roi.border, recipe.variants], order="sorted"))
    hashes = [xxhash.xxh3_128(settings + picture.tobytes()) for picture in pictures]
    images = np.empty((len(sources), *recipe.roi.shape), np.uint8)
    for block in blocks(recipe.variants)[1:]:
        variants = block.start + (keys % np.uint64(block.stop - block.start)).astype(np.int64)
        render(recipe, pictures, keys, np.arange(len(sources)), variants, images)
        for running, image in zip(hashes, images, strict=True):
            running.update(image)
    return [running.hexdigest() for running in hashes]
