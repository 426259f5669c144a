"""Who tells whose the photos are: a labels file, a list that came with them, or their names.

Of the ways to read the names, the one is taken that accounts for every piece of the paths that varies.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from palmaug.errors import PalmaugError, unknown
from palmaug.recipe.recipes import Input
from palmaug.sources.labels.folders import FOLDERS, by_folder
from palmaug.sources.labels.identity import MAX_LOST_SHARE, Labelling, NoIdentities, unread_word
from palmaug.sources.labels.labels_file import Labels, by_labels, corrected, read_labels
from palmaug.sources.labels.layouts import CROPPED, LAYOUTS, by_named_layout, layouts_fitting, other_kind
from palmaug.sources.labels.offers import Undecided, offers_for
from palmaug.sources.labels.patterns import by_layout, by_pattern, folder_wins, merges, unaccounted
from palmaug.sources.labels.side_files import EXPORT, ROIS, by_side_files
from palmaug.sources.labels.vocabulary import field_of, folders_of, spelling, without
from palmaug.sources.photos.decode import RAW
from palmaug.sources.photos.scan import CAMERA_RAW
from palmaug.sources.source import NOT_SELECTED, Identity

HAND_INFO, HAND_INFO_PHOTO = "HandInfo.csv", re.compile(r"(?:^|/)Hand_[0-9]{7}\.\w+$")  # of 11k Hands
ALIKE_SIZE = 1.5  # a folder with this many times the photos of any other is no person's
LISTS = (ROIS, EXPORT, HAND_INFO)


@dataclass(frozen=True)
class Asked:
    """What the user said about the folder."""

    input: Input | None
    layout: str | None
    pattern: str | None
    labels: Path | None
    need_palms: bool


def detect_labels(src: Path, paths: Sequence[str], lists: Mapping[str, Path], asked: Asked) -> tuple[Labelling, Labels]:
    """The labelling, and the labels file whose rows are still to be applied to it."""
    listed = read_labels(asked.labels, paths, src) if asked.labels else Labels()
    ways = {"--layout": asked.layout, "--pattern": asked.pattern, "a labels file with a palm column": listed.has_palms}
    if len(given := [way for way, value in ways.items() if value]) > 1:
        raise PalmaugError(f"pass either {given[0]} or {given[1]}, not both")
    if not given and (hand_info := _hand_info(src, paths, lists)):
        own = read_labels(hand_info, paths, src)
        labelling = corrected(by_labels(own.identities, paths), own.identities)
        return replace(labelling, layout=HAND_INFO, notes=own.notes), listed
    if listed.has_palms:
        return _without_raw(by_labels(listed.identities, paths), paths), listed
    side_files = {} if given else {path: file for path, file in lists.items() if file.name != HAND_INFO}
    by_lists = by_side_files(side_files, paths)
    if by_lists and by_lists.loses_many and asked.need_palms:
        raise Undecided(_losses(by_lists), offers_for(paths, src.resolve().name))
    return _without_raw(by_lists or _by_names(src, paths, listed, asked), paths), listed


def _by_names(src: Path, paths: Sequence[str], listed: Labels, asked: Asked) -> Labelling:
    others = other_kind(paths, asked.input, _named_as_crops(paths, src.resolve().name, asked.pattern))
    kind = f"{NOT_SELECTED}: {'a raw photo' if asked.input == 'roi' else 'cropped already'}"
    paths = [path for path in paths if path not in others]
    try:
        labelling = _without_doubt(src, paths, listed, asked)
    except Undecided as stop:
        if asked.need_palms:
            raise
        note = f"the crops have no palms, since {stop.doubt}"
        labelling = Labelling("none", dict.fromkeys(paths, Identity()), notes=[note])
    return replace(labelling, left_out=labelling.left_out | dict.fromkeys(others, kind))


def _named_as_crops(paths: Sequence[str], top: str, pattern: str | None) -> set[str]:
    """The photos of someone who is called Roi: a pattern says so, or the folder is one of several that are alike."""
    if len({bool(CROPPED.search(path)) for path in paths}) < 2:
        return set()
    if pattern:
        named = by_pattern(pattern, paths, top).identities
        people = {path: each.subject or str(each.palm) for path, each in named.items()}
    else:
        people = {path: next((name for name in folders_of(path)[::-1] if not field_of(name)), "") for path in paths}
    counts = Counter(people.values())
    others = {spelling(who): count for who, count in counts.items() if not CROPPED.search(who)}

    def is_someone(who: str) -> bool:
        alike = len(others) > 1 and counts[who] < ALIKE_SIZE * max(others.values())
        return bool(pattern or alike) and spelling(without(CROPPED, who)) not in others  # as `anna_roi` beside `anna`

    someone = {who for who in counts if CROPPED.search(who) and is_someone(who)}
    return {path for path, who in people.items() if who in someone}


def _without_doubt(src: Path, paths: Sequence[str], listed: Labels, asked: Asked) -> Labelling:
    """The names' labelling. Where they leave doubt, the labels file may settle it, or take care of their cause."""
    rows, top = listed.identities, src.resolve().name
    try:
        return read_names(paths, top, asked.layout, asked.pattern)
    except NoIdentities:
        kept = [path for path in paths if path not in rows or not (rows[path].skip or rows[path].new_palm)]
        if 2 * len((labelling := by_labels(rows, paths)).identities) > len(kept):  # by subject and hand
            return labelling
        if 0 < len(kept) < len(paths):
            return read_names(kept, top, asked.layout, asked.pattern)
        raise


