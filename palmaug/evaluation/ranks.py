"""Identification: where each probe's own palm ranks among the gallery's, and how strangers fare."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from palmaug.evaluation import intervals, metrics
from palmaug.evaluation.intervals import Interval
from palmaug.evaluation.pairs import Compare, Templates, checked_scores
from palmaug.evaluation.protocol import ImageList
from palmaug.evaluation.results import FPIRS, Accuracy, VariantAccuracy
from palmaug.matching.scores import best_by_class
from palmaug.progress import Progress, silent

BATCH_PROBES = 256  # scored against the gallery at once
STRANGER_LEVELS = 128  # strangers' scores at which each palm's results are kept for resampling


@dataclass(frozen=True)
class Classifier:
    """Scores images against some palms. A palm that an image may not be compared with scores −∞."""

    scores: Callable[[ImageList], np.ndarray]
    palms: np.ndarray  # of each column, ascending


def nearest_template(gallery: Templates, embed: Callable[[ImageList], np.ndarray], compare: Compare) -> Classifier:
    """A palm scores as its most similar template, of those from another capture than the probe's."""
    palms, classes = np.unique(gallery.palms, return_inverse=True)

    def scores(probes: ImageList) -> np.ndarray:
        wanted = probes.captures[:, None] != gallery.captures
        similarity = checked_scores(compare(embed(probes), gallery.values), wanted)
        return best_by_class(similarity if wanted.all() else np.where(wanted, similarity, -np.inf), classes, len(palms))

    return Classifier(scores, palms)


@dataclass(frozen=True)
class Ranks:
    """A probe is `mated` if another capture of its palm is enrolled, and a stranger if its palm is not."""

    mated: ImageList
    ranks: np.ndarray  # of each mated probe's own palm, from 0
    own_scores: np.ndarray  # of that palm
    strangers: ImageList
    stranger_scores: np.ndarray  # each one's highest
    gallery_palms: int

    def accuracy(self, rows: slice | np.ndarray = slice(None)) -> Accuracy:
        probes, hits = self.mated[rows], self.ranks[rows] == 0
        groups = _groups(probes.palms)
        right, tested = intervals.resampled(np.column_stack([np.bincount(groups, hits), np.bincount(groups)])).T
        share = float(hits.mean())
        interval = intervals.of_successes(share, right / tested, 1 / len(np.unique(probes.captures)))
        return Accuracy(100 * share, interval, len(hits), len(np.unique(probes.sources)))

    def cmc(self) -> list[float]:
        return (100 * (np.bincount(self.ranks, minlength=self.gallery_palms).cumsum() / len(self.ranks))).tolist()

    def by_family(self) -> dict[str, Accuracy]:
        """Of every family but the originals."""
        names = np.array([variant.family for variant in self.mated.data.variants])
        masks = ((name, (names == name)[self.mated.variants]) for name in dict.fromkeys(names[1:].tolist()))
        return {name: self.accuracy(mask) for name, mask in masks if mask.any()}

    def by_variant(self) -> list[VariantAccuracy]:
        """Of the variants whose parameters are the same for every photo."""
        images, hits = np.bincount(self.mated.variants), np.bincount(self.mated.variants, self.ranks == 0)
        return [
            VariantAccuracy(variant.family, variant.parameters, 100 * float(hit / count), int(count))
            for variant, hit, count in zip(self.mated.data.variants, hits, images, strict=False)
            if count and variant.parameters
        ]

    def tpir(self) -> tuple[dict[str, float], dict[str, Interval]]:
        """The per cent of mated probes named rightly, by the share of strangers that are named; and the intervals."""
        tpirs, limits = {}, {}
        if names := metrics.supported(FPIRS, len(np.unique(self.strangers.sources))):
            strangers, named = self._by_threshold([float(name) for name in names])
            exact = metrics.accepted(strangers.sum(0)), metrics.rejected(named.sum(0))
            strangers, named = intervals.resampled(strangers), intervals.resampled(named)
            usable = strangers.any(1) & named.any(1)
            drawn = metrics.accepted(strangers[usable]), metrics.rejected(named[usable])
            capture_share = 1 / len(np.unique(self.mated.captures))
            for name in names:
                share = float(metrics.true_accepts(*exact, float(name)))
                tpirs[name] = 100 * share
                limits[name] = intervals.of_successes(share, metrics.true_accepts(*drawn, float(name)), capture_share)
        return tpirs, limits

    def _by_threshold(self, rates: list[float]) -> list[np.ndarray]:
        """For the strangers and for the mated probes: how many of each palm's reach exactly 0, 1, 2... thresholds."""
        highest_first = np.sort(self.stranger_scores)[::-1].astype(float)
        let_in = [*np.geomspace(1, len(highest_first), STRANGER_LEVELS) - 1, *(np.array(rates) * len(highest_first))]
        thresholds = np.unique(np.nextafter(highest_first[np.round(let_in, 6).astype(int)], np.inf))
        groups = _groups(np.concatenate([self.strangers.palms, self.mated.palms]))
        kinds = self.stranger_scores, np.where(self.ranks == 0, self.own_scores, -np.inf)
        tables = [np.zeros((groups.max() + 1, len(thresholds) + 1), int) for _ in kinds]
        for table, scores, own in zip(tables, kinds, np.split(groups, [len(self.strangers)]), strict=True):
            np.add.at(table, (own, np.searchsorted(thresholds, scores, "right")), 1)
        return tables


def rank(classifier: Classifier, probes: ImageList, progress: Progress = silent, stage: str = "test") -> Ranks:
    """Of palms with equal scores, the one with the lower label ranks first."""
    columns = np.arange(len(classifier.palms))
    own_columns = np.searchsorted(classifier.palms, probes.palms).clip(max=columns[-1])
    ranks, own_scores, best_scores = np.empty(len(probes), int), np.empty(len(probes)), np.empty(len(probes))
    for start in range(0, len(probes), BATCH_PROBES):
        rows = slice(start, start + BATCH_PROBES)
        scores, own = classifier.scores(probes[rows]), own_columns[rows, None]
        own_score = np.take_along_axis(scores, own, 1)
        ranks[rows] = np.where(columns < own, scores >= own_score, scores > own_score).sum(1)
        own_scores[rows], best_scores[rows] = own_score[:, 0], scores.max(1)
        progress(stage, start + len(scores), len(probes))
    strangers = classifier.palms[own_columns] != probes.palms
    mated = ~strangers & np.isfinite(own_scores)
    return Ranks(
        probes[mated], ranks[mated], own_scores[mated], probes[strangers], best_scores[strangers], len(columns)
    )


def _groups(palms: np.ndarray) -> np.ndarray:
    """The row of each in a table that is resampled."""
    return np.unique(palms, return_inverse=True)[1] % intervals.MAX_RESAMPLED
