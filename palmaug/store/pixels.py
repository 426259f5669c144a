"""TODO: remove once every import names the new module."""

from palmaug.system.pixel_writer import BLOCK, PixelWriter

__all__ = ["BLOCK", "PixelWriter"]
