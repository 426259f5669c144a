"""Where output may not go: among the photos, onto a set's own files, or over a file that palmaug did not make."""

import fnmatch
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from palmaug.errors import PalmaugError

SIGNATURE = "made by palmaug"  # near the start of each picture or page that palmaug may replace
SIGNATURE_BYTES, MAX_FIRST_LINE_BYTES = 512, 1 << 16  # a CSV table is signed at the end of its header
SET_FILES = ("manifest.json", "plan.json", "shard-*.h5", "splits")
SAMPLE_PHOTOS = 32  # looked for in each folder above an output


class Photo(Protocol):
    """What a manifest records of a photo: its path inside the source folder, and its content."""

    @property
    def path(self) -> str: ...
    @property
    def sha256(self) -> str | None: ...


def check_output(out: Path, *, src: Path | None = None, set: Path | None = None, photos: Sequence[Photo] = ()) -> None:
    """Refuse an output file or folder that lies in a source folder, or on the files of `set`, built or not.

    Give `src` where the source folder is known. A manifest does not record it, so otherwise give the manifest's
    sources as `photos`: a folder that holds one of them under its recorded path is a source folder.
    """
    if src is not None:
        check_outside(out, src)
    for folder in _folders_around(out):
        if any(_holds(folder, photo) for photo in photos[:: max(1, len(photos) // SAMPLE_PHOTOS)]):
            check_outside(out, folder)
    if set is not None and out.resolve().is_relative_to(set.resolve()):
        inside = out.resolve().relative_to(set.resolve()).parts
        if not inside or any(fnmatch.fnmatchcase(inside[0].lower(), pattern) for pattern in SET_FILES):
            raise PalmaugError(f"{out} belongs to the set {set}; choose another name")


def check_outside(out: Path, src: Path) -> None:
    if src.exists() and any(folder.samefile(src) for folder in _folders_around(out)):
        raise PalmaugError(f"{out} lies inside the source folder {src}, which palmaug never writes to; choose another")


def check_replaceable(path: Path) -> None:
    """A picture or page may replace only one that bears palmaug's signature."""
    if path.is_file():
        with path.open("rb") as file:
            signed = file.readline(MAX_FIRST_LINE_BYTES) + file.read(SIGNATURE_BYTES)
            if signed.startswith(b"%PDF"):  # it is signed at its end
                file.seek(max(path.stat().st_size - SIGNATURE_BYTES, 0))
                signed = file.read()
        if SIGNATURE.encode() in signed:
            return
    if os.path.lexists(path):
        raise PalmaugError(f"{path} exists and palmaug did not make it; choose another name")


def _folders_around(out: Path) -> list[Path]:
    """The existing folders that `out` is or lies in, both as it is written and with its links followed."""
    spellings = Path(os.path.normpath(out.absolute())), out.resolve()
    folders = dict.fromkeys(folder for path in spellings for folder in (path, *path.parents))
    return [folder for folder in folders if folder.is_dir()]


def _holds(folder: Path, photo: Photo) -> bool:
    file = folder / os.fsdecode(photo.path.encode("utf-8", "surrogateescape"))  # in any locale
    try:
        if not (file.is_relative_to(folder) and file.is_file()):  # on Windows, a path may name another drive
            return False
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == photo.sha256
    except OSError:
        return False
