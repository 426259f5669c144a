"""What training and a test have in common, within a set or between two, and what else a summary says about a split.

Within a set it is read from the split's members, never from its protocol's name.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from palmaug.errors import counted, some
from palmaug.sources.captures import captures_of
from palmaug.sources.groups import members, numbered, spread
from palmaug.sources.source import Source, matchable, natural
from palmaug.splits.parts import PARTS
from palmaug.splits.split_files import DEFAULT, Split
from palmaug.store.images import rois_of
from palmaug.store.manifest import Manifest
from palmaug.system.files import StrPath


@dataclass(frozen=True)
class Overlap:
    """Of some tested photos, against those that train."""

    palms: int  # that are tested
    trained_palms: int  # of those, the ones that train too, under any name
    trained_people: int | None  # likewise; None where a photo's subject is unknown
    leaked_photos: int  # those that train themselves, or of which a variant, a copy or another band does
    caveat: str | None = None  # what must be said beside any result, where a split is at fault

    @property
    def open_set(self) -> bool:
        """Whether no tested palm trains."""
        return self.palms > 0 and self.trained_palms == 0


def overlap_of(sources: Sequence[Source], train: Collection[int], test: Collection[int]) -> Overlap:
    """Between any two lists of one set's photos, by their indices."""
    train, test = set(train), set(test)
    trained = {sources[index].twin_of or sources[index].palm for index in train}
    tested = {sources[index].palm: sources[index].twin_of or sources[index].palm for index in test}
    trainers, testers = ({sources[index].subject for index in photos} for photos in (train, test))
    people = None if None in trainers | testers else len(trainers & testers)
    shared = {name for name, palm in tested.items() if palm in trained}
    photos = [index for index, source in enumerate(sources) if source.ok and source.palm in shared]
    leaked = sum(len(test.intersection(each)) for each in captures_of(sources, photos) if train.intersection(each))
    return Overlap(len(tested), len(shared), people, leaked)


def overlap(manifest: Manifest, split: Split, part: str = "test") -> Overlap:
    """Between the real photos in one part of a split and those in `train`."""
    real = {index for index in manifest.photos if not manifest.sources[index].synthetic}
    train, test = (real if split.protocol == "paper" else real & set(getattr(split, name)) for name in ("train", part))
    shared, faults = overlap_of(manifest.sources, train, test), []
    if split.protocol in ("subject", "palm") and shared.trained_palms:
        palms = counted(shared.trained_palms, "palm")
        faults.append(f"the split is marked `{split.protocol}`, but has {palms} on both sides")
    elif split.protocol == "subject" and shared.trained_people:
        faults.append(
            f"the split is marked `subject`, but has {counted(shared.trained_people, 'subject')} on both sides"
        )
    if shared.leaked_photos:
        faults.append(
            f"a copy or another band of {shared.leaked_photos:,} of the {len(test):,} {part} photos is in train"
        )
    return replace(shared, caveat=split.caveat or "; ".join(faults) or None)


