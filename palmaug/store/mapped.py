"""Reading stored pixels: all shards of a set mapped side by side, so that one indexing gathers a batch."""

import ctypes
import mmap
import os
import resource
from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.store.manifest import Manifest
from palmaug.store.verification import REMEDY, glance

MAP_FIXED = 0x10  # on Linux, macOS and the BSDs
COLD_ONE_IN = 64  # waiting for one image costs about as much as asking ahead for this many

# Python's own mmap holds a descriptor for each file, and a set may have more shards than a process may open files.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64]


def check_shards(folder: Path, manifest: Manifest) -> None:
    for shard in manifest.shards:
        if fault := glance(folder, shard):
            raise PalmaugError(f"{folder / shard.file} {fault}; {REMEDY}")


class Mapped:
    """The stored images of a set, by photo (counted among those in the set) and variant."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        check_shards(folder, manifest)
        self._size = manifest.recipe.roi.size
        self._image_bytes, photo_bytes = self._size**2, manifest.photo_bytes
        places = np.cumsum([0, *(shard.bytes + -shard.bytes % mmap.PAGESIZE for shard in manifest.shards)]).tolist()
        self._space = mmap.mmap(-1, places[-1], mmap.MAP_PRIVATE, mmap.PROT_READ)  # addresses alone; it takes no memory
        # An image starts at every byte of this array, whatever gaps lie between the shards.
        self._images = np.ndarray(
            places[-1] - self._image_bytes + 1, f"V{self._image_bytes}", self._space, strides=(1,)
        )
        self._bytes = np.frombuffer(self._space, np.uint8)
        starts = []
        for shard, place in zip(manifest.shards, places, strict=False):
            _map(folder / shard.file, shard.bytes, self._images.ctypes.data + place)
            starts.append(place + shard.offset + np.arange(0, shard.images * self._image_bytes, photo_bytes))
        self._starts = np.concatenate(starts)
        self._space.madvise(mmap.MADV_RANDOM)  # read-ahead would fetch dozens of images for each one wanted
        self._cold = True

    def gather(self, photos: np.ndarray, variants: np.ndarray | int) -> np.ndarray:
        """A new (n, size, size) array."""
        starts = self._starts[photos] + variants * self._image_bytes
        before = _pages_read()
        if self._cold:  # ask for all at once, so that the disk has many reads in flight
            for start in starts.tolist():
                lead = start % mmap.PAGESIZE
                self._space.madvise(mmap.MADV_WILLNEED, start - lead, lead + self._image_bytes)
        self._bytes[starts]  # touching them all first lets the CPU look up their pages side by side
        images = self._images[starts]
        self._cold = (_pages_read() - before) * COLD_ONE_IN > len(starts)
        return images.view(np.uint8).reshape(-1, self._size, self._size)


def _map(path: Path, length: int, address: int) -> None:
    with path.open("rb", buffering=0) as file:
        if _libc.mmap(address, length, mmap.PROT_READ, mmap.MAP_SHARED | MAP_FIXED, file.fileno(), 0) != address:
            raise PalmaugError(f"cannot map {path} into memory: {os.strerror(ctypes.get_errno())}")


def _pages_read() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return max(usage.ru_inblock * 512 // mmap.PAGESIZE, usage.ru_majflt)
