"""Reading an `.npz` file from anywhere: within a limit, and without running code from it."""

import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from palmaug.errors import PalmaugError

MAX_BYTES = 4 << 30


def read_archive(file: Path | BinaryIO, most_bytes: int) -> dict[str, np.ndarray]:
    """Its arrays, if they unpack to no more than `most_bytes`. The caller says which file an error is about."""
    if isinstance(file, Path) and not file.is_file():  # a pipe would block for ever
        raise PalmaugError("it is not a file" if file.exists() else "it does not exist")
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise ValueError(f"it unpacks to over {most_bytes:,} bytes")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name[:-4]: np.lib.format.read_array(archive.open(name), allow_pickle=False) for name in names}
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes
        pickled = "allow_pickle" in str(error)
        raise PalmaugError("an array holds Python objects, which could run code" if pickled else str(error)) from None
