"""The verification figures, from the counts of genuine and impostor scores."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from palmaug.evaluation import intervals
from palmaug.evaluation.counting import Counts
from palmaug.evaluation.pairs import PairCounts
from palmaug.evaluation.results import FARS, Histograms, Roc

# The rule of three: with fewer than 3 / rate attempts, not even zero errors would show that rate.
LEAST_FALSE_ACCEPTS = 3
ROC_POINTS = 120  # on a log scale of false accepts, and as many on one of false rejects
ROUNDING = 1e-6  # of the scores' range: a spread below it is rounding error, and gives no d'
STEPS_A_BAR = 10  # of the thresholds' grid, in a histogram


def verification(counts: PairCounts) -> dict[str, Any]:
    """The fields of an `Evaluation` that rest on pairs."""
    genuine, impostor, capture_share = counts
    far, frr = accepted(impostor.slots), rejected(genuine.slots)
    drawn = _resampled_rates(genuine, impostor)
    eer = float(equal_error(far, frr))
    tars = {name: float(true_accepts(far, frr, float(name))) for name in supported(FARS, impostor.total)}
    spread = math.sqrt((genuine.variance + impostor.variance) / 2)
    has_spread = spread > ROUNDING * np.ptp(genuine.thresholds.grid)
    return {
        "pairs": genuine.total + impostor.total,
        "genuine_pairs": genuine.total,
        "impostor_pairs": impostor.total,
        "eer": 100 * eer,
        # The threshold gives way, so false accepts take over a part of a bad capture's errors.
        "eer_interval": intervals.of_errors(eer, equal_error(*drawn), capture_share / 2),
        "threshold": _threshold_at_equal_error(counts, far, frr),
        "tar": {name: 100 * tar for name, tar in tars.items()},
        "tar_intervals": {
            name: intervals.of_successes(tar, true_accepts(*drawn, float(name)), capture_share)
            for name, tar in tars.items()
        },
        "d_prime": abs(genuine.mean - impostor.mean) / spread if has_spread else None,
        "roc": _roc(genuine.thresholds.values, far, frr, impostor.total, genuine.total),
        "histograms": _histograms(genuine, impostor),
    }


def supported(rates: Sequence[str], attempts: int) -> list[str]:
    """The rates of false accepts that so many attempts can show."""
    return [rate for rate in rates if round(float(rate) * attempts, 6) >= LEAST_FALSE_ACCEPTS]


def rejected(slots: np.ndarray) -> np.ndarray:
    """The share of the scores below each threshold, and then below +∞."""
    below = slots.cumsum(-1)
    return below / below[..., -1:]


def accepted(slots: np.ndarray) -> np.ndarray:
    below = slots.cumsum(-1)
    return (below[..., -1:] - below) / below[..., -1:]


def equal_error(far: np.ndarray, frr: np.ndarray) -> np.ndarray:
    """Where the two rates are equal, on the straight line between the two nearest thresholds.

    The false-accept and false-reject rates are shares, at rising thresholds along the last axis.
    """
    gap = frr - far
    after = (gap >= 0).argmax(-1)[..., None]
    (gap_0, gap_1), (frr_0, frr_1) = ([np.take_along_axis(of, after - k, -1) for k in (1, 0)] for of in (gap, frr))
    return (frr_0 + (frr_1 - frr_0) * gap_0 / (gap_0 - gap_1))[..., 0]


def true_accepts(far: np.ndarray, frr: np.ndarray, rate: float) -> np.ndarray:
    """At the lowest threshold whose false-accept rate does not pass `rate`."""
    return 1 - np.take_along_axis(frr, (far <= rate).argmax(-1)[..., None], -1)[..., 0]


def _threshold_at_equal_error(counts: PairCounts, far: np.ndarray, frr: np.ndarray) -> float:
    """Where no score errs, it lies midway between the two kinds."""
    lowest_genuine, highest_impostor = counts.genuine.worst.scores[0], counts.impostor.worst.scores[0]
    if lowest_genuine > highest_impostor:
        return float(lowest_genuine + highest_impostor) / 2
    thresholds, gap = counts.genuine.thresholds.values, frr - far
    after = min(int((gap >= 0).argmax()), len(thresholds) - 1)
    nearest = slice(max(after - 1, 1), after + 1)  # the first threshold is −∞
    return float(np.interp(0, gap[nearest], thresholds[nearest]))


def _resampled_rates(genuine: Counts, impostor: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The false-accept and false-reject rates in each resample of the palms."""
    far = accepted(impostor.by_palm.sum(0))
    drawn_genuine, drawn_impostor = intervals.resampled(genuine.by_palm), intervals.resampled(impostor.by_palm)
    usable = drawn_genuine.any(1) & drawn_impostor.any(1)
    # An impostor pair is drawn with both of its palms, so the factor by which a draw changes the rate applies twice.
    return accepted(drawn_impostor[usable]) ** 2 / np.where(far > 0, far, 1), rejected(drawn_genuine[usable])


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
