"""From a folder to its sources: every image file, with its palm or the reason why it is left out."""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from palmaug.errors import PalmaugError
from palmaug.progress import Progress
from palmaug.recipe.recipes import Input, Select
from palmaug.sources.labels.detect import LISTS, Asked, detect_labels
from palmaug.sources.labels.identity import MAX_LOST_SHARE, Labelling, NoIdentities, unread_word
from palmaug.sources.labels.labels_file import LabelsRow, corrected, idle_rows
from palmaug.sources.labels.patterns import FIELDS
from palmaug.sources.photos.decode import dark_photos, peak_of, taken_at, white_for
from palmaug.sources.photos.scan import find_photos, read_files
from palmaug.sources.photos.shots import join_by_names
from palmaug.sources.source import DUPLICATE, NOT_SELECTED, TWO_PALMS, Identity, Source, by_palm, by_reason, natural

EMPTY_SHA256 = hashlib.sha256().hexdigest()


class Stated(NamedTuple):
    """What the user or a database's own names say, by the photos' paths. No picture overrules it."""

    palms: Set[str] = frozenset()
    captures: Set[str] = frozenset()
    by_names_alone: bool = True  # no option rests on the labelling, so another could be taken in its place


@dataclass(frozen=True, repr=False)
class Survey:
    sources: list[Source]
    files: list[Path]  # where each source lies
    layout: str  # or the pattern, or the kind of file that told the palms
    notes: list[str]
    white: float | None = None  # the value that deep files hold for white; None if there are none
    stated: Stated = field(default_factory=Stated)
    times: Mapping[str, datetime] = field(default_factory=dict)  # by path: when EXIF says that a photo was taken

    def __repr__(self) -> str:
        used = sum(source.ok for source in self.sources)
        return f"<Survey of {used:,} photos used and {len(self.sources) - used:,} skipped, layout {self.layout}>"


def survey(
    src: Path,
    select: Select,
    input: Input | None,
    layout: str | None,
    labels: Path | None,
    progress: Progress,
    need_palms: bool = True,
    pattern: str | None = None,
    first_session: str | None = None,
) -> Survey:
    """List the photos, read whose they are, and leave out those that are not selected or are there twice."""
    files = find_photos(src, also=LISTS)
    lists = {path: files.pop(path) for path in list(files) if files[path].name in LISTS}
    by_names, listed = detect_labels(src, list(files), lists, Asked(input, layout, pattern, labels, need_palms))
    labelling = corrected(by_names, listed.identities)

    stated = _stated(labelling, listed.identities, select)

    def look(data: bytes) -> tuple[str, float | None, datetime | None]:
        return hashlib.sha256(data).hexdigest(), peak_of(data), None if labelling.states_captures else taken_at(data)

    with warnings.catch_warnings(action="ignore"):  # the reading threads change the filters, and cannot restore them
        contents = read_files(list(files.values()), look, progress)
    sources, peaks, times = [], {}, {}
    for path, content in zip(files, contents, strict=True):
        source = Source(**{**structs.asdict(labelling.identities.get(path, Identity())), "path": path})
        if path in labelling.left_out:
            source = source.skipped(labelling.left_out[path])
        if isinstance(content, OSError):
            sources.append(source.skipped(f"unreadable: {content.strerror}"))
            continue
        sha256, peak, time = content
        sources.append(source.having(sha256=sha256))
        if source.ok and peak is not None:
            peaks[path] = peak
        if time:
            times[path] = time
    sources = _undisputed(sources)
    if need_palms:
        check_disputes(sources)
    sources = join_by_names(_distinct(_selected(sources, select, first_session)), stated.captures)

    white = white_for(list(peaks.values()))
    notes = [*labelling.notes, *listed.notes, *idle_rows(listed.identities, by_names, sources, input == "roi")]
    if labelling.states_palms and (word := unread_word(labelling.identities)):
        notes.append(f"{word!r} in the paths is not read as a part or a session, so the default split passes over it")
    notes += dark_photos(peaks, white)
    return Survey(sources, list(files.values()), labelling.layout, notes, white, stated, times)


