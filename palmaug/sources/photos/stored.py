"""A decoded photo as it lies in memory. Code that reads a large photo works there, and turns only its small result."""

from typing import NamedTuple

import numpy as np


class Stored(NamedTuple):
    block: np.ndarray  # contiguous, (rows, columns, channels); a fourth channel is only padding
    transposed: bool
    flips: tuple[slice, slice]

    def upright(self, picture: np.ndarray) -> np.ndarray:
        """A view of the block, or of a picture made from it, turned as the photo is."""
        return (picture.swapaxes(0, 1) if self.transposed else picture)[self.flips]


def as_stored(photo: np.ndarray) -> Stored:
    """Undo the view that `decode` gave. Any other grey or RGB array is copied if it must be."""
    down, across = (np.s_[:: -1 if stride < 0 else 1] for stride in photo.strides[:2])
    block, transposed = np.atleast_3d(photo)[down, across], abs(photo.strides[0]) < abs(photo.strides[1])
    block = block.swapaxes(0, 1) if transposed else block
    if isinstance(padded := photo.base, np.ndarray) and padded.shape[2:] == (4,):
        block = padded if padded[..., :3].__array_interface__ == block.__array_interface__ else block
    return Stored(np.ascontiguousarray(block), transposed, (down, across))
