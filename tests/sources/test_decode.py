import struct
import zlib

import numpy as np
import pytest
from helpers import encoded, texture
from PIL import Image

from palmaug.errors import PhotoRefused
from palmaug.sources.decode import decode

GREY = np.ascontiguousarray(texture(48)[:32])
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: GREY, 2: GREY[:, ::-1], 3: GREY[::-1, ::-1], 4: GREY[::-1],
    5: GREY.T, 6: np.rot90(GREY), 7: GREY[::-1, ::-1].T, 8: np.rot90(GREY, -1),
}  # fmt: skip


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_orientation_gives_the_upright_picture(orientation, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = Image.fromarray(np.ascontiguousarray(STORED[orientation]))
    assert np.array_equal(decode(encoded(image, format, exif=exif)), GREY)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("factor", [1, 16, 4095 / 255, 256, 257])
def test_deep_copies_give_the_8_bit_picture(factor, format):
    deep = np.rint(GREY * float(factor)).astype(np.uint16)
    assert np.array_equal(decode(encoded(Image.fromarray(deep), format)), GREY)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_colour_copies_give_the_grey_picture(mode):
    assert np.array_equal(decode(encoded(Image.fromarray(GREY).convert(mode), "PNG")), GREY)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_cut_file_is_refused(format, share):
    data = encoded(Image.fromarray(texture(128)), format)
    with pytest.raises(PhotoRefused, match=r"^unreadable: \w"):
        decode(data[: int(share * len(data))])


@pytest.mark.parametrize("side", [13_100, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    data = bytearray(encoded(Image.fromarray(GREY), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(PhotoRefused, match="too large: over 170 megapixels"):
        decode(bytes(data))
