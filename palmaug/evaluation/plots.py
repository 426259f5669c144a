"""One picture of one or several evaluations. It has only the panels that have something to show."""

import functools
import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from scipy.special import ndtri

from palmaug.evaluation.results import Evaluation, VariantAccuracy
from palmaug.system.files import write_atomic
from palmaug.system.guards import SIGNATURE, check_replaceable

COLUMNS, PANEL_INCHES = 3, (4.4, 3.4)
LINE_IMAGES, LINE_POINTS = 200, 36  # neighbouring variants are pooled towards so many images, down to so many points
CMC_RANKS = 20
VISIBLE_PER_CENT = 0.05  # lower bars at a histogram's ends are cut off
DET_TICKS = (0.0001, 0.001, 0.01, 0.1, 1, 5, 20, 50, 80, 95)  # per cent
LABEL_CHARACTERS, CAVEAT_CHARACTERS_A_PANEL = 40, 55

LearningCurve = Sequence[tuple[int, float]]  # images shown, and the mean squared error


class Series(NamedTuple):
    result: Evaluation
    curve: LearningCurve
    colour: str


class Panel(NamedTuple):
    title: str
    shows: Callable[[Series], object]  # true if a result has something for it
    draw: Callable[[Axes, Sequence[Series]], None]


def draw(results: Sequence[Evaluation], curves: Sequence[LearningCurve], path: Path) -> None:
    check_replaceable(path)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font lacks a letter of a name
        figure(results, curves).savefig(buffer, format="png", dpi=100, metadata={"Software": SIGNATURE})
    write_atomic(path, buffer.getvalue())


def figure(results: Sequence[Evaluation], curves: Sequence[LearningCurve]) -> Figure:
    every = [Series(*each, f"C{number}") for number, each in enumerate(zip(results, curves, strict=True))]
    panels = [panel for panel in _panels(results) if any(map(panel.shows, every))]
    columns = 2 if len(panels) <= 4 else COLUMNS
    rows = math.ceil(len(panels) / columns)
    picture = Figure((PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows + 0.25 * len(every)), layout="constrained")
    for place, panel in enumerate(panels, 1):
        axes = picture.add_subplot(rows, min(columns, len(panels)), place, title=panel.title)
        axes.grid(alpha=0.3)
        panel.draw(axes, list(filter(panel.shows, every)))
    handles = [Line2D([], [], color=each.colour, label=_label(each.result)) for each in every]
    if any(result.zhou for result in results):
        handles.append(Line2D([], [], color="grey", marker="o", ls="", fillstyle="none", label="Zhou's tests"))
    picture.legend(handles=handles, loc="outside lower center", frameon=False)
    if caveats := dict.fromkeys(f"Caution: {result.caveat}." for result in results if result.caveat):
        picture.suptitle(textwrap.fill(" ".join(caveats), CAVEAT_CHARACTERS_A_PANEL * columns), fontsize="medium")
    return picture


def _label(result: Evaluation) -> str:
    eer = "" if result.eer is None else f", EER {result.eer:.3f} %"
    accuracy = f"rank-1 {result.accuracy:.2f} %{' with variants' * result.unpaired_variants}"
    return (
        f" {_as_text(result.name)}: {result.scenario}, {accuracy}{eer}"  # Matplotlib hides a label that begins with _
    )


def _as_text(name: str) -> str:
    return name[-LABEL_CHARACTERS:].encode("utf-8", "replace").decode().replace("$", r"\$")


def _roc(axes: Axes, every: Sequence[Series]) -> None:
    for result, _, colour in every:
        axes.plot(result.roc.false_accepts, result.roc.true_accepts, color=colour)
    axes.set(xscale="log", xlabel="false accepts, %")
    _up_to_100(axes, "true accepts, %")


def _det_points(series: Series) -> np.ndarray:
    """Two rows: false accepts and false rejects. The normal scale has no place for 0 or 100 %."""
    points = np.array([series.result.roc.false_accepts, 100 - np.array(series.result.roc.true_accepts)])
    return points[:, ((points > 0) & (points < 100)).all(0)]


def _det(axes: Axes, every: Sequence[Series]) -> None:
    for series in every:
        axes.plot(*ndtri(_det_points(series) / 100), color=series.colour)
    left, right, bottom, top = axes.axis()
    ticks, labels = ndtri(np.array(DET_TICKS) / 100), [f"{tick:g}" for tick in DET_TICKS]
    axes.set_xticks(ticks, labels, rotation=45)
    axes.set_yticks(ticks, labels)
    one_per_cent, half = ndtri([0.01, 0.5])
    axes.set(xlim=(min(left, one_per_cent), half if left < one_per_cent else right), xlabel="false accepts, %")
    axes.set(ylim=(min(bottom, one_per_cent), max(top, half)), ylabel="false rejects, %")


