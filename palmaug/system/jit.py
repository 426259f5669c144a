"""How palmaug compiles its kernels, and caches them."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable


def kernel(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    """Compile on first use: serial, without the GIL, and cached wherever Numba can write."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    with contextlib.suppress(RuntimeError):  # a read-only install with no writable home
        compiled._cache = _Cache(function)  # what `cache=True` does, with Numba's own class
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that neither makes nor returns an array. It need not count references, which slows every slice."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, compiled into it. A real call would keep a loop from being vectorised."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


@functools.cache
def _package_digest() -> str:
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("[!.]*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


class _NamedByPackage(CompileResultCacheImpl):
    """Numba watches a kernel's own file, but compiles in what it uses from other files too."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{_package_digest()}"


class _Cache(FunctionCache):
    """A cache that only ever saves time: a kernel that cannot be loaded or saved is compiled."""

    _impl_class = _NamedByPackage

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            rtsys.initialize(context)  # Numba's own method also imports all that compiling needs, which is slow
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        base = self._impl.filename_base
        with contextlib.suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, result)
            for file in Path(self.cache_path).glob(f"{base.rpartition('.')[0]}.*.nb[ic]"):
                if not file.name.startswith(base):  # compiled from earlier sources
                    file.unlink()
