"""The photos of a palm that match each other form a group. A palm should be one group, and match no other."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from palmaug.reports.auditing.scores import CERTAIN, LIKELY, MIN_CERTAIN, Gallery, Pairs, members, spread

PROBES = 3  # photos of a group that are searched for among the other palms
OUTNUMBERED = 2  # a group that matches one this many times its size is taken to have strayed from there


class Match(NamedTuple):
    similarity: float
    photo: int
    other: int


class Groups:
    """A gallery's groups, counted from 0. `first_band` gives each photo the first of its capture, which it joins."""

    def __init__(self, gallery: Gallery, first_band: np.ndarray) -> None:
        self.gallery, count = gallery, len(gallery.palms)
        own = gallery.own_pairs()
        strangers = gallery.strangers().beside(own.similarity)
        self.usual, self.likely = strangers.mean, strangers.above(LIKELY)
        self.certain = max(strangers.above(CERTAIN), MIN_CERTAIN)

        self.own = Pairs.joined([own, Pairs(np.arange(count), first_band, np.ones(count))])
        self.group_of = connected(self.own.at_least(self.certain), count)
        self.photos = members(self.group_of)

        probes = [spread(photos, PROBES) for photos in self.photos]
        self.foreign = gallery.foreign_pairs(np.concatenate(probes))
        self.matches: dict[int, dict[int, Match]] = defaultdict(dict)  # between groups of two palms, the best first
        for match in _both_ways(self.foreign.at_least(self.certain)):
            self.matches[self.group_of[match.photo]].setdefault(self.group_of[match.other], match)

        by_claim = sorted(range(len(self.photos)), key=self._claim)
        self._main_of_palm = {gallery.palms[self.photos[group][0]]: group for group in by_claim}
        self.mains = set(self._main_of_palm.values())

    def main_of(self, photo: int) -> int:
        """The group for which the name of this photo's palm is taken to stand."""
        return self._main_of_palm[self.gallery.palms[photo]]

    def _claim(self, group: int) -> tuple[bool, int, bool, int]:
        """Of a palm's groups, the one with the greatest claim is its main group."""
        size, others = len(self.photos[group]), self.matches[group]
        outnumbered = any(len(self.photos[other]) >= OUTNUMBERED * size for other in others)
        return not outnumbered, size, not others, -group


def connected(pairs: Pairs, count: int) -> np.ndarray:
    """A number for each photo, shared by those that the pairs connect."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((pairs.similarity, (pairs.one.astype(np.int32), pairs.other.astype(np.int32))), (count, count))
    return csgraph.connected_components(links, directed=False)[1]


def best_outside(pairs: Pairs, group_of: np.ndarray) -> dict[int, Match]:
    """Each group's best match with a photo outside it."""
    best: dict[int, Match] = {}
    for match in _both_ways(pairs.where(group_of[pairs.one] != group_of[pairs.other])):
        best.setdefault(group_of[match.photo], match)
    return best


def _both_ways(pairs: Pairs) -> list[Match]:
    """Each pair as seen from either photo, the most similar first."""
    similarity, one, other = pairs.similarity.tolist(), pairs.one.tolist(), pairs.other.tolist()
    return sorted(map(Match, similarity * 2, one + other, other + one), reverse=True)
