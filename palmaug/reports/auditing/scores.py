"""Which pairs of photos an audit compares, and what counts as a match."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from palmaug.matching import ordinal, shortlist
from palmaug.progress import Progress

Rois = Callable[[list[int]], np.ndarray]
"""Gives the ROIs of the sources at these indices."""

CHUNK_PHOTOS = 64  # encoded at a time
OWN_PICKS = 12  # in a large palm, a photo meets this many of the nearest, and as many spread over the palm
SHORTLIST = 16  # photos of other palms that a probe meets
TURN_DEGREES = (-30, -22, -14, -7, 7, 14, 22, 30, 90, 180, 270)  # by which a bad crop may be off
STRANGER_PROBES, STRANGER_PICKS = 256, 8

# In standard deviations above the similarity of strangers. A search through a whole set meets far closer strangers
# than a photo's own folder holds, so it takes more to claim that two names are one palm than to believe a label.
LIKELY, CERTAIN = 4.5, 7.0
MIN_CERTAIN = 0.36  # similarity; strangers come near it if their crops share a flaw, such as the frame's edge
MIN_PALMS = 8  # with fewer, a set cannot tell how alike its strangers are
MIN_DEVIATION, MAX_DEVIATION = 0.02, 0.04  # few palms, or both hands, give estimates beyond these
MAX_GAP = 17  # deviations between strangers and the photos of one palm
DEVIATIONS_A_MAD = 1.4826


class Strangers(NamedTuple):
    """How alike different palms are. It differs between cameras, so each set gives its own."""

    mean: float = 0.2
    deviation: float = 0.033

    @classmethod
    def of(cls, similarities: np.ndarray) -> Self:
        """By the median, so that pairs with wrong labels among them do no harm."""
        median = np.median(similarities)
        deviation = DEVIATIONS_A_MAD * np.median(abs(similarities - median))
        return cls(float(median), float(np.clip(deviation, MIN_DEVIATION, MAX_DEVIATION)))

    def beside(self, own: np.ndarray) -> Self:
        """Widened where a palm's own photos are far more alike than strangers, since caution then costs nothing."""
        gap = float(np.median(own)) - self.mean if len(own) else 0
        return self._replace(deviation=max(self.deviation, gap / MAX_GAP))

    def above(self, deviations: float) -> float:
        return self.mean + deviations * self.deviation


class Pairs(NamedTuple):
    one: np.ndarray
    other: np.ndarray
    similarity: np.ndarray

    def where(self, wanted: np.ndarray) -> "Pairs":
        return Pairs(*(column[wanted] for column in self))

    def at_least(self, similarity: float) -> "Pairs":
        return self.where(self.similarity >= similarity)

    @staticmethod
    def joined(parts: Sequence["Pairs"]) -> "Pairs":
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Gallery:
    """The photos under audit, counted from 0."""

    codes: np.ndarray
    vectors: np.ndarray
    palms: np.ndarray  # a number for each photo's palm, from 0 and without gaps
    roi: Callable[[int], np.ndarray]

    @classmethod
    def read(cls, rois: Rois, indices: list[int], palms: np.ndarray, progress: Progress) -> Self:
        codes, vectors = [], []
        for start in range(0, len(indices), CHUNK_PHOTOS):
            bits, vector = ordinal.describe(rois(indices[start : start + CHUNK_PHOTOS]))
            codes.append(ordinal.pack(bits))
            vectors.append(vector)
            progress("auditing", start + len(bits), len(indices))
        normalised = shortlist.normalise(np.concatenate(vectors))
        return cls(np.concatenate(codes), normalised, palms, lambda photo: rois([indices[photo]])[0])

    def strangers(self) -> Strangers:
        if self.palms.max() + 1 < MIN_PALMS:
            return Strangers()
        by_palm = np.array([photos[len(photos) // 2] for photos in members(self.palms)])
        drawn = np.random.default_rng(0).choice(by_palm, (STRANGER_PROBES, 1 + STRANGER_PICKS))
        return Strangers.of(self._compare(drawn[:, 0], drawn[:, 1:]).similarity)

    def own_pairs(self) -> Pairs:
        """Pairs within each palm: all of them, unless the palm has very many photos."""
        return Pairs.joined([self._compare(photos, photos[self._own_picks(photos)]) for photos in members(self.palms)])

    def foreign_pairs(self, probes: np.ndarray) -> Pairs:
        """Each probe with the photos of other palms that look most like it."""
        pairs = self._compare(probes, shortlist.nearest(self.vectors, probes, self.palms, SHORTLIST))
        return pairs.where(self.palms[pairs.one] != self.palms[pairs.other])

    def best_turned(self, photo: int, others: np.ndarray) -> float:
        """The photo's best similarity with some of the others, when its crop is turned."""
        own, theirs = ordinal.pack(ordinal.turned(self.roi(photo), TURN_DEGREES)), self.codes[spread(others, OWN_PICKS)]
        picks = np.tile(len(own) + np.arange(len(theirs)), (len(own), 1))
        return float(ordinal.elastic(np.concatenate([own, theirs]), np.arange(len(own)), picks).max())

    def _own_picks(self, photos: np.ndarray) -> np.ndarray:
        each = np.arange(len(photos))
        if len(photos) <= 2 * OWN_PICKS:
            return np.tile(each, (len(photos), 1))
        evenly = (each[:, None] + np.linspace(1, len(photos), OWN_PICKS, endpoint=False, dtype=int)) % len(photos)
        return np.hstack([shortlist.nearest(self.vectors[photos], each, each, OWN_PICKS), evenly])

    def _compare(self, probes: np.ndarray, picks: np.ndarray) -> Pairs:
        similarity = ordinal.elastic(self.codes, probes, picks)
        pairs = Pairs(np.repeat(probes, picks.shape[1]), picks.ravel(), similarity.ravel())
        return pairs.where(pairs.one != pairs.other)


def spread(photos: np.ndarray, most: int) -> np.ndarray:
    """Some of them at even steps."""
    return photos[:: -(-len(photos) // most)]


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The indices at which each of the numbers 0, 1, 2 and so on stands."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
