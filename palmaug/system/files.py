"""Reading what users and strangers hand us, and writing so that nothing is lost or left half done."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from palmaug.errors import PalmaugError

T = TypeVar("T")
StrPath = str | os.PathLike[str]

MAX_JSON_BYTES = 256 << 20
PARTIAL = ".palmaug-partial"  # ends the name of whatever is still being written
SIGNATURE = "made by palmaug"  # near the start of each picture or page that palmaug may replace
SIGNATURE_BYTES = 512


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    if not path.is_file():  # a pipe would block for ever
        raise PalmaugError(f"{what} {path} {'is not a file' if path.exists() else 'does not exist'}")
    if path.stat().st_size > limit:
        raise PalmaugError(f"{what} {path} is over the limit of {limit >> 20} MiB")
    return path.read_bytes()


def read_text(path: Path, what: str, limit: int) -> str:
    try:
        return read_bytes(path, what, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise PalmaugError(f"{what} {path} is not UTF-8 text; save it as UTF-8") from None


def read_json(path: Path, kind: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(read_text(path, what, MAX_JSON_BYTES), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise PalmaugError(f"{what} {path} is not valid: {_plain(error)}") from None


def checked(value: Any, kind: type[T], what: str) -> T:
    """Turn plain dicts, lists and numbers into `kind`, or say which of them is wrong."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise PalmaugError(f"{what}: {_plain(error)}") from None


def _plain(error: Exception) -> str:
    return str(error).replace("Object contains unknown field", "unknown key").replace("`$.", "`")


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def partial_name(path: Path) -> Path:
    """A name beside `path` that no other writer, here or on another machine, will choose."""
    return path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex[:12]}{PARTIAL}")


def publish(partial: Path, path: Path) -> None:
    """Give a written file its final name, once it and then the name are on disk."""
    _sync(partial)
    partial.replace(path)
    with contextlib.suppress(OSError):  # some network file systems cannot sync a folder
        _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomic(path: Path, data: bytes) -> None:
    """Afterwards `path` holds all of `data` or what it held before, whatever happens."""
    partial = partial_name(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        publish(partial, path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def cannot_write(path: Path, error: OSError) -> PalmaugError:
    return PalmaugError(f"cannot write {path}: {error.strerror or error}; mend that and run the same command again")


def check_outside(out: Path, src: Path) -> None:
    if out.resolve().is_relative_to(src.resolve()):
        raise PalmaugError(f"{out} lies inside the source folder {src}, which palmaug never writes to; choose another")


def check_replaceable(path: Path) -> None:
    """A picture or page may replace only one that bears palmaug's signature."""
    if path.is_file():
        with path.open("rb") as file:
            if SIGNATURE.encode() in file.read(SIGNATURE_BYTES):
                return
    if os.path.lexists(path):
        raise PalmaugError(f"{path} exists and palmaug did not make it; choose another name")


def contents(folder: Path) -> list[str]:
    """The names in an output folder, less unfinished files and what desktops and file systems leave there."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise PalmaugError(f"{folder} is not a folder; choose a new or empty one")
    names = sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    return [name for name in names if not name.endswith(PARTIAL) and name not in (".DS_Store", "lost+found")]


def check_empty(folder: Path) -> None:
    if names := contents(folder):
        raise PalmaugError(f"{folder} already holds something else ({names[0]}); choose a new or empty folder")


def check_space(folder: Path, needed: int, advice: str) -> None:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise PalmaugError(
            f"too little disk space: {folder} needs {in_units(needed)}, {in_units(free)} is free; {advice}"
        )


def in_units(size: int) -> str:
    power = min(max((len(str(size)) - 1) // 3, 1), 4)
    return f"{size / 1000**power:.1f} {'kMGT'[power - 1]}B"


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Give a place to write to, whose files appear in the empty `folder` only if all goes well."""
    check_empty(folder)
    for stale in folder.glob(f".files.*{PARTIAL}"):
        shutil.rmtree(stale)
    staging = partial_name(folder / "files")
    try:
        staging.mkdir(parents=True)
        yield staging
        for path in staging.iterdir():
            path.rename(folder / path.name)
    except OSError as error:
        raise cannot_write(folder, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
