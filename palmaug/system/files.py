"""Single files: reading them within limits, and writing them whole or not at all."""

import contextlib
import json
import os
import uuid
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from palmaug.errors import PalmaugError
from palmaug.system.signals import exit_on_termination

T = TypeVar("T")
StrPath = str | os.PathLike[str]

MAX_JSON_BYTES = 1 << 30
PARTIAL = ".palmaug-partial"  # ends the name of whatever is still being written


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
    text = read_text(path, what, MAX_JSON_BYTES)
    try:
        if "\\udc" in text:  # see `to_json`
            return msgspec.convert(json.loads(text), kind, str_keys=True)
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise PalmaugError(f"{what} {path} is not valid: {_plain(error)}") from None


def checked(value: Any, kind: type[T], what: str) -> T:
    """Turn plain dicts, lists and numbers into `kind`, or say which of them is wrong."""
    try:
        return msgspec.convert(_without_numpy(value), kind)
    except msgspec.ValidationError as error:
        raise PalmaugError(f"{what}: {_plain(error)}") from None


def _without_numpy(value: Any) -> Any:
    """A NumPy scalar as Python's own, alone or as the value of an option."""
    if isinstance(value, dict):
        return {name: each.item() if getattr(each, "ndim", None) == 0 else each for name, each in value.items()}
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _plain(error: Exception) -> str:
    return str(error).replace("Object contains unknown field", "unknown key").replace("`$.", "`")


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"
    except UnicodeEncodeError:  # a path in another encoding holds lone surrogates, which only `json` can escape
        return json.dumps(msgspec.to_builtins(value), indent=1).encode() + b"\n"


def partial_name(path: Path) -> Path:
    """A name beside `path` that no other writer, here or on another machine, will choose."""
    return path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex[:12]}{PARTIAL}")


def publish(partial: Path, path: Path) -> None:
    """Give a written file its final name, once it and then the name are on disk."""
    _sync(partial, os.O_RDWR)  # Windows syncs only what is open for writing
    partial.replace(path)
    with contextlib.suppress(OSError):  # Windows and some network file systems cannot sync a folder
        _sync(path.parent, os.O_RDONLY)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@exit_on_termination()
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


def in_units(size: int) -> str:
    power = min(max((len(str(size)) - 1) // 3, 1), 4)
    return f"{size / 1000**power:.1f} {'kMGT'[power - 1]}B"
