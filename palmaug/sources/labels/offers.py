"""Where the names allow several labellings: each as an option that is ready to be passed."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from palmaug.errors import PalmaugError, counted
from palmaug.sources.labels.folders import FOLDERS, by_folder
from palmaug.sources.labels.identity import MAX_LOST_SHARE, TRAIN_VAL_TEST, Labelling, NoIdentities, unread_word
from palmaug.sources.labels.labels_file import corrected
from palmaug.sources.labels.layouts import LAYOUTS, by_named_layout, layouts_fitting
from palmaug.sources.labels.patterns import by_pattern
from palmaug.sources.labels.vocabulary import (
    FILLER,
    HAND_WORD,
    OCCASION_WORD,
    ROUND_WORD,
    VISIT_WORD,
    field_of,
    folders_of,
    shared_depth,
    stem_of,
)
from palmaug.sources.sessions import session_order

CONFIRMED = "  <- the pictures confirm this"
OTHERWISE = "describe the names with --pattern, put each palm in its own folder, or pass --labels CSV"
UNKNOWN = "To crop photos whose palms are unknown, use `palmaug roi`."
MAX_OFFERS = 6  # patterns
LAST_NUMBER = re.compile(r"(.*[^ _(-])([ _(-]+)[0-9]+(\)?)")
PHOTOS_A_PALM = 2  # a labelling with fewer on average has taken a photo's number for its palm
SEPARATORS = " _-()"
CUTS = re.compile(rf"({HAND_WORD.pattern}|{OCCASION_WORD.pattern}|[ _()-]+)", re.IGNORECASE)


class Slot(NamedTuple):
    """One piece of all the paths, such as the second folder, or the first word of the files' names."""

    values: set[str]
    in_file: bool
    text: str | None  # what stands for it in every pattern; None if that is open


class Offer(NamedTuple):
    option: str  # as it is typed
    labelling: Labelling  # that it gives
    unread: str | None  # a word for a part or a session that it passes over

    def line(self, confirmed: bool) -> str:
        identities, lost = self.labelling.identities.values(), len(self.labelling.left_out)
        people, sessions = ({getattr(each, name) for each in identities} - {None} for name in ("subject", "session"))
        facts = [
            counted(len({each.palm for each in identities}), "palm"),
            f"{len(people):,} {'person' if len(people) == 1 else 'people'}" if people else "people unknown",
            *([counted(len(sessions), "session")] if sessions else []),
            *([f"{counted(lost, 'photo')} left out"] if lost else []),
            *([f"ignores {self.unread!r}"] if self.unread else []),
        ]
        return f"  {self.option}    {', '.join(facts)}{CONFIRMED if confirmed else ''}"


class Undecided(NoIdentities):
    """The user must choose among the `offers`, or say who is who in another way."""

    def __init__(self, doubt: str, offers: Sequence[Offer] = (), confirmed: Container[str] = ()) -> None:
        self.doubt, self.offers = doubt, offers
        lines = [offer.line(offer.option in confirmed) for offer in offers]
        choice = (
            ["pass the option that is right:", *lines, f"If none is, {OTHERWISE}."] if offers else [f"{OTHERWISE}."]
        )
        super().__init__("\n".join([f"{doubt}; {choice[0]}", *choice[1:], UNKNOWN]))

    def __reduce__(self) -> tuple[object, ...]:
        return NoIdentities, self.args


def offers_for(paths: Sequence[str], top: str) -> list[Offer]:
    """The patterns and layouts that give nearly all the photos palms. `top` is the source folder's name."""
    offers = list(itertools.islice(_by_patterns(dict.fromkeys(_patterns(_slots(paths))), paths, top), MAX_OFFERS))
    offers += _by_patterns(_counted(paths), paths, top)
    for name in layouts_fitting(paths, top):
        offers += _offer(f"--layout {name}", functools.partial(by_named_layout, name, paths, top))
    return offers + _offer(f"--layout {FOLDERS}", lambda: by_folder(paths, insist=True))


def for_both_hands(offer: Offer) -> Offer | None:
    """The same pattern with its palm as a person, whose hands a build then parts."""
    identities = offer.labelling.identities
    if "{palm}" not in offer.option or any(each.subject or each.hand for each in identities.values()):
        return None
    people = {path: structs.replace(each, subject=each.palm) for path, each in identities.items()}
    return Offer(offer.option.replace("{palm}", "{subject}"), replace(offer.labelling, identities=people), offer.unread)


