"""Many files mapped read-only and seen as one array, so that one indexing gathers records from all of them."""

import contextlib
import ctypes
import errno
import math
import mmap
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.system.files import in_units

COLD_ONE_IN = 64  # waiting for one record costs about as much as asking ahead for this many


class Records:
    """Records of one shape, of uint8, that lie anywhere in `files`.

    A record is found by its place: `starts[file] + offset`, the offset being in bytes. Places hold in this process
    only, and nothing checks them: reading outside a file crashes the process. All `Records` of the same files share
    one mapping.
    """

    def __init__(self, files: Sequence[Path], shape: tuple[int, ...]) -> None:
        mapping = _shared_mapping(files)
        self.starts, self._shape, self._length = mapping.starts, shape, math.prod(shape)
        self._bytes = np.asarray(mapping)
        # A record begins at every byte of these two arrays. NumPy gathers faster from the one, and slices the other.
        count = len(self._bytes) - self._length + 1
        self._opaque = np.ndarray(count, f"V{self._length}", self._bytes, strides=(1,))
        self._shaped = np.ndarray((count, *shape), np.uint8, self._bytes, strides=(1, *np.empty(shape, "u1").strides))
        self._cold = True

    def one(self, place: int) -> np.ndarray:
        """A copy of one record."""
        return self._shaped[place].copy()

    def gather(self, places: np.ndarray) -> np.ndarray:
        """A new array of shape (len(places), *shape)."""
        with self._reading(places):
            self._bytes[places]  # touching them all first lets the CPU look up their pages side by side
            return self._opaque[places].view(np.uint8).reshape(-1, *self._shape)

    def in_place(self, places: np.ndarray) -> np.ndarray:
        """A read-only array that has each record at its place. These places have been read from the disk."""
        with self._reading(places):
            self._bytes[places[:, None] + np.arange(0, self._length, mmap.PAGESIZE)]
        return self._shaped

    @contextlib.contextmanager
    def _reading(self, places: np.ndarray) -> Iterator[None]:
        before = _pages_read()
        if self._cold:  # ask for all at once, so that the disk has many reads in flight
            _read_ahead((places + self._bytes.ctypes.data).tolist(), self._length)
        yield
        self._cold = (_pages_read() - before) * COLD_ONE_IN > len(places)

    def __reduce__(self) -> Any:
        raise TypeError("mapped files cannot be copied or pickled; map them again where they are needed")


class _Mapping:
    """To NumPy, the bytes from the lowest mapped address to the highest, with whatever gaps lie between the files."""

    def __init__(self, files: Sequence[Path], sizes: Sequence[int]) -> None:
        self._regions = []
        for path, size in zip(files, sizes, strict=True):
            try:
                with path.open("rb", buffering=0) as file:
                    self._regions.append(_Region(file.fileno(), size))
            except OSError as error:
                self._regions.clear()
                raise _cannot_map(path, sum(sizes), error) from None
        addresses = np.array([region.address for region in self._regions], np.int64)
        self.starts = addresses - addresses.min()
        span = int((self.starts + sizes).max())
        self.__array_interface__ = {
            "version": 3,
            "data": (int(addresses.min()), True),
            "shape": (span,),
            "typestr": "|u1",
        }


_mappings: "weakref.WeakValueDictionary[tuple[object, ...], _Mapping]" = weakref.WeakValueDictionary()


def _shared_mapping(files: Sequence[Path]) -> _Mapping:
    states = [path.stat() for path in files]
    key = (files[0].resolve(), *((each.st_ino, each.st_size, each.st_mtime_ns) for each in states))
    if (mapping := _mappings.get(key)) is None:
        mapping = _mappings[key] = _Mapping(files, [state.st_size for state in states])
    return mapping


def _cannot_map(path: Path, total: int, error: OSError) -> PalmaugError:
    if error.errno == errno.ENOMEM:
        return PalmaugError(
            f"cannot map {path.parent} into memory: it needs {in_units(total)} of address space, though no RAM; "
            "raise the limit (ulimit -v), or rebuild the set with --lazy, which is far smaller"
        )
    return PalmaugError(f"cannot map {path} into memory: {error.strerror or error}")


if sys.platform == "win32":

    class _Region:
        def __init__(self, descriptor: int, size: int) -> None:
            self._bytes = np.frombuffer(mmap.mmap(descriptor, size, access=mmap.ACCESS_READ), np.uint8)
            self.address = self._bytes.ctypes.data

    def _read_ahead(addresses: list[int], length: int) -> None:
        """Windows reads ahead as it sees fit."""

    def _pages_read() -> int:
        return 0

else:
    import resource

    # Python's own mmap holds a descriptor for each file, and a set may have more shards than a process may open files.
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.mmap.restype = ctypes.c_ssize_t
    _libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64]
    _libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    _libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]

    class _Region:
        def __init__(self, descriptor: int, size: int) -> None:
            # Private costs nothing where nobody writes, and FUSE mounts with direct_io refuse a shared mapping.
            self.address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_PRIVATE, descriptor, 0)
            if self.address == -1:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            weakref.finalize(self, _libc.munmap, self.address, size).atexit = False  # threads may still be reading
            _libc.madvise(self.address, size, mmap.MADV_RANDOM)  # else dozens of records are read for each one wanted

    def _read_ahead(addresses: list[int], length: int) -> None:
        for address in addresses:
            lead = address % mmap.PAGESIZE
            _libc.madvise(address - lead, lead + length, mmap.MADV_WILLNEED)

    def _pages_read() -> int:
        usage = resource.getrusage(resource.RUSAGE_SELF)
        return max(usage.ru_inblock * 512 // mmap.PAGESIZE, usage.ru_majflt)
