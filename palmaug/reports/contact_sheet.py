"""A labelled contact sheet of one photo's variants and of a sample of ROIs."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, unknown
from palmaug.system.files import SIGNATURE, StrPath, check_replaceable, write_atomic

COLUMNS, ROI_ROWS, MAX_FAMILIES = 12, 3, 16
TILE, GAP, LINE = 96, 8, 14  # pixels

Section = tuple[str, np.ndarray, Sequence[str]]  # a title, images and their captions


def preview(set: StrPath, out: StrPath, *, photo: str | None = None) -> None:
    """Write the sheet to the PNG file `out`. `photo` is a path in the manifest; by default the first photo."""
    path = Path(out)
    if path.suffix.lower() != ".png":
        raise PalmaugError(f"the preview is a PNG picture; end the name {path} with .png")
    check_replaceable(path)
    data = Dataset(set)
    paths = [data.manifest.sources[index].path for index in data.photos]
    if photo is not None and photo not in paths:
        raise unknown("photo", photo, paths[:3])
    chosen, count = paths.index(photo) if photo else 0, len(data.variants)

    sections: list[Section] = []
    families = np.array([variant.family for variant in data.variants])
    for family in list(dict.fromkeys(families))[1 : 1 + MAX_FAMILIES]:
        own = np.flatnonzero(families == family)
        indices = chosen * count + own[_spread(len(own), COLUMNS)]
        known = {name: values for name, values in data.parameters(indices).items() if not np.isnan(values).all()}
        name, values = next(iter(known.items()))
        title = f"{paths[chosen]}: {family}, {len(own)} variants, by {name}"
        sections.append((title, data.take(indices).images, [f"{value:.3g}" for value in values]))
    sample = data.take(_spread(len(paths), COLUMNS * ROI_ROWS) * count)
    title = f"ROIs of {len(sample.labels)} of the {len(paths):,} photos, by palm"
    sections.append((title, sample.images, [data.palms[label][-15:] for label in sample.labels]))

    signature, picture = PngImagePlugin.PngInfo(), io.BytesIO()
    signature.add_text("Comment", SIGNATURE)
    _sheet(sections).save(picture, "PNG", pnginfo=signature)
    write_atomic(path, picture.getvalue())


def _spread(count: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def _sheet(sections: Sequence[Section]) -> Image.Image:
    pitch, row_height = TILE + GAP, TILE + LINE + GAP
    heights = [LINE + GAP + math.ceil(len(images) / COLUMNS) * row_height for _, images, _ in sections]
    sheet = Image.new("L", (GAP + COLUMNS * pitch, GAP + sum(heights)), 255)
    draw, top = ImageDraw.Draw(sheet), GAP
    for (title, images, captions), height in zip(sections, heights, strict=True):
        draw.text((GAP, top), title, 0, ImageFont.load_default(LINE))
        for k, (image, caption) in enumerate(zip(images, captions, strict=True)):
            x, y = GAP + k % COLUMNS * pitch, top + LINE + GAP + k // COLUMNS * row_height
            sheet.paste(Image.fromarray(image).resize((TILE, TILE), Image.Resampling.BILINEAR), (x, y))
            draw.text((x, y + TILE), caption, 0, ImageFont.load_default(LINE - 3))
        top += height
    return sheet
