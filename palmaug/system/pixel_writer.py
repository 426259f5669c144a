"""Streaming pixels into a file at the disk's own speed.

The page cache would cost a copy and much CPU time, so writes bypass it where the system allows. They run on a second
thread, which lets the disk work while the next photo is searched.
"""

import contextlib
import errno
import mmap
import os
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np

BLOCK = 4096  # bytes; direct writes start and end on multiples of it
LEAST_WRITE = 1 << 20  # bytes
QUEUE_BYTES = 96 << 20  # may wait for the disk, which stalls whenever another shard is synced

_spare: deque[np.ndarray] = deque()  # the last writer's buffers. Fresh memory for each shard slows a build by a tenth


class PixelWriter:
    """Appends up to `count` pieces of `piece` bytes to a new file, from `offset` on. It does not sync the file."""

    def __init__(self, path: Path, offset: int, piece: int, count: int) -> None:
        self._piece, self._filled = piece, 0
        self._writes: deque[tuple[Future[None], np.ndarray]] = deque()
        self._buffer = self._free_buffer()
        self._thread = ThreadPoolExecutor(1)
        self._file = path.open("xb", buffering=0)
        self._file.seek(offset)
        if sys.platform == "linux":
            with contextlib.suppress(OSError):  # the file system has no direct writes; a full disk shows later
                self._bypass_cache(True)
                os.posix_fallocate(self._file.fileno(), 0, offset + piece * count)

    def next_piece(self) -> np.ndarray:
        """Memory to fill with the next piece. It is the caller's until the next call."""
        if self._filled >= LEAST_WRITE:
            whole = self._filled - self._filled % BLOCK
            rest = self._buffer[whole : self._filled].copy()
            self._send(whole)
            self._buffer, self._filled = self._free_buffer(), len(rest)
            self._buffer[: len(rest)] = rest
        self._filled += self._piece
        return self._buffer[self._filled - self._piece : self._filled]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type | None, *details: object) -> None:
        try:
            if error is None:
                self._buffer[self._filled : self._filled + BLOCK] = 0
                self._send(self._filled + -self._filled % BLOCK)
                for write, _ in self._writes:
                    write.result()
                _spare.extend(buffer for _, buffer in self._writes if len(buffer) <= QUEUE_BYTES)
        finally:
            self._thread.shutdown(cancel_futures=True)
            self._file.close()

    def _free_buffer(self) -> np.ndarray:
        length = self._piece + LEAST_WRITE + BLOCK
        if self._writes and (self._writes[0][0].done() or len(self._writes) * length > QUEUE_BYTES):
            write, buffer = self._writes.popleft()
            write.result()
            return buffer
        with contextlib.suppress(IndexError):  # none is left; those of another length are let go
            while len(buffer := _spare.pop()) != length:
                pass
            return buffer
        memory = mmap.mmap(-1, length, access=mmap.ACCESS_COPY)  # page-aligned, as direct writes need
        if sys.platform == "linux":
            with contextlib.suppress(OSError):  # large pages are quicker to get and to write from
                memory.madvise(mmap.MADV_HUGEPAGE)
        return np.frombuffer(memory, np.uint8)

    def _send(self, length: int) -> None:
        self._writes.append((self._thread.submit(self._write, self._buffer[:length]), self._buffer))

    def _write(self, data: np.ndarray) -> None:
        while len(data):
            try:
                written = os.write(self._file.fileno(), data.data)
            except OSError as error:  # some file systems take the flag and then refuse the write
                if error.errno != errno.EINVAL:
                    raise
                self._bypass_cache(False)
                written = os.write(self._file.fileno(), data.data)
            data = data[written:]

    def _bypass_cache(self, bypass: bool) -> None:
        if sys.platform == "linux":
            import fcntl

            fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_DIRECT if bypass else 0)
