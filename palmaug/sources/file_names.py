"""What the files' names add, where folders give the palms."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from palmaug.errors import some
from palmaug.recipe.recipes import Hand
from palmaug.sources.reading import NoIdentities
from palmaug.sources.words import (
    BAND_WORD,
    HAND_WORD,
    OCCASION_WORD,
    PART_WORD,
    SESSION_WORD,
    hand_in,
    spelling,
    without,
)

NEARLY_ALL = 0.9
COUNTED = re.compile(r"(.*[^0-9])[0-9]+\)?")  # a head, and a number that counts the photos
CAMERA_WORD = re.compile(r"img|dsc[fn]?|pxl|image|photo|pic|scan|whatsapp|s[0-9]|20[0-9]{2}|[0-9]{6,}.*")


def mostly_hands(names: Sequence[str]) -> bool:
    return 2 * sum(bool(hand_in(name)) for name in names) > len(names)


def hands_told(stems: Mapping[str, str], customary: bool) -> dict[str, Hand | None]:
    """The hand in each name of one folder; nothing, if it is not the names that tell the hands there."""
    hands = {path: hand_in(stem) for path, stem in stems.items()}
    if not any(hands.values()):
        return {}
    spelt_out = {hand_in(stem, initials=False) for stem in stems.values()}
    return hands if customary or mostly_hands(list(stems.values())) or {"left", "right"} <= spelt_out else {}


def fields_told(stems: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The capture that each name in one folder tells, with the session, band and part where known words give them."""
    fields = {path: {"capture": stem} for path, stem in stems.items()}  # so a.jpg and a.png are never parted
    for field, word, least in (("session", SESSION_WORD, 1), ("band", BAND_WORD, 2), ("part", PART_WORD, 2)):
        found = {path: match[0] for path, stem in stems.items() if (match := word.search(stem))}
        if len(set(found.values())) >= least:  # a lone `test.jpg` or `green.jpg` means something else
            for path, text in found.items():
                fields[path][field] = text
    for path, own in fields.items():
        if "band" in own:
            own["capture"] = without(BAND_WORD, stems[path]) or "1"
    return fields


def check_heads(folders: Sequence[Sequence[str]]) -> list[str]:
    """Stop where names such as `anna_1` and `bob_1` in each folder are likelier to tell the palms than the folders are.

    That is so if the names fall into more series than there are folders. Fewer series of words give a note.
    """
    folders = [_without_copies(set(stems)) for stems in folders]
    heads = [[match[1] for stem in stems if (match := COUNTED.fullmatch(stem))] for stems in folders]
    if sum(map(len, heads)) < NEARLY_ALL * sum(map(len, folders)):
        return []
    divided = [series for own in heads if len(series := _series(own)) > 1]
    names = sorted(set().union(*divided))
    if 2 * len(divided) <= len(folders):
        return []
    if len(names) > len(folders):
        raise NoIdentities(f"the folders may tell the palms, or the words in the files' names ({some(names, 3)})")
    return [f"each folder is taken as one palm whatever the files' names say ({some(names, 3)}); else pass --pattern"]


def _without_copies(stems: set[str]) -> list[str]:
    """Without the names that only add to another one, as `a (1)` and `a_small` do to `a`."""
    return [stem for stem in stems if not any(stem[: cut.start()] in stems for cut in re.finditer(r"[ _(-]", stem))]


def _series(heads: Sequence[str]) -> set[str]:
    """The words that part one folder's names into series, less those that are known to name nobody."""
    words = {head: _unknown_words(head) for head in set(heads)}
    constant = set.intersection(*map(set, words.values())) if words else set()
    sizes = Counter(" ".join(word for word in words[head] if word not in constant) for head in heads)
    return {name for name, size in sizes.items() if name and size > 1}


def _unknown_words(head: str) -> list[str]:
    for known in (HAND_WORD, BAND_WORD, PART_WORD, OCCASION_WORD):
        head = known.sub(" ", head)
    return [word for word in re.findall(r"\w+", spelling(head)) if not CAMERA_WORD.fullmatch(word)]
