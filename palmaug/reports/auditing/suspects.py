"""From similarities to suspects. Photos of one palm that match form a group; a palm should be one group, and unique."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from palmaug.reports.auditing.scores import CERTAIN, LIKELY, MIN_CERTAIN, Gallery, Pairs, members

Kind = Literal["misfiled", "one palm, two names", "two palms, one name", "unmatched"]

PROBES = 3  # photos of a group that are searched for among the other palms
OUTNUMBERED = 2  # a group that matches one this many times its size is taken to have strayed from there


class Match(NamedTuple):
    similarity: float
    photo: int
    other: int


@dataclass(frozen=True)
class Suspect:
    """Photos are counted as in the gallery."""

    kind: Kind
    photos: np.ndarray
    counterpart: np.ndarray  # the photos that they match in another palm, or fail to match in their own
    own: Match | None  # their best match with the rest of their palm
    foreign: Match | None  # and with another palm, if that is close enough to mention
    margin: float  # by how much similarity the evidence is clear


def find_suspects(gallery: Gallery, captures: np.ndarray) -> list[Suspect]:
    """Most certain first. Photos with one number in `captures` are bands of one capture, and need not match."""
    groups = _Groups(gallery, captures)
    found = [*groups.misfiled(), *groups.twins(), *groups.loose()]
    return sorted(found, key=lambda suspect: -suspect.margin)


class _Groups:
    def __init__(self, gallery: Gallery, captures: np.ndarray) -> None:
        own = gallery.own_pairs()
        strangers = gallery.strangers().beside(own.similarity)
        self.usual, self.likely = strangers.mean, strangers.above(LIKELY)
        self.certain = max(strangers.above(CERTAIN), MIN_CERTAIN)
        self.palms = gallery.palms
        self.own = Pairs.joined([own, Pairs(np.arange(len(captures)), captures, np.ones(len(captures)))])
        self.group_of = _components(self.own.where(self.own.similarity >= self.certain), len(self.palms))
        self.photos = members(self.group_of)
        probes = np.concatenate([photos[:: -(-len(photos) // PROBES)] for photos in self.photos])
        self.foreign = gallery.foreign_pairs(probes)
        self.matches: dict[int, dict[int, Match]] = defaultdict(dict)  # certain ones, between groups of two palms
        for match in _both_ways(self.foreign.where(self.foreign.similarity >= self.certain)):
            self.matches[self.group_of[match.photo]].setdefault(self.group_of[match.other], match)
        # Each palm's name stands for its main group.
        self.main = {
            self.palms[self.photos[group][0]]: group for group in sorted(range(len(self.photos)), key=self._rank)
        }
        self.mains = set(self.main.values())
        self.strays = {
            group: home
            for group, others in self.matches.items()
            if group not in self.mains and (home := next((k for k in others if k in self.mains), None)) is not None
        }

    def _rank(self, group: int) -> tuple[bool, int, bool, int]:
        size, others = len(self.photos[group]), self.matches.get(group, {})
        outnumbered = any(len(self.photos[other]) >= OUTNUMBERED * size for other in others)
        return not outnumbered, size, not others, -group

    def misfiled(self) -> Iterator[Suspect]:
        """Groups that match another palm's main group."""
        own_matches = _best_outside(self.own, self.group_of)
        for group, home in self.strays.items():
            own, foreign = own_matches[group], self.matches[group][home]
            margin = foreign.similarity - own.similarity
            yield Suspect("misfiled", self.photos[group], self.photos[home], own, foreign, margin)

    def twins(self) -> Iterator[Suspect]:
        """Main groups that match each other. All the names of one palm make one finding."""
        seen: set[int] = set()
        for first in sorted(self.mains):
            if first in seen:
                continue
            names, matches = [first], []
            seen.add(first)
            for group in names:  # grows while it is read
                for other in sorted(self.matches.get(group, {}).keys() & self.mains - seen):
                    seen.add(other)
                    names.append(other)
                    matches.append(self.matches[group][other])
            if matches:
                later, best = np.concatenate([self.photos[group] for group in names[1:]]), max(matches)
                foreign = Match(best.similarity, best.other, best.photo)
                yield Suspect(
                    "one palm, two names", later, self.photos[first], None, foreign, best.similarity - self.usual
                )

    def loose(self) -> Iterator[Suspect]:
        """Photos that belong to no other palm, and that not even likely matches join to their own main group."""
        stays = ~np.isin(self.group_of, list(self.strays))
        own = self.own.where(stays[self.own.one] & stays[self.own.other])
        cluster_of = _components(own.where(own.similarity >= self.likely), len(self.palms))
        clusters = members(cluster_of)
        own_matches = _best_outside(own, cluster_of)
        hints = _best_outside(self.foreign.where(self.foreign.similarity >= self.likely), cluster_of)
        inner = np.zeros(len(clusters))
        np.maximum.at(inner, cluster_of[own.one], own.similarity * (own.one != own.other))
        for cluster, match in own_matches.items():
            photos = clusters[cluster]
            main = clusters[cluster_of[self.photos[self.main[self.palms[photos[0]]]][0]]]
            if len(photos) == 1 and (photos is not main or len(main) == 1):
                counterpart = np.array([match.other]) if photos is main else main
                margin = self.likely - match.similarity
                yield Suspect("unmatched", photos, counterpart, match, hints.get(cluster), margin)
            elif photos is not main:
                margin = min(inner[cluster], self.certain) - match.similarity
                yield Suspect("two palms, one name", photos, main, match, hints.get(cluster), margin)


def _components(pairs: Pairs, count: int) -> np.ndarray:
    """A number for each photo, shared by those that the pairs connect."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((pairs.similarity, (pairs.one.astype(np.int32), pairs.other.astype(np.int32))), (count, count))
    return csgraph.connected_components(links, directed=False)[1]


def _both_ways(pairs: Pairs) -> list[Match]:
    """Each pair as seen from either photo, the most similar first."""
    similarity, one, other = pairs.similarity.tolist(), pairs.one.tolist(), pairs.other.tolist()
    return sorted(map(Match, similarity * 2, one + other, other + one), reverse=True)


def _best_outside(pairs: Pairs, group_of: np.ndarray) -> dict[int, Match]:
    """Each group's best match with a photo outside it."""
    best: dict[int, Match] = {}
    for match in _both_ways(pairs.where(group_of[pairs.one] != group_of[pairs.other])):
        best.setdefault(group_of[match.photo], match)
    return best
