"""Output folders: one writer at a time, and nothing unfinished left behind."""

import contextlib
import itertools
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.system.files import PARTIAL, cannot_write, in_units, partial_name
from palmaug.system.signals import exit_on_termination, uninterrupted

LOCK = ".palmaug-lock"  # a regular file: on NFS and Lustre, a lock on a folder holds on one machine only
CLUTTER = (LOCK, ".DS_Store", "desktop.ini", "Thumbs.db", "lost+found")
WAIT_SECONDS, POLL_SECONDS = 10, 0.02


@contextlib.contextmanager
def lock_folder(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Create `folder` and be its only writer; a second one is refused, unless it chooses to `wait`.

    Unfinished files in it are removed before and after, also on Ctrl-C or SIGTERM. So is the folder itself, if it is
    new and stays empty. The lock dies with the process.
    """
    _check_folder(folder)
    if folder.exists() and not os.access(folder, os.W_OK):  # finished work can still be looked at
        yield
        return
    with exit_on_termination(), contextlib.ExitStack() as cleanup:
        with uninterrupted():
            new = list(itertools.takewhile(lambda path: not os.path.lexists(path), (folder, *folder.parents)))
            cleanup.callback(_release, folder, _acquire(folder, WAIT_SECONDS if wait else 0), new)
        sweep(folder)
        yield


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Lock the new or empty `folder` and give a place to write to, whose files appear in it only if all goes well."""
    check_empty(folder)  # before the lock too, which must not be written into someone else's folder
    with lock_folder(folder):
        check_empty(folder)
        staging = partial_name(folder / "files")
        try:
            staging.mkdir()
            yield staging
            with uninterrupted():
                for path in sorted(staging.iterdir(), key=Path.is_file):  # lists come after the folders that they list
                    path.replace(folder / path.name)
        except OSError as error:
            raise cannot_write(folder, error) from None


def contents(folder: Path) -> list[str]:
    """The names in an output folder, less unfinished files and what desktops and file systems leave there."""
    _check_folder(folder)
    names = sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    return [name for name in names if not name.endswith(PARTIAL) and name not in CLUTTER]


def check_empty(folder: Path) -> None:
    if names := contents(folder):
        raise PalmaugError(f"{folder} already holds something else ({names[0]}); choose a new or empty folder")


def check_space(folder: Path, needed: int, advice: str) -> None:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if 0 < free < needed:  # many FUSE mounts report 0; a disk that is really full says so at the first write
        raise PalmaugError(
            f"too little disk space: {folder} needs {in_units(needed)}, {in_units(free)} is free; {advice}"
        )


def sweep(folder: Path) -> None:
    """Remove the unfinished files and folders that lie directly in `folder`."""
    for partial in folder.glob(f".*{PARTIAL}"):
        with contextlib.suppress(OSError):
            shutil.rmtree(partial) if partial.is_dir() else partial.unlink()


def _check_folder(folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise PalmaugError(f"{folder} is not a folder; choose a new or empty one")


def _acquire(folder: Path, seconds: float) -> int:
    deadline = time.monotonic() + seconds
    while (descriptor := _try_lock(folder)) is None:
        if time.monotonic() >= deadline:
            raise PalmaugError(f"another palmaug command is writing to {folder}; wait for it, or choose another --out")
        time.sleep(POLL_SECONDS)
    return descriptor


def _try_lock(folder: Path) -> int | None:
    """The descriptor of the folder's lock file, locked; None if someone else holds it."""
    from filelock import lock_descriptor

    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise cannot_write(folder, error) from None
    try:
        # The file may be one that its holder has deleted since it was opened here.
        ours = lock_descriptor(descriptor, blocking=False) and os.path.samestat(
            os.fstat(descriptor), (folder / LOCK).stat()
        )
    except FileNotFoundError:
        ours = False
    except OSError:  # this file system has no locks, which must not make it useless
        ours = True
    if not ours:
        os.close(descriptor)
    return descriptor if ours else None


def _release(folder: Path, descriptor: int, new: list[Path]) -> None:
    with uninterrupted():
        sweep(folder)
        # POSIX must delete the file while it is locked, lest it be the next holder's by then. Windows cannot delete
        # a file that anyone has open, which has the same effect.
        if os.name == "nt":
            os.close(descriptor)
        with contextlib.suppress(OSError):
            (folder / LOCK).unlink()
        if os.name != "nt":
            os.close(descriptor)
        with contextlib.suppress(OSError):  # not empty
            for path in new:
                path.rmdir()
