"""One round of building and correcting, and the command that starts the next."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from palmaug.recipe.recipes import Input, Roi
from palmaug.reports.auditing.scores import Rois


@dataclass(frozen=True, kw_only=True)
class Round:
    """The run of `build` or `roi` that a page shows."""

    command: Literal["build", "roi"]
    options: Sequence[str]  # its arguments, but for --src, --out, --labels, --reuse and --review
    src: Path
    out: Path
    roi: Roi
    input: Input
    labels: Path | None
    rois: Rois | None  # None if the run stopped early
    white: float | None = None  # the value that deep files hold for white
    notes: Sequence[str] = ()  # what the run told the user

    def next_command(self, page: Path) -> list[str]:
        """The words of the command that applies the page's corrections, up to the name of the labels file."""
        out = self.out.absolute()
        words = ["palmaug", self.command, "--src", self.src.absolute(), *self.options]
        words += ["--out", _next_folder(out) if self.rois else out]
        if self.rois and self.command == "build":
            words += ["--reuse", out]
        return [*map(str, words), "--review", str(page.absolute()), "--labels"]


def _next_folder(out: Path) -> Path:
    """`set` is followed by `set-round2`, and that by `set-round3`."""
    match = re.fullmatch(r"(.*)-round([0-9]+)", out.name)
    name, done = (match[1], int(match[2])) if match else (out.name, 1)
    folders = (out.with_name(f"{name}-round{number}") for number in itertools.count(done + 1))
    return next(folder for folder in folders if not os.path.lexists(folder))
