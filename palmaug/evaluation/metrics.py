"""The verification figures, from the counts of genuine and impostor scores."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from palmaug.evaluation import intervals
from palmaug.evaluation.counting import Counts
from palmaug.evaluation.intervals import Interval
from palmaug.evaluation.results import FARS, LEAST_FALSE_ACCEPTS, Histograms, Roc

ROC_POINTS = 120  # on a log scale of false accepts, and as many on one of false rejects
ROUNDING = 1e-6  # of the scores' range: a spread below it is rounding error, and gives no d'
STEPS_A_BAR = 10  # of the thresholds' grid, in a histogram

# From the false-accept and false-reject rates at rising thresholds, along the last axis. All are shares.
Figure = Callable[[np.ndarray, np.ndarray], np.ndarray]


def figures(genuine: Counts, impostor: Counts) -> dict[str, Any]:
    """The fields of an `Evaluation` that rest on pairs."""
    far, frr = _accepted(impostor.slots), _rejected(genuine.slots)
    with_interval = _estimator(genuine, impostor)
    eer, eer_interval = with_interval(equal_error)
    supported = [name for name in FARS if round(float(name) * impostor.total, 6) >= LEAST_FALSE_ACCEPTS]
    tars = {name: with_interval(functools.partial(true_accepts, rate=float(name))) for name in supported}
    spread = math.sqrt((genuine.variance + impostor.variance) / 2)
    has_spread = spread > ROUNDING * np.ptp(genuine.thresholds.grid)
    return {
        "pairs": genuine.total + impostor.total,
        "genuine_pairs": genuine.total,
        "impostor_pairs": impostor.total,
        "eer": eer,
        "eer_interval": eer_interval,
        "tar": {name: tar for name, (tar, _) in tars.items()},
        "tar_intervals": {name: interval for name, (_, interval) in tars.items()},
        "d_prime": abs(genuine.mean - impostor.mean) / spread if has_spread else None,
        "roc": _roc(genuine.thresholds.values, far, frr, impostor.total, genuine.total),
        "histograms": _histograms(genuine, impostor),
    }


def equal_error(far: np.ndarray, frr: np.ndarray) -> np.ndarray:
    """Where the two rates are equal, on the straight line between the two nearest thresholds."""
    gap = frr - far
    after = (gap >= 0).argmax(-1)[..., None]
    (gap_0, gap_1), (frr_0, frr_1) = ([np.take_along_axis(of, after - k, -1) for k in (1, 0)] for of in (gap, frr))
    return (frr_0 + (frr_1 - frr_0) * gap_0 / (gap_0 - gap_1))[..., 0]


def true_accepts(far: np.ndarray, frr: np.ndarray, rate: float) -> np.ndarray:
    """At the lowest threshold whose false-accept rate does not pass `rate`."""
    return 1 - np.take_along_axis(frr, (far <= rate).argmax(-1)[..., None], -1)[..., 0]


def _rejected(slots: np.ndarray) -> np.ndarray:
    """The share of the scores below each threshold, and then below +∞."""
    below = slots.cumsum(-1)
    return below / below[..., -1:]


def _accepted(slots: np.ndarray) -> np.ndarray:
    below = slots.cumsum(-1)
    return (below[..., -1:] - below) / below[..., -1:]


def _estimator(genuine: Counts, impostor: Counts) -> Callable[[Figure], tuple[float, Interval]]:
    """Gives a figure in per cent, and its interval."""
    exact = _accepted(impostor.slots), _rejected(genuine.slots)
    far, frr = _accepted(impostor.by_palm.sum(0)), _rejected(genuine.by_palm.sum(0))
    drawn_genuine, drawn_impostor = intervals.resampled(genuine.by_palm), intervals.resampled(impostor.by_palm)
    usable = drawn_genuine.any(1) & drawn_impostor.any(1)
    # An impostor pair is drawn with both of its palms, so the factor by which a draw changes the rate applies twice.
    drawn_far = _accepted(drawn_impostor[usable]) ** 2 / np.where(far > 0, far, 1)
    drawn_frr = _rejected(drawn_genuine[usable])

    def with_interval(figure: Figure) -> tuple[float, Interval]:
        share = float(figure(*exact))
        # The palms' own counts have fewer thresholds, so they give only the distance from the exact figure.
        low, high = intervals.central(share + figure(drawn_far, drawn_frr) - figure(far, frr), share)
        return 100 * share, (low, high) if low < high else intervals.wilson(share, genuine.total)

    return with_interval


def _roc(thresholds: np.ndarray, far: np.ndarray, frr: np.ndarray, impostors: int, genuines: int) -> Roc:
    by_far = np.searchsorted(-far, -np.geomspace(1 / impostors, 1, ROC_POINTS), "right") - 1
    by_frr = np.searchsorted(frr, np.geomspace(1 / genuines, 1, ROC_POINTS))
    points = np.unique(np.concatenate([by_far, by_frr - 1]).clip(1, len(thresholds) - 1))[::-1]
    points = points[far[points] > 0]
    return Roc((100 * far[points]).tolist(), (100 - 100 * frr[points]).tolist(), thresholds[points].tolist())


def _histograms(genuine: Counts, impostor: Counts) -> Histograms:
    """The two outer bars also hold any scores beyond them."""
    edges = genuine.thresholds.grid[::STEPS_A_BAR]
    inner = np.searchsorted(genuine.thresholds.values, edges[1:-1])
    bars = (np.diff(kind.slots.cumsum()[inner], prepend=0, append=kind.total).tolist() for kind in (genuine, impostor))
    return Histograms(edges.tolist(), *bars)