def nothing_usable(sources: Sequence[Source]) -> NoIdentities:
    example = next((source for source in sources if not str(source.reason).startswith(NOT_SELECTED)), sources[0])
    return NoIdentities(f"none of the {len(sources):,} photos can be used; {example.path}: {example.reason}")


def check_disputes(sources: Sequence[Source]) -> None:
    """A few pictures under two palms are mistakes to leave out. Many are a folder that is there twice."""
    disputed = by_reason(sources).get(TWO_PALMS, [])
    if len(disputed) > max(MAX_LOST_SHARE * (len(disputed) + sum(source.ok for source in sources)), 2):
        raise NoIdentities(
            f"{len(disputed):,} of {len(sources):,} photos would be left out ({disputed[0].path}: "
            f"{disputed[0].reason}); remove one of each two, or skip it in a labels file"
        )


def _stated(labelling: Labelling, rows: Mapping[str, LabelsRow], select: Select) -> Stated:
    palms = {path for path, row in rows.items() if row.palm or row.new_palm or row.hand}
    if labelling.states_palms:  # a pattern that names only the person leaves open which hand a photo shows
        people = "{subject}" in labelling.layout and "{palm}" not in labelling.layout
        palms |= {path for path, each in labelling.identities.items() if each.hand or not people}
    captures = (
        labelling.identities if labelling.states_captures else {path for path, row in rows.items() if row.capture}
    )
    relabelled = any(getattr(row, field) for row in rows.values() for field in FIELDS)
    return Stated(palms, set(captures), not (relabelled or labelling.states_palms) and select == Select())


def _undisputed(sources: list[Source]) -> list[Source]:
    """The same bytes under two palms: one label is wrong, and nothing tells which."""
    palms: dict[str | None, dict[str | None, str]] = defaultdict(dict)
    for source in sources:
        if source.ok:
            palms[source.sha256].setdefault(source.palm, source.path)
    return [
        _same_bytes(source, rival, TWO_PALMS) if source.ok and rival else source
        for source in sources
        for rival in [next((path for palm, path in palms[source.sha256].items() if palm != source.palm), None)]
    ]


def _distinct(sources: list[Source]) -> list[Source]:
    kept = list(sources)
    for photos in by_palm(sources).values():
        first: dict[str | None, int] = {}
        for index in photos:
            if (twin := first.setdefault(sources[index].sha256, index)) != index:
                kept[index] = _same_bytes(sources[index], sources[twin].path, DUPLICATE)
    return kept


def _same_bytes(source: Source, twin: str, kind: str) -> Source:
    if source.sha256 == EMPTY_SHA256:
        return source.skipped("unreadable: the file is empty")
    return source.skipped(f"{kind}: the same bytes as {twin}")


def _selected(sources: list[Source], select: Select, first_session: str | None) -> list[Source]:
    if select.hand:
        if not any(source.hand for source in sources):
            raise PalmaugError(f"only {select.hand} hands are asked for, but no name tells a hand; pass --labels CSV")
        reason = f"{NOT_SELECTED}: not a {select.hand} hand"
        sources = [source if source.hand == select.hand else source.skipped(reason) for source in sources]
    palms, kept = by_palm(sources, first_session), list(sources)
    for rank, palm in enumerate(sorted(palms, key=natural)):
        if select.max_palms and rank >= select.max_palms:
            for index in palms[palm]:
                kept[index] = kept[index].skipped(f"{NOT_SELECTED}: after the first {select.max_palms} palms")
        for index in palms[palm][select.max_per_palm :] if select.max_per_palm else ():
            kept[index] = kept[index].skipped(f"{NOT_SELECTED}: after its palm's first {select.max_per_palm} photos")
    return kept
