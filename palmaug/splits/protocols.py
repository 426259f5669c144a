"""The protocols: which one suits a set's photos, and how each puts them into parts. Sources in, indices out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from palmaug.errors import PalmaugError, some, unknown
from palmaug.recipe.keys import key_of
from palmaug.recipe.split_rule import Protocol, SplitRule
from palmaug.recipe.variants import image_keys
from palmaug.sources.captures import captures_by_palm
from palmaug.sources.groups import members, sharing
from palmaug.sources.sessions import session_order
from palmaug.sources.source import Source, by_palm, natural, same_session
from palmaug.splits.parts import PAPER_TEST_SHARE, PARTS, TEST, TRAIN, UNUSED, VAL, Fold, commonest, fill_parts, sizes

Unit = list[int]  # the indices of photos that stay together
Fixed = list[int | None]  # for each unit, the part that the protocol gives it, or None where the sizes decide


def protocol_for(sources: Sequence[Source], rule: SplitRule, *, format_1: bool = False) -> Protocol:
    """The rule's protocol, or the one that suits these photos; an error if they lack what it needs.

    The default split of a set of format 1 stays as it was: by session only if every photo has one, whatever its name.
    """
    photos = _real(sources)
    protocol = rule.protocol or _suited(photos, rule, format_1)
    if not photos:  # generated palms alone, which all train
        return protocol
    if protocol == "subject" and (stray := next((each for each in photos if each.subject is None), None)):
        raise PalmaugError(
            f"the subject protocol needs each photo's subject, and that of {stray.path} is unknown; use the palm "
            "protocol, or build with a --pattern or labels file that gives `subject`"
        )
    if (field := {"session": "session", "given": "part"}.get(protocol)) and not any(getattr(p, field) for p in photos):
        raise PalmaugError(
            f"the {protocol} protocol needs each photo's {field}, and that of {photos[0].path} is unknown; use the "
            f"photo protocol, or build with a --pattern or labels file that gives `{field}`"
        )
    if protocol == "session" and rule.train_session:
        names = sorted({source.session for source in sources if source.session}, key=natural)
        if not any(same_session(name, rule.train_session) for name in names):
            raise unknown("session", rule.train_session, names[:20])
    return protocol


def check_session_order(sources: Sequence[Source], rule: SplitRule) -> None:
    """Under `session`, either the rule or the names must tell which of a palm's sessions trains."""
    for sessions in _sessions_by_palm(_real(sources)).values():
        if not rule.train_session and session_order(sessions) is None:
            names = sorted(sessions, key=natural)
            raise PalmaugError(
                f"the names of the sessions {some([repr(name) for name in names])} do not tell which came first\n"
                "say which one trains with --train-session NAME, or name them by number or as YYYY-MM-DD"
            )


def check_default_split(sources: Sequence[Source], rule: SplitRule, *, format_1: bool = False) -> None:
    """Refuse, before a build, what could not be split after it."""
    if protocol_for(sources, rule, format_1=format_1) == "session" and not format_1:
        check_session_order(sources, rule)


def training_session(sessions: Collection[str], rule: SplitRule, format_1: bool) -> str | None:
    """Of one palm's sessions, the one that trains. None if it lacks the one that the rule names."""
    if rule.train_session:
        return next((name for name in sessions if same_session(name, rule.train_session)), None)
    order = sorted(sessions, key=natural) if format_1 else session_order(sessions)
    return order[0] if order else None


def _suited(photos: Sequence[Source], rule: SplitRule, format_1: bool) -> Protocol:
    if rule.train_session:
        return "session"
    if rule.train is not None or rule.test is not None:
        return "photo"
    if any(photo.part for photo in photos):
        return "given"
    revisited = any(len(sessions) > 1 for sessions in _sessions_by_palm(photos).values())
    return "session" if revisited and (not format_1 or all(photo.session for photo in photos)) else "photo"


def _real(sources: Sequence[Source]) -> list[Source]:
    return [source for source in sources if source.ok and not source.synthetic]


def _sessions_by_palm(photos: Sequence[Source]) -> dict[str | None, set[str]]:
    sessions = defaultdict(set)
    for photo in photos:
        if photo.session:
            sessions[photo.palm].add(photo.session)
    return sessions


