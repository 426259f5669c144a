"""Copying pixels into and out of grey planes, which is all that the families' kernels work on."""

import numpy as np

from palmaug.system.jit import kernel


@kernel
def split(pixels: np.ndarray, planes: np.ndarray) -> None:
    """From flat RGB to three flat planes."""
    red, green, blue = planes[0], planes[1], planes[2]
    for k in range(len(red)):
        red[k], green[k], blue[k] = pixels[3 * k], pixels[3 * k + 1], pixels[3 * k + 2]


@kernel
def join(planes: np.ndarray, pixels: np.ndarray) -> None:
    """The reverse of `split`."""
    red, green, blue = planes[0], planes[1], planes[2]
    for k in range(len(red)):
        pixels[3 * k], pixels[3 * k + 1], pixels[3 * k + 2] = red[k], green[k], blue[k]


@kernel
def copy_middles(pictures: np.ndarray, which: np.ndarray, rows: np.ndarray, images: np.ndarray) -> None:
    """Fill `images[row]` with the middle of `pictures[which[row]]`, for each of `rows`."""
    size, side = images.shape[1], pictures.shape[1]
    margin = (side - size) // 2
    lines, length = (size, size) if margin else (1, size * size)  # one long loop is the quickest
    for row in rows:
        picture, image = pictures[which[row]].reshape(-1), images[row].reshape(-1)
        for line in range(lines):
            source, target = picture[(line + margin) * side + margin :], image[line * size :]
            for k in range(length):
                target[k] = source[k]
