"""The figures that `plot` writes: one kind of curve, the worst pairs, or an overview."""

import contextlib
import functools
import itertools
import math
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from scipy.special import ndtr, ndtri

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.evaluation.repeats import Repeats, labels_of_methods, labels_of_tests
from palmaug.evaluation.results import Evaluation, VariantAccuracy
from palmaug.learn.curve import read_curve

PANEL_INCHES, PANEL_SHAPE = 3.3, 0.72  # a panel's least width beside another, and its height over its width
LINE_INCHES, CHARACTERS_AN_INCH = 0.15, 17  # of a legend or a caveat
OVERVIEW_COLUMNS, OVERVIEW_PANEL_INCHES = 3, (4.4, 3.4)
LINE_IMAGES, LINE_POINTS = 200, 36  # neighbouring variants are pooled towards so many images, down to so many points
CMC_RANKS, WORST_ROWS = 20, 6
VISIBLE_PER_CENT = 0.05  # lower bars at a histogram's ends are cut off
DET_TICKS = {1e-6: "1e-6", 1e-4: "1e-4"} | {tick: f"{tick:g}" for tick in (0.01, 0.1, 1, 5, 20, 50, 80, 95)}  # per cent
LABEL_CHARACTERS = 48

# Okabe and Ito's colours. Dashes and markers tell the lines apart in grey too.
COLOURS = ("#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
MARKERS = "os^Dvx"
PRINT_STYLE = {"font.size": 8, "axes.titlesize": 8, "lines.linewidth": 1.1, "lines.markersize": 3.5}
FILE_STYLE = {"pdf.fonttype": 42, "svg.hashsalt": "palmaug", "text.parse_math": False}  # publishers refuse Type 3 fonts


class Series(NamedTuple):
    result: Evaluation
    label: str
    number: int  # chooses its look

    @property
    def look(self) -> dict[str, Any]:
        styles = {"color": COLOURS, "linestyle": DASHES, "marker": MARKERS}
        return {name: choices[self.number % len(choices)] for name, choices in styles.items()} | {"fillstyle": "none"}

    @property
    def line(self) -> dict[str, Any]:
        """For a curve of many points, of which only a few get a marker."""
        return self.look | {"markevery": (0.04 * (self.number % 5), 0.2)}


class Panel(NamedTuple):
    title: str
    shows: Callable[[Series], object]  # true if a result has something for it
    draw: Callable[[Axes, Sequence[Series]], None]


def style(kind: str) -> contextlib.AbstractContextManager[None]:
    """Whatever the caller has set for their own plots."""
    return matplotlib.style.context(["default", FILE_STYLE, {} if kind == "all" else PRINT_STYLE])


def figure(groups: Sequence[Repeats], kind: str, width: float) -> Figure:
    results = [result for group in groups for result in group.results]
    if kind == "all":
        labels = [_summary(group.repeat_name(result), result) for group in groups for result in group.results]
        return _overview(list(map(Series, results, labels, itertools.count())), groups)
    if kind == "worst":
        if len(results) > 1:
            raise PalmaugError(f"the worst pairs are those of one result, and {len(results)} were given")
        return _worst_pairs(results[0], width)
    if lacking := [result.name for result in results if not (result.cmc if kind == "cmc" else result.pairs)]:
        raise PalmaugError(f"{lacking[0]} has no {'ranks' if kind == 'cmc' else 'pairs'} to draw; leave it out")
    return _curves(groups, kind, width)


def _curves(groups: Sequence[Repeats], kind: str, width: float) -> Figure:
    methods = labels_of_methods(groups)
    by_test = len(set(methods)) == 1 and len(groups) > 1
    tests = labels_of_tests(groups, "condition" if by_test else "set")
    panels: dict[str, list[Series]] = {}
    numbers: dict[str, int] = {}
    for group, method in zip(groups, methods, strict=True):
        title, label = (method, tests[group.test]) if by_test else (tests[group.test], method)
        number = numbers.setdefault(label, len(numbers))
        title = f"{method} on {tests[group.test]}" if kind == "scores" else title  # each has its own scale of scores
        panels.setdefault(title, []).extend(Series(result, label, number) for result in group.results)
    every = [series for own in panels.values() for series in own]
    columns = min(max(int(width / PANEL_INCHES), 1), len(panels))
    rows, caveats = math.ceil(len(panels) / columns), _caveats(groups, width)
    legend = _handles(every) if kind != "scores" else []
    legend_columns = max(int(width * CHARACTERS_AN_INCH) // (max(map(len, numbers)) + 11), 1)
    lines = math.ceil(len(legend) / legend_columns) + len(caveats.splitlines())
    picture = Figure((width, rows * PANEL_SHAPE * width / columns + lines * LINE_INCHES), layout="constrained")
    for place, (title, own) in enumerate(panels.items(), 1):
        axes = picture.add_subplot(rows, columns, place, title=_as_text(title))
        axes.grid(alpha=0.3, linewidth=0.5)
        {"det": _det, "roc": _roc, "cmc": _cmc, "scores": _scores}[kind](axes, own)
    return _finished(picture, legend, legend_columns, caveats)


def _overview(every: Sequence[Series], groups: Sequence[Repeats]) -> Figure:
    """It has only the panels that have something to show."""
    panels = [panel for panel in _overview_panels(every) if any(map(panel.shows, every))]
    columns = 2 if len(panels) <= 4 else OVERVIEW_COLUMNS
    rows, (width, height) = math.ceil(len(panels) / columns), OVERVIEW_PANEL_INCHES
    picture = Figure((width * columns, height * rows + 2 * LINE_INCHES * len(every)), layout="constrained")
    for place, panel in enumerate(panels, 1):
        axes = picture.add_subplot(rows, min(columns, len(panels)), place, title=panel.title)
        axes.grid(alpha=0.3)
        panel.draw(axes, list(filter(panel.shows, every)))
    legend = [Line2D([], [], label=series.label, **series.look) for series in every]
    if any(series.result.zhou for series in every):
        legend.append(Line2D([], [], color="grey", marker="*", linestyle="", label="Zhou's tests"))
    return _finished(picture, legend, 1, _caveats(groups, 0.75 * width * columns))


def _overview_panels(every: Sequence[Series]) -> list[Panel]:
    def scores_of(model: str) -> Panel:
        return Panel(
            f"Scores of {_as_text(model)}", lambda each: each.result.model == model and each.result.pairs, _scores
        )

    return [
        Panel("ROC", lambda series: len(series.result.roc.thresholds) > 1, _roc),
        Panel("DET", lambda series: _det_points(series).shape[1] > 1, _det),
        *map(scores_of, dict.fromkeys(series.result.model for series in every)),
        Panel("CMC", lambda series: series.result.cmc, _cmc),
        _sweep_panel("Rotation, lossless", "rotation_lossless", "degrees", "degrees"),
        _sweep_panel("Rotation, loss", "rotation_loss", "degrees", "degrees"),
        _sweep_panel("Gaussian noise", "gaussian", "sigma_levels", "σ, grey levels"),
        _sweep_panel("Salt-and-pepper noise", "salt_pepper", "density", "share of pixels hit"),
        Panel("Learning curve", _learning_curve, _learning),
    ]


def _worst_pairs(result: Evaluation, width: float) -> Figure:
    """A row for each rank: a pair of one palm on the left, and a pair of two on the right."""
    worst = result.worst(WORST_ROWS)
    sets = [Dataset(folder, families=["original"]) for folder in (result.set, result.gallery_set or result.set)]
    places = [{data.sources[photo].path: place for place, photo in enumerate(data.photos.tolist())} for data in sets]
    picture = Figure((width, WORST_ROWS * (width / 4 + 2.4 * LINE_INCHES) + 2 * LINE_INCHES), layout="constrained")
    grid = picture.add_gridspec(1, 2)
    halves = picture.add_subfigure(grid[0]), picture.add_subfigure(grid[1])
    titles = "One palm, lowest scores", "Two palms, highest scores"
    for half, title, pairs in zip(halves, titles, worst, strict=True):
        half.suptitle(title, fontsize="medium")
        for place, pair in enumerate(pairs, 1):
            if any(path not in own for path, own in zip(pair.paths, places, strict=True)):
                raise PalmaugError(f"the set {result.set} no longer holds the photos of this result; evaluate again")
            rois = [data[own[path]][0] for data, own, path in zip(sets, places, pair.paths, strict=True)]
            axes = half.add_subplot(WORST_ROWS, 1, place, xticks=[], yticks=[], frame_on=False)
            for left, roi in zip((0, 1.03), rois, strict=True):
                axes.imshow(roi, "gray", extent=(left, left + 1, 0, 1))
            names = (_as_text(path, int(width * CHARACTERS_AN_INCH * 0.6)) for path in pair.paths)
            axes.set_xlim(0, 2.03)
            axes.set_xlabel("\n".join([f"score {pair.score:.4g}", *names]), size=6, labelpad=1)
    return picture


def _handles(every: Sequence[Series]) -> list[Line2D]:
    looks = {series.label: series.look for series in every}
    return [Line2D([], [], label=_as_text(label), **look) for label, look in looks.items()]


def _caveats(groups: Sequence[Repeats], width: float) -> str:
    names: dict[str, list[str]] = {}
    for group in groups:
        for caution in group.cautions(groups):
            names.setdefault(caution, []).append(_as_text(group.name))
    caveats = [f"Caution ({', '.join(dict.fromkeys(own))}): {caution}." for caution, own in names.items()]
    return textwrap.fill(_as_text(" ".join(caveats), None), int(width * CHARACTERS_AN_INCH))


def _finished(picture: Figure, legend: list[Line2D], columns: int, caveats: str) -> Figure:
    if legend:
        labels = [f" {handle.get_label()}" for handle in legend]  # Matplotlib hides a label that begins with _
        picture.legend(legend, labels, loc="outside lower center", frameon=False, ncols=columns, handlelength=3)
    if caveats:
        picture.suptitle(caveats, fontsize="small")
    return picture


def _summary(name: str, result: Evaluation) -> str:
    words = [result.scenario, *result.conditions]
    if result.accuracy is not None:
        words.append(f"rank-1 {result.accuracy:.2f} %{' with variants' * result.unpaired_variants}")
    if result.eer is not None:
        words.append(f"EER {result.eer:.3f} %")
    return f"{_as_text(name)}: {_as_text(', '.join(words), None)}"


def _as_text(name: str, most: int | None = LABEL_CHARACTERS) -> str:
    name = f"…{name[1 - most :]}" if most and len(name) > most else name
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _roc(axes: Axes, every: Sequence[Series]) -> None:
    for series in every:
        axes.plot(series.result.roc.false_accepts, series.result.roc.true_accepts, **series.line)
    axes.set(xscale="log", xlabel="false accepts, %")
    axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    _up_to_100(axes, "true accepts, %")


def _det_points(series: Series) -> np.ndarray:
    """Two rows: false accepts and false rejects. The normal scale has no place for 0 or 100 %."""
    points = np.array([series.result.roc.false_accepts, 100 - np.array(series.result.roc.true_accepts)])
    return points[:, ((points > 0) & (points < 100)).all(0)]


def _det(axes: Axes, every: Sequence[Series]) -> None:
    curves = [ndtri(_det_points(series) / 100) for series in every]
    for series, curve in zip(every, curves, strict=True):
        axes.plot(*curve, **(series.line if curve.shape[1] > 2 else series.look))
    if unseen := dict.fromkeys(each.label for each, curve in zip(every, curves, strict=True) if not curve.size):
        text = "\n".join(f"{_as_text(label)}: no errors to draw" for label in unseen)
        axes.text(0.98, 0.97, text, transform=axes.transAxes, ha="right", va="top", size="small")
    # It spans at least 0.1 to 20 %, and shows every EER.
    lowest = np.hstack([*curves, ndtri([[0.001], [0.001]])]).min(1) - 0.1
    eers = [min(series.result.eer or 0, 95) / 100 for series in every]
    right = max(ndtri(0.4), ndtri(max(eers)) + 0.5)
    top = np.hstack([*curves, ndtri([[0.2], [0.2]])])[1].max() + 0.1
    for axis, low, high in ((axes.xaxis, lowest[0], right), (axes.yaxis, lowest[1], top)):
        ticks = [tick for tick in DET_TICKS if ndtr(low) <= tick / 100 <= ndtr(high)]
        axis.set_ticks(ndtri(np.array(ticks) / 100), [DET_TICKS[tick] for tick in ticks])
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.5, zorder=1)  # where the two rates are equal
    axes.set(xlim=(lowest[0], right), ylim=(lowest[1], top), xlabel="false accepts, %", ylabel="false rejects, %")


def _scores(axes: Axes, every: Sequence[Series]) -> None:
    visible = []
    for series in every:
        edges, bars, colour = np.array(series.result.histograms.edges), series.result.histograms, series.look["color"]
        genuine, impostor = (100 * np.array(counts) / sum(counts) for counts in (bars.genuine, bars.impostor))
        axes.stairs(impostor, edges, color=colour)
        axes.stairs(genuine, edges, color=colour, fill=True, alpha=0.35)
        bars_seen = np.flatnonzero(np.maximum(genuine, impostor) > VISIBLE_PER_CENT)
        visible += [edges[bars_seen[0]], edges[bars_seen[-1] + 1]]
    axes.set(xlim=(min(visible), max(visible)), xlabel="score: impostor (line), genuine (filled)", ylabel="pairs, %")


def _cmc(axes: Axes, every: Sequence[Series]) -> None:
    for series in every:
        shown = series.result.cmc[:CMC_RANKS]
        axes.plot(range(1, len(shown) + 1), shown, **series.look)
    ranks = min(max(len(series.result.cmc) for series in every), CMC_RANKS)
    axes.set(xticks=[1, *range(5, ranks + 1, 5)] if ranks >= 10 else range(1, ranks + 1), xlabel="rank")
    _up_to_100(axes, "identified, %")


def _learning_curve(series: Series) -> list[tuple[int, float]]:
    """The images shown, and the mean squared error."""
    return [(point.images, point.mse) for point in read_curve(Path(series.result.run))] if series.result.run else []


def _learning(axes: Axes, every: Sequence[Series]) -> None:
    for series in every:
        images, errors = np.array(_learning_curve(series)).T
        axes.plot(images / 1000, errors, **series.line)
    axes.set(xlabel="thousands of images shown", ylabel="mean squared error in training", yscale="log")


def _sweep_panel(title: str, family: str, parameter: str, unit: str) -> Panel:
    points = functools.partial(_sweep, family=family, parameter=parameter)

    def draw(axes: Axes, every: Sequence[Series]) -> None:
        for series in every:
            if (own := points(series.result.variants)).size:
                axes.plot(*_pooled(*own), **(series.look if own.shape[1] < LINE_POINTS else series.line))
            if (new := points(series.result.zhou)).size:
                axes.plot(*new[:2], "*", color=series.look["color"])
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
