"""Where jobs run: joblib's processes, a Dask cluster, or whatever the caller's `joblib.parallel_config` names."""

import contextlib
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import joblib

from palmaug.errors import PalmaugError
from palmaug.system.processes import collect_rarely, follow, starting_workers
from palmaug.system.signals import uninterrupted
from palmaug.version import VERSION

MAX_DEFAULT_JOBS = 8  # more than fill a disk; each takes some 200 MB
CONNECT_SECONDS, WORKER_SECONDS = 5, 10
QUEUE_SECONDS = 0.05  # the workers are busy meanwhile


class Workers:
    """`jobs` local processes, or the workers of the Dask `scheduler`."""

    def __init__(self, jobs: int | None, scheduler: str | None, tasks: int) -> None:
        if jobs is not None and (jobs == 0 or jobs < -1):
            raise PalmaugError(f"jobs is {jobs}; give a number from 1, or -1 for every core")
        self._jobs, self._scheduler, self._tasks = jobs, scheduler, tasks
        self._exits = contextlib.ExitStack()
        self._client: Any = None

    def __enter__(self) -> "Workers":
        if self._scheduler:
            self._client = self._exits.enter_context(_connect(self._scheduler))
            self._exits.enter_context(joblib.parallel_config(backend="dask"))
        backend, configured = joblib.parallel.get_active_backend()
        self._local = isinstance(backend, joblib.parallel.LokyBackend)
        if self._local:
            wanted = self._jobs or configured or min(joblib.cpu_count(), MAX_DEFAULT_JOBS)
            self.count = max(1, min(joblib.effective_n_jobs(wanted), self._tasks))
        else:
            self.count = joblib.effective_n_jobs(self._jobs or configured or -1)
        self._streams = backend.supports_return_generator
        return self

    def __exit__(self, *error: Any) -> None:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that an error leaves undone
            self._exits.close()

    def run(
        self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], folders: Sequence[Path]
    ) -> Iterator[Any]:
        """Call `function` with each tuple of arguments on workers that see `folders`; yield the results in order."""
        expected = VERSION, [folder.resolve() for folder in folders]
        if self._client:
            _check_cluster(self._client, *expected)
        start = {"initializer": _start_worker, "initargs": (os.getpid(),)} if self._local else {}
        form = "generator" if self._streams else "list"
        # Entering it starts joblib's helper process but no worker. Started later, that helper would unblock Ctrl-C.
        with uninterrupted():
            parallel = self._exits.enter_context(joblib.Parallel(self.count, return_as=form, batch_size=1, **start))
        spawns = self._local and self.count > 1
        try:
            with starting_workers() if spawns else contextlib.nullcontext():
                results = parallel(joblib.delayed(_work)(expected, function, task) for task in tasks)
                if self._streams:
                    self._exits.callback(results.close)
                if spawns:  # joblib's thread dies of a KeyError if stopped with tasks that it has not queued yet
                    time.sleep(QUEUE_SECONDS)
            yield from results
        except BrokenExecutor:
            raise PalmaugError(
                "a worker died, perhaps short of memory; run the same command again, with fewer --jobs"
            ) from None


def _start_worker(parent: int) -> None:
    follow(parent)
    collect_rarely()
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # joblib limits the other libraries' threads itself


def _work(expected: tuple[str, list[Path]], function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
    _check_worker(*expected)
    return function(*task)


def _check_worker(version: str, folders: list[Path]) -> None:
    worker = f"a worker on {socket.gethostname()}"
    if version != VERSION:
        raise PalmaugError(f"{worker} has palmaug {VERSION}, not {version}; install the same version everywhere")
    for folder in folders:
        if not folder.exists():
            raise PalmaugError(f"{worker} cannot see {folder}; source and output must be on a shared file system")


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise PalmaugError('--scheduler needs Dask; in a clone of palmaug: pip install ".[cluster]"') from None
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError):
        raise PalmaugError(f"no Dask scheduler answers at {scheduler}; give one as tcp://HOST:PORT") from None
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise PalmaugError(f"the scheduler at {scheduler} has no workers; start `dask worker {scheduler}`") from None
    return client


def _check_cluster(client: Any, version: str, folders: list[Path]) -> None:
    """Ask every worker now, and not when a task happens to reach it."""
    try:
        client.run(_check_worker, version, folders)
    except (ImportError, AttributeError) as error:
        raise PalmaugError(f"a Dask worker lacks palmaug {version} ({error}); install it everywhere") from None
