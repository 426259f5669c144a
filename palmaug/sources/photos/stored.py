"""A decoded photo as it lies in memory. Code that reads a large photo works there, and turns only its small result."""

from typing import NamedTuple

import numpy as np

LARGE = 1200  # pixels along the longer side of a photo that is worth thinning


class Stored(NamedTuple):
    block: np.ndarray  # contiguous, (rows, columns, channels); a fourth channel is only padding
    transposed: bool
    flips: tuple[slice, slice]

    def upright(self, picture: np.ndarray) -> np.ndarray:
        """A view of the block, or of a picture made from it, turned as the photo is."""
        return (picture.swapaxes(0, 1) if self.transposed else picture)[self.flips]


def as_stored(photo: np.ndarray) -> Stored:
    """Undo the view that `decode` gave. Any other grey or RGB array is copied if it must be."""
    if photo.ndim == 2 and photo.flags.c_contiguous:  # the usual laboratory photo, for which the rest takes too long
        return Stored(photo[..., None], False, (slice(None), slice(None)))
    down, across = (np.s_[:: -1 if stride < 0 else 1] for stride in photo.strides[:2])
    block, transposed = np.atleast_3d(photo)[down, across], abs(photo.strides[0]) < abs(photo.strides[1])
    block = block.swapaxes(0, 1) if transposed else block
    if isinstance(owner := photo.base, np.ndarray) and owner.shape == (4 * block[..., 0].size,):
        padded = owner.reshape(*block.shape[:2], 4)
        block = padded if padded[..., :3].__array_interface__ == block.__array_interface__ else block
    return Stored(np.ascontiguousarray(block), transposed, (down, across))


def thinned(photo: np.ndarray, side: int) -> np.ndarray:
    """Every n-th pixel of a large photo, about `side` along its longer side; a small photo as it is.

    A camera's pixel differs little from its neighbours, and averaging them all takes an eighth as long as decoding.
    """
    step = round(max(photo.shape[:2]) / side)
    if max(photo.shape[:2]) < LARGE or step > min(photo.shape[:2]):
        return photo
    stored = as_stored(photo)
    top, left = ((length - 1) % step // 2 for length in photo.shape[:2])  # so that the grid is centred
    grid = stored.upright(stored.block.view(f"V{stored.block.shape[2]}"))[top::step, left::step]  # whole pixels
    picture = np.empty(grid.nbytes, np.uint8).reshape(*grid.shape[:2], -1)
    picture.view(grid.dtype)[:] = grid
    return picture[..., :3] if photo.ndim == 3 else picture[..., 0]
