"""The families' kernels work on planes, (images, planes, size, size). Grey has one, and RGB three."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from palmaug.system.jit import kernel


class Pictures(NamedTuple):
    """Square pictures that are read where they lie. A colour pixel's three bytes follow each other."""

    memory: np.ndarray
    starts: np.ndarray  # for each image, the first byte of its picture
    side: int


def in_place(pictures: np.ndarray, which: np.ndarray) -> Pictures:
    """`pictures[which]`, without a copy."""
    if pictures.strides[0] < 0 or not pictures[0].flags.c_contiguous:
        pictures = np.ascontiguousarray(pictures)
    length = (len(pictures) - 1) * pictures.strides[0] + pictures[0].size
    memory = as_strided(pictures, (length,), (1,), writeable=False)
    return Pictures(memory, which.astype(np.int64) * pictures.strides[0], pictures.shape[1])


def flat(images: np.ndarray) -> np.ndarray:
    """A view as (images, planes, pixels)."""
    return images.reshape(*images.shape[:2], -1)


@kernel
def copy_middles(pictures: Pictures, rows: np.ndarray, images: np.ndarray) -> None:
    """Fill each of these rows of `images` with the middle of its picture."""
    (memory, starts, side), (_, planes, size, _) = pictures, images.shape
    margin, area = (side - size) // 2, size * size
    lines, length = (size, size) if margin else (1, area)  # one long loop is the quickest
    for row in rows:
        image = images[row].reshape(-1)
        for line in range(lines):
            source, target = memory[starts[row] + ((line + margin) * side + margin) * planes :], image[line * size :]
            if planes == 1:
                for k in range(length):
                    target[k] = source[k]
            else:
                green, blue = target[area:], target[2 * area :]
                for k in range(length):
                    target[k], green[k], blue[k] = source[3 * k], source[3 * k + 1], source[3 * k + 2]


@kernel
def interleave(images: np.ndarray) -> None:
    """Turn each flat image from three planes into RGB pixels, in place."""
    planes, area = np.empty(images.shape[1], np.uint8), images.shape[1] // 3
    red, green, blue = planes[:area], planes[area:], planes[2 * area :]
    for row in range(len(images)):
        pixels = images[row]
        for k in range(len(pixels)):
            planes[k] = pixels[k]
        for k in range(area):
            pixels[3 * k], pixels[3 * k + 1], pixels[3 * k + 2] = red[k], green[k], blue[k]
