"""From a photo file's bytes to upright 8-bit pixels.

A deep file holds more than 8 bits a value. One scale brings all the deep files of a set to 8 bits.
"""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import numpy as np
from PIL import Image, ImageFile, TiffImagePlugin
from PIL.ExifTags import IFD, Base

from palmaug.errors import PalmaugError, PhotoRefused, counted, some
from palmaug.sources.photos.in_place import load_in_place

MAX_PIXELS = 170_000_000  # just under the size at which Pillow itself refuses
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "JPEG2000")
RAW = "camera raw: palmaug does not develop it; export it as TIFF or JPEG"
WORKING_BYTES = 8  # a pixel, which a decoder may need beside the picture itself
SUBFILE_TYPE, ORIENTATION, DNG_VERSION = 254, 274, 50706  # TIFF and EXIF tags
EXIF_MARKS = (b"Exif", b"eXIf", b"EXIF", b"exif")  # by which the formats announce such notes
SMALL_BYTES = 1 << 15  # a smaller file is searched for these sooner than it is opened
CR2_START = b"II*\0\x10\0\0\0CR"  # of Canon's raw files, whose first directory follows these letters
# The EXIF orientations under which the stored picture is transposed, and then flipped upside down or left to right.
TRANSPOSED, UPSIDE_DOWN, BACKWARDS = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)

SENSOR_BITS = range(8, 33, 2)  # what a deep file may really hold
UNIT = 2  # floats that stay below this run from 0 to 1
OVERSHOOT = 1.05  # filters leave floats a little above their white
HOT_SHARE = 0.001  # of a photo's values, the brightest: hot pixels and glints, which must not set the scale
PEAK_SIDE = 256  # the peak is taken from a grid of at least this many values a side
DARK = 16  # a photo whose peak is this many times below white keeps too few grey levels
BITS_PER_SAMPLE, PHOTOMETRIC, PLANAR, SAMPLE_FORMAT = 258, 262, 284, 339  # TIFF tags
WHITE_IS_ZERO, SEPARATE_PLANES, FLOATS = 0, 2, 3
PNG_BITS_AT = 24  # the byte of a PNG file that gives its depth
JP2_CODE, JP2_BITS_AT = b"\xff\x4f\xff\x51", 42  # how the code of a JPEG 2000 file starts, and the byte of its depth


def decode(data: bytes, white: float | None = None) -> np.ndarray:
    """Return uint8 pixels, (height, width) if grey or (height, width, 3) if RGB, turned as EXIF asks.

    `white` is the value that the set's deep files hold for white. Without it, they are scaled as in format 1.
    The pixels may be a view, since turning or packing a large photo would take half as long as decoding it.
    """
    with _opened(data) as image:
        if white is not None and (values := deep_values(image, data)) is not None:
            pixels = scaled(values, white)
        elif is_deep_grey(image):
            pixels = scaled_by_brightest(np.asarray(image))
        elif image.format in ("JPEG", "MPO") and image.mode in ("L", "RGB"):
            pixels = load_in_place(image)
        else:
            image.load()
            pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
        pixels = _upright(pixels, _orientation(image))
    # A grey picture saved in colour must take the grey picture's path. The sparse look spares colour photos a pass.
    if pixels.ndim == 3 and _is_grey(pixels[::64, ::64]) and _is_grey(pixels):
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


def taken_at(data: bytes) -> datetime | None:
    """When a photo was taken, if its EXIF notes say so."""
    if len(data) < SMALL_BYTES and not any(mark in data for mark in EXIF_MARKS):
        return None
    with contextlib.suppress(PalmaugError), _opened(data) as image:
        if not (notes := image.info.get("exif")):  # `getexif` would decode a whole PNG file to look for them
            return None
        exif = Image.Exif()
        exif.load(notes)
        tags = {**exif, **exif.get_ifd(IFD.Exif)}
        time = tags.get(Base.DateTimeOriginal) or tags.get(Base.DateTime, "")
        return datetime.fromisoformat(time[:19].replace(":", "-", 2))
    return None


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[ImageFile.ImageFile]:
    """Whatever is wrong with the file becomes `PhotoRefused`. A lack of memory is not its fault, and is raised."""
    if not data:
        raise PhotoRefused("unreadable: the file is empty")
    pixels, formats = 0, _formats(data)
    try:
        with _strictly(), Image.open(io.BytesIO(data), formats=formats) as image:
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
        kind = "a TIFF file of floating-point colours" if _is_float_tiff(data) else "not an image in a known format"
        raise PhotoRefused(f"unreadable: {kind}; save it as PNG or JPEG") from None
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        np.empty(pixels * WORKING_BYTES, np.uint8)  # and the same kinds for want of memory, which this raises instead
        raise PhotoRefused(f"unreadable: the file is cut or damaged ({error}); copy it again") from None


