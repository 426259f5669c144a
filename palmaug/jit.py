"""The one way in which palmaug compiles a kernel."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use: serial, without the GIL, and cached wherever Numba can write."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # a read-only install with no writable home
        return numba.njit(function, nogil=True, error_model="numpy")
