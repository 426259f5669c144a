"""Recognisers: train them on a set, evaluate and use them, and reproduce the papers' tables."""

from typing import TYPE_CHECKING, Any

from palmaug.learn.evaluation import Evaluation, evaluate
from palmaug.learn.papers.reproduction import reproduce
from palmaug.learn.run import Run, open_run
from palmaug.learn.training import train

if TYPE_CHECKING:
    from palmaug.learn.identification import identify

__all__ = ["Evaluation", "Run", "evaluate", "identify", "open_run", "reproduce", "train"]


def __getattr__(name: str) -> Any:
    if name != "identify":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from palmaug.learn.identification import identify  # it loads OpenCV and Numba, which training can do without

    return identify
