"""From a folder to its sources: every image file, with its palm or the reason why it is left out."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from palmaug.errors import PalmaugError
from palmaug.progress import Progress
from palmaug.recipe.recipes import Input, Select
from palmaug.sources.folders import NoIdentities
from palmaug.sources.labels import Labels, read_labels
from palmaug.sources.layouts import identify, other_kind
from palmaug.sources.scan import find_photos, hash_files
from palmaug.sources.source import Identity, Source, natural

NOT_SELECTED, DUPLICATE, UNLISTED = "not selected", "duplicate", "not in the labels file"
EMPTY_SHA256 = hashlib.sha256().hexdigest()


@dataclass(frozen=True)
class Survey:
    sources: list[Source]
    files: list[Path]  # where each source lies
    layout: str
    notes: list[str]
    white: float | None = None  # the value that deep files hold for white; None if there are none


def survey(
    src: Path,
    select: Select,
    input: Input | None,
    layout: str | None,
    labels: Path | None,
    progress: Progress,
    need_palms: bool = True,
    pattern: str | None = None,
) -> Survey:
    files = find_photos(src)
    listed = read_labels(labels, list(files)) if labels else Labels({}, False, [])
    if listed.has_palms:
        if layout:
            raise PalmaugError("pass either --layout or a labels file with a palm column, not both")
        others, layout, identities, notes = set(), "labels", listed.identities, listed.notes
    else:
        others = other_kind(list(files), input)
        paths = [path for path in files if path not in others]
        try:
            layout, identities, notes = identify(paths, src.resolve().name, layout)
        except NoIdentities:
            if need_palms:
                raise
            layout, identities, notes = "none", dict.fromkeys(paths, Identity()), []
        for path in listed.identities.keys() & identities.keys():
            identities[path] = structs.replace(identities[path], valleys=listed.identities[path].valleys)
        notes += listed.notes

    sources = []
    for path, sha256 in zip(files, hash_files(list(files.values()), progress), strict=True):
        source = Source(path=path, **structs.asdict(identities.get(path, Identity())))
        if path in others:
            source = source.skipped(f"{NOT_SELECTED}: {'a raw photo' if input == 'roi' else 'cropped already'}")
        elif path not in identities and listed.has_palms:
            source = source.skipped(f"{UNLISTED}: add a row for it")
        elif path not in identities:
            source = source.skipped(f"no palm: its name does not fit the {layout} layout")
        if isinstance(sha256, OSError):
            sources.append(source.skipped(f"unreadable: {sha256.strerror}"))
        else:
            sources.append(source.having(sha256=sha256))
    return Survey(_distinct(_selected(_undisputed(sources), select)), list(files.values()), layout, notes)


def by_palm(sources: Sequence[Source]) -> dict[str, list[int]]:
    """The indices of each palm's usable photos, in the order in which they were taken."""
    palms = defaultdict(list)
    for index, source in enumerate(sources):
        if source.ok:
            palms[str(source.palm)].append(index)
    return {palm: sorted(photos, key=lambda index: sources[index].taken()) for palm, photos in palms.items()}


def nothing_usable(sources: Sequence[Source]) -> PalmaugError:
    example = next((source for source in sources if not str(source.reason).startswith(NOT_SELECTED)), sources[0])
    return PalmaugError(f"none of the {len(sources):,} photos can be used; {example.path}: {example.reason}")


def _undisputed(sources: list[Source]) -> list[Source]:
    """The same bytes under two palms: one label is wrong, and nothing tells which."""
    claims: dict[str | None, dict[str | None, str]] = defaultdict(dict)
    for source in sources:
        if source.ok:
            claims[source.sha256].setdefault(source.palm, source.path)
    return [
        _copy_of(source, rival, "under two palms") if source.ok and rival else source
        for source in sources
        for rival in [next((path for palm, path in claims[source.sha256].items() if palm != source.palm), None)]
    ]


def _distinct(sources: list[Source]) -> list[Source]:
    kept = list(sources)
    for photos in by_palm(sources).values():
        first: dict[str | None, int] = {}
        for index in photos:
            if (twin := first.setdefault(sources[index].sha256, index)) != index:
                kept[index] = _copy_of(sources[index], sources[twin].path, DUPLICATE)
    return kept


def _copy_of(source: Source, twin: str, kind: str) -> Source:
    if source.sha256 == EMPTY_SHA256:
        return source.skipped("unreadable: the file is empty")
    return source.skipped(f"{kind}: the same bytes as {twin}")


def _selected(sources: list[Source], select: Select) -> list[Source]:
    if select.hand:
        if not any(source.hand for source in sources):
            raise PalmaugError(f"only {select.hand} hands are asked for, but no name tells a hand; pass --labels CSV")
        reason = f"{NOT_SELECTED}: not a {select.hand} hand"
        sources = [source if source.hand == select.hand else source.skipped(reason) for source in sources]
    palms, kept = by_palm(sources), list(sources)
    for rank, palm in enumerate(sorted(palms, key=natural)):
        if select.max_palms and rank >= select.max_palms:
            for index in palms[palm]:
                kept[index] = kept[index].skipped(f"{NOT_SELECTED}: after the first {select.max_palms} palms")
        for index in palms[palm][select.max_per_palm :] if select.max_per_palm else ():
            kept[index] = kept[index].skipped(f"{NOT_SELECTED}: after its palm's first {select.max_per_palm} photos")
    return kept
