"""The learning curve of a network, as a file in its run."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from palmaug.errors import PalmaugError
from palmaug.system.files import read_text, write_atomic

CURVE = "curve.csv"
DECIMALS = 8
MAX_BYTES = 1 << 20


class Point(NamedTuple):
    """Means over the training images since the point before."""

    step: int
    images: int
    loss: float
    mse: float  # half the squared distance of the softmax from the one-hot target
    accuracy: float  # per cent
    val_accuracy: float | None  # per cent, on a fixed sample


def write_curve(folder: Path, curve: list[Point]) -> None:
    rows = [",".join("" if value is None else str(round(value, DECIMALS)) for value in point) for point in curve]
    write_atomic(folder / CURVE, "\n".join([",".join(Point._fields), *rows, ""]).encode())


def read_curve(folder: Path) -> list[Point]:
    """The run's curve; empty for a model that doesn't train in steps."""
    path = folder / CURVE
    rows = read_text(path, "learning curve", MAX_BYTES).splitlines()[1:] if path.exists() else []
    try:
        return msgspec.convert([[cell or None for cell in row.split(",")] for row in rows], list[Point], strict=False)
    except msgspec.ValidationError as error:
        raise PalmaugError(f"the learning curve {path} is damaged: {error}; delete it") from None