@dataclass(frozen=True)
class Assignment:
    """The part of each photo under any protocol but `paper`."""

    sources: Sequence[Source]
    protocol: Protocol
    rule: SplitRule
    seed: int
    fold: Fold | None = None
    keep: bool = False  # whether photos stay in their `kept_part`
    format_1: bool = False

    def parts(self) -> dict[int, int]:
        """By the index of the source. Generated palms train, and play no role in where real photos go."""
        if self.protocol in ("subject", "palm"):
            units = self._whole_units()
        else:
            palms = by_palm(self.sources, self.rule.train_session)
            palms = {palm: own for palm, own in palms.items() if not self.sources[own[0]].synthetic}
            units = [each for row in captures_by_palm(self.sources, palms).values() for each in self._captures(row)]
        generated = {index: TRAIN for index, source in enumerate(self.sources) if source.ok and source.synthetic}
        return {index: part for unit, part in units for index in unit} | generated

    def _whole_units(self) -> list[tuple[Unit, int]]:
        """The part of each whole person or palm. Names that the pictures show to be one palm stay together."""
        real = [(index, source) for index, source in enumerate(self.sources) if source.ok and not source.synthetic]
        marks = [[("name", getattr(source, self.protocol)), source.twin_of or source.palm] for _, source in real]
        units = {getattr(real[own[0]][1], self.protocol): [real[k][0] for k in own] for own in members(sharing(marks))}
        keys = {name: key_of("split", self.seed, self.protocol, name) for name in units}
        names = list(units) if self.rule.first else sorted(units, key=keys.__getitem__)
        row = [units[name] for name in names]
        if self.fold:
            if len(row) < self.fold.of:
                raise PalmaugError(f"{self.fold.of} folds need as many {self.protocol}s, and the set has {len(row)}")
            return self._by_sizes(row, [TEST if self.fold.tests(k, len(row)) else None for k in range(len(row))])
        counts = (size for size in (self.rule.train, self.rule.val, self.rule.test) if isinstance(size, int))
        if not (self.rule.first or any(counts)):
            # Each unit's own hash decides, so that others joining the set move nobody. Among a few that may leave a
            # part empty, and then the shares are met exactly.
            shares = sizes(1 << 32, self.rule)
            drawn = np.searchsorted(np.cumsum(shares), [keys[name] >> 32 for name in names], side="right").tolist()
            kept = map(self._kept, row)
            parts = [new if old is None else old for new, old in zip(drawn, kept, strict=True)]
            if self.format_1 or (TRAIN in parts and (TEST in parts or not shares[TEST])):
                return list(zip(row, parts, strict=True))
        return self._by_sizes(row, [None] * len(row))

    def _captures(self, row: list[Unit]) -> list[tuple[Unit, int]]:
        """The part of each of one palm's captures."""
        if not self.rule.first:
            row.sort(key=lambda unit: key_of("split", self.seed, min(self._content(index) for index in unit)))
        fix = {"photo": self._by_photo, "session": self._by_session, "given": self._as_given}[self.protocol]
        return self._by_sizes(row, fix(row))

    def _by_photo(self, row: Sequence[Unit]) -> Fixed:
        if not self.fold or len(row) == 1:
            return [None] * len(row)
        if self.rule.first:
            return [TEST if self.fold.tests(place, len(row)) else None for place in range(len(row))]
        start = self.sources[row[0][0]].label or 0  # else the odd captures of every palm would go to the first folds
        return [TEST if (start + place) % self.fold.of == self.fold.number - 1 else None for place in range(len(row))]

    def _by_session(self, row: Sequence[Unit]) -> Fixed:
        """A capture without a session only trains. One with copies in two sessions counts in the one that trains."""
        own = [{session for index in unit if (session := self.sources[index].session)} for unit in row]
        sessions = sorted(set().union(*own), key=natural)
        if self.fold:
            tested = {name for place, name in enumerate(sessions) if self.fold.tests(place, len(sessions))}
            tests = [len(sessions) > 1 and min(names, key=natural, default=None) in tested for names in own]
        else:
            trained = training_session(sessions, self.rule, self.format_1)
            tests = [trained is not None and trained not in names for names in own]
        return [TRAIN if not names else TEST if test else None for names, test in zip(own, tests, strict=True)]

    def _as_given(self, row: Sequence[Unit]) -> Fixed:
        """A capture that the user put into two parts goes to the later one, so nothing meant for a test trains."""
        given = [[PARTS.index(part) for index in unit if (part := self.sources[index].part)] for unit in row]
        parts = [max(each, default=None) for each in given]
        held_out = TRAIN not in parts and (VAL in parts or TEST in parts)
        stray = UNUSED if held_out else TRAIN  # a palm that the user keeps from training stays unseen
        return [stray if part is None else None if part == TRAIN else part for part in parts]

    def _by_sizes(self, row: Sequence[Unit], fixed: Fixed) -> list[tuple[Unit, int]]:
        """Give the units that have no fixed part one, in their order and by the rule's sizes."""
        settled = [(unit, part) for unit, part in zip(row, fixed, strict=True) if part is not None]
        free = [unit for unit, part in zip(row, fixed, strict=True) if part is None]
        if not free:
            return settled
        kept = [self._kept(unit) for unit in free]
        if self.fold or self.protocol in ("session", "given"):  # the test is fixed already, and `val` is all to draw
            shares = {"val_share": 0.0} if self.protocol == "given" else {}
            counts = sizes(len(free), self.rule, test_share=0.0, **shares)
            kept = [part if part in (TRAIN, VAL) else None for part in kept]
        else:
            counts = sizes(len(free), self.rule)
        return settled + list(zip(free, fill_parts(counts, kept), strict=True))

    def _kept(self, unit: Unit) -> int | None:
        return commonest(self.sources[index].kept_part for index in unit) if self.keep else None

    def _content(self, index: int) -> str:
        """A crop that palmaug wrote is drawn as the photo that it came from."""
        return str(self.sources[index].cut_from or self.sources[index].sha256)


def paper_parts(hashes: Sequence[str], variants: int, rule: SplitRule, seed: int) -> np.ndarray:
    """The part of each (photo, variant) of one palm, drawn at random as in Zhou et al."""
    photo_keys = np.array([key_of("split", seed, sha256) for sha256 in hashes], np.uint64)
    keys = image_keys(photo_keys[:, None], np.arange(variants))
    bounds = np.cumsum(sizes(keys.size, rule, 0.0, PAPER_TEST_SHARE))[:-1]
    return np.searchsorted(np.sort(keys, axis=None)[bounds - 1], keys).astype(np.uint8)
