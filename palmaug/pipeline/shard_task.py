"""What a worker does for one shard: crop its photos, make their variants and write the pixels."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from palmaug.pipeline.generated_sources import draw
from palmaug.pipeline.photo_step import Cropped, Files, cropper_of
from palmaug.recipe.recipes import middle
from palmaug.recipe.variants import photo_key
from palmaug.sources.similarity import thumbnail
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan, digest
from palmaug.store.shard import SURROUNDINGS, THUMBNAILS
from palmaug.system.files import cannot_write, partial_name
from palmaug.system.pixel_writer import PixelWriter


class Written(NamedTuple):
    partial: Path  # holds the images, and nothing else yet
    sources: list[Source]
    extras: dict[str, np.ndarray]  # the shard's further datasets


def write_pixels(plan: Plan, files: Files, shard: Path, offset: int) -> Written:
    """Write the images of the plan's sources to a new file beside `shard`, from byte `offset` on."""
    from palmaug.store.sample_digests import sample_digests  # a parent that only hands out tasks needs no Numba

    partial, sources, pictures, thumbnails = partial_name(shard), [], [], []
    try:
        with PixelWriter(partial, offset, plan.photo_bytes, len(plan.photos)) as writer:
            for source, photo, picture in _pictures(plan, files):
                if picture is not None:
                    source = _fill(writer.next_piece(), plan, source, picture)
                    pictures.append(picture)
                    thumbnails += [] if photo is None else [thumbnail(photo)]
                sources.append(source)
    except OSError as error:
        raise cannot_write(shard, error) from None
    if pictures and plan.format > 1:
        digests = iter(sample_digests(plan, [source for source in sources if source.ok], np.stack(pictures)))
        sources = [source.having(sample_digest=next(digests)) if source.ok else source for source in sources]
    surrounded = plan.margin and not plan.sources[0].synthetic
    extras = {SURROUNDINGS: pictures if surrounded else [], THUMBNAILS: thumbnails}
    return Written(partial, sources, {name: np.stack(rows) for name, rows in extras.items() if rows})


def _pictures(plan: Plan, files: Files) -> Iterator[Cropped]:
    """A shard holds either photos or generated palms."""
    if plan.sources[0].synthetic:
        return (Cropped(source, picture=roi) for source, roi in zip(plan.sources, draw(plan), strict=True))
    cropper = cropper_of(plan, plan.margin)
    return (cropper.crop(source, files[source.path]) if source.ok else Cropped(source) for source in plan.sources)


def _fill(piece: np.ndarray, plan: Plan, source: Source, picture: np.ndarray) -> Source:
    """Put a photo's stored images into `piece`, and give its source their digests."""
    from palmaug.augment.render import render_photo

    recipe = plan.recipe
    stored = piece.reshape(-1, *recipe.roi.shape)
    stored[0] = roi = middle(picture[None], recipe.roi.size)[0]
    source = source.having(roi_digest=digest(stored[0]), digest=None)
    if plan.lazy and plan.format > 1:
        return source
    images = np.empty((recipe.count, *recipe.roi.shape), np.uint8) if plan.lazy else stored
    key = photo_key(plan.seed, str(source.sha256))
    render_photo(recipe, picture if recipe.roi.border == "photo" else np.ascontiguousarray(roi), key, images)
    return source.having(digest=digest(images))
