"""Who tells whose the photos are: a labels file, a list that came with them, or their names.

Of the ways to read the names, the one is taken that accounts for every piece of the paths that varies.
"""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from palmaug.errors import PalmaugError, unknown
from palmaug.recipe.recipes import Input
from palmaug.sources.labels.folders import FOLDERS, NEARLY_ALL, by_folder
from palmaug.sources.labels.identity import Labelling, NoIdentities
from palmaug.sources.labels.labels_file import Labels, by_labels, corrected, read_labels
from palmaug.sources.labels.layouts import LAYOUTS, other_kind
from palmaug.sources.labels.offers import offer, offers
from palmaug.sources.labels.patterns import Fit, by_layout, by_pattern, folder_wins, merges, passed_over, unaccounted
from palmaug.sources.labels.side_files import EXPORT, ROIS, by_side_files
from palmaug.sources.photos.decode import RAW
from palmaug.sources.photos.scan import CAMERA_RAW
from palmaug.sources.source import NOT_SELECTED, Identity

HAND_INFO, HAND_INFO_PHOTO = "HandInfo.csv", re.compile(r"(?:^|/)Hand_[0-9]{7}\.\w+$")  # of 11k Hands
LISTS = (ROIS, EXPORT, HAND_INFO)

SAMPLE_PATHS = 200  # every layout is tried on about this many, and on all only if it fits one of them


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
    return _without_raw(by_side_files(side_files, paths) or _by_names(src, paths, listed, asked), paths), listed


def _by_names(src: Path, paths: Sequence[str], listed: Labels, asked: Asked) -> Labelling:
    others = other_kind(paths, asked.input)
    kind = f"{NOT_SELECTED}: {'a raw photo' if asked.input == 'roi' else 'cropped already'}"
    paths = [path for path in paths if path not in others]
    try:
        labelling = _without_doubt(src, paths, listed, asked)
    except NoIdentities as doubt:
        if asked.need_palms:
            hint = f"\nFor 11k Hands, pass --labels {HAND_INFO}." if HAND_INFO_PHOTO.search(paths[0]) else ""
            raise NoIdentities(f"{doubt}{hint}") from None
        note = f"the crops have no palms, since {str(doubt).partition(';')[0]}"
        labelling = Labelling("none", dict.fromkeys(paths, Identity()), notes=[note])
    return replace(labelling, left_out=labelling.left_out | dict.fromkeys(others, kind))


def _without_doubt(src: Path, paths: Sequence[str], listed: Labels, asked: Asked) -> Labelling:
    """The names' labelling. Where they leave doubt, the labels file may settle it, or skip the photos that cause it."""
    rows, top = listed.identities, src.resolve().name
    try:
        return read_names(paths, top, asked.layout, asked.pattern)
    except NoIdentities:
        kept = [path for path in paths if path not in rows or not rows[path].skip]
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
        return _by_named_layout(layout, paths, top)
    if layout not in (None, FOLDERS):
        raise unknown("layout", layout, [*LAYOUTS, FOLDERS])
    sample = paths[:: len(paths) // SAMPLE_PATHS + 1]
    known = {name: each.fits(paths, top) for name, each in LAYOUTS.items() if not layout and each.fits(sample, top)}
    try:
        return by_folder(paths, insist=True) if layout else _only_labelling(paths, known)
    except NoIdentities as doubt:
        raise NoIdentities(_with_offers(str(doubt), paths, top, known)) from None


def _by_named_layout(name: str, paths: Sequence[str], top: str) -> Labelling:
    if not (fits := LAYOUTS[name].fits(paths, top)):
        raise PalmaugError(
            f"the {name} layout expects paths that end as {LAYOUTS[name].example} does, but the source holds "
            f"{paths[len(paths) // 2]} and its like; leave --layout out to see what fits, or pass --pattern"
        )
    fits, notes = folder_wins(fits)
    return replace(by_layout(name, fits, paths), notes=notes + passed_over(fits))


def _only_labelling(paths: Sequence[str], known: dict[str, dict[str, Fit]]) -> Labelling:
    # A few photos in any folder may be named like a database's, and plain numbers say little unless most have them.
    least = {name: (0.5 if LAYOUTS[name].plain else 1 - NEARLY_ALL) * len(paths) for name in known}
    likely = sorted((name for name in known if len(known[name]) > least[name]), key=lambda name: LAYOUTS[name].plain)
    if not likely:
        return by_folder(paths, insist=False)
    name, (fits, notes) = likely[0], folder_wins(known[likely[0]])
    if 2 * len(fits) <= len(paths) or any(known[other].keys() - fits.keys() for other in likely[1:]):
        counts = ", ".join(f"{len(known[each]):,} as in {each}" for each in likely)
        raise NoIdentities(f"of {len(paths):,} photos, some are named {counts}")
    labelling = replace(by_layout(name, fits, paths), notes=notes)
    if not (varying := unaccounted(fits, LAYOUTS[name].plain)):
        return labelling
    if LAYOUTS[name].plain:
        with contextlib.suppress(NoIdentities):
            folders = by_folder(paths, insist=False)
            if len(fits) < NEARLY_ALL * len(paths) or not merges(folders, labelling):
                return folders
    raise NoIdentities(f"the photos are named as in the {name} layout, which does not account for {varying}")


def _with_offers(doubt: str, paths: Sequence[str], top: str, known: dict[str, dict[str, Fit]]) -> str:
    lines = offers(paths, top)
    lines += [offer(f"--layout {name}", _by_named_layout(name, paths, top)) for name in known]
    with contextlib.suppress(PalmaugError):
        lines.append(offer(f"--layout {FOLDERS}", by_folder(paths, insist=True)))
    otherwise = "describe the names with --pattern, put each palm in its own folder, or pass --labels CSV"
    if not lines:
        return f"{doubt}; {otherwise}"
    return "\n".join([f"{doubt}; pass the option that is right:", *lines, f"If none is, {otherwise}."])
