"""The errors that palmaug raises on purpose."""

import difflib
from collections.abc import Iterable, Sequence

LISTED = 5  # names that a message spells out


class PalmaugError(ValueError):
    """A mistake that the user can mend. The message says what is wrong, where, and what to do.

    Examples
    --------
    >>> try:
    ...     palmaug.open("nowhere")
    ... except palmaug.PalmaugError as error:
    ...     print(error)
    nowhere is not a set: no such folder
    """


class PhotoRefused(PalmaugError):
    """One photo gives no ROI. The message is the reason: `kind: detail`, where summaries count by kind."""


def unknown(what: str, name: object, known: Iterable[str]) -> PalmaugError:
    """The error for a name that is not among `known`, with the nearest one if it looks mistyped."""
    known = list(known)
    near = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from: {', '.join(known) or 'none'}"
    return PalmaugError(f"unknown {what} {name!r}; {hint}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = LISTED) -> str:
    """The first few names and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
