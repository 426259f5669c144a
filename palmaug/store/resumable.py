"""A folder in which the same command again carries on: a set, a run or a reproduction.

It is known by its marks, the files that say what it holds: the finished work's record first, then the plan.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.system.folders import check_empty, lock_folder

MAX_SHOWN = 60  # characters of a setting in a message


def left_in(folder: Path, marks: Sequence[str]) -> Path | None:
    """The first of the marks that the folder holds; None if it is new or empty; an error if it is someone else's."""
    found = next((folder / name for name in marks if (folder / name).exists()), None)
    if found is None:
        check_empty(folder)
    return found


@contextlib.contextmanager
def resuming(folder: Path, marks: Sequence[str]) -> Iterator[Path | None]:
    """Be the folder's only writer. Gives what `left_in` finds once it is locked."""
    left_in(folder, marks)  # no lock file may go into someone else's folder
    with lock_folder(folder):
        yield left_in(folder, marks)


def differences(there: Mapping[str, object], here: Mapping[str, object]) -> list[str]:
    """A phrase for each setting that is asked for here, and was another when the folder was begun."""
    return [
        f"{name} is {there.get(name)!s:.{MAX_SHOWN}} there and {value!s:.{MAX_SHOWN}} here"
        for name, value in here.items()
        if there.get(name) != value
    ]


def holds_another(
    folder: Path, what: str, phrases: Sequence[str], advice: str = "choose another --out"
) -> PalmaugError:
    return PalmaugError(f"{folder} holds {what} that differs: {'; '.join(phrases)}\n{advice}, or delete it")
