"""From a photo file's bytes to upright 8-bit pixels.

A deep file holds more than 8 bits a value. One scale brings all the deep files of a set to 8 bits.
"""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from palmaug.errors import PhotoRefused, counted, some

MAX_PIXELS = 170_000_000  # just under the size at which Pillow itself refuses
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "JPEG2000")
RAW = "camera raw: palmaug does not develop it; export it as TIFF or JPEG"
STRIP_PIXELS = 1 << 19  # copied out of Pillow at a time, so that they stay in the processor's cache
WORKING_BYTES = 8  # a pixel, which a decoder may need beside the picture itself
SUBFILE_TYPE, ORIENTATION, DNG_VERSION = 254, 274, 50706  # TIFF and EXIF tags
UPRIGHT = {  # what undoes each EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
ROWS_BECOME_COLUMNS, FIRST_ROW_COMES_LAST = (5, 6, 7, 8), (3, 4, 6, 7)

SENSOR_BITS = range(8, 33, 2)  # what a deep file may really hold
UNIT = 2  # floats that stay below this run from 0 to 1
OVERSHOOT = 1.05  # filters leave floats a little above their white
HOT_SHARE = 0.001  # of a photo's values, the brightest: hot pixels and glints, which must not set the scale
PEAK_SIDE = 256  # the peak is taken from a grid of at least this many values a side
DARK = 16  # a photo whose peak is this many times below white keeps too few grey levels
BITS_PER_SAMPLE, PHOTOMETRIC, PLANAR = 258, 262, 284  # TIFF tags
WHITE_IS_ZERO, SEPARATE_PLANES = 0, 2
PNG_BITS_AT = 24  # the byte of a PNG file that gives its depth


def decode(data: bytes, white: float | None = None) -> np.ndarray:
    """Return uint8 pixels, (height, width) if grey or (height, width, 3) if RGB, turned as EXIF asks.

    `white` is the value that the set's deep files hold for white. Without it, they are scaled as in format 1.
    """
    with _opened(data) as image:
        if white is not None and (values := deep_values(image, data)) is not None:
            plain = Image.fromarray(scaled(values, white))
        elif is_deep_grey(image):
            plain = Image.fromarray(scaled_by_brightest(np.asarray(image)))
        else:
            image.load()
            plain = image if image.mode in ("L", "RGB") else image.convert("RGB")
        pixels = _upright(plain, _orientation(image))
    # A grey picture saved in colour must take the grey picture's path. The sparse look spares colour photos a pass.
    if pixels.ndim == 3 and _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        return np.ascontiguousarray(pixels[..., 0])
    return pixels


def decode_alone(data: bytes) -> np.ndarray:
    """Decode a photo that belongs to no set; if it is deep, it gives its own scale."""
    own = peak_of(data)
    return decode(data, None if own is None else white_for([own]))


def peak_of(data: bytes) -> float | None:
    """How bright a deep file gets; None for any other file, and for one that cannot be decoded."""
    if may_be_deep(data):
        with contextlib.suppress(PhotoRefused), _opened(data) as image:
            if (values := deep_values(image, data)) is not None:
                return peak(values)
    return None


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Whatever is wrong with the file becomes `PhotoRefused`. A lack of memory is not its fault, and is raised."""
    if not data:
        raise PhotoRefused("unreadable: the file is empty")
    pixels = 0
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_formats(data)) as image:
            if (pixels := image.width * image.height) > MAX_PIXELS:
                raise Image.DecompressionBombError
            if _is_camera_raw(image, data):
                raise PhotoRefused(RAW)
            yield image
    except (PhotoRefused, MemoryError, ImportError):
        raise
    except Image.DecompressionBombError:
        raise PhotoRefused(f"too large: over {MAX_PIXELS // 10**6} megapixels; scale it down") from None
    except Image.UnidentifiedImageError:
        raise PhotoRefused("unreadable: not an image in a known format; save it as PNG or JPEG") from None
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        np.empty(pixels * WORKING_BYTES, np.uint8)  # and the same kinds for want of memory, which this raises instead
        raise PhotoRefused(f"unreadable: the file is cut or damaged ({error}); copy it again") from None


def _formats(data: bytes) -> tuple[str, ...]:
    if data[4:8] != b"ftyp":
        return FORMATS
    import pi_heif

    pi_heif.register_heif_opener()
    return "AVIF", "HEIF"


def _is_camera_raw(image: Image.Image, data: bytes) -> bool:
    """Most raw formats are TIFF files whose first picture is only a preview."""
    tags = getattr(image, "tag_v2", None)
    return tags is not None and (DNG_VERSION in tags or tags.get(SUBFILE_TYPE) == 1 or data[8:10] == b"CR")


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ORIENTATION)
    except (SyntaxError, ValueError, OSError):  # the notes are damaged, not the picture
        return 1
    return orientation if orientation in UPRIGHT else 1


def _upright(image: Image.Image, orientation: int) -> np.ndarray:
    """Turn and copy in one pass, strip by strip. Whole, that takes three passes and as many copies of the photo."""
    across = orientation in ROWS_BECOME_COLUMNS
    shape = (image.width, image.height) if across else (image.height, image.width)
    pixels = np.empty(shape if image.mode == "L" else (*shape, 3), np.uint8)
    rows = STRIP_PIXELS // image.width + 1
    for top in range(0, image.height, rows):
        bottom = min(top + rows, image.height)
        strip = image if rows >= image.height else image.crop((0, top, image.width, bottom))
        start = image.height - bottom if orientation in FIRST_ROW_COMES_LAST else top
        place = np.s_[:, start : start + strip.height] if across else np.s_[start : start + strip.height]
        pixels[place] = np.asarray(strip.transpose(UPRIGHT[orientation]) if orientation in UPRIGHT else strip)
    return pixels


def _is_grey(rgb: np.ndarray) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])


def may_be_deep(data: bytes) -> bool:
    """From the first bytes, so that JPEG, BMP and 8-bit PNG files cost nothing."""
    if data.startswith(b"\x89PNG"):
        return data[PNG_BITS_AT : PNG_BITS_AT + 1] == b"\x10"
    return data.startswith((b"II", b"MM", b"P", b"\xff\x4f", b"\0\0\0\x0cjP"))  # TIFF, PNM and JPEG 2000


def is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


def deep_values(image: Image.Image, data: bytes) -> np.ndarray | None:
    """A deep file's values, with zero for black; None for any other file. Of TIFF files they are upright."""
    tags = getattr(image, "tag_v2", {})
    if is_deep_grey(image):
        values = np.asarray(image)
        return ~values if tags.get(PHOTOMETRIC) == WHITE_IS_ZERO and values.dtype.kind == "u" else values
    bits = tags.get(BITS_PER_SAMPLE, (8,))[0] if image.format != "PNG" else data[PNG_BITS_AT]
    if bits != 16 or image.mode not in ("RGB", "RGBA"):
        return None
    image.load()  # refuses a damaged file, but keeps only the upper 8 bits of a colour
    if tags.get(PLANAR) == SEPARATE_PLANES:  # OpenCV misreads these
        return np.asarray(image)[..., :3] * np.uint16(257)
    import cv2

    if (bgr := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise OSError("its 16-bit colours cannot be decoded")
    return np.asarray(bgr[..., 2::-1])


def peak(values: np.ndarray) -> float:
    """How bright a photo gets, but for a few pixels."""
    step = max(1, min(values.shape[:2]) // PEAK_SIDE)
    grid = np.nan_to_num(values[::step, ::step], posinf=0).ravel()
    rank = max(0, grid.size - 4 - int(HOT_SHARE * grid.size))  # below one pixel's three colours at least
    return float(np.partition(grid, rank)[rank]) / (OVERSHOOT if values.dtype.kind == "f" else 1)


def white_for(peaks: Sequence[float]) -> float | None:
    """The value for white in the least depth that holds all these photos."""
    if not peaks:
        return None
    if (highest := max(peaks)) < UNIT:
        return 1.0
    return float(2 ** next((bits for bits in SENSOR_BITS if highest < 2**bits), SENSOR_BITS[-1]) - 1)


def scaled(values: np.ndarray, white: float) -> np.ndarray:
    """As uint8. Whole numbers lose their lower bits, so a picture that was widened from 8 bits comes back as it was."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        if white < UNIT or peak(values) < UNIT:  # floats from 0 to 1 among whole numbers keep their own scale
            return np.asarray(np.rint(values.clip(0, 1) * 255), np.uint8)
    return np.asarray(np.floor(values * np.float32(256 / (white + 1))).clip(0, 255), np.uint8)


def scaled_by_brightest(values: np.ndarray) -> np.ndarray:
    """The scale of format 1: each file is taken as 8, 12 or 16 bits, the least that holds its brightest pixel."""
    if values.dtype.kind == "f" and values.max() <= 1:
        values = np.rint(values * 255)
    bits = next((bits for bits in (8, 12) if values.max() < 1 << bits), 16)
    return (values // (1 << (bits - 8))).clip(0, 255).astype(np.uint8)


def dark_photos(peaks: Mapping[str, float], white: float | None) -> list[str]:
    """A note on the photos that the set's scale leaves nearly black."""
    dark = [path for path, own in peaks.items() if white and UNIT <= own < (white + 1) / DARK]
    if not dark:
        return []
    return [
        f"white is {white:,.0f} in this set, which leaves {counted(len(dark), 'photo')} nearly black: {some(dark)}; "
        "if they have fewer bits than the rest, convert all to one depth"
    ]
