"""Finding the photo that a row of the labels file means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from palmaug.sources.names import shared_depth

Names = tuple[str, ...]
ROOTED = re.compile(r"[/\\~]|[a-z]:|\.\.", re.IGNORECASE)  # a path that does not start from a folder near the source


class PathFit(NamedTuple):
    photos: Sequence[str]
    lead: Names = ()  # the folders that the row has before the photo's path
    rooted: bool = False


def photos_meant(written: Sequence[str], paths: Sequence[str], src: Path | None) -> list[Sequence[str]]:
    """The photos that each written path fits: in any letter case, with either slash, with folders left off or added.

    Added folders must be those that lead to the source, so `day1/a.jpg` is not the `a.jpg` of the source `day2`.
    """
    index = PathIndex(paths)
    fits = [index.fit(path) for path in written]
    leads = _leads_to_source([fit for fit in fits if fit.lead], src)
    return [fit.photos if not fit.lead or fit.lead in leads else [] for fit in fits]


def names_of(path: str) -> Names:
    return tuple(
        name for name in re.split(r"[/\\]", unicodedata.normalize("NFC", path).lower()) if name not in ("", ".")
    )


class PathIndex:
    """Finds the photos that a written path fits, whatever folders it has before theirs."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._exact = set(paths)
        self._whole, self._ends = defaultdict(list), defaultdict(list)
        for path in paths:
            names = names_of(path)
            self._whole[names].append(path)
            for start in range(1, len(names)):
                self._ends[names[start:]].append(path)
        self._depth = max(map(len, self._whole))

    def fit(self, written: str) -> PathFit:
        if written in self._exact:
            return PathFit([written])
        names = names_of(written)
        if photos := self._whole.get(names) or self._ends.get(names):
            return PathFit(photos)
        for start in range(max(1, len(names) - self._depth), len(names)):
            if photos := self._whole.get(names[start:]):
                return PathFit(photos, names[:start], bool(ROOTED.match(written)))
        return PathFit([])


def _leads_to_source(fits: Sequence[PathFit], src: Path | None) -> set[Names]:
    homes = [names_of(str(home)) for home in (src.absolute(), src.resolve())] if src else [()]
    rooted = {fit.lead: fit.rooted for fit in fits}
    shared = {lead: max(shared_depth([lead[::-1], home[::-1]]) for home in homes) for lead in rooted}
    if most := max(shared.values(), default=0):
        return {lead for lead, count in shared.items() if count == most and (rooted[lead] or count == len(lead))}
    # Whole paths from before the source was moved and renamed; unless they lead to a folder that lies beside it.
    if len(rooted) == 1 and fits[0].rooted and all("/" in fit.photos[0] for fit in fits):
        beside = {names_of(each.name) for each in src.resolve().parent.iterdir()} if src else set()
        return set() if fits[0].lead[-1:] in beside else set(rooted)
    return set()
