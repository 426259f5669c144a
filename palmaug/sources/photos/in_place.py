"""Pillow's pixels as an array, where they lie. For a phone photo, `np.asarray` takes as long as decoding.

Pillow lends its memory through Arrow's C data interface, whose layout is frozen.
"""

import ctypes
from types import SimpleNamespace

import numpy as np
from PIL import Image

BLOCK_BYTES = 1 << 30  # Pillow lends only an image that lies in one block, and takes no more of it than it needs
KEPT_BLOCKS = 2  # fresh memory for a large photo takes the system half as long as decoding it


class _ArrowArray(ctypes.Structure):
    """The first fields of one."""


_ArrowArray._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_ArrowArray))),
]
_in_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_ArrowArray), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def load_in_place(image: Image.Image) -> np.ndarray:
    """Decode an opened grey or RGB JPEG. An RGB pixel lies in four bytes, so the array is a view that skips one."""
    Image.core.set_alignment(1)  # no gap between lines
    Image.core.set_block_size(BLOCK_BYTES)
    Image.core.set_blocks_max(max(Image.core.get_blocks_max(), KEPT_BLOCKS))
    _, capsule = image.__arrow_c_array__()
    array = _in_capsule(capsule, b"arrow_array").contents
    values = array.children[0].contents if array.n_children else array
    layout = {"version": 3, "typestr": "|u1", "shape": (values.length,), "data": (values.buffers[1], False)}
    memory = np.asarray(SimpleNamespace(__array_interface__=layout, owner=capsule))
    pixels = memory.reshape(image.height, image.width, -1)
    return pixels[..., 0] if image.mode == "L" else pixels[..., :3]
