"""The rules that put photos into train, val and test. Sources in, indices out; no files."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.recipe.keys import key_of
from palmaug.recipe.split_rule import Protocol, SplitRule
from palmaug.recipe.variants import image_keys
from palmaug.sources.source import Source
from palmaug.sources.survey import by_palm

PARTS = ("train", "val", "test")
TRAIN, VAL, TEST, UNUSED = range(4)
VAL_SHARE, TEST_SHARE, PAPER_TEST_SHARE = 1 / 8, 1 / 4, 1 / 6
SLACK = 1e-9  # 5 × 0.7 must count as 3.5


def protocol_for(sources: Sequence[Source], rule: SplitRule) -> Protocol:
    """The rule's protocol, or the one that suits these photos; an error if they lack what it needs."""
    used = [source for source in sources if source.ok]
    if rule.protocol is None:
        sessions = {(source.palm, source.session) for source in used}
        revisited = all(source.session for source in used) and len(sessions) > len({palm for palm, _ in sessions})
        return "session" if revisited and rule.train is None and rule.test is None else "photo"
    if rule.protocol in ("session", "subject"):
        lacking = [source.path for source in used if getattr(source, rule.protocol) is None]
        if lacking:
            raise PalmaugError(
                f"the {rule.protocol} protocol needs each photo's {rule.protocol}, and that of {lacking[0]} is "
                f"unknown; use the photo protocol, or build with a labels file that has a `{rule.protocol}` column"
            )
    return rule.protocol


def sizes(count: int, rule: SplitRule, val_share: float = VAL_SHARE, test_share: float = TEST_SHARE) -> list[int]:
    """How many of `count` things go to train, val, test and nowhere. Train is never left empty."""

    def amount(size: float, rounding: float) -> int:
        if isinstance(size, int):
            return size
        return max(math.floor(count * size + rounding + SLACK), 1 if size and rounding else 0)

    if rule.train is None or all(isinstance(size, float) for size in (rule.train, rule.val, rule.test)):
        test = min(amount(test_share if rule.test is None else rule.test, 0.5), count - 1)
        val = min(amount(val_share if rule.val is None else rule.val, 0), count - 1 - test)
        return [count - val - test, val, test, 0]
    test = 0 if rule.test is None else amount(rule.test, 0.5)
    spare = min(test, count - 1) if isinstance(rule.train, float) else 0  # a count for train is met before all else
    train = min(amount(rule.train, 0.5), count - spare)
    test = min(test, count - train)
    val = min(amount(rule.val or 0, 0), count - train - test)
    rest = count - train - val - test
    if rule.test is None:
        return [train, val, rest, 0]
    return [train, rest, test, 0] if rule.val is None else [train, val, test, rest]


def assign(sources: Sequence[Source], protocol: Protocol, rule: SplitRule, seed: int) -> dict[int, int]:
    """The part of each photo, by its index, under any protocol but `paper`."""
    if protocol == "subject":
        return _by_subject(sources, rule, seed)
    parts: dict[int, int] = {}
    for photos in by_palm(sources).values():
        captures = captures_of(sources, photos)
        if protocol == "session":
            first = sources[photos[0]].session
            later = [capture for capture in captures if sources[capture[0]].session != first]
            captures = [capture for capture in captures if sources[capture[0]].session == first]
            parts |= {index: TEST for capture in later for index in capture}
        if not rule.first:
            captures.sort(key=lambda capture: key_of("split", seed, min(str(sources[k].sha256) for k in capture)))
        counts = sizes(len(captures), rule, test_share=0.0 if protocol == "session" else TEST_SHARE)
        for capture, part in zip(captures, np.repeat(range(4), counts).tolist(), strict=True):
            parts |= dict.fromkeys(capture, part)
    return parts


def paper_parts(hashes: Sequence[str], variants: int, rule: SplitRule, seed: int) -> np.ndarray:
    """The part of each (photo, variant) of one palm, drawn at random as in Zhou et al."""
    photo_keys = np.array([key_of("split", seed, sha256) for sha256 in hashes], np.uint64)
    keys = image_keys(photo_keys[:, None], np.arange(variants))
    bounds = np.cumsum(sizes(keys.size, rule, 0.0, PAPER_TEST_SHARE))[:-1]
    return np.searchsorted(np.sort(keys, axis=None)[bounds - 1], keys).astype(np.uint8)


def captures_of(sources: Sequence[Source], photos: list[int]) -> list[list[int]]:
    """A palm's photos in groups that must not be parted: one capture's bands, and copies that give one ROI."""
    groups: list[list[int]] = []
    owner: dict[object, list[int]] = {}
    for index in photos:
        source = sources[index]
        marks = (source.session, source.capture) if source.capture else index, source.roi_digest or index
        known = [owner[mark] for mark in marks if mark in owner]
        group = min(known, key=lambda group: sources[group[0]].taken()) if known else []
        if not known:
            groups.append(group)
        for other in (other for other in known if other is not group):
            group += other
            owner |= {mark: group for mark, held in owner.items() if held is other}
            other.clear()
        group.append(index)
        owner |= dict.fromkeys(marks, group)
    return [group for group in groups if group]


def _by_subject(sources: Sequence[Source], rule: SplitRule, seed: int) -> dict[int, int]:
    people = defaultdict(list)
    for index, source in enumerate(sources):
        if source.ok:
            people[source.subject].append(index)
    keys = {subject: key_of("split", seed, "subject", subject) for subject in people}
    if rule.first or any(isinstance(size, int) and size for size in (rule.train, rule.val, rule.test)):
        order = list(people) if rule.first else sorted(people, key=keys.__getitem__)
        parts = dict(zip(order, np.repeat(range(4), sizes(len(order), rule)).tolist(), strict=True))
    else:  # each person's own hash decides, so that others joining the set move nobody
        bounds = np.cumsum(sizes(1 << 32, rule))
        parts = {subject: int(np.searchsorted(bounds, key >> 32, side="right")) for subject, key in keys.items()}
    return {index: parts[subject] for subject, photos in people.items() for index in photos}
