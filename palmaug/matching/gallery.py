"""Which pairs of a set's photos are compared, and what counts as a match."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from palmaug.matching import ordinal
from palmaug.matching.neighbours import nearest
from palmaug.progress import Progress, silent
from palmaug.sources.groups import members, spread

Rois = Callable[[list[int]], np.ndarray]
"""Gives the ROIs of the sources at these indices."""

READ_PHOTOS = 256  # at a time
OWN_PICKS = 12  # in a large palm, a photo meets this many of the nearest, and as many spread over the palm
PROBES = 3  # photos that stand for a group
SHORTLIST, MIRRORED_SHORTLIST = 6, 2  # groups of other names that a group meets, and that its mirror image meets
MAX_STRAYS = 2048  # photos that match nothing of their own name, among which others are sought
TURN_DEGREES = (-30, -22, -14, -7, 7, 14, 22, 30, 90, 180, 270)  # by which a bad crop may be off
STRANGER_PROBES, STRANGER_PICKS = 256, 8

# In standard deviations above the similarity of strangers. A search through a whole set meets far closer strangers
# than a photo's own folder holds, so it takes more to say that two names are one palm than to believe a label.
LIKELY, CERTAIN = 4.5, 7.0
MIN_CERTAIN = 0.36  # similarity; strangers come near it if their crops share a flaw, such as the frame's edge
MIRROR_MARGIN = 0.04  # more for a mirror image, since a person's two hands resemble each other so
MIN_PALMS = 8  # with fewer, a set cannot tell how alike its strangers are
MAX_MEAN = 0.3  # where names are more alike than this, many of them are one palm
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
        return cls(min(float(median), MAX_MEAN), float(np.clip(deviation, MIN_DEVIATION, MAX_DEVIATION)))

    def beside(self, own: np.ndarray) -> Self:
        """Widened where a palm's own photos are far more alike than strangers, since caution then costs nothing."""
        matching = own[own >= self.likely]
        gap = float(np.median(matching)) - self.mean if len(matching) else 0
        return self._replace(deviation=max(self.deviation, gap / MAX_GAP))

    @property
    def likely(self) -> float:
        return self.mean + LIKELY * self.deviation

    @property
    def certain(self) -> float:
        return max(self.mean + CERTAIN * self.deviation, MIN_CERTAIN)


