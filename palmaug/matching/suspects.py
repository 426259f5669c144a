"""Matching photos against their labels.

The photos of a name that match each other form a group. A name should be one group, and match no other name's.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from palmaug.matching.gallery import MIRROR_MARGIN, OWN_PICKS, Gallery, Pairs, probes_of
from palmaug.sources.captures import captures_of
from palmaug.sources.groups import connected, members, numbered
from palmaug.sources.source import Kind, Source

NEAR_MISS = 0.05  # of similarity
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


class Groups:
    """The groups of a gallery, counted from 0. `sources` has an entry for each of its photos."""

    def __init__(self, gallery: Gallery, sources: Sequence[Source]) -> None:
        self.gallery, self.sources, self.names = gallery, sources, numbered(source.palm for source in sources)
        own = gallery.own_pairs(self.names)
        self.strangers = gallery.strangers(self.names).beside(own.similarity)
        # A similarity depends a little on which code is shifted, so a near miss is tried the other way round too.
        near = own.where(abs(own.similarity - self.strangers.likely) < NEAR_MISS)
        back = gallery.compare(near.other, near.one[:, None])
        # The bands and copies of a capture belong together, whether they match or not.
        self.captures = captures_of(sources, range(len(sources)))
        links = [(each[0], photo) for each in self.captures for photo in each[1:]]
        self.own = Pairs.joined([own, back, Pairs.sure(links)])
        self.group_of = _joined(self.own.at_least(self.strangers.certain), len(sources))
        self.photos = members(self.group_of)
        self.owners = np.array([self.names[photos[0]] for photos in self.photos])

    def mirrored_back(self) -> "Groups":
        """The groups once each name's mirror images, as a front camera takes them, are turned back."""
        if not (flipped := self._mirror_images()):
            return self
        sources = list(self.sources)
        for photo in flipped:
            sources[photo] = sources[photo].having(mirrored=not sources[photo].mirrored)
        return Groups(self.gallery.mirroring(flipped), sources)

    def _mirror_images(self) -> list[int]:
        """The photos of each group that is the mirror image of a better one under its name."""
        probes, flipped = probes_of(self.photos), set[int]()
        picks = np.full((len(probes), OWN_PICKS, probes.shape[1]), -1)
        ranked = [sorted(groups, key=self._upright, reverse=True) for groups in members(self.owners)]
        for groups in ranked:
            for place, group in enumerate(groups[1:], 1):
                better = groups[: min(place, OWN_PICKS)]
                picks[group, : len(better)] = probes[better]
        lesser = [group for groups in ranked for group in groups[1:]]
        if not lesser:
            return []
        picks = picks[lesser].reshape(len(lesser), -1).repeat(probes.shape[1], 0)
        pairs = self.gallery.compare(probes[lesser].ravel(), picks, mirror=True)
        pairs = pairs.at_least(self.strangers.certain + MIRROR_MARGIN)
        for group, better in zip(self.group_of[pairs.one], self.group_of[pairs.other], strict=True):  # best first
            if better not in flipped:
                flipped.add(group)
        return sorted(photo for group in flipped for photo in self.photos[group].tolist())

    @functools.cached_property
    def foreign(self) -> Pairs:
        return self.gallery.foreign_pairs(self.photos, self.owners)

    @functools.cached_property
    def matches(self) -> dict[int, dict[int, Match]]:
        """Between groups of two names, the best first."""
        matches: dict[int, dict[int, Match]] = defaultdict(dict)
        for match in _both_ways(self.foreign.at_least(self.strangers.certain)):
            matches[self.group_of[match.photo]].setdefault(self.group_of[match.other], match)
        return matches

    @functools.cached_property
    def mains(self) -> list[int]:
        """For each name, the group for which it is taken to stand."""
        return [max(groups.tolist(), key=self._typical) for groups in members(self.owners)]

    @functools.cached_property
    def suspects(self) -> list[Suspect]:
        """The most certain first."""
        misfiled = list(_misfiled(self))
        return sorted([*misfiled, *_twins(self), *_loose(self, misfiled)], key=lambda suspect: -suspect.margin)

    @functools.cached_property
    def palms(self) -> np.ndarray:
        """A number for each photo, shared by those that the pictures show to be one palm, whatever their names."""
        askew = [(each.photos[0], each.counterpart[0]) for each in self.suspects if _is_askew(each)]
        links = [
            self.own.at_least(self.strangers.likely),
            self.foreign.at_least(self.strangers.certain),
            Pairs.sure(askew),
        ]
        return _joined(Pairs.joined(links), len(self.sources))

    @functools.cached_property
    def matched(self) -> np.ndarray:
        """Whether each photo's palm is known from two captures or more. One that matches nothing shows no palm."""
        captures = np.bincount(self.palms[[capture[0] for capture in self.captures]])
        return captures[self.palms] > 1

    def _typical(self, group: int) -> tuple[bool, int, bool, int]:
        size, others = len(self.photos[group]), self.matches[group]
        outnumbered = any(len(self.photos[other]) >= OUTNUMBERED * size for other in others)
        return not outnumbered, size, not others, -group

    def _upright(self, group: int) -> tuple[bool, int, int]:
        """Of a group and its mirror image, that one stays which shows the named hand, or is larger or earlier."""
        sources = [self.sources[photo] for photo in self.photos[group]]
        as_named = sum(source.hand is not None and source.hand == source.seen_hand for source in sources)
        return 2 * as_named > len(sources), len(sources), -group


