"""One round of building and correcting, and the command that starts the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from palmaug.recipe.recipes import Input, Roi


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
    rois: Callable[[list[int]], np.ndarray] | None  # of the sources at these indices; None if the run stopped early
    white: float | None = None  # the value that deep files hold for white
    notes: Sequence[str] = ()  # what the run told the user