class Pairs(NamedTuple):
    one: np.ndarray
    other: np.ndarray
    similarity: np.ndarray

    def where(self, wanted: np.ndarray) -> "Pairs":
        return Pairs(*(column[wanted] for column in self))

    def at_least(self, similarity: float) -> "Pairs":
        return self.where(self.similarity >= similarity)

    @staticmethod
    def sure(links: Sequence[tuple[int, int]]) -> "Pairs":
        """Pairs that are known to be one palm."""
        one, other = np.array(links, int).reshape(-1, 2).T
        return Pairs(one, other, np.ones(len(links)))

    @staticmethod
    def joined(parts: Sequence["Pairs"]) -> "Pairs":
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Gallery:
    """Some photos, counted from 0."""

    rows: np.ndarray  # as `ordinal.describe` gives them
    roi: Callable[[int], np.ndarray]

    @classmethod
    def read(
        cls, rois: Rois, indices: list[int], described: Mapping[int, np.ndarray] = {}, progress: Progress = silent
    ) -> Self:
        """Of the sources at these indices. Those that a worker has `described` already are not read."""
        rows, lacking = dict(described), [index for index in indices if index not in described]
        for start in range(0, len(lacking), READ_PHOTOS):
            some = lacking[start : start + READ_PHOTOS]
            rows.update(zip(some, ordinal.describe(rois(some)), strict=True))
            progress("auditing", start + len(some), len(lacking))
        return cls(np.array([rows[index] for index in indices]), lambda photo: rois([indices[photo]])[0])

    def mirroring(self, photos: Sequence[int]) -> Self:
        """With these photos' mirror images in their place."""
        rows, flipped = self.rows.copy(), set(photos)
        rows[photos] = ordinal.mirrored(rows[photos])
        return replace(self, rows=rows, roi=lambda photo: self.roi(photo)[:, :: -1 if photo in flipped else 1])

    def strangers(self, palms: np.ndarray) -> Strangers:
        """`palms` has a number for each photo, from 0 and without gaps."""
        if palms.max() + 1 < MIN_PALMS:
            return Strangers()
        one_each = np.array([photos[len(photos) // 2] for photos in members(palms)])
        drawn = np.random.default_rng(0).choice(one_each, (STRANGER_PROBES, 1 + STRANGER_PICKS))
        return Strangers.of(self.compare(drawn[:, 0], drawn[:, 1:]).similarity)

    def own_pairs(self, palms: np.ndarray) -> Pairs:
        """Pairs within each palm: all of them, unless the palm has very many photos."""
        picks = np.full((len(palms), 2 * OWN_PICKS), -1)
        for photos in members(palms):
            each = np.arange(count := len(photos))
            if count <= 2 * OWN_PICKS:
                picks[photos, :count] = np.where(each[:, None] < each, photos, -1)
            else:
                evenly = (each[:, None] + np.linspace(1, count, OWN_PICKS, endpoint=False, dtype=int)) % count
                vectors = ordinal.vectors_of(self.rows[photos]).astype(np.float32)
                vectors = _normalised(vectors, vectors.mean(0))
                picks[photos] = photos[np.hstack([nearest(vectors, each, vectors, each, OWN_PICKS), evenly])]
        return self.compare(np.arange(len(palms)), picks)

    def foreign_pairs(self, groups: Sequence[np.ndarray], owners: np.ndarray) -> Pairs:
        """Each group, as it is and mirrored, with the groups of other owners that look most like it.

        A mirror image's similarity is lowered by its margin, so that one limit serves for both.
        """
        probes, found = probes_of(groups), []
        typical = np.array([self.rows[spread(photos, OWN_PICKS)].mean(0) for photos in groups], np.uint8)
        common = ordinal.vectors_of(typical).mean(0, np.float32)
        vectors, among = _normalised(ordinal.vectors_of(typical), common), _worth_finding(groups, owners)
        for mirror, count in ((False, SHORTLIST), (True, MIRRORED_SHORTLIST)):
            sought = _normalised(ordinal.vectors_of(ordinal.mirrored(typical)), common) if mirror else vectors
            closest = among[nearest(sought, owners, vectors[among], owners[among], count)]
            picks = np.where((owners[closest] != owners[:, None])[..., None], probes[closest], -1)
            pairs = self.compare(probes.ravel(), picks.reshape(len(groups), -1).repeat(PROBES, 0), mirror)
            found.append(pairs._replace(similarity=pairs.similarity - mirror * MIRROR_MARGIN))
        return Pairs.joined(found)

    def best(self, photos: np.ndarray, others: np.ndarray, mirror: bool = False) -> float:
        """The best similarity between some of these photos, or their mirror images, and some of the others."""
        own = self.rows[spread(photos, OWN_PICKS)]
        return self._best(ordinal.mirrored(own) if mirror else own, others)

    def best_turned(self, photo: int, others: np.ndarray) -> float:
        """The photo's best similarity with some of the others, when its crop is turned."""
        return self._best(ordinal.turned(self.roi(photo), TURN_DEGREES), others)

    def compare(self, probes: np.ndarray, picks: np.ndarray, mirror: bool = False) -> Pairs:
        """Each probe, or its mirror image, with its row of picks. In either, −1 stands for nothing."""
        probes, picks = probes[probes >= 0], np.where(picks == probes[:, None], -1, picks)[probes >= 0]
        own = ordinal.mirrored(self.rows[probes]) if mirror else self.rows[probes]
        row, column = np.nonzero(picks >= 0)
        return Pairs(probes[row], picks[row, column], ordinal.similarity(own, self.rows, picks)[row, column])

    def _best(self, rows: np.ndarray, others: np.ndarray) -> float:
        theirs = self.rows[spread(others, OWN_PICKS)]
        return float(ordinal.similarity(rows, theirs, np.tile(np.arange(len(theirs)), (len(rows), 1))).max())


def _worth_finding(groups: Sequence[np.ndarray], owners: np.ndarray) -> np.ndarray:
    """All the groups, unless very many are stray photos: the search would grow with the square of their number."""
    stray = np.array([len(photos) == 1 for photos in groups])
    stray[np.unique(owners, return_index=True)[1]] = False
    return np.union1d(np.flatnonzero(~stray), spread(np.flatnonzero(stray), MAX_STRAYS))


def _normalised(vectors: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Without what all of these palms share, such as the main lines, and of unit length."""
    vectors = vectors - common
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-9))


def probes_of(groups: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each group: the photos that stand for it, and then −1."""
    probes = np.full((len(groups), PROBES), -1)
    for row, photos in zip(probes, groups, strict=True):
        some = spread(photos, PROBES)
        row[: len(some)] = some
    return probes
