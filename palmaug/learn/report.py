"""Evaluations as text, files and pictures."""

from collections.abc import Sequence
from pathlib import Path

from palmaug.evaluation.results import Evaluation
from palmaug.evaluation.text import describe
from palmaug.learn.curve import read_curve
from palmaug.learn.registry import import_for
from palmaug.learn.saved import save
from palmaug.system.files import StrPath

__all__ = ["describe", "plot", "save"]


def plot(results: Evaluation | Sequence[Evaluation], path: StrPath) -> None:
    """Draw the ROC, DET, score histograms and CMC, and where there are any the variants' and the learning curves.

    Parameters
    ----------
    results : Evaluation, or a list of them to draw together
    path : path
        Of a PNG file. It may replace only one that palmaug made. Drawing needs the extra `train`.

    Examples
    --------
    >>> palmaug.learn.report.plot(palmaug.evaluate("run", "originals"), "result.png")
    """
    results = [results] if isinstance(results, Evaluation) else results
    curves = [read_curve(Path(result.run)) if result.run else [] for result in results]
    points = [[(point.images, point.mse) for point in curve] for curve in curves]
    import_for("drawing plots", "palmaug.evaluation.plots").draw(results, points, Path(path))
