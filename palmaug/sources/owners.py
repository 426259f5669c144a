"""Who tells whose the photos are: a labels file, a list that came with them, or their names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Input
from palmaug.sources.choice import read_names
from palmaug.sources.corrections import by_labels, corrected
from palmaug.sources.labels import Labels, read_labels
from palmaug.sources.layouts import other_kind
from palmaug.sources.photos.decode import RAW
from palmaug.sources.photos.scan import CAMERA_RAW
from palmaug.sources.reading import NoIdentities, Reading
from palmaug.sources.side_files import EXPORT, ROIS, by_side_files
from palmaug.sources.source import NOT_SELECTED, Identity

HAND_INFO, HAND_INFO_PHOTO = "HandInfo.csv", re.compile(r"(?:^|/)Hand_[0-9]{7}\.\w+$")  # of 11k Hands
LISTS = (ROIS, EXPORT, HAND_INFO)


@dataclass(frozen=True)
class Asked:
    """What the user said about the folder."""

    input: Input | None
    layout: str | None
    pattern: str | None
    labels: Path | None
    need_palms: bool


def read_owners(src: Path, paths: Sequence[str], lists: Mapping[str, Path], asked: Asked) -> tuple[Reading, Labels]:
    """The reading, and the labels file whose rows are still to be applied to it."""
    listed = read_labels(asked.labels, paths, src) if asked.labels else Labels()
    ways = {"--layout": asked.layout, "--pattern": asked.pattern, "a labels file with a palm column": listed.has_palms}
    if len(given := [way for way, value in ways.items() if value]) > 1:
        raise PalmaugError(f"pass either {given[0]} or {given[1]}, not both")
    if not given and (hand_info := _hand_info(src, paths, lists)):
        own = read_labels(hand_info, paths, src)
        reading = corrected(by_labels(own.identities, paths), own.identities)
        return replace(reading, layout=HAND_INFO, notes=own.notes), listed
    if listed.has_palms:
        return _without_raw(by_labels(listed.identities, paths), paths), listed
    side_files = {} if given else {path: file for path, file in lists.items() if file.name != HAND_INFO}
    return _without_raw(by_side_files(side_files, paths) or _by_names(src, paths, listed, asked), paths), listed


def _by_names(src: Path, paths: Sequence[str], listed: Labels, asked: Asked) -> Reading:
    others = other_kind(paths, asked.input)
    kind = f"{NOT_SELECTED}: {'a raw photo' if asked.input == 'roi' else 'cropped already'}"
    paths = [path for path in paths if path not in others]
    try:
        reading = _without_doubt(src, paths, listed, asked)
    except NoIdentities as doubt:
        if asked.need_palms:
            hint = f"\nFor 11k Hands, pass --labels {HAND_INFO}." if HAND_INFO_PHOTO.search(paths[0]) else ""
            raise NoIdentities(f"{doubt}{hint}") from None
        note = f"the crops have no palms, since {str(doubt).partition(';')[0]}"
        reading = Reading("none", dict.fromkeys(paths, Identity()), notes=[note])
    return replace(reading, left_out=reading.left_out | dict.fromkeys(others, kind))


def _without_doubt(src: Path, paths: Sequence[str], listed: Labels, asked: Asked) -> Reading:
    """The names' reading. Where they leave doubt, the labels file may settle it, or skip the photos that cause it."""
    rows, top = listed.identities, src.resolve().name
    try:
        return read_names(paths, top, asked.layout, asked.pattern)
    except NoIdentities:
        kept = [path for path in paths if path not in rows or not rows[path].skip]
        if 2 * len((reading := by_labels(rows, paths)).identities) > len(kept):  # by subject and hand
            return reading
        if 0 < len(kept) < len(paths):
            return read_names(kept, top, asked.layout, asked.pattern)
        raise


def _hand_info(src: Path, paths: Sequence[str], lists: Mapping[str, Path]) -> Path | None:
    """The list of 11k Hands, in the source or beside it, if these are its photos."""
    files = [*(file for file in lists.values() if file.name == HAND_INFO), src.resolve().parent / HAND_INFO]
    file = next(filter(Path.is_file, files), None)
    return file if file and any(map(HAND_INFO_PHOTO.search, paths)) else None


def _without_raw(reading: Reading, paths: Sequence[str]) -> Reading:
    raw = {path: RAW for path in paths if path.lower().endswith(CAMERA_RAW)}
    return replace(reading, left_out=reading.left_out | raw)
