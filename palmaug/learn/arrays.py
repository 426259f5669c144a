"""A model's arrays in one `.npz` file, which is checked on reading and never unpickled."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.store.manifest import digest
from palmaug.system.archives import MAX_BYTES, read_archive
from palmaug.system.files import read_bytes, write_atomic

Arrays = dict[str, np.ndarray]


def write_arrays(path: Path, arrays: Arrays) -> str:
    """Write the file whole or not at all, and return its digest."""
    buffer = io.BytesIO()
    np.savez(buffer, **{name: np.asarray(array, order="C") for name, array in arrays.items()})  # type: ignore[arg-type]
    if buffer.tell() > MAX_BYTES:
        raise PalmaugError(f"{path} would pass the limit of {MAX_BYTES >> 30} GiB; choose a smaller model")
    write_atomic(path, data := buffer.getvalue())
    return digest(data)


def read_arrays(path: Path, expected_digest: str) -> Arrays:
    """The arrays of `write_arrays`. The caller says which file an error is about."""
    data = read_bytes(path, "the file", MAX_BYTES)
    if digest(data) != expected_digest:
        raise PalmaugError("the file has changed since it was written")
    try:
        arrays = read_archive(io.BytesIO(data), most_bytes=len(data))  # it is written uncompressed
        if not all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()):
            raise PalmaugError("an array holds something else than finite numbers")
    except PalmaugError as error:
        raise PalmaugError(f"the file is not an archive of plain arrays ({error})") from None
    return arrays


def expect(arrays: Arrays, name: str, shape: tuple[int | None, ...], dtype: Any) -> np.ndarray:
    """`arrays[name]` if it has that type and shape, where None is any length but 0."""
    if (array := arrays.get(name)) is None:
        raise PalmaugError(f"the array {name!r} is missing")
    fits = array.ndim == len(shape) and all(
        have > 0 if want is None else have == want for have, want in zip(array.shape, shape, strict=True)
    )
    if not fits or array.dtype != dtype:
        raise PalmaugError(f"the array {name!r} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}")
    return array


def expect_classes(arrays: Arrays, count: int, palms: int) -> np.ndarray:
    """`arrays["classes"]` if it is `count` int64 classes below `palms`."""
    classes = expect(arrays, "classes", (count,), np.int64)
    if classes.min() < 0 or classes.max() >= palms:
        raise PalmaugError(f"the array 'classes' names classes outside 0 to {palms - 1}")
    return classes