@contextlib.contextmanager
def _strictly() -> Iterator[None]:
    """Without Pillow's warnings, and without its grey filling for a cut file, which the caller may have asked for."""
    if lenient := ImageFile.LOAD_TRUNCATED_IMAGES:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        if lenient:
            ImageFile.LOAD_TRUNCATED_IMAGES = True


def _formats(data: bytes) -> tuple[str, ...]:
    """A missing decoder stops a build: if it skipped photos, the set would depend on the machine."""
    if data[4:8] != b"ftyp":
        return FORMATS
    if b"avi" in data[8 : int.from_bytes(data[:4])]:  # among its brands, as `avif` or `avis`
        return ("AVIF",)
    try:
        import pi_heif
    except ImportError as error:
        raise PalmaugError(
            f"HEIC photos need the package pi-heif, which did not load ({error}); install it with pip or, if it has "
            "no build for this Python or system, convert the photos to JPEG"
        ) from None
    pi_heif.register_heif_opener()
    return ("HEIF",)


def _is_float_tiff(data: bytes) -> bool:
    with _strictly(), contextlib.suppress(Exception):  # it may be no TIFF file at all
        tags, file = TiffImagePlugin.ImageFileDirectory_v2(data[:8]), io.BytesIO(data)
        file.seek(tags.next)
        tags.load(file)
        return FLOATS in tags[SAMPLE_FORMAT]
    return False


def _is_camera_raw(image: Image.Image, data: bytes) -> bool:
    """Most raw formats are TIFF files whose first picture is only a preview."""
    tags = getattr(image, "tag_v2", None)
    return tags is not None and (DNG_VERSION in tags or tags.get(SUBFILE_TYPE) == 1 or data.startswith(CR2_START))


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ORIENTATION)
    except (SyntaxError, ValueError, OSError):  # the notes are damaged, not the picture
        return 1
    return orientation if isinstance(orientation, int) else 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    pixels = pixels.swapaxes(0, 1) if orientation in TRANSPOSED else pixels
    return pixels[:: -1 if orientation in UPSIDE_DOWN else 1, :: -1 if orientation in BACKWARDS else 1]


def _is_grey(rgb: np.ndarray) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])


def may_be_deep(data: bytes) -> bool:
    """From the first bytes, so that JPEG, BMP and 8-bit PNG files cost nothing."""
    if data.startswith(b"\x89PNG"):
        return data[PNG_BITS_AT : PNG_BITS_AT + 1] == b"\x10"
    return data.startswith((b"II", b"MM", b"P", b"\xff\x4f", b"\0\0\0\x0cjP"))  # TIFF, PNM and JPEG 2000


def is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


def deep_values(image: ImageFile.ImageFile, data: bytes) -> np.ndarray | None:
    """A deep file's values, with zero for black; None for any other file. Of TIFF files they are upright."""
    tags = getattr(image, "tag_v2", {})
    if is_deep_grey(image):
        values = np.asarray(image)
        return ~values if tags.get(PHOTOMETRIC) == WHITE_IS_ZERO and values.dtype.kind == "u" else values
    if image.mode not in ("RGB", "RGBA") or not _has_16_bits(image, data):
        return None
    image.load()  # refuses a damaged file, but keeps only the upper 8 bits of a colour
    if tags.get(PLANAR) == SEPARATE_PLANES:  # OpenCV misreads these
        return np.asarray(image)[..., :3] * np.uint16(257)
    import cv2

    if (bgr := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise OSError("its 16-bit colours cannot be decoded")
    return np.asarray(bgr[..., 2::-1])


def _has_16_bits(image: ImageFile.ImageFile, data: bytes) -> bool:
    """Of a colour file that is not yet loaded. Where a file states a depth in between, Pillow scales it rightly."""
    if image.format == "PNG":
        return data[PNG_BITS_AT] == 16
    if image.format == "JPEG2000":
        return data[data.index(JP2_CODE) + JP2_BITS_AT] + 1 == 16
    if image.format == "PPM":
        return image.tile[0].args == ("RGB", 0xFFFF)
    return bool(getattr(image, "tag_v2", {}).get(BITS_PER_SAMPLE, (8,))[0] == 16)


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
