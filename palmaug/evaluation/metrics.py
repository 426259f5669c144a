"""Figures from answers. All are per cent."""

import math

import numpy as np
from msgspec import Struct

Z_95 = 1.959964
ROC_POINTS = 60


class Score(Struct, frozen=True):
    accuracy: float
    interval: tuple[float, float]  # 95 %
    images: int
    photos: int


class Roc(Struct, frozen=True):
    false_accepts: list[float]
    true_accepts: list[float]


def score(hit: np.ndarray, source: np.ndarray) -> Score:
    """Accuracy over images, with Wilson's interval for as many trials as there are photos.

    A photo's variants stand and fall largely together. Taking them to do so wholly errs on the wide side, and unlike
    a bootstrap it still leaves an interval when every answer is right.
    """
    share, photos = float(hit.mean()), len(np.unique(source))
    pull = Z_95**2 / photos
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Score(
        100 * share,
        (100 * max(min(centre - reach, share), 0), 100 * min(max(centre + reach, share), 1)),
        len(hit),
        photos,
    )


def eer(genuine: np.ndarray, impostor: np.ndarray) -> float | None:
    """Where false accepts equal false rejects, on the straight line between the two nearest thresholds."""
    if not len(genuine) or not len(impostor):
        return None
    thresholds = np.unique(np.concatenate([genuine, impostor]))  # a score at the threshold is accepted
    rejects = np.append(np.searchsorted(np.sort(genuine), thresholds) / len(genuine), 1)
    accepts = np.append(1 - np.searchsorted(np.sort(impostor), thresholds) / len(impostor), 0)
    return 100 * float(np.interp(0, rejects - accepts, rejects))


def roc(genuine: np.ndarray, impostor: np.ndarray) -> Roc:
    """True accepts at false accepts spaced evenly on a log scale, from one impostor to all."""
    if not len(genuine) or not len(impostor):
        return Roc([], [])
    impostor = np.sort(impostor)
    thresholds = np.unique(impostor[-np.geomspace(1, len(impostor), ROC_POINTS).round().astype(int)])[::-1]
    false, true = (1 - np.searchsorted(scores, thresholds) / len(scores) for scores in (impostor, np.sort(genuine)))
    return Roc((100 * false).tolist(), (100 * true).tolist())
