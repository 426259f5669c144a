"""Finding the photo that a path from elsewhere means, as in a labels file or a list; and naming files safely."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from palmaug.recipe.keys import key_of
from palmaug.sources.labels.vocabulary import shared_depth
from palmaug.sources.photos.scan import SUFFIXES

Names = tuple[str, ...]

ROOTED = re.compile(r"[/\\~]|[a-z]:|\.\.", re.IGNORECASE)  # a path that does not start from a folder near the source
SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))})?\.[a-z]\w{{1,3}}\Z")  # also the two of `x.jpg.png`
MAX_NAME_BYTES = 200
# What some system forbids in a file's name, a hidden name, and the ends and device names that Windows mistakes.
UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^\.|[ .]\Z|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|\Z))')


class PathFit(NamedTuple):
    photos: Sequence[str]
    lead: Names = ()  # the folders that the written path has before the photo's


class PathIndex:
    """Some photos' paths, to be found by their endings: with either slash, in any Unicode form and letter case."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = dict.fromkeys(paths)

    def fit(self, written: str, *, any_suffix: bool = False) -> PathFit:
        """The photos that a path means if folders were left off its front, or added there.

        Letter case counts only to choose among several. With `any_suffix`, so does the suffix.
        """
        if written in self._paths:
            return PathFit([written])
        photos, lead = self._by_names.fit(names_of(written))
        if any_suffix and not photos:
            return self._by_stems.fit(_without_suffix(written))
        own = _as_spelt(written)[len(lead) :]
        return PathFit([path for path in photos if _as_spelt(path)[-len(own) :] == own] or photos, lead)

    def alike(self, path: str) -> Sequence[str]:
        """The photos that share the longest ending with a path, whatever the suffixes and the leading folders."""
        names = _without_suffix(path)
        endings = (self._by_stems.ending_in(names[start:]) for start in range(len(names)))
        return next(filter(None, endings), [])

    @functools.cached_property
    def _by_names(self) -> "_Endings":
        return _Endings(list(self._paths), names_of)

    @functools.cached_property
    def _by_stems(self) -> "_Endings":
        return _Endings(list(self._paths), _without_suffix)


class _Endings:
    def __init__(self, paths: Sequence[str], split: Callable[[str], Names]) -> None:
        self._whole: dict[Names, list[str]] = defaultdict(list)
        self._ends: dict[Names, list[str]] = defaultdict(list)
        for path in paths:
            names = split(path)
            self._whole[names].append(path)
            for start in range(1, len(names)):
                self._ends[names[start:]].append(path)
        self._depth = max(map(len, self._whole), default=0)

    def ending_in(self, names: Names) -> list[str]:
        return self._whole.get(names) or self._ends.get(names, [])

    def fit(self, names: Names) -> PathFit:
        if photos := self.ending_in(names):
            return PathFit(photos)
        for start in range(max(1, len(names) - self._depth), len(names)):
            if names[start:] in self._whole:
                return PathFit(self._whole[names[start:]], names[:start])
        return PathFit([])


def names_of(path: str) -> Names:
    """Its folders and its file, the same however a system or a person writes them."""
    return _as_spelt(path.lower())


def _as_spelt(path: str) -> Names:
    return tuple(name for name in re.split(r"[/\\]", unicodedata.normalize("NFC", path)) if name not in ("", "."))


def _without_suffix(path: str) -> Names:
    return names_of(SUFFIX.sub("", path.lower()))


def photos_under(src: Path | None, paths: Sequence[str], written: Sequence[str]) -> list[Sequence[str]]:
    """For each written path, those of the `paths` under `src` that it fits.

    Added folders must be those that lead to the source, so `day1/a.jpg` is not the `a.jpg` of the source `day2`.
    """
    index = PathIndex(paths)
    fits = [index.fit(path) for path in written]
    rooted = {fit.lead: bool(ROOTED.match(path)) for path, fit in zip(written, fits, strict=True) if fit.lead}
    leads = _leads_to_source(rooted, src, in_folders=all("/" in fit.photos[0] for fit in fits if fit.lead))
    return [fit.photos if not fit.lead or fit.lead in leads else [] for fit in fits]


def _leads_to_source(rooted: dict[Names, bool], src: Path | None, in_folders: bool) -> set[Names]:
    homes = [names_of(str(home)) for home in (src.absolute(), src.resolve())] if src else [()]
    shared = {lead: max(shared_depth([lead[::-1], home[::-1]]) for home in homes) for lead in rooted}
    if most := max(shared.values(), default=0):
        return {lead for lead, count in shared.items() if count == most and (rooted[lead] or count == len(lead))}
    # Whole paths from before the source was moved and renamed; unless they lead to a folder that lies beside it.
    if len(rooted) == 1 and all(rooted.values()) and in_folders:
        beside = {names_of(each.name) for each in src.resolve().parent.iterdir()} if src else set()
        return {lead for lead in rooted if lead[-1:] not in beside}
    return set()


def file_names(wishes: Iterable[tuple[str, str]], taken: str) -> dict[str, str]:
    """For each key, a name like the one wished for that is safe and its own, also where letter case is ignored."""
    safe = {key: re.sub(UNSAFE, "_", wish) for key, wish in wishes}
    safe = {key: name.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore") for key, name in safe.items()}
    uses = Counter(name.casefold() for name in [*safe.values(), taken])
    return {key: name if uses[name.casefold()] == 1 else f"{name}-{key_of(key):016x}" for key, name in safe.items()}
