"""A kernel works on some lines at a time, as one long loop over scratch that stays in the nearest cache."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic

from palmaug.system.jit import inlined

STRIP = 1024  # pixels, at most
CACHE_LINE = 64  # bytes


def scratch(dtype: type, *shape: int) -> np.ndarray:
    """An empty array that starts a cache line. A vector that straddles two takes twice as long to load."""
    length = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(length + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + length].view(dtype).reshape(shape)


def on_stack(dtype: type, count: int) -> Callable[[], np.ndarray]:
    """A function that gives a kernel so many values of scratch on its own stack, to be indexed like an array.

    The compiler knows that no array overlaps them. It must test that for all others, and the one in Numba before 0.62
    leaves a loop unvectorised if that takes many tests.
    """
    kind = numba.from_dtype(np.dtype(dtype))

    def reserve(context: Any, builder: Any, *_: Any) -> Any:
        room = alloca_once(builder, context.get_data_type(kind), count)
        room.align = CACHE_LINE
        return room

    return intrinsic(lambda _: (numba.types.CPointer(kind)(), reserve))


@inlined
def fill_ramp(across: int, down: int, size: int, ramp: np.ndarray) -> None:
    """`across * x + down * y` for each pixel of a strip whose lines have this size."""
    for x in range(size):
        ramp[x] = across * x
    done = size
    while done < len(ramp):  # doubling keeps the loops long
        rest, rise = ramp[done : 2 * done], np.int32(down * (done // size))
        for k in range(len(rest)):
            rest[k] = ramp[k] + rise
        done *= 2
