"""Making batches on several threads, in their order. The kernels release the GIL."""

import itertools
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from palmaug.errors import PalmaugError

MAX_DEFAULT_THREADS = 4  # more would mostly wait for the GIL, and take cores from the training

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(asked: int | None, renders: bool) -> int:
    """As asked, or as many as help: one for stored images, and one in a DataLoader's worker, which is a daemon."""
    if asked is not None:
        if asked < 1:
            raise PalmaugError(f"threads is {asked}; give at least 1")
        return asked
    if not renders or multiprocessing.current_process().daemon:
        return 1
    import joblib

    return min(joblib.cpu_count(), MAX_DEFAULT_THREADS)


def map_ahead(function: Callable[[Item], Result], items: Iterator[Item], threads: int) -> Iterator[Result]:
    """Like `map`, but with several threads, each works one item ahead of the caller."""
    # The caller makes the first result itself: that loads the kernels, and a mere peek starts no thread.
    yield from map(function, items if threads == 1 else itertools.islice(items, 1))
    with ThreadPoolExecutor(threads) as pool:
        coming = deque(pool.submit(function, item) for item in itertools.islice(items, threads))
        while coming:
            coming.extend(pool.submit(function, item) for item in itertools.islice(items, 1))
            yield coming.popleft().result()
