"""From a photo file's bytes to upright 8-bit pixels."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps

from palmaug.errors import PhotoRefused

MAX_PIXELS = 170_000_000  # just under the size at which Pillow itself refuses
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "JPEG2000")
SENSOR_BITS = (8, 12, 16)  # what a 16-bit file may really hold


def decode(data: bytes, white: float | None = None) -> np.ndarray:
    """Return uint8 pixels, (height, width) if grey or (height, width, 3) if RGB, turned as EXIF asks."""
    too_large = f"too large: over {MAX_PIXELS // 10**6} megapixels; scale it down"
    if not data:
        raise PhotoRefused("unreadable: the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
    except Image.DecompressionBombError:
        raise PhotoRefused(too_large) from None
    except Image.UnidentifiedImageError:
        raise PhotoRefused("unreadable: not an image in a known format; save it as PNG or JPEG") from None
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        raise PhotoRefused(f"unreadable: the file is cut or damaged ({error}); copy it again") from None


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I") or image.mode == "F":
        deep = np.asarray(image)
        if image.mode == "F" and deep.max() <= 1:
            deep = np.rint(deep * 255)
        bits = next((bits for bits in SENSOR_BITS if deep.max() < 1 << bits), SENSOR_BITS[-1])
        return (deep // (1 << (bits - 8))).clip(0, 255).astype(np.uint8)
    if image.mode == "L":
        return np.asarray(image)
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    # A grey picture saved in colour must take the grey picture's path. The sparse look spares colour photos a pass.
    if _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        return np.ascontiguousarray(pixels[..., 0])
    return pixels


def _is_grey(rgb: np.ndarray) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])
