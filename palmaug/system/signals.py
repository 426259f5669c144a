"""Stopping in good order on Ctrl-C, `kill` and a closed terminal."""

import _thread
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

# Unless a program handles them, these end Python at once, with no `finally` run. Windows has no SIGHUP.
TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
RESEND_SECONDS = 0.01

_replaced: list[tuple[int, Any]] = []  # signals and their earlier handlers


class Terminated(SystemExit):
    """The process was told to end. Its exit status is the one that a shell gives for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


@contextlib.contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise `Terminated` on a terminating signal, so that clean-up runs. A program's own handlers stay."""

    def terminate(number: int, frame: object) -> None:
        raise Terminated(number)

    with _handled([number for number in TERMINATING if signal.getsignal(number) == signal.SIG_DFL], terminate):
        yield


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and the terminating signals until this block ends."""
    received: list[int] = []
    try:
        with _handled([signal.SIGINT, *TERMINATING], lambda number, frame: received.append(number)):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


def resend_dropped_signal(dropped: "sys.UnraisableHookArgs") -> None:
    """A `sys.unraisablehook`. Python drops an exception that lands in a finaliser, and h5py runs many of those."""
    if isinstance(error := dropped.exc_value, KeyboardInterrupt | Terminated):
        number = error.number if isinstance(error, Terminated) else signal.SIGINT
        threading.Timer(RESEND_SECONDS, _thread.interrupt_main, (number,)).start()
    else:
        sys.__unraisablehook__(dropped)


@contextlib.contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # no other thread may set a handler, or runs one
        yield
        return
    depth = len(_replaced)
    try:
        for number in numbers:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):  # None: set from C, so it cannot be put back
                _replaced.append((number, signal.signal(number, handler)))
        yield
    finally:
        _restore(depth)


def _restore(depth: int = 0) -> None:
    while len(_replaced) > depth:
        signal.signal(*_replaced.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_restore)  # a forked worker must die when its pool terminates it
