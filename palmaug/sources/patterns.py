"""Layouts, which read a photo's identity from the end of its path, and the patterns by which users write their own."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from palmaug.errors import PalmaugError, unknown
from palmaug.sources.names import Folders, stem_of
from palmaug.sources.photos.scan import SUFFIXES
from palmaug.sources.source import number
from palmaug.sources.words import HAND, PART

FIELDS = ("palm", "subject", "hand", "session", "capture", "band", "part")
WORDS = {"hand": HAND, "part": PART}  # the fields that take known words only
TEXT = "[^/]+?"
NUMBERED = {"session": "[0-9]+", "capture": "[0-9]+"}
MAX_PIECES = 6  # fields and stars in one name: each multiplies the ways to fit it

Fields = dict[str, str]


class Fit(NamedTuple):
    lead: Folders  # the folders before the names that the layout describes
    fields: Fields


@dataclass(frozen=True)
class Layout:
    example: str
    regexes: Sequence[str]  # tried in turn on the end of a path without its suffix; groups are named as the fields
    amend: Callable[[Fields], Fields] = dict  # puts right what the names spell in a way of their own
    plain: bool = False  # its names are mere numbers, which anybody's photos may have

    def fits(self, paths: Sequence[str], top: str) -> dict[str, Fit]:
        """What it reads from each path that it fits. A fit may begin with `top`, the source folder's name."""
        found: dict[str, Fit] = {}
        for regex in self.regexes:
            depth = regex.replace("[^/]", "").count("/") + 1
            fullmatch = re.compile(regex, re.IGNORECASE).fullmatch
            for path in paths:
                names = (top, *path.split("/")[:-1], stem_of(path))
                if path not in found and (match := fullmatch("/".join(names[-depth:]))):
                    found[path] = Fit(names[1:-depth], self.amend(_fields(match)))
        return {path: found[path] for path in paths if path in found}


def parse_pattern(pattern: str) -> Layout:
    """The layout that a pattern such as `{subject}/{hand}_{session}_{capture}` describes."""
    text = pattern.strip().replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
    stem, dot, suffix = text.rpartition(".")
    if dot + suffix.lower() in (*SUFFIXES, ".*"):
        text = stem
    pieces = re.split(r"(\{[^{}]*\}|\*)", text)
    try:
        _check(pieces)
    except PalmaugError as error:
        raise PalmaugError(f"pattern {pattern[:200]!r}: {error}") from None
    # `anna_maria_1` fits `{subject}_{capture}` in two ways; the one that makes the capture a number comes first.
    return Layout(pattern, [_regex(pieces, WORDS | NUMBERED), _regex(pieces, WORDS)], _with_capture)


def _fields(match: re.Match[str]) -> Fields:
    return {name: number(text) if name == "capture" else text for name, text in match.groupdict().items() if text}


def _check(pieces: Sequence[str]) -> None:
    """`pieces` are literal texts, with a field or a star between each two."""
    fields = [piece[1:-1] for piece in pieces[1::2] if piece != "*"]
    if odd := [field for field in fields if field not in FIELDS]:
        raise unknown("field", odd[0][:80], FIELDS)
    if any(brace in text for text in pieces[::2] for brace in "{}"):
        raise PalmaugError("a brace has no partner; write fields as in {subject}/{hand}_{capture}")
    if not {"palm", "subject"} & set(fields):
        raise PalmaugError("it needs the field {palm} or {subject}")
    for before, between, after in zip(pieces[1::2], pieces[2::2], pieces[3::2], strict=False):
        if not between and not {before[1:-1], after[1:-1]} & WORDS.keys():
            raise PalmaugError(f"nothing tells where {before} ends and {after} begins; put the text between them")
    if any(name.count("{") + name.count("*") > MAX_PIECES for name in "".join(pieces).split("/")):
        raise PalmaugError(f"a name has over {MAX_PIECES} fields and stars; let one * stand for several")


def _regex(pieces: Sequence[str], texts: dict[str, str]) -> str:
    regex = ""
    for place, piece in enumerate(pieces):
        field = piece[1:-1]
        if place % 2 == 0:
            regex += re.escape(piece)
        elif piece == "*":
            regex += f"(?P<star{place}>[^/]*?)"
        elif piece in pieces[:place]:
            regex += f"(?P={field})"
        else:
            regex += f"(?P<{field}>{texts.get(field, TEXT)})"
    return regex


def _with_capture(fields: Fields) -> Fields:
    """Where a pattern names no capture, its stars tell one photo from the next."""
    return {"capture": "/".join(text for name, text in fields.items() if name.startswith("star")) or "1", **fields}
