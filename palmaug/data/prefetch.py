"""Making batches ahead, in their order: small ones several to a call, and calls on several threads."""

import functools
import itertools
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from palmaug.data.batch import Batch
from palmaug.data.catalogue import Catalogue
from palmaug.data.order import Order
from palmaug.data.selection import firsts
from palmaug.errors import PalmaugError

MAX_DEFAULT_THREADS = 4  # more would mostly wait for the GIL, and take cores from the training
CALL_BYTES = 2 << 20  # of images made in one call; beside the kernels' work on these, Python's share is small

Take = Callable[[np.ndarray], Batch]


class Prefetch:
    """Stored images are read as they are asked for, unless `threads` says otherwise."""

    def __init__(self, catalogue: Catalogue, order: Order, threads: int | None) -> None:
        if threads is not None and threads < 1:
            raise PalmaugError(f"threads is {threads}; give at least 1")
        renders = catalogue.renders(order.fresh)
        batch_bytes = max(order.width, 1) * catalogue.views[0].recipe.roi.image_bytes
        self._threads = threads or (_default_threads() if renders else 1)
        self._batches_a_call = max(CALL_BYTES // batch_bytes, 1) if renders else 1

    def read(self, take: Take, batches: Iterator[np.ndarray]) -> Iterator[Batch]:
        """What `map(take, batches)` gives."""
        # The caller makes the first batch itself: that loads the kernels, and a mere peek starts no thread.
        yield from map(take, batches if self._threads == self._batches_a_call == 1 else itertools.islice(batches, 1))
        groups = iter(lambda: list(itertools.islice(batches, self._batches_a_call)), [])
        calls = (functools.partial(_take_together, take, group) for group in groups)
        if self._threads == 1:
            for call in calls:
                yield from call()
            return
        with ThreadPoolExecutor(self._threads) as pool:  # the kernels release the GIL
            coming = deque(map(pool.submit, itertools.islice(calls, self._threads)))
            while coming:
                coming.extend(map(pool.submit, itertools.islice(calls, 1)))
                yield from coming.popleft().result()


def _default_threads() -> int:
    if multiprocessing.current_process().daemon:  # a DataLoader's worker, which has others beside it
        return 1
    import joblib

    return int(min(joblib.cpu_count(), MAX_DEFAULT_THREADS))


def _take_together(take: Take, batches: list[np.ndarray]) -> list[Batch]:
    whole = take(np.concatenate(batches))
    spans = itertools.starmap(slice, itertools.pairwise(firsts([len(batch) for batch in batches]).tolist()))
    return [Batch(whole.images[s], whole.labels[s], whole.source[s], whole.variant[s], whole.salt) for s in spans]