def _offer(option: str, label: Callable[[], Labelling]) -> list[Offer]:
    """None where the option would fail, or would leave out many photos."""
    try:
        labelling = corrected(label(), {})
    except PalmaugError:
        return []
    known = labelling.layout in LAYOUTS and not LAYOUTS[labelling.layout].plain  # then the others are not its photos
    return [] if labelling.loses_many and not known else [Offer(option, labelling, unread_word(labelling.identities))]


def _by_patterns(patterns: Iterable[str], paths: Sequence[str], top: str) -> Iterator[Offer]:
    for pattern in patterns:
        for offer in _offer(f"--pattern '{pattern}'", functools.partial(by_pattern, pattern, paths, top)):
            identities = offer.labelling.identities
            if "/" in pattern or len(identities) >= PHOTOS_A_PALM * len({each.palm for each in identities.values()}):
                yield offer


def _counted(paths: Sequence[str]) -> list[str]:
    """For names of several shapes, such as `7_1` and `r_7_1`: all before the last number is the palm."""
    endings = [match for path in paths if (match := LAST_NUMBER.fullmatch(stem_of(path)))]
    if len({len(CUTS.split(match[1])) for match in endings}) < 2:
        return []
    before, after = Counter((match[2], match[3]) for match in endings).most_common(1)[0][0]
    return [f"{{palm}}{before}{{capture}}{after}"]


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
    """One level's names as slots: word by word as far as they have one shape, else whole."""
    pieces = {name: [piece for piece in CUTS.split(name) if piece] for name in set(names)}
    shapes = {name: tuple("" if piece.strip(SEPARATORS) else piece for piece in own) for name, own in pieces.items()}
    counts = Counter(shapes[name] for name in names)
    shape = max(counts, key=counts.__getitem__)
    while in_file and _share_beginning(counts, shape) < 1 - MAX_LOST_SHARE:  # copies add to a file's name
        shape = shape[:-1]
    alike = [own[: len(shape)] for name, own in pieces.items() if shapes[name][: len(shape)] == shape]
    columns = [set(column) for column in zip(*alike, strict=True)]
    if in_file:
        whole = len(shape) < 2
    else:  # `palm-001` is one name
        whole = len(counts) > 1 or sum(len(own) > 1 or bool(field_of(min(own))) for own in columns) < 2
    slots = [Slot(values, in_file, _fixed_text(values, in_file)) for values in ([set(names)] if whole else columns)]
    return slots if whole or counts[shape] >= (1 - MAX_LOST_SHARE) * len(names) else [*slots, Slot({""}, True, "*")]


def _share_beginning(counts: Counter[tuple[str, ...]], shape: tuple[str, ...]) -> float:
    return sum(count for own, count in counts.items() if own[: len(shape)] == shape) / counts.total()


def _fixed_text(values: set[str], in_file: bool) -> str | None:
    if not min(values).strip(SEPARATORS):
        return min(values)
    if len(fields := {field_of(value) for value in values}) == 1 and (field := fields.pop()):
        return f"{{{field}}}"
    if (
        all(map(TRAIN_VAL_TEST.search, values))
        and len({TRAIN_VAL_TEST.findall(each.lower())[0] for each in values}) > 1
    ):
        return "*{part}*"
    return "*" if len(values) == 1 and (in_file or FILLER.fullmatch(min(values))) else None


def _patterns(slots: Sequence[Slot]) -> Iterator[str]:
    """Let each open slot name the palm in turn; then each two folders, as a person and one of their palms."""
    free = [place for place, slot in enumerate(slots) if slot.text is None]
    who = "{subject}" if any(slot.text == "{hand}" for slot in slots) else "{palm}"
    dated = any(slot.text == "{session}" for slot in slots)
    folders = [place for place in free if not slots[place].in_file]
    visits = [place for place in folders if len(slots[place].values) > 1 and session_order(slots[place].values)]
    visits += [place for place in free if len(slots[place].values) > 1 and all(map(_is_visit, slots[place].values))]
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


def _is_visit(name: str) -> bool:
    return bool(VISIT_WORD.fullmatch(name) or ROUND_WORD.fullmatch(name))


def _pattern(slots: Sequence[Slot], chosen: dict[int, str]) -> str:
    pattern = ""
    for place, slot in enumerate(slots):
        text = chosen.get(place) or slot.text or "*"
        pattern += "*" if text.startswith("{") and text in pattern else text
    return re.sub(r"\*(?:[ _-]*\*)+", "*", pattern)