def _hand_info(src: Path, paths: Sequence[str], lists: Mapping[str, Path]) -> Path | None:
    """The list of 11k Hands, in the source or beside it, if these are its photos."""
    files = [*(file for file in lists.values() if file.name == HAND_INFO), src.resolve().parent / HAND_INFO]
    file = next(filter(Path.is_file, files), None)
    return file if file and any(map(HAND_INFO_PHOTO.search, paths)) else None


def _without_raw(labelling: Labelling, paths: Sequence[str]) -> Labelling:
    raw = {path: RAW for path in paths if path.lower().endswith(CAMERA_RAW)}
    return replace(labelling, left_out=labelling.left_out | raw)


def read_names(paths: Sequence[str], top: str, layout: str | None, pattern: str | None) -> Labelling:
    """The labelling asked for, or else the only one that the paths allow. `top` is the source folder's name."""
    if pattern is not None:
        return by_pattern(pattern, paths, top)
    if layout in LAYOUTS:
        return by_named_layout(layout, paths, top)
    if layout not in (None, FOLDERS):
        raise unknown("layout", layout, [*LAYOUTS, FOLDERS])
    try:
        labelling = by_folder(paths, insist=True) if layout else _only_labelling(paths, top)
        if labelling.loses_many:
            raise NoIdentities(_losses(labelling))
        if not layout and (word := unread_word(labelling.identities)):
            raise NoIdentities(f"{word!r} in the paths may tell a part or a session, which no picture can show")
    except NoIdentities as doubt:
        hint = f" (for 11k Hands, pass --labels {HAND_INFO})" if HAND_INFO_PHOTO.search(paths[0]) else ""
        raise Undecided(f"{doubt}{hint}", offers_for(paths, top)) from None
    return labelling


def _losses(labelling: Labelling) -> str:
    lost = labelling.unnamed
    return (
        f"{len(lost):,} of {len(labelling.identities) + len(lost):,} photos would be left out for their names "
        f"({lost[0]}: {labelling.left_out[lost[0]].partition(';')[0]})"
    )


def _only_labelling(paths: Sequence[str], top: str) -> Labelling:
    known = {name: LAYOUTS[name].fits(paths, top) for name in layouts_fitting(paths, top)}
    # A few photos in any folder may be named like a database's, and plain numbers say little unless most have them.
    least = {name: (0.5 if LAYOUTS[name].plain else MAX_LOST_SHARE) * len(paths) for name in known}
    likely = sorted((name for name in known if len(known[name]) > least[name]), key=lambda name: LAYOUTS[name].plain)
    if not likely:
        return by_folder(paths, insist=False)
    name, (fits, notes) = likely[0], folder_wins(known[likely[0]])
    if 2 * len(fits) <= len(paths) or any(known[other].keys() - fits.keys() for other in likely[1:]):
        counts = ", ".join(f"{len(known[each]):,} as in {each}" for each in likely)
        raise NoIdentities(f"of {len(paths):,} photos, some are named {counts}")
    plain = LAYOUTS[name].plain
    labelling, varying = (
        replace(by_layout(name, fits, paths), notes=notes, states_palms=not plain),
        unaccounted(fits, plain),
    )
    if plain and (varying or labelling.loses_many):
        with contextlib.suppress(NoIdentities):
            folders = by_folder(paths, insist=False)
            if labelling.loses_many or not merges(folders, labelling):
                return folders
    if varying:
        raise NoIdentities(f"the photos are named as in the {name} layout, which does not account for {varying}")
    return labelling
