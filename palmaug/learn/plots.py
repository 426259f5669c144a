"""One picture of one or several evaluations: accuracy against angle and noise, the ROC and the learning curve."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from palmaug.learn.curve import read_curve
from palmaug.learn.evaluation import Evaluation, Reading
from palmaug.system.files import SIGNATURE, check_replaceable, write_atomic

# family, its parameter, the panel's title, the axis
SWEEPS = (
    ("rotation_lossless", "degrees", "Rotation, lossless", "degrees"),
    ("rotation_loss", "degrees", "Rotation, loss", "degrees"),
    ("gaussian", "sigma_levels", "Gaussian noise", "σ, grey levels"),
    ("salt_pepper", "density", "Salt-and-pepper noise", "share of pixels hit"),
)
LINE_IMAGES, LINE_POINTS = 200, 36  # neighbouring variants are pooled towards so many images, down to so many points
LABEL_CHARACTERS, CAVEAT_CHARACTERS = 60, 180


def draw(results: Sequence[Evaluation], path: Path) -> None:
    check_replaceable(path)
    figure = Figure((13, 7.5), layout="constrained")
    (lossless, loss, roc), (gaussian, salt_pepper, curve) = figure.subplots(2, 3)
    handles = []
    for number, result in enumerate(results):
        colour = f"C{number}"
        for axes, (family, parameter, *_) in zip((lossless, loss, gaussian, salt_pepper), SWEEPS, strict=True):
            axes.plot(*_pooled(*_sweep(result.variants, family, parameter)), color=colour)
            axes.plot(*_sweep(result.zhou, family, parameter)[:2], "o", color=colour, markersize=4, fillstyle="none")
        roc.plot(result.roc.false_accepts, result.roc.true_accepts, color=colour)
        points = read_curve(Path(result.run))
        curve.plot([point.images / 1000 for point in points], [point.mse for point in points], color=colour)
        label = f"{result.run[-LABEL_CHARACTERS:]}: {result.model}, {result.protocol} split, {result.accuracy:.2f} %"
        handles.append(Line2D([], [], color=colour, label=label.replace("$", r"\$")))
    for axes, (*_, title, unit) in zip((lossless, loss, gaussian, salt_pepper), SWEEPS, strict=True):
        _label(axes, title, unit, "accuracy, %")
        lowest = min(axes.get_ylim()[0], 99)
        axes.set_ylim(lowest, 100 + (100 - lowest) / 20)
    _label(roc, "ROC", "false accepts, %", "true accepts, %", xscale="log")
    _label(curve, "Learning curve", "thousands of images shown", "mean squared error in training", yscale="log")
    handles.append(Line2D([], [], color="grey", marker="o", ls="", fillstyle="none", label="Zhou's new test values"))
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    if caveat := next((result.caveat for result in results if result.caveat), None):
        figure.suptitle(textwrap.fill(f"Caution: {caveat}.", CAVEAT_CHARACTERS), fontsize="medium")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, metadata={"Software": SIGNATURE})
    write_atomic(path, buffer.getvalue())


def _sweep(readings: Sequence[Reading], family: str, parameter: str) -> np.ndarray:
    """Three rows, by rising value: the parameter's value, the accuracy and the number of images."""
    rows = [
        (each.parameters[parameter], each.accuracy, each.images)
        for each in readings
        if each.family == family and parameter in each.parameters
    ]
    return np.array(sorted(rows)).reshape(-1, 3).T


def _pooled(values: np.ndarray, accuracies: np.ndarray, images: np.ndarray) -> list[np.ndarray]:
    """A few images an angle would draw nothing but sampling noise."""
    if not len(values):
        return [values, accuracies]
    points = min(len(values), max(int(images.sum()) // LINE_IMAGES, LINE_POINTS))
    group = np.arange(len(values)) * points // len(values)
    return [np.bincount(group, row * images) / np.bincount(group, images) for row in (values, accuracies)]


def _label(axes: Axes, title: str, x: str, y: str, **scales: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y)
    if any(len(line.get_xydata()) for line in axes.lines):  # type: ignore[arg-type]
        axes.set(**scales)
        axes.grid(alpha=0.3)
    else:
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "nothing to show", color="grey", ha="center", transform=axes.transAxes)
