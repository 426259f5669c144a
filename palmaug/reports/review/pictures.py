"""The pictures that the review page embeds, and the addresses of those that it leaves on disk."""

import base64
import contextlib
import io
import math
import os
import warnings
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from PIL import ExifTags, Image

from palmaug.data.contact_sheet import contact_sheet
from palmaug.errors import PalmaugError
from palmaug.matching.gallery import Rois
from palmaug.sources.photos.decode import decode
from palmaug.sources.photos.scan import read_photo
from palmaug.sources.source import Source

SHEET_SIDE = 8  # crops along a side of one embedded picture
CROP_PIXELS = 64_000_000  # of all crops together, which keeps the page quick to open
MIN_TILE, MAX_TILE, JPEG_BLOCK = 32, 128, 16  # pixels
PREVIEW_SIDE = 640  # pixels
MAX_PREVIEWS, MAX_PREVIEW_FILE_BYTES = 300, 80 << 20  # the bytes bound the time to decode
PREVIEW_THREADS = 4
QUALITY = 80
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


def crop_sheets(rois: Rois, indices: list[int], size: int) -> list[str]:
    """These sources' ROIs, row by row, on JPEG sheets. The more there are, the smaller each is."""
    fitting = math.isqrt(CROP_PIXELS // max(len(indices), 1))
    tile = min(max(min(size, fitting) // JPEG_BLOCK * JPEG_BLOCK, MIN_TILE), MAX_TILE)
    square = 0, 0, SHEET_SIDE * tile, SHEET_SIDE * tile  # the last sheet too, however few rows it has
    sheets = []
    for start in range(0, len(indices), SHEET_SIDE**2):
        images = rois(indices[start : start + SHEET_SIDE**2])
        sheets.append(_jpeg(contact_sheet(images, SHEET_SIDE, side=tile).crop(square)))
    return sheets


def previews(
    sources: Sequence[Source],
    files: Sequence[Path],
    flagged: Sequence[int],
    links: Container[int],
    white: float | None,
) -> dict[int, dict[str, object]]:
    """Small copies of as many photos as the page has room for, by index: first the flagged, then those with no link."""
    order = dict.fromkeys([*flagged, *(k for k in range(len(files)) if k not in links), *range(len(files))])
    chosen, spent = [], 0
    for rank, index in enumerate(list(order)[:MAX_PREVIEWS]):
        needed = rank < len(flagged) and index not in links  # the user has no other way to see it
        if needed or spent < MAX_PREVIEW_FILE_BYTES:
            chosen.append(index)
            with contextlib.suppress(OSError):
                spent += files[index].stat().st_size
    with ThreadPoolExecutor(PREVIEW_THREADS) as pool:
        made = pool.map(lambda index: _preview(sources[index], files[index], white), chosen)
        return {index: preview for index, preview in zip(chosen, made, strict=True) if preview}


def photo_links(files: Sequence[Path], src: Path) -> dict[int, dict[str, object]]:
    """Of each photo that a browser shows as palmaug reads it: its address in the source folder, and its sizes."""
    root, links = src.resolve(), {}
    for index, file in enumerate(files):
        if size := _size_in_a_browser(file):
            width, height = size
            link = address(file.relative_to(root))
            links[index] = {"link": link, "width": width, "height": height, "bytes": file.stat().st_size}
    return links


def address(path: Path) -> str:
    return quote(os.fsencode(path.as_posix()))


def _size_in_a_browser(file: Path) -> tuple[int, int] | None:
    """All browsers turn a JPEG as its EXIF asks. They differ on other turned files, and show deep ones too dark."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(file, formats=("JPEG", "PNG", "BMP", "WEBP", "GIF")) as image,
        ):
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1
            if image.format in ("JPEG", "MPO"):
                return image.size[::-1] if orientation in QUARTER_TURNS else image.size
            deep = ";16" in str(image.tile)  # the raw mode tells it, also of RGB files that Pillow reduces to 8 bits
            return image.size if orientation == 1 and not deep else None
    except Exception:  # Pillow raises many kinds for a damaged file
        return None


def _preview(source: Source, file: Path, white: float | None) -> dict[str, object] | None:
    try:
        photo = Image.fromarray(decode(read_photo(file, source.sha256), white))
    except PalmaugError:
        return None
    width, height = photo.size
    photo.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    return {"width": width, "height": height, "jpeg": _jpeg(photo)}


def _jpeg(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=QUALITY)
    return base64.b64encode(file.getvalue()).decode()
