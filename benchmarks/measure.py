"""Timing a whole command, with the memory of all its processes."""

import contextlib
import subprocess
import sys
import threading
import time

import psutil

PALMAUG = [sys.executable, "-m", "palmaug"]
POLL_SECONDS = 0.1


def measure(*command):
    """Wall seconds, and the peak of the summed resident memory in MB."""
    peak, started = 0, time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    ended = threading.Event()

    def watch():
        nonlocal peak
        while not ended.wait(POLL_SECONDS):
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))

    threading.Thread(target=watch).start()
    status, seconds = process.wait(), time.perf_counter() - started
    ended.set()
    if status:
        sys.exit(f"failed: {command}")
    return seconds, peak / 1e6
