"""Deep files, which hold more than 8 bits a value, and the one scale that brings a set of them to 8 bits."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from palmaug.errors import counted, some

SENSOR_BITS = range(8, 33, 2)  # what a deep file may really hold
UNIT = 2  # floats that stay below this run from 0 to 1
OVERSHOOT = 1.05  # filters leave floats a little above their white
HOT_SHARE = 0.001  # of a photo's values, the brightest: hot pixels and glints, which must not set the scale
PEAK_SIDE = 256  # the peak is taken from a grid of at least this many values a side
DARK = 16  # a photo whose peak is this many times below white keeps too few grey levels
BITS_PER_SAMPLE, PHOTOMETRIC, PLANAR = 258, 262, 284  # TIFF tags
WHITE_IS_ZERO, SEPARATE_PLANES = 0, 2
PNG_BITS_AT = 24  # the byte of a PNG file that gives its depth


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
