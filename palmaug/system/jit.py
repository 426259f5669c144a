"""How palmaug compiles its kernels."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use: serial, without the GIL, and cached wherever Numba can write."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # a read-only install with no writable home
        return numba.njit(function, nogil=True, error_model="numpy")


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper for a kernel's inner loop, where a real call would keep the loop from being vectorised."""
    return numba.njit(function, error_model="numpy", forceinline=True)
