"""Recognisers: train them on a set, evaluate and use them, and reproduce the papers' tables."""

from palmaug.learn.evaluation import Evaluation, evaluate
from palmaug.learn.identification import identify
from palmaug.learn.papers.reproduction import reproduce
from palmaug.learn.run import Run, open_run
from palmaug.learn.training import train

__all__ = ["Evaluation", "Run", "evaluate", "identify", "open_run", "reproduce", "train"]
