"""Where a loader stands: which epoch its next pass gives, and how far the last one came."""

import itertools
import operator
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from palmaug.errors import PalmaugError

Item = TypeVar("Item")

Layout = dict[str, int]
"""All that decides which images the batches of an epoch hold. `batches` is their number on one rank."""


class Bookmark:
    """The next pass gives `epoch`, after its first `start` batches or those that a loaded state has consumed."""

    def __init__(self, epoch: int, start: int) -> None:
        self._loaded: dict[str, Any] = {}  # a state that the next pass resumes
        self._reached: tuple[int, int] | None = None  # the epoch of an unfinished pass, and its batches handed out
        self._first_counted: int | None = None  # the epoch that a framework's count of 0 stands for
        self._named = False  # whether the user has named the next pass's epoch
        self.read_elsewhere = False
        self.place(epoch, start)

    def name(self, epoch: int, start: int | None) -> None:
        """Like `place`, and a framework that counts the passes counts on from there."""
        self.place(epoch, start)
        self._named = True

    def place(self, epoch: int, start: int | None) -> None:
        """Without a `start`, a state that was loaded for this epoch still holds."""
        if start is not None or not self._loaded or epoch != self.epoch:
            self._move(operator.index(epoch), operator.index(start or 0))
        self._placed = self.epoch

    def load(self, state: Mapping[str, Any]) -> None:
        if not {"epoch", "consumed", "batches"} <= state.keys():
            raise PalmaugError("this is not a Loader's state; give what `loader.state_dict()` returned")
        self.place(state["epoch"], 0)
        self._loaded, self._named = dict(state), False

    def follow(self, count: int) -> None:
        """Go to the epoch that a framework names.

        Accelerate and Fabric count their passes from 0 in a resumed run too, so a count that begins at 0 begins
        where the user placed the loader.
        """
        if self._named:
            self._first_counted, self._named = self._placed - count, False
        elif self._first_counted is None:
            self._first_counted = self._placed if count == 0 else 0
        if self._first_counted + count != self.epoch:
            self._move(self._first_counted + count, 0)

    def skipped(self, layout: Layout) -> int:
        """How many batches the next pass leaves out."""
        state = self._loaded
        if not state or not state["consumed"]:
            return self.start
        if state["consumed"] == state["batches"]:
            return layout["batches"]
        for name in (*layout, "per_palm", "epochs"):
            if state.get(name) != layout.get(name):
                raise PalmaugError(
                    f"the state was saved in the middle of an epoch with {name}={state.get(name)}, and this loader "
                    f"has {layout.get(name)}; use the same, or go on to the next epoch with set_epoch({self.epoch + 1})"
                )
        return int(state["consumed"])

    def state(self, layout: Layout) -> dict[str, int]:
        if self.read_elsewhere:
            raise PalmaugError(
                "Accelerate reads this loader's batches itself, so only your loop knows how many it has consumed; "
                "save that number and the epoch, and resume with set_epoch(epoch, start=consumed) before `prepare`"
            )
        if self._loaded and not self._reached:
            return dict(self._loaded)
        epoch, consumed = self._reached or (self.epoch, self.start)
        return {"epoch": epoch, "consumed": consumed, **layout}

    def passing(self, batches: Iterator[Item], skipped: int) -> Iterator[Item]:
        """Hand out the next pass's batches. The bookmark moves on once more than the first of them is asked for."""
        self.read_elsewhere, epoch, before = False, self.epoch, self._reached
        for first in itertools.islice(batches, 1):
            self._reached = reached = epoch, skipped + 1
            try:
                yield first
            except GeneratorExit:  # it was only a peek
                if self._reached is reached:
                    self._reached = before
                raise
        self._move(epoch + 1, 0)
        for consumed, batch in enumerate(batches, skipped + 2):
            self._reached = epoch, consumed
            yield batch
        self._reached = None

    def _move(self, epoch: int, start: int) -> None:
        self.epoch: int = epoch
        self.start: int = start
        self._loaded, self._reached = {}, None
