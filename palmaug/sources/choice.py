"""Choosing the reading of a folder: the one that accounts for every part of the paths that varies."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from palmaug.errors import PalmaugError, unknown
from palmaug.sources.file_names import NEARLY_ALL
from palmaug.sources.fitting import by_layout, by_pattern, folder_wins, merges, passed_over, unaccounted
from palmaug.sources.folders import FOLDERS, by_folder
from palmaug.sources.layouts import LAYOUTS
from palmaug.sources.offers import offer, offers
from palmaug.sources.patterns import Fit
from palmaug.sources.reading import NoIdentities, Reading

SAMPLE_PATHS = 200  # every layout is tried on about this many, and on all only if it fits one of them


def read_names(paths: Sequence[str], top: str, layout: str | None, pattern: str | None) -> Reading:
    """The reading asked for, or else the only one that the paths allow. `top` is the source folder's name."""
    if pattern is not None:
        return by_pattern(pattern, paths, top)
    if layout in LAYOUTS:
        return _by_named_layout(layout, paths, top)
    if layout not in (None, FOLDERS):
        raise unknown("layout", layout, [*LAYOUTS, FOLDERS])
    sample = paths[:: len(paths) // SAMPLE_PATHS + 1]
    known = {name: each.fits(paths, top) for name, each in LAYOUTS.items() if not layout and each.fits(sample, top)}
    try:
        return by_folder(paths, insist=True) if layout else _only_reading(paths, known)
    except NoIdentities as doubt:
        raise NoIdentities(_with_offers(str(doubt), paths, top, known)) from None


def _by_named_layout(name: str, paths: Sequence[str], top: str) -> Reading:
    if not (fits := LAYOUTS[name].fits(paths, top)):
        raise PalmaugError(
            f"the {name} layout expects paths that end as {LAYOUTS[name].example} does, but the source holds "
            f"{paths[len(paths) // 2]} and its like; leave --layout out to see what fits, or pass --pattern"
        )
    fits, notes = folder_wins(fits)
    return replace(by_layout(name, fits, paths), notes=notes + passed_over(fits))


def _only_reading(paths: Sequence[str], known: dict[str, dict[str, Fit]]) -> Reading:
    # A few photos in any folder may be named like a database's, and plain numbers say little unless most have them.
    least = {name: (0.5 if LAYOUTS[name].plain else 1 - NEARLY_ALL) * len(paths) for name in known}
    likely = sorted((name for name in known if len(known[name]) > least[name]), key=lambda name: LAYOUTS[name].plain)
    if not likely:
        return by_folder(paths, insist=False)
    name, (fits, notes) = likely[0], folder_wins(known[likely[0]])
    if 2 * len(fits) <= len(paths) or any(known[other].keys() - fits.keys() for other in likely[1:]):
        counts = ", ".join(f"{len(known[each]):,} as in {each}" for each in likely)
        raise NoIdentities(f"of {len(paths):,} photos, some are named {counts}")
    reading = replace(by_layout(name, fits, paths), notes=notes)
    if not (varying := unaccounted(fits, LAYOUTS[name].plain)):
        return reading
    if LAYOUTS[name].plain:
        with contextlib.suppress(NoIdentities):
            folders = by_folder(paths, insist=False)
            if len(fits) < NEARLY_ALL * len(paths) or not merges(folders, reading):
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
    return "\n".join([f"{doubt}; pass the reading that is right:", *lines, f"If none is, {otherwise}."])
