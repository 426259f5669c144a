"""Named arrays in one `.npz` file. Reading never unpickles, and never allocates more than the file holds."""

import io
import zipfile
from pathlib import Path
from tokenize import TokenError

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.learn.model import Arrays
from palmaug.store.manifest import digest
from palmaug.system.files import write_atomic

MAX_BYTES = 4 << 30
NUMBER_KINDS = "biuf"
# What zipfile and NumPy's header parser raise on damaged bytes.
DAMAGE = (zipfile.BadZipFile, ValueError, TypeError, EOFError, RuntimeError, OverflowError, SyntaxError, TokenError)


def write_arrays(path: Path, arrays: Arrays) -> str:
    """Write the file whole or not at all, and return its digest."""
    buffer = io.BytesIO()
    np.savez(buffer, **{name: np.asarray(array, order="C") for name, array in arrays.items()})  # type: ignore[arg-type]
    if buffer.tell() > MAX_BYTES:
        raise PalmaugError(f"{path} would pass the limit of {MAX_BYTES >> 30} GiB; choose a smaller model")
    data = buffer.getvalue()
    write_atomic(path, data)
    return digest(data)


def read_arrays(path: Path, expected: str | None = None) -> Arrays:
    """The arrays of `write_arrays`. The caller says which file an error is about."""
    if not path.is_file():
        raise PalmaugError("the file is missing")
    if path.stat().st_size > MAX_BYTES:
        raise PalmaugError(f"the file passes the limit of {MAX_BYTES >> 30} GiB")
    data = path.read_bytes()
    if expected is not None and digest(data) != expected:
        raise PalmaugError("the file has changed since it was written")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            packed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
            if packed or sum(member.file_size for member in members) > len(data):
                raise ValueError("it unpacks to more than it holds")
            return {member.filename.removesuffix(".npy"): _parse(archive.read(member)) for member in members}
    except DAMAGE as error:
        raise PalmaugError(f"the file is not an archive of plain arrays ({error})") from None


def _parse(data: bytes) -> np.ndarray:
    # np.load would allocate whatever shape the header claims before it reads a byte.
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in NUMBER_KINDS:
        raise ValueError(f"an array holds {dtype} or is in Fortran order")
    array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).copy()
    if not np.isfinite(array).all():
        raise ValueError("an array holds numbers that are not finite")
    return array
