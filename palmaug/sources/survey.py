"""From a folder to its sources: every image file, with its palm or the reason why it is left out."""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from palmaug.errors import PalmaugError
from palmaug.progress import Progress
from palmaug.recipe.recipes import Input, Select
from palmaug.sources.labels.detect import LISTS, Asked, detect_labels
from palmaug.sources.labels.labels_file import corrected, idle_rows
from palmaug.sources.labels.vocabulary import is_roboflow_copy, stem_of
from palmaug.sources.photos.decode import dark_photos, peak_of, white_for
from palmaug.sources.photos.scan import find_photos, read_files
from palmaug.sources.source import DUPLICATE, NOT_SELECTED, TWO_PALMS, Identity, Source, by_palm, natural

EMPTY_SHA256 = hashlib.sha256().hexdigest()


@dataclass(frozen=True, repr=False)
class Survey:
    sources: list[Source]
    files: list[Path]  # where each source lies
    layout: str  # or the pattern, or the kind of file that told the palms
    notes: list[str]
    white: float | None = None  # the value that deep files hold for white; None if there are none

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
) -> Survey:
    """List the photos, read whose they are, and leave out those that are not selected or are there twice."""
    files = find_photos(src, also=LISTS)
    lists = {path: files.pop(path) for path in list(files) if files[path].name in LISTS}
    by_names, listed = detect_labels(src, list(files), lists, Asked(input, layout, pattern, labels, need_palms))
    labelling = corrected(by_names, listed.identities)

    with warnings.catch_warnings(action="ignore"):  # the reading threads change the filters, and cannot restore them
        contents = read_files(list(files.values()), _look, progress)
    sources, peaks = [], {}
    for path, content in zip(files, contents, strict=True):
        source = Source(**{**structs.asdict(labelling.identities.get(path, Identity())), "path": path})
        if path in labelling.left_out:
            source = source.skipped(labelling.left_out[path])
        if isinstance(content, OSError):
            sources.append(source.skipped(f"unreadable: {content.strerror}"))
            continue
        sha256, peak = content
        sources.append(source.having(sha256=sha256))
        if source.ok and peak is not None:
            peaks[path] = peak
    sources = _named_copies(_distinct(_selected(_undisputed(sources), select)))

    white = white_for(list(peaks.values()))
    notes = [*labelling.notes, *listed.notes, *idle_rows(listed.identities, by_names, sources, input == "roi")]
    return Survey(sources, list(files.values()), labelling.layout, notes + dark_photos(peaks, white), white)


def nothing_usable(sources: Sequence[Source]) -> PalmaugError:
    example = next((source for source in sources if not str(source.reason).startswith(NOT_SELECTED)), sources[0])
    return PalmaugError(f"none of the {len(sources):,} photos can be used; {example.path}: {example.reason}")


def _look(data: bytes) -> tuple[str, float | None]:
    return hashlib.sha256(data).hexdigest(), peak_of(data)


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


def _named_copies(sources: list[Source]) -> list[Source]:
    """Join the copies that Roboflow made of a photo. It alters their pixels, but keeps the photo's name in theirs."""
    joined = list(sources)
    for photos in by_palm(sources).values():
        first: dict[object, str] = {}
        names = {stem_of(sources[index].path) for index in photos if is_roboflow_copy(sources[index].path)}
        for index, source in ((index, sources[index]) for index in photos if names):
            if (name := stem_of(source.path)) in names:
                original = first.setdefault((source.session, source.band, name), source.path)
                joined[index] = source.having(copy_of=None if original == source.path else original)
    return joined


def _same_bytes(source: Source, twin: str, kind: str) -> Source:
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
