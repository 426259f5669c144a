import contextlib
import io
import itertools
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import encoded, texture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps
from sources.looking import look

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.roi.cut import cut
from palmaug.roi.pictures import working_picture
from palmaug.sources.photos.copies import cells_of, thumbnail
from palmaug.sources.photos.decode import decode, decode_alone
from palmaug.sources.photos.stored import as_stored, thinned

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
@pytest.mark.parametrize("lenient", [False, True])
def test_a_cut_file_is_refused_whatever_the_caller_has_told_pillow(format, share, lenient, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    for mode in ("L", "RGB"):
        data = encoded(Image.fromarray(texture(128)).convert(mode), format)
        with pytest.raises(PhotoRefused, match=r"^unreadable: \w"):
            decode(data[: int(share * len(data))])
    assert ImageFile.LOAD_TRUNCATED_IMAGES is lenient


@pytest.mark.parametrize("side", [13_100, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    data = bytearray(encoded(Image.fromarray(GREY), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(PhotoRefused, match="too large: over 170 megapixels"):
        decode(bytes(data))


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("options", [{}, {"progressive": True, "subsampling": 0}, {"keep_rgb": True}])
def test_a_colour_jpeg_is_read_cut_and_shrunk_as_pillows_upright_copy_is(orientation, options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    colour = np.tile(np.dstack([GREY, GREY[::-1], 255 - GREY]), (3, 3, 1))[:-5, :-3]
    data = encoded(Image.fromarray(colour), "JPEG", exif=exif, **options)
    photo, copy = decode(data), np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert np.array_equal(photo, copy)
    assert np.shares_memory(as_stored(photo).block, photo)
    assert np.array_equal(thumbnail(photo), thumbnail(copy))
    assert np.array_equal(thumbnail(photo[3:, ::2]), thumbnail(copy[3:, ::2].copy()))
    assert np.abs(working_picture(photo).astype(int) - working_picture(copy)).max() <= 1
    square = (9000, -2000, 20011, 9001, -9001, 20011)
    for geometry, rgb in itertools.product([square, (*square, 5000, -7000)], [False, True]):
        assert np.array_equal(cut(photo, geometry, 16, 4, rgb), cut(copy, geometry, 16, 4, rgb))


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_large_photo_is_thinned_to_a_centred_grid_of_its_upright_pixels(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    colour = Image.fromarray(np.dstack([GREY, GREY[::-1], 255 - GREY])).resize((1303, 203))
    for image in (colour, colour.convert("L")):
        photo = decode(encoded(image, "JPEG", exif=exif))
        assert np.array_equal(thinned(photo, 325), photo[1::4, 1::4])
        assert np.array_equal(thumbnail(photo), thumbnail(photo.copy()))
        means = Image.fromarray(photo).convert("L").resize((16, 16), Image.Resampling.BOX)
        assert np.abs(cells_of(thumbnail(photo)) - means).mean() < 1.5
    assert thinned(GREY, 10) is GREY


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_jpeg_larger_than_pillows_usual_block_is_read_whole(mode):
    image = Image.fromarray(np.dstack([GREY, GREY[::-1], 255 - GREY])).convert(mode).resize((4201, 4099), 0)
    data = encoded(image, "JPEG")
    assert np.array_equal(decode(data), np.asarray(Image.open(io.BytesIO(data))))


def test_a_photos_memory_serves_again_only_once_no_view_of_it_is_left():
    light, dark = (encoded(Image.new("RGB", (40, 30), colour), "JPEG") for colour in ("pink", "brown"))
    corner = decode(light)[:2, :2]
    before, address = corner.copy(), corner.ctypes.data
    assert not any(np.shares_memory(decode(dark), corner) for _ in range(4))
    assert np.array_equal(corner, before)
    del corner
    assert decode(dark).ctypes.data == address


def test_a_mistyped_exif_tag_does_not_keep_a_photo_from_being_turned():
    tags = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(
        ">HHI4s", 0x011A, 2, 3, b"72"
    )  # a resolution as text
    exif = b"Exif\0\0MM\0*" + struct.pack(">IH", 8, 2) + tags + bytes(4)
    stored = Image.fromarray(np.ascontiguousarray(STORED[6]))
    assert np.array_equal(decode(encoded(stored, "JPEG", exif=exif)), np.rot90(decode(encoded(stored, "JPEG")), -1))


def tiff(values, tags=None):
    return encoded(Image.fromarray(values), "TIFF", tiffinfo=tags or {})


def deep_colour(values, suffix, *options):
    return cv2.imencode(suffix, np.dstack([values] * 3), options)[1].tobytes()


def with_hot_pixel(values):
    values[0, 0] = 65535
    return values


def white_is_zero(values):
    black_is_zero = struct.pack("<HHIH", 262, 3, 1, 1)
    return tiff(~values).replace(black_is_zero, struct.pack("<HHIH", 262, 3, 1, 0))


DEEP = {
    "10 bits": lambda grey: tiff(grey * 4),
    "14 bits": lambda grey: encoded(Image.fromarray(grey * 64), "PNG"),
    "12 bits in RGB PNG": lambda grey: deep_colour(grey * 16, ".png"),
    "12 bits in RGB TIFF": lambda grey: deep_colour(grey * 16, ".tif"),
    "12 bits in RGB PPM": lambda grey: deep_colour(grey * 16, ".ppm"),
    "12 bits in RGB JPEG 2000": lambda grey: deep_colour(
        grey * 16, ".jp2", cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000
    ),
    "a hot pixel": lambda grey: tiff(with_hot_pixel(grey * 16)),
    "floats to 1.01": lambda grey: tiff(np.where(grey == 255, 1.01, grey / 255).astype(np.float32)),
    "white is zero": lambda grey: white_is_zero(grey * 257),
}


@pytest.mark.parametrize("kind", DEEP)
def test_a_set_has_one_scale_for_its_bright_and_its_dim_photos(kind, tmp_path):
    pictures = {"a": GREY, "b": GREY // 5}
    for palm, picture in pictures.items():
        (tmp_path / palm).mkdir()
        (tmp_path / palm / "1.tif").write_bytes(DEEP[kind](picture.astype(np.uint16)))
    found = look(tmp_path)
    for file, picture in zip(found.files, pictures.values(), strict=True):
        assert np.array_equal(decode(file.read_bytes(), found.white)[1:], picture[1:])
    assert np.array_equal(decode_alone(found.files[0].read_bytes())[1:], GREY[1:])


def test_a_set_of_8_bit_photos_has_no_white(tmp_path):
    assert look(tmp_path, ["a/1.png", "b/1.png"]).white is None


def test_photos_that_the_sets_scale_leaves_black_are_named(tmp_path):
    for palm, factor in (("a", 257), ("b", 4)):
        (tmp_path / palm).mkdir()
        (tmp_path / palm / "1.tif").write_bytes(tiff(GREY.astype(np.uint16) * factor))
    assert "1 photo nearly black: b/1.tif" in look(tmp_path).notes[0]


@pytest.mark.parametrize("tags", [{50706: bytes([1, 4, 0, 0])}, {254: 1}])
def test_the_preview_in_a_raw_file_is_not_taken_for_the_photo(tags):
    with pytest.raises(PhotoRefused, match=r"^camera raw"):
        decode(tiff(GREY, tags))


def test_a_tiff_whose_first_pixels_spell_cr_is_no_raw_file():
    picture = GREY.copy()
    picture[0, :2] = list(b"CR")
    data = cv2.imencode(".tif", picture, [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1].tobytes()
    assert data[8:10] == b"CR"
    assert np.array_equal(decode(data), picture)


def test_floating_point_colours_are_refused_by_name():
    with pytest.raises(PhotoRefused, match="a TIFF file of floating-point colours"):
        decode_alone(deep_colour(np.float32(GREY / 255), ".tif", cv2.IMWRITE_TIFF_COMPRESSION, 1))


def test_without_pi_heif_only_heic_is_missing_and_no_photo_is_skipped_for_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    assert decode(encoded(Image.fromarray(GREY), "AVIF")).shape == GREY.shape
    with pytest.raises(PalmaugError, match="HEIC photos need the package pi-heif") as error:
        decode(Path(__file__).with_name("turned.heic").read_bytes())
    assert not isinstance(error.value, PhotoRefused)


def test_avif_and_heic_are_read_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    avif = encoded(Image.fromarray(np.ascontiguousarray(STORED[6])), "AVIF", quality=100, exif=exif)
    assert np.abs(decode(avif).astype(int) - GREY).max() <= 2
    heic = Path(__file__).with_name("turned.heic").read_bytes()  # GREY, stored as under orientation 6
    assert np.abs(decode(heic).astype(int) - GREY).max() <= 2
    for data in (avif, heic):
        with pytest.raises(PhotoRefused, match=r"^unreadable"):
            decode(data[:-200])


SHORT_OF_MEMORY = """
import resource, sys
from palmaug.sources.photos.decode import decode
data = sys.stdin.buffer.read()
limit = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
decode(data)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize("bytes_a_pixel", [2, 6], ids=["for the picture", "for the decoder"])
def test_a_lack_of_memory_is_not_blamed_on_the_file(bytes_a_pixel):
    data = encoded(Image.new("RGB", (3000, 3000), "brown"), "JPEG", progressive=True, subsampling=0)
    command = [sys.executable, "-c", SHORT_OF_MEMORY, str(bytes_a_pixel * 3000**2)]
    assert b"MemoryError" in subprocess.run(command, input=data, capture_output=True).stderr.splitlines()[-1]


SAMPLES = [encode(GREY.astype(np.uint16)) for encode in DEEP.values()]


@given(st.sampled_from(SAMPLES), st.integers(0, 200), st.binary(min_size=1, max_size=2))
def test_a_damaged_deep_file_gives_pixels_or_a_refusal(data, at, damage):
    with contextlib.suppress(PhotoRefused):
        assert decode_alone(data[:at] + damage + data[at + len(damage) :]).dtype == np.uint8
