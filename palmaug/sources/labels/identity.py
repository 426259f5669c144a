"""A labelling, which says whose palm each photo shows, and the checks that every labelling must pass."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import structs

from palmaug.errors import PalmaugError
from palmaug.sources.labels.vocabulary import (
    ROUND_WORD,
    SESSION_WORD,
    VISIT_WORD,
    folders_of,
    hand_of,
    part_in,
    part_of,
    shared_depth,
    spelling,
    stem_of,
)
from palmaug.sources.source import Identity, number

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


TRAIN_VAL_TEST = re.compile("train|val|test", re.IGNORECASE)
MAX_LOST_SHARE = 0.1  # of the photos, that may be left out for their names unless the user asks for it
NO_PALM = "no palm"  # a kind of reason for a skip


class NoIdentities(PalmaugError):
    """The photos cannot be given palms beyond doubt, and palmaug never guesses."""


@dataclass(frozen=True)
class Labelling:
    layout: str
    identities: dict[str, Identity]  # by path
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by path
    notes: list[str] = field(default_factory=list)
    states_palms: bool = False  # the user or a database's own names say who is who, and no picture overrules that
    states_captures: bool = False  # likewise, which photos are separate shots

    @property
    def unnamed(self) -> list[str]:
        """The photos that are left out because their names tell no palm."""
        return [path for path, reason in self.left_out.items() if reason.startswith(NO_PALM)]

    @property
    def loses_many(self) -> bool:
        return len(self.unnamed) > MAX_LOST_SHARE * (len(self.identities) + len(self.unnamed))


def identity_of(fields: Mapping[str, str]) -> Identity:
    """From the words found in a path. Without a palm's own name, a person's hand is the palm."""
    subject, hand = fields.get("subject"), hand_of(fields.get("hand", ""))
    session, band = fields.get("session"), fields.get("band")
    return Identity(
        palm=fields.get("palm") or (f"{subject}_{hand}" if hand else subject),
        subject=subject,
        hand=hand,
        session=session and number(match[1] if (match := SESSION_WORD.fullmatch(session)) else session.lower()),
        capture=fields.get("capture"),
        band=band and band.lower(),
        device=fields.get("device", "").lower() or None,
        part=part_of(fields.get("part", "")),
    )


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, set[V]]:
    """The distinct values that stand with each key."""
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return dict(groups)


def first_clash(pairs: Iterable[tuple[K, V]]) -> tuple[K, V, V] | None:
    """A key that stands with two different values, and these."""
    seen: dict[K, V] = {}
    return next(((key, seen[key], value) for key, value in pairs if seen.setdefault(key, value) != value), None)


def unread_word(identities: Mapping[str, Identity]) -> str | None:
    """A name that holds a word for a part or a session which the labelling passes over. No picture can show these."""
    wrappers = shared_depth(map(folders_of, identities))
    names = {path: (*folders_of(path)[wrappers:], stem_of(path)) for path in identities}
    return _unread_part(names, identities) or _unread_session(names, identities)


def _unread_part(names: Mapping[str, Sequence[str]], identities: Mapping[str, Identity]) -> str | None:
    found = {name: match[0] for name in set().union(*names.values()) if (match := TRAIN_VAL_TEST.search(name.lower()))}
    parts = {name: part_in(name) for name in found}
    if any(found[name] == "train" and not part for name, part in parts.items()):  # `imgtrain`; else Valentina is a name
        parts = {name: part or part_of(found[name]) for name, part in parts.items()}
    told = {path: [name for name in own if parts.get(name)] for path, own in names.items()}
    if len({tuple(parts[name] for name in own) for own in told.values()}) < 2:
        return None
    unread = [own[-1] for path, own in told.items() if own and identities[path].part not in map(parts.get, own)]
    return unread[0] if len(unread) > 1 else None  # a lone `test.jpg` means something else


def _unread_session(names: Mapping[str, Sequence[str]], identities: Mapping[str, Identity]) -> str | None:
    """One that varies among a palm's photos. `s1.jpg` to `s8.jpg` are samples, so such a word must stand twice."""
    visits = defaultdict(list)
    for path, each in identities.items():
        visits[each.palm, each.session, each.device].append("/".join(names[path]))
    for paths in visits.values():
        for word, least in ((VISIT_WORD, 1), (ROUND_WORD, 2)):
            counts = Counter(" ".join(word.findall(path)).lower() for path in paths)
            if len(counts) > 1 and (found := [text for text, count in counts.items() if text and count >= least]):
                return found[0]
    return None


def check_spellings(identities: Mapping[str, Identity]) -> None:
    """Refuse two palms, or two people, whose names may be the same one typed differently."""
    for names in ({each.palm for each in identities.values()}, {each.subject for each in identities.values()}):
        if clash := first_clash((spelling(number(name.lower())), name) for name in sorted(filter(None, names))):
            raise one_name_or_two(*clash[1:])


def one_name_or_two(one: str, other: str) -> PalmaugError:
    show = ascii if unicodedata.normalize("NFKC", one) == unicodedata.normalize("NFKC", other) else repr
    return PalmaugError(f"{show(one)} and {show(other)} may be one name or two; spell them alike, or further apart")


def settled(identities: Mapping[str, Identity]) -> dict[str, Identity]:
    """Give each palm one hand and one person, and refuse names that leave a palm in doubt."""
    palms = {(each.palm, each.subject, each.hand) for each in identities.values() if each.palm}
    if clash := first_clash(sorted((palm, subject) for palm, subject, _ in palms if subject)):
        raise PalmaugError(
            f"palm {clash[0]!r} has several subjects, {clash[1]!r} and {clash[2]!r}; "
            "spell them alike, or give each person's palms their own names"
        )
    subjects = {palm: subject for palm, subject, _ in palms if subject}
    hands = grouped((palm, hand) for palm, _, hand in palms)
    both = sorted(palm for palm, own in hands.items() if {"left", "right"} <= own)
    if unsure := [palm for palm in both if None in hands[palm]]:
        raise PalmaugError(f"palm {unsure[0]!r} has left and right hands, so each of its photos needs a hand")
    names = {(palm, hand): f"{palm}_{hand}" for palm in both for hand in hands[palm]}
    if taken := hands.keys() & names.values():
        raise PalmaugError(f"palm {min(taken)!r} is also the name of another palm's hand; rename one of them")
    return {
        path: structs.replace(each, palm=names.get((each.palm, each.hand), each.palm), subject=subjects.get(each.palm))
        if each.palm
        else each
        for path, each in identities.items()
    }


def parts_apart(identities: Mapping[str, Identity]) -> dict[str, Identity]:
    """`train/anna/1.jpg` and `test/anna/1.jpg` are two captures: people number each part's photos afresh."""
    parts = grouped(((each.palm, each.session, each.capture, each.band), each.part) for each in identities.values())
    return {
        path: structs.replace(each, capture=f"{each.part}/{each.capture}")
        if each.capture and each.part and len(parts[each.palm, each.session, each.capture, each.band]) > 1
        else each
        for path, each in identities.items()
    }


def rest_trains(identities: Mapping[str, Identity]) -> dict[str, Identity]:
    """Where only the photos that are held out have a part, as with `anna/1.jpg` beside `anna/test/2.jpg`."""
    parts = {each.part for each in identities.values()}
    if "train" in parts or parts == {None}:
        return dict(identities)
    return {path: structs.replace(each, part=each.part or "train") for path, each in identities.items()}
