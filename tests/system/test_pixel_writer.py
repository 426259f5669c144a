"""Streaming pixels into a file."""

from palmaug.system.pixel_writer import PixelWriter


def test_a_writer_leaves_nothing_of_the_last_ones_pixels_in_its_file(tmp_path):
    for level, (piece, count) in enumerate([(300_001, 9), (300_001, 2), (1001, 3)], 1):
        with PixelWriter(tmp_path / str(level), 0, piece, count) as writer:
            for _ in range(count):
                writer.next_piece()[:] = level
        assert (tmp_path / str(level)).read_bytes().rstrip(b"\0") == bytes([level]) * (piece * count)
