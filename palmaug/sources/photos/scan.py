"""Listing and hashing the image files under a folder."""

import hashlib
import os
import stat
from collections import deque
from collections.abc import Callable, Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from palmaug.errors import PalmaugError
from palmaug.progress import Progress

T = TypeVar("T")

MAX_PHOTOS = 300_000
MAX_FILE_BYTES = 1 << 30
CAMERA_RAW = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".raw")
# Also those that palmaug cannot decode, so that they are reported and not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".jp2"),
    *(".pgm", ".ppm", ".pnm", ".heic", ".heif", ".hif", ".avif", ".jxl", *CAMERA_RAW),
)
READ_THREADS, READ_BATCH = 4, 64  # enough reads in flight for a network disk


def find_photos(src: Path, also: Container[str] = ()) -> dict[str, Path]:
    """Each image file by its relative path, sorted, and `also` the files of these names.

    Links are followed, and every folder is read once.
    """
    if not src.is_dir():
        raise PalmaugError(f"the source {src} {'is not a folder' if src.exists() else 'does not exist'}")
    root = src.resolve()
    found, seen, folders = {}, set(root.parents), deque([(root, "")])
    while folders:
        folder, prefix = folders.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            raise PalmaugError(f"cannot read the folder {folder}: {error.strerror}") from None
        for entry in entries:
            name = prefix + os.fsencode(entry.name).decode("utf-8", "backslashreplace")
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                if not entry.name.startswith((".", "__MACOSX", "@eaDir")):
                    # Links wait until last, so that a folder keeps its own name.
                    (folders.append if entry.is_symlink() else folders.appendleft)((folder / entry.name, name + "/"))
            elif entry.name in also or (entry.name.lower().endswith(SUFFIXES) and not entry.name.startswith("._")):
                found[name] = folder / entry.name
        if len(found) > MAX_PHOTOS:
            raise PalmaugError(f"{src} holds more than {MAX_PHOTOS:,} photos, the limit for one set; pass a part of it")
    if all(file.name in also for file in found.values()):
        raise PalmaugError(f"no photos under {src}; palmaug reads JPEG, PNG, BMP, TIFF, WebP and HEIC files, unpacked")
    return dict(sorted(found.items()))


def hash_files(files: Sequence[Path], progress: Progress) -> list[str | OSError]:
    """Each file's SHA-256, or why it cannot be read."""
    return read_files(files, lambda data: hashlib.sha256(data).hexdigest(), progress)


def read_files(files: Sequence[Path], look: Callable[[bytes], T], progress: Progress) -> list[T | OSError]:
    """What `look` makes of each file's bytes, or why they cannot be read."""

    def read_one(file: Path) -> T | OSError:
        try:
            return look(_read(file))
        except OSError as error:
            return error

    results: list[T | OSError] = []
    batches = (files[start : start + READ_BATCH] for start in range(0, len(files), READ_BATCH))
    with ThreadPoolExecutor(READ_THREADS) as pool:
        for batch in pool.map(lambda batch: [read_one(file) for file in batch], batches):
            results += batch
            progress("reading", len(results), len(files))
    return results


def read_photo(file: Path, sha256: str | None) -> bytes:
    """The file's bytes, which must still be those that were hashed."""
    advice = "put it back and run the same command again"
    try:
        data = _read(file)
    except OSError as error:
        raise PalmaugError(f"{file} can no longer be read ({error.strerror}); {advice}") from None
    if hashlib.sha256(data).hexdigest() != sha256:
        raise PalmaugError(f"{file} changed while palmaug was running; {advice}")
    return data


def _read(file: Path) -> bytes:
    state = file.stat()
    if state.st_size > MAX_FILE_BYTES:
        raise OSError(0, f"the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
    if not stat.S_ISREG(state.st_mode):
        raise OSError(0, "not a regular file")
    with file.open("rb", buffering=0) as opened:
        return opened.readall()
