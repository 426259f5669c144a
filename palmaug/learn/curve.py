"""The learning curve, as `curve.csv`."""

from pathlib import Path
from typing import NamedTuple

from palmaug.files import write_atomic
from palmaug.learn.run import CURVE

DECIMALS = 8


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