def _misfiled(groups: Groups) -> Iterator[Suspect]:
    """Lesser groups that match another name's main group."""
    mains = set(groups.mains)
    for group, own in _best_outside(groups.own, groups.group_of).items():
        homes = [other for other in groups.matches[group] if other in mains]
        if homes and group not in mains:
            foreign = groups.matches[group][homes[0]]
            margin = foreign.similarity - own.similarity
            yield Suspect("misfiled", groups.photos[group], groups.photos[homes[0]], own, foreign, margin)


def _twins(groups: Groups) -> Iterator[Suspect]:
    """Main groups that match each other. All the names of one palm make one suspect."""
    mains = set(groups.mains)
    links = [(one, other) for one in mains for other in groups.matches[one] if other in mains]
    for first, *later in members(connected(len(groups.photos), *np.reshape(links, (-1, 2)).T)):
        if later:
            best = max(groups.matches[group][first] for group in later if first in groups.matches[group])
            photos = np.concatenate([groups.photos[group] for group in later])
            margin = best.similarity - groups.strangers.mean
            yield Suspect("one palm, two names", photos, groups.photos[first], None, best, margin)


def _loose(groups: Groups, misfiled: Sequence[Suspect]) -> Iterator[Suspect]:
    """Other photos that not even a chain of likely matches joins to their name's main group."""
    likely, certain = groups.strangers.likely, groups.strangers.certain
    stays = np.ones(len(groups.group_of), bool)
    for suspect in misfiled:
        stays[suspect.photos] = False
    pairs = groups.own.where(stays[groups.own.one] & stays[groups.own.other])
    cluster_of = _joined(pairs.at_least(likely), len(stays))
    clusters = members(cluster_of)
    hints = _best_outside(groups.foreign.at_least(likely), cluster_of)
    for cluster, own in _best_outside(pairs, cluster_of).items():
        photos, hint = clusters[cluster], hints.get(cluster)
        main = clusters[cluster_of[groups.photos[groups.mains[groups.names[photos[0]]]][0]]]
        if len(photos) == 1:  # also where it is the main group: then no two photos match, and neither is the better
            counterpart = np.array([own.other]) if photos is main else main
            yield Suspect("unmatched", photos, counterpart, own, hint, likely - own.similarity)
        elif photos is not main:
            askew = groups.gallery.best_turned(photos[0], main) >= certain  # the same palm, cropped badly
            kind: Kind = "unmatched" if askew else "two palms, one name"
            yield Suspect(kind, photos, main, own, hint, certain - own.similarity)


def _is_askew(suspect: Suspect) -> bool:
    return suspect.kind == "unmatched" and len(suspect.photos) > 1


def _joined(pairs: Pairs, count: int) -> np.ndarray:
    return connected(count, pairs.one, pairs.other)


def _best_outside(pairs: Pairs, group_of: np.ndarray) -> dict[int, Match]:
    """Each group's best match with a photo outside it."""
    best: dict[int, Match] = {}
    for match in _both_ways(pairs.where(group_of[pairs.one] != group_of[pairs.other])):
        best.setdefault(group_of[match.photo], match)
    return best


def _both_ways(pairs: Pairs) -> list[Match]:
    """Each pair as seen from either photo, the most similar first."""
    similarity, one, other = pairs.similarity.tolist(), pairs.one.tolist(), pairs.other.tolist()
    return sorted(map(Match, similarity * 2, one + other, other + one), reverse=True)
