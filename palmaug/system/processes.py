"""Worker processes that leave Ctrl-C to their parent and never outlive it."""

import atexit
import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

from palmaug.system.signals import uninterrupted

ORPHAN_POLL_SECONDS = 0.1
OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextlib.contextmanager
def starting_workers() -> Iterator[None]:
    """Ctrl-C waits until this block ends, and on POSIX the processes started in it never see one."""
    with uninterrupted(), contextlib.ExitStack() as restore:
        if sys.platform != "win32":
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # else the first start of a process does this, and unblocks the signal
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def follow(parent: int) -> None:
    """Call this in a new worker. If its parent were killed, it would else go on writing, and then idle for minutes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def collect_rarely() -> None:
    """For a process of palmaug's own. Imports make many objects and no garbage, so searching them only takes time."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _exit_after(parent: int) -> None:
    if sys.platform == "win32":  # there a process keeps the id of its dead parent
        import _winapi

        with contextlib.suppress(OSError):  # dead already
            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(ORPHAN_POLL_SECONDS)
    os._exit(1)
