"""Many images side by side in one picture."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CAPTION_HEIGHT, CAPTION_FONT_SIZE = 14, 11  # pixels


def contact_sheet(
    images: np.ndarray, columns: int, *, gap: int = 0, side: int | None = None, captions: Sequence[str] = ()
) -> Image.Image:
    """These uint8 images in rows, on white, with `gap` pixels around each. `side` scales them to that square."""
    height, width = (side, side) if side else images.shape[1:3]
    across, down = width + gap, height + gap + (CAPTION_HEIGHT if captions else 0)
    rows = math.ceil(len(images) / columns)
    sheet = Image.new("RGB" if images.ndim == 4 else "L", (gap + columns * across, gap + rows * down), "white")
    places = [(gap + number % columns * across, gap + number // columns * down) for number in range(len(images))]
    for image, place in zip(images, places, strict=True):
        sheet.paste(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR), place)
    for caption, (x, y) in zip(captions, places, strict=False):
        ImageDraw.Draw(sheet).text((x, y + height), caption, "black", ImageFont.load_default(CAPTION_FONT_SIZE))
    return sheet
