"""Identification: where each probe's own palm ranks among the gallery's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from palmaug.evaluation import intervals
from palmaug.evaluation.pairs import Compare
from palmaug.evaluation.protocol import Images
from palmaug.evaluation.recognisers import Classifier
from palmaug.evaluation.results import Accuracy, VariantAccuracy
from palmaug.progress import Progress

Probes = TypeVar("Probes")


@dataclass(frozen=True)
class Ranks:
    probes: Images
    ranks: np.ndarray  # from 0; `gallery_palms` where the probe's palm is not in the gallery
    gallery_palms: int

    def accuracy(self, rows: slice | np.ndarray = slice(None)) -> Accuracy:
        """The interval is never narrower than Wilson's for as many trials as there are photos."""
        hits, photos = self.ranks[rows] == 0, len(np.unique(self.probes.sources[rows]))
        groups = np.unique(self.probes.palms[rows], return_inverse=True)[1] % intervals.MAX_RESAMPLED
        right, tested = intervals.resampled(np.column_stack([np.bincount(groups, hits), np.bincount(groups)])).T
        share = float(hits.mean())
        lows, highs = zip(intervals.central(right / tested, share), intervals.wilson(share, photos), strict=True)
        return Accuracy(100 * share, (min(lows), max(highs)), len(hits), photos)

    def cmc(self) -> list[float]:
        within = np.bincount(self.ranks, minlength=self.gallery_palms)[: self.gallery_palms].cumsum()
        return (100 * (within / len(self.ranks))).tolist()

    def by_family(self) -> dict[str, Accuracy]:
        """Of every family but the originals."""
        names = np.array([variant.family for variant in self.probes.data.variants])
        masks = ((name, (names == name)[self.probes.variants]) for name in dict.fromkeys(names[1:].tolist()))
        return {name: self.accuracy(mask) for name, mask in masks if mask.any()}

    def by_variant(self) -> list[VariantAccuracy]:
        """Of the variants whose parameters are the same for every photo."""
        images, hits = np.bincount(self.probes.variants), np.bincount(self.probes.variants, self.ranks == 0)
        return [
            VariantAccuracy(variant.family, variant.parameters, 100 * float(hit / count), int(count))
            for variant, hit, count in zip(self.probes.data.variants, hits, images, strict=False)
            if count and variant.parameters
        ]


def rank(classifier: Classifier, probes: Images, progress: Progress, stage: str) -> Ranks:
    """Of palms with equal scores, the one with the lower label ranks first."""
    palms, ranks, done = len(classifier.palms), [], 0
    for batch in probes.batches():
        scores = classifier.scores(batch)
        own = np.searchsorted(classifier.palms, batch.palms).clip(max=palms - 1)[:, None]
        own_score = np.take_along_axis(scores, own, 1)
        ahead = np.where(np.arange(palms) < own, scores >= own_score, scores > own_score).sum(1)
        rankable = (classifier.palms[own[:, 0]] == batch.palms) & np.isfinite(own_score[:, 0])
        ranks.append(np.where(rankable, ahead, palms))
        done += len(batch)
        progress(stage, done, len(probes))
    return Ranks(probes, np.concatenate(ranks), palms)


def nearest(
    gallery: np.ndarray, palms: np.ndarray, embed: Callable[[Probes], np.ndarray], compare: Compare
) -> tuple[Callable[[Probes], np.ndarray], np.ndarray]:
    """A function that scores each palm as its most similar template, and the palm of each column. `palms` ascend."""
    distinct, starts = np.unique(palms, return_index=True)
    return lambda probes: np.maximum.reduceat(compare(embed(probes), gallery), starts, axis=1), distinct
