"""What travels through a whole build: where it reads and writes, who does the work, and who is told how far it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from palmaug.pipeline.workers import Workers
from palmaug.progress import Progress
from palmaug.sources.source import Source
from palmaug.sources.survey import Survey

T = TypeVar("T")

TASK_PHOTOS = 32  # handed to a worker at a time, where no shard sets the number


class PhotoFile(NamedTuple):
    """Where a source lies on this machine. A converted copy has another hash than its source."""

    path: Path
    sha256: str | None


Files = dict[str, PhotoFile]  # by each source's path


@dataclass(frozen=True)
class Workspace:
    src: Path | None  # None for a set of generated palms alone
    files: Files
    out: Path
    workers: Workers
    progress: Progress

    def files_for(self, sources: Iterable[Source]) -> Files:
        """The share of `files` that a task on these sources needs."""
        return {source.path: self.files[source.path] for source in sources if source.ok and not source.synthetic}

    def run(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], *written: Path) -> Iterator[T]:
        """The results of the tasks, in order. The workers must see the source folder and what was `written`."""
        return self.workers.run(function, tasks, [*([self.src] if self.src else []), *written])


def files_of(found: Survey) -> Files:
    return {each.path: PhotoFile(file, each.sha256) for each, file in zip(found.sources, found.files, strict=True)}


def in_tasks(items: Sequence[T]) -> list[Sequence[T]]:
    return [items[start : start + TASK_PHOTOS] for start in range(0, len(items), TASK_PHOTOS)]
