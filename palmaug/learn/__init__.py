"""Recognisers: train them on a set, evaluate them, and reproduce the papers' tables."""

from palmaug.learn.evaluation import Evaluation, evaluate
from palmaug.learn.run import Run, open_run
from palmaug.learn.training import train

__all__ = ["Evaluation", "Run", "evaluate", "open_run", "train"]
