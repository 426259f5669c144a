"""What a worker does: crop, augment and write one shard's photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from palmaug.recipe.recipes import Input, Roi
from palmaug.recipe.variants import photo_key
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan, digest
from palmaug.store.pixels import PixelWriter
from palmaug.system.files import cannot_write, partial_name

# The kernels are imported inside the functions: a parent that only hands out jobs need not load Numba or OpenCV.


def try_crops(sources: Sequence[Source], files: Sequence[Path], settings: Roi, input: Input) -> list[Source]:
    """What the ROI step makes of these photos."""
    from palmaug.roi.cropping import crop_source

    return [crop_source(source, file, settings, input)[0] for source, file in zip(sources, files, strict=True)]


def write_pixels(plan: Plan, files: Sequence[Path], shard: Path, offset: int) -> tuple[Path, list[Source]]:
    """Write the images of the plan's sources to a new file beside `shard`; return it and what became of them."""
    from palmaug.augment.render import render_photo
    from palmaug.roi.cropping import crop_source

    recipe, partial, results = plan.recipe, partial_name(shard), []
    unstored = np.empty((recipe.count, recipe.roi.size, recipe.roi.size), np.uint8)
    try:
        with PixelWriter(partial, offset, plan.photo_bytes, len(plan.photos)) as writer:
            for source, file in zip(plan.sources, files, strict=True):
                source, roi = crop_source(source, file, recipe.roi, plan.input)
                if roi is not None:
                    piece = writer.next_piece().reshape(-1, *roi.shape)
                    images = unstored if plan.lazy else piece
                    render_photo(recipe, roi, photo_key(plan.seed, str(source.sha256)), images)
                    piece[0] = roi
                    source = source.having(roi_digest=digest(roi), digest=digest(images))
                results.append(source)
    except OSError as error:
        raise cannot_write(shard, error) from None
    return partial, results
