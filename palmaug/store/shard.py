"""The HDF5 structure of a shard, which is laid around pixels that are on disk already.

Until its last photo is cropped nobody knows how many images a shard has, and its labels depend on the shards before
it. So a job writes the pixels alone, and `seal` adds the rest. Ctrl-C waits while h5py works, as it can leave
one of its objects half made.
"""

import functools
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import h5py
import msgspec
import numpy as np

from palmaug.errors import PalmaugError
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan, Shard, fingerprint
from palmaug.store.shard_checks import frame_digest
from palmaug.system.pixel_writer import BLOCK
from palmaug.system.signals import uninterrupted

SURROUNDINGS, THUMBNAILS = "surroundings", "thumbnails"


class _SeemsEmpty(io.FileIO):
    """HDF5 starts a new structure only in a file of length 0."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset, os.SEEK_SET if whence == os.SEEK_END else whence)


def _start(file: io.IOBase, shape: tuple[int, ...], digest: str) -> h5py.File:
    """A new HDF5 file whose `/images` has its place but is not written."""
    shard = h5py.File(file, "w", alignment_threshold=1, alignment_interval=BLOCK)
    shard.attrs["digest"] = np.bytes_(digest)  # before the pixels, where opening a set looks for it
    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    layout.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    layout.set_obj_track_times(False)
    h5py.h5d.create(shard.id, b"images", h5py.h5t.STD_U8LE, h5py.h5s.create_simple(shape), layout)
    return shard


@functools.cache
@uninterrupted()
def pixel_offset() -> int:
    """Where this HDF5 library puts the pixels, however many they are."""
    with _start(io.BytesIO(), (1, 1, 1), fingerprint([])) as shard:
        return int(shard["images"].id.get_offset())


@uninterrupted()
def seal(
    path: Path, plan: Plan, indices: Sequence[int], sources: Sequence[Source], extras: Mapping[str, np.ndarray]
) -> None:
    """Make a shard of the file at `path`, which holds the pixels of `sources` from `pixel_offset()` on.

    `extras` are further datasets, with a row for each photo.
    """
    used = [(index, source.label) for index, source in zip(indices, sources, strict=True) if source.ok]
    stored = plan.stored_per_photo
    source, labels = np.repeat(np.array(used, "<i4"), stored, axis=0).T
    with (
        _SeemsEmpty(path, "r+") as file,
        _start(file, (len(labels), *plan.recipe.roi.shape), fingerprint(sources)) as shard,
    ):
        if shard["images"].id.get_offset() != pixel_offset():
            raise PalmaugError(f"HDF5 {h5py.version.hdf5_version} lays files out in an unknown way; try another h5py")
        variant = np.tile(np.arange(stored, dtype="<i4"), len(used))
        record = np.frombuffer(msgspec.json.encode([with_findings(each, None) for each in sources]), np.uint8)
        datasets = {"labels": labels, "source": source, "variant": variant, "record": record, **extras}
        for name, values in datasets.items():
            shard.create_dataset(name, data=values, track_times=False)


def with_findings(source: Source, planned: Source | None) -> Source:
    """A shard's record leaves out what is found only after it is sealed. The plan has that."""
    return source.having(**{name: planned and getattr(planned, name) for name in ("copy_of", "twin_of", "finding")})


@uninterrupted()
def recall(path: Path) -> tuple[Shard, list[Source]]:
    """A sealed shard's entry for the manifest, and what became of its sources."""
    with path.open("rb") as file, h5py.File(file, "r") as shard:
        images, sources = shard["images"], msgspec.json.decode(shard["record"][:].tobytes(), type=list[Source])
        count, offset, pixels = len(images), int(images.id.get_offset()), int(images.size)
        surroundings = int(shard[SURROUNDINGS].id.get_offset()) if SURROUNDINGS in shard else None
    frame = frame_digest(path, offset, pixels)
    return Shard(path.name, count, path.stat().st_size, offset, fingerprint(sources), frame, surroundings), sources


@uninterrupted()
def read_thumbnails(path: Path) -> np.ndarray:
    """Of a shard's photos."""
    with path.open("rb") as file, h5py.File(file, "r") as shard:
        return shard[THUMBNAILS][:]
