"""The rules that make suspects of groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from palmaug.reports.auditing.groups import Groups, Match, best_outside, connected
from palmaug.reports.auditing.scores import members

Kind = Literal["misfiled", "one palm, two names", "two palms, one name", "unmatched"]


@dataclass(frozen=True)
class Suspect:
    """Photos are counted as in the gallery."""

    kind: Kind
    photos: np.ndarray
    counterpart: np.ndarray  # the photos that they match in another palm, or fail to match in their own
    own: Match | None  # their best match with the rest of their palm
    foreign: Match | None  # and with another palm, if that is close enough to mention
    margin: float  # by how much similarity the evidence is clear


def find_suspects(groups: Groups) -> list[Suspect]:
    """The most certain first."""
    misfiled = list(_misfiled(groups))
    return sorted([*misfiled, *_twins(groups), *_loose(groups, misfiled)], key=lambda suspect: -suspect.margin)


def _misfiled(groups: Groups) -> Iterator[Suspect]:
    """Lesser groups that match another palm's main group."""
    for group, own in best_outside(groups.own, groups.group_of).items():
        homes = [other for other in groups.matches[group] if other in groups.mains]
        if homes and group not in groups.mains:
            foreign = groups.matches[group][homes[0]]
            margin = foreign.similarity - own.similarity
            yield Suspect("misfiled", groups.photos[group], groups.photos[homes[0]], own, foreign, margin)


def _twins(groups: Groups) -> Iterator[Suspect]:
    """Main groups that match each other. All the names of one palm make one suspect."""
    unseen = set(groups.mains)
    for first in sorted(groups.mains):
        if first not in unseen:
            continue
        unseen.remove(first)
        names, matches = [first], []
        for group in names:  # grows while it is read
            for other in sorted(unseen.intersection(groups.matches[group])):
                unseen.remove(other)
                names.append(other)
                matches.append(groups.matches[other][group])
        if matches:
            later, best = np.concatenate([groups.photos[group] for group in names[1:]]), max(matches)
            margin = best.similarity - groups.usual
            yield Suspect("one palm, two names", later, groups.photos[first], None, best, margin)


def _loose(groups: Groups, misfiled: Sequence[Suspect]) -> Iterator[Suspect]:
    """Other photos that not even a chain of likely matches joins to their palm's main group."""
    stays = np.ones(len(groups.group_of), bool)
    for suspect in misfiled:
        stays[suspect.photos] = False
    pairs = groups.own.where(stays[groups.own.one] & stays[groups.own.other])
    cluster_of = connected(pairs.at_least(groups.likely), len(stays))
    clusters = members(cluster_of)
    hints = best_outside(groups.foreign.at_least(groups.likely), cluster_of)
    for cluster, own in best_outside(pairs, cluster_of).items():
        photos, hint = clusters[cluster], hints.get(cluster)
        main = clusters[cluster_of[groups.photos[groups.main_of(photos[0])][0]]]
        if len(photos) == 1:  # also where it is the main group: then no two photos match, and none has the better claim
            counterpart = np.array([own.other]) if photos is main else main
            yield Suspect("unmatched", photos, counterpart, own, hint, groups.likely - own.similarity)
        elif photos is not main:
            askew = groups.gallery.best_turned(photos[0], main) >= groups.certain  # the same palm, cropped badly
            kind: Kind = "unmatched" if askew else "two palms, one name"
            yield Suspect(kind, photos, main, own, hint, groups.certain - own.similarity)