def _histograms_panel(model: str) -> Panel:
    """Each model gets its own, since each has its own scale of scores."""

    def draw(axes: Axes, every: Sequence[Series]) -> None:
        visible = []
        for result, _, colour in every:
            edges, bars = np.array(result.histograms.edges), result.histograms
            genuine, impostor = (100 * np.array(counts) / sum(counts) for counts in (bars.genuine, bars.impostor))
            axes.stairs(impostor, edges, color=colour)
            axes.stairs(genuine, edges, color=colour, fill=True, alpha=0.4)
            bars_seen = np.flatnonzero(np.maximum(genuine, impostor) > VISIBLE_PER_CENT)
            visible += [edges[bars_seen[0]], edges[bars_seen[-1] + 1]]
        axes.set(
            xlim=(min(visible), max(visible)), xlabel="score: impostor (line), genuine (filled)", ylabel="pairs, %"
        )

    return Panel(f"Scores of {_as_text(model)}", lambda each: each.result.model == model and each.result.pairs, draw)


def _cmc(axes: Axes, every: Sequence[Series]) -> None:
    for result, _, colour in every:
        shown = result.cmc[:CMC_RANKS]
        axes.plot(range(1, len(shown) + 1), shown, ".-", color=colour)
    axes.xaxis.set(major_locator=MaxNLocator(integer=True), minor_locator=NullLocator(), label_text="rank")
    _up_to_100(axes, "identified, %")


def _learning(axes: Axes, every: Sequence[Series]) -> None:
    for _, curve, colour in every:
        images, errors = np.array(curve).T
        axes.plot(images / 1000, errors, color=colour)
    axes.set(xlabel="thousands of images shown", ylabel="mean squared error in training", yscale="log")


def _sweep_panel(title: str, family: str, parameter: str, unit: str) -> Panel:
    points = functools.partial(_sweep, family=family, parameter=parameter)

    def draw(axes: Axes, every: Sequence[Series]) -> None:
        for result, _, colour in every:
            if (own := points(result.variants)).size:
                axes.plot(*_pooled(*own), marker="." if own.shape[1] < LINE_POINTS else "", color=colour)
            if (new := points(result.zhou)).size:
                axes.plot(*new[:2], "o", color=colour, markersize=4, fillstyle="none")
        axes.set(xlabel=unit)
        _up_to_100(axes, "rank-1, %")

    return Panel(title, lambda series: points(series.result.variants + series.result.zhou).size, draw)


def _sweep(tests: Sequence[VariantAccuracy], family: str, parameter: str) -> np.ndarray:
    """Three rows, by rising value: the parameter's value, the accuracy and the number of images."""
    rows = [
        (each.parameters[parameter], each.accuracy, each.images)
        for each in tests
        if each.family == family and parameter in each.parameters
    ]
    return np.array(sorted(rows)).reshape(-1, 3).T


def _pooled(values: np.ndarray, accuracies: np.ndarray, images: np.ndarray) -> list[np.ndarray]:
    """A few images an angle would draw nothing but sampling noise."""
    points = min(len(values), max(int(images.sum()) // LINE_IMAGES, LINE_POINTS))
    group = np.arange(len(values)) * points // len(values)
    return [np.bincount(group, row * images) / np.bincount(group, images) for row in (values, accuracies)]


def _up_to_100(axes: Axes, label: str) -> None:
    lowest = min(axes.get_ylim()[0], 99)
    axes.set(ylim=(lowest, 100 + (100 - lowest) / 20), ylabel=label)


def _panels(results: Sequence[Evaluation]) -> list[Panel]:
    return [
        Panel("ROC", lambda series: len(series.result.roc.thresholds) > 1, _roc),
        Panel("DET", lambda series: _det_points(series).shape[1] > 1, _det),
        *map(_histograms_panel, dict.fromkeys(result.model for result in results)),
        Panel("CMC", lambda series: series.result.cmc, _cmc),
        _sweep_panel("Rotation, lossless", "rotation_lossless", "degrees", "degrees"),
        _sweep_panel("Rotation, loss", "rotation_loss", "degrees", "degrees"),
        _sweep_panel("Gaussian noise", "gaussian", "sigma_levels", "σ, grey levels"),
        _sweep_panel("Salt-and-pepper noise", "salt_pepper", "density", "share of pixels hit"),
        Panel("Learning curve", lambda series: series.curve, _learning),
    ]