class Crops(NamedTuple):
    """Some of a set's photos, to be matched."""

    sources: Sequence[Source]
    photos: Sequence[int]
    rois: Callable[[list[int]], np.ndarray]  # by the sources' indices
    turn: int = 0  # degrees by which the set has turned them

    def unturned(self, indices: list[int]) -> np.ndarray:
        return np.rot90(self.rois(indices), -self.turn // 90, (1, 2))


def crops_of(folder: StrPath, manifest: Manifest, photos: Iterable[int] | None = None) -> Crops:
    """Of the real ones among these photos of the set, or among all."""
    real = matchable(manifest.sources)
    chosen = real if photos is None else sorted(set(real).intersection(photos))
    return Crops(manifest.sources, chosen, rois_of(Path(folder), manifest), manifest.recipe.roi.turn)


def shared_palms(one: Crops, other: Crops) -> list[tuple[str, str]]:
    """The palms that two sets both show, by their names in each. The pictures alone tell it, mirrored or not."""
    from palmaug.matching.gallery import PROBES, Gallery  # loads Numba

    if not (len(one.photos) and len(other.photos)):
        return []
    sampled = []
    for crops in (one, other):
        palms = members(numbered(crops.sources[index].palm for index in crops.photos))
        sampled.append([int(crops.photos[k]) for photos in palms for k in spread(photos, PROBES)])
    names = [
        (side, str(crops.sources[index].palm)) for side, crops in enumerate((one, other)) for index in sampled[side]
    ]
    numbers, found = numbered(names), set[tuple[str, str]]()
    groups, ours = members(numbers), Gallery.read(one.rois, sampled[0])
    # Either set may have been turned to suit the other, or away from it.
    for turn in {0, (other.turn - one.turn) % 360}:
        theirs = Gallery.read(other._replace(turn=turn).unturned, sampled[1])
        both = replace(ours, rows=np.concatenate([ours.rows, theirs.rows]))
        strangers = both.strangers(numbers).beside(both.own_pairs(numbers).similarity)
        pairs = both.foreign_pairs(groups, np.array([names[photos[0]][0] for photos in groups]))
        for first, second in np.sort(pairs.at_least(strangers.certain)[:2], axis=0).T:
            found.add((names[first][1], names[second][1]))
    return sorted(found)


def split_notes(manifest: Manifest, split: Split) -> list[str]:
    listed = {part: [manifest.sources[index] for index in getattr(split, part)] for part in PARTS}
    real = {part: [source for source in sources if not source.synthetic] for part, sources in listed.items()}
    if not any(real.values()):
        return []
    shared = overlap(manifest, split)
    notes = [shared.caveat] if shared.caveat else []
    if split.protocol == "session":
        notes += _sessions(real["train"], real["test"])
    notes += _palms(split, shared, len({source.palm for source in real["train"]}))
    if split.name == DEFAULT:
        notes += _own_parts(split, real)
    if split.unused:
        notes.append(f"{counted(len(split.unused), 'photo')} left in no part")
    if split.unmatched:
        notes.append(f"no photo of the set fits {counted(split.unmatched, 'listed path')}")
    return notes


def _sessions(train: Sequence[Source], test: Sequence[Source]) -> Iterator[str]:
    tested_palms, tested = {source.palm for source in test}, {source.session for source in test if source.session}
    by_palm = defaultdict(set)
    for source in train:
        if source.session and source.palm in tested_palms:
            by_palm[source.palm].add(source.session)
    if trained := sorted(set().union(*by_palm.values()), key=natural):
        which = "" if tested.isdisjoint(trained) else ", by palm"
        yield f"training session: {some(trained, 3)}; test session: {some(sorted(tested, key=natural), 3)}{which}"
    if strays := [source.path for source in train if not source.session]:
        yield f"{counted(len(strays), 'photo')} without a session can only train: {some(strays, 3)}"


def _palms(split: Split, shared: Overlap, trained: int) -> Iterator[str]:
    if not trained:
        yield "no real photo trains"
    elif shared.open_set:
        yield f"{counted(trained, 'palm')} in train, and {shared.palms:,} others in test"
        if shared.trained_people:
            yield f"{counted(shared.trained_people, 'subject')} with one hand in train and the other in test"
    elif split.protocol in ("subject", "palm", "given") and not shared.palms:
        yield "no photo is tested"
    else:
        if (untested := trained - shared.trained_palms) and split.protocol in ("photo", "session"):
            lacking = "a second session" if split.protocol == "session" else "a capture to spare"
            fate = "not tested in this fold" if split.fold else f"can only train, for want of {lacking}"
            yield f"{counted(untested, 'palm')} {fate}"
        if untrained := shared.palms - shared.trained_palms:
            yield f"{counted(untrained, 'tested palm')} with no photo in train"


def _own_parts(split: Split, real: dict[str, list[Source]]) -> Iterator[str]:
    """Where the default split departs from the parts that the photos came with."""
    moved = [source.path for part, sources in real.items() for source in sources if source.part not in (None, part)]
    if moved and split.protocol != "given":
        yield "the photos' own parts are not used, since another split was asked for; `--protocol given` uses them"
    elif moved and not split.rule.val:
        yield f"{counted(len(moved), 'photo')} moved to the part of a copy or another band: {some(moved, 3)}"
    if split.protocol == "given" and (strays := [source.path for source in real["train"] if not source.part]):
        yield f"{counted(len(strays), 'photo')} without a part can only train: {some(strays, 3)}"
