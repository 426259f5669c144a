"""Text in and out of the terminal: arguments, messages and progress bars."""

import codecs
import contextlib
import io
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from palmaug.progress import Progress

LOG_INTERVAL_SECONDS = 10  # between two states of a bar, where no terminal can redraw it


def printable(text: str) -> str:
    """File names and manifests come from anywhere; their control characters must not reach a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def as_text(argument: str) -> str:
    """An argument that names no file. In an ASCII locale Python leaves its other letters undecoded."""
    return argument.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def escape_what_cannot_be_printed() -> None:
    """A terminal need not know every letter of a palm's name. JSON's escapes keep `--json` output valid too."""

    def escape(error: Any) -> tuple[str, int]:
        return json.dumps(error.object[error.start : error.end])[1:-1], error.end

    codecs.register_error("jsonescape", escape)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="jsonescape")


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextlib.contextmanager
def bars() -> Iterator[Progress]:
    """A `Progress` that draws one bar for each stage."""
    from tqdm import tqdm

    current: dict[str, Any] = {}
    terminal = sys.stderr.isatty()

    def close() -> None:
        while current:
            current.popitem()[1].close()

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in current:
            close()
            wait = 0 if terminal else LOG_INTERVAL_SECONDS
            current[stage] = tqdm(
                desc=stage, total=total, initial=done, unit="", leave=not terminal, delay=wait, mininterval=wait or 0.1
            )
        current[stage].update(done - current[stage].n)

    try:
        yield progress
    finally:
        close()
