"""Where the names allow several labellings: each as a pattern that is ready to be passed."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from palmaug.errors import PalmaugError, counted
from palmaug.sources.labels.identity import Labelling, settled
from palmaug.sources.labels.patterns import by_pattern
from palmaug.sources.labels.vocabulary import (
    FILLER,
    HAND_WORD,
    OCCASION_WORD,
    field_of,
    folders_of,
    shared_depth,
    stem_of,
)
from palmaug.sources.sessions import session_order

MAX_OFFERS = 6
PHOTOS_A_PALM = 2  # a labelling with fewer on average has taken a photo's number for its palm
SEPARATORS = " _-()"
CUTS = re.compile(rf"({HAND_WORD.pattern}|{OCCASION_WORD.pattern}|[ _()-]+)", re.IGNORECASE)


class Slot(NamedTuple):
    """One piece of all the paths, such as the second folder, or the first word of the files' names."""

    values: set[str]
    in_file: bool
    text: str | None  # what stands for it in every pattern; None if that is open


def offers(paths: Sequence[str], top: str) -> list[str]:
    """A line for each pattern that gives the photos palms."""
    lines = []
    for pattern in dict.fromkeys(_patterns(_slots(paths))):
        try:
            labelling = by_pattern(pattern, paths, top)
            palms = {each.palm for each in settled(labelling.identities).values()}
        except PalmaugError:
            continue
        if "/" in pattern or len(labelling.identities) >= PHOTOS_A_PALM * len(palms):
            lines.append(offer(f"--pattern '{pattern}'", labelling))
        if len(lines) == MAX_OFFERS:
            break
    return lines


def offer(option: str, labelling: Labelling) -> str:
    """An option, and what it would give."""
    identities = labelling.identities.values()
    people, sessions = ({getattr(each, name) for each in identities} - {None} for name in ("subject", "session"))
    counts = [
        counted(len({(each.palm, each.hand) for each in identities}), "palm"),
        f"{len(people):,} {'person' if len(people) == 1 else 'people'}" if people else "people unknown",
        *([counted(len(sessions), "session")] if sessions else []),
        *([f"{counted(len(labelling.left_out), 'photo')} left out"] if labelling.left_out else []),
    ]
    return f"  {option}    {', '.join(counts)}"


def _slots(paths: Sequence[str]) -> list[Slot]:
    """The pieces of the paths of the commonest depth, without the folders that wrap them all."""
    depth = Counter(path.count("/") for path in paths).most_common(1)[0][0]
    rows = [(*folders_of(path), stem_of(path)) for path in paths if path.count("/") == depth]
    *levels, stems = zip(*rows, strict=True)
    start = shared_depth(row[:-1] for row in rows)
    if 0 < start < depth and OCCASION_WORD.fullmatch(levels[start][0]):  # a lone person's `anna/day1`, `anna/day2`
        start -= 1
    folders = [slot for names in levels[start:] for slot in (*_cut(names, in_file=False), Slot({"/"}, False, "/"))]
    return folders + _cut(stems, in_file=True)


def _cut(names: Sequence[str], in_file: bool) -> list[Slot]:
    """One level's names as slots: word by word if most names have one shape, else whole."""
    pieces = {name: [piece for piece in CUTS.split(name) if piece] for name in set(names)}
    shapes = {name: tuple("" if piece.strip(SEPARATORS) else piece for piece in own) for name, own in pieces.items()}
    shape, count = Counter(shapes[name] for name in names).most_common(1)[0]
    alike = [own for name, own in pieces.items() if shapes[name] == shape]
    columns = [set(column) for column in zip(*alike, strict=True)]
    if in_file:
        whole = 2 * count <= len(names)
    else:  # `palm-001` is one name
        whole = count < len(names) or sum(len(own) > 1 or bool(field_of(min(own))) for own in columns) < 2
    columns = [set(names)] if whole else columns
    return [Slot(values, in_file, _fixed_text(values, in_file)) for values in columns]


def _fixed_text(values: set[str], in_file: bool) -> str | None:
    if not min(values).strip(SEPARATORS):
        return min(values)
    if len(fields := {field_of(value) for value in values}) == 1 and (field := fields.pop()):
        return f"{{{field}}}"
    return "*" if len(values) == 1 and (in_file or FILLER.fullmatch(min(values))) else None


def _patterns(slots: Sequence[Slot]) -> Iterator[str]:
    """Let each open slot name the palm in turn; then each two folders, as a person and one of their palms."""
    free = [place for place, slot in enumerate(slots) if slot.text is None]
    who = "{subject}" if any(slot.text == "{hand}" for slot in slots) else "{palm}"
    dated = any(slot.text == "{session}" for slot in slots)
    folders = [place for place in free if not slots[place].in_file]
    visits = [place for place in folders if len(slots[place].values) > 1 and session_order(slots[place].values)]
    last = max(place for place, slot in enumerate(slots) if min(slot.values).strip(SEPARATORS) or not place)
    for place in free:
        if place == last and all(map(str.isdigit, slots[place].values)):
            continue  # the last number counts the photos
        session = [other for other in visits if other != place and not dated]
        yield _pattern(slots, {place: who, **dict.fromkeys(session[-1:], "{session}")})
        below = [other for other in folders if other > place and len(slots[other].values) > 1]
        if below and not (session or dated):  # visits whose names don't sort, such as `before` and `after`
            yield _pattern(slots, {place: who, below[0]: "{session}"})
    for outer, inner in itertools.pairwise(folders):
        yield _pattern(slots, {outer: "{subject}", inner: "{palm}"})


def _pattern(slots: Sequence[Slot], chosen: dict[int, str]) -> str:
    pattern = ""
    for place, slot in enumerate(slots):
        text = chosen.get(place) or slot.text or "*"
        pattern += "*" if text.startswith("{") and text in pattern else text
    return re.sub(r"\*(?:[ _-]*\*)+", "*", pattern)
