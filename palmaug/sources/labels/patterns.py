"""Layouts, which read a photo's identity from the end of its path, and the patterns by which users write their own.

What a layout fits becomes a labelling together with the folders that stand before the fit.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from palmaug.errors import PalmaugError, counted, some, unknown
from palmaug.sources.labels.identity import Labelling, first_clash, grouped, identity_of
from palmaug.sources.labels.vocabulary import (
    FILLER,
    HAND,
    OCCASION_WORD,
    PART,
    Folders,
    field_of,
    held_out_gallery,
    part_in,
    shared_depth,
    stem_of,
    told_by,
)
from palmaug.sources.photos.scan import SUFFIXES
from palmaug.sources.source import number

FIELDS = ("palm", "subject", "hand", "session", "capture", "band", "device", "part")
WORDS = {"hand": HAND, "part": PART}  # the fields that take known words only
TEXT = "[^/]+?"
NUMBERED = {"session": "[0-9]+", "capture": "[0-9]+"}
LEFT_OUT = "left_out"  # a field that holds the reason why a database's picture is of no use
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


def _fields(match: re.Match[str]) -> Fields:
    return {name: number(text) if name == "capture" else text for name, text in match.groupdict().items() if text}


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


def by_pattern(pattern: str, paths: Sequence[str], top: str) -> Labelling:
    """The user's own labelling."""
    fits = parse_pattern(pattern).fits(paths, top)
    if not fits:
        raise PalmaugError(
            f"the pattern {pattern!r} fits no photo; it must fit the end of a path such as {paths[len(paths) // 2]}, "
            "without the suffix, and * stays within one name"
        )
    # Under `{subject}/{palm}`, each person may have a palm called `1`.
    shared = first_clash((fields.get("palm"), fields.get("subject")) for _, fields in fits.values() if "palm" in fields)
    wrappers = shared_depth(lead for lead, _ in fits.values())
    for lead, fields in fits.values():
        if shared:
            fields["palm"] = f"{fields['subject']}/{fields['palm']}"
        if "{capture}" not in pattern:
            fields["capture"] = "/".join((*_unknown(lead[wrappers:]), fields["capture"]))
        if "device" in fields:  # each device numbers its own shots
            fields["capture"] = f"{fields['device']}/{fields['capture']}"
    labelling = by_layout(pattern, fits, paths)
    return replace(labelling, notes=passed_over(fits), states_palms=True, states_captures="{capture}" in pattern)


def by_layout(name: str, fits: Mapping[str, Fit], paths: Sequence[str]) -> Labelling:
    """What a layout reads, and what known words in the leading folders add to that."""
    leads = {fit.lead for fit in fits.values()}
    wrappers, galleries = shared_depth(leads), held_out_gallery(leads)
    told = {lead: told_by(lead[wrappers:], galleries) for lead in leads}
    identities = {
        path: identity_of({**told[lead], **fields}) for path, (lead, fields) in fits.items() if LEFT_OUT not in fields
    }
    stray = f"no palm: its name does not fit the {'pattern' if '{' in name else f'{name} layout'}"
    left_out = {
        path: fits[path].fields[LEFT_OUT] if path in fits else stray for path in paths if path not in identities
    }
    return Labelling(name, identities, left_out, states_captures=True)


def unaccounted(fits: Mapping[str, Fit], plain: bool) -> str | None:
    """What varies in the leading folders and could change who is who, if anything does.

    A folder with a known word is accounted for. So is one that merely groups whole people, as `male/` or `disc2/` do;
    but before names that are mere numbers, such a folder may as well name the person.
    """
    wrappers = shared_depth(lead for lead, _ in fits.values())
    leads = {lead: _unknown(lead[wrappers:]) for lead in {lead for lead, _ in fits.values()}}
    leads = {lead: tuple(name for name in names if not part_in(name)) for lead, names in leads.items()}
    distinct = sorted(set(leads.values()))
    if clash := first_clash((_who(fields), leads[lead]) for lead, fields in fits.values()):
        distinct = list(clash[1:])
    elif len(distinct) == 1 or not plain or all(_names_nobody(name) for lead in distinct for name in lead):
        return None
    one, other = ("/".join(lead) + "/" if lead else "no folder" for lead in distinct[:2])
    return f"the folders before the names, such as {one} and {other}"


def passed_over(fits: Mapping[str, Fit]) -> list[str]:
    """A note, where a labelling that the user asked for joins photos from folders that it does not account for."""
    varying = unaccounted(fits, plain=False)
    return [f"a palm is taken to be the same whatever {varying}"] if varying else []


def folder_wins(fits: Mapping[str, Fit]) -> tuple[dict[str, Fit], list[str]]:
    """Where each person has a folder, it overrules a file's name: CASIA gives one person's photos another's name."""
    homes = {path: lead[-1] for path, (lead, fields) in fits.items() if lead and "subject" in fields}
    homes = {path: home for path, home in homes.items() if home.isdigit() and len(home) == len(_who(fits[path].fields))}
    moved = [path for path, home in homes.items() if home != _who(fits[path].fields)]
    if 2 * len(moved) > len(homes):
        return dict(fits), []
    housed = {path: Fit(fits[path].lead[:-1], {**fits[path].fields, "subject": home}) for path, home in homes.items()}
    where = some(sorted({homes[path] for path in moved}))
    note = f"folder {where} holds {counted(len(moved), 'photo')} named after another person; the folder wins"
    return {**fits, **housed}, [note] if moved else []


def merges(coarse: Labelling, fine: Labelling) -> bool:
    """Whether one labelling makes one palm of photos that the other gives to several."""
    shared = coarse.identities.keys() & fine.identities.keys()
    palms = grouped((coarse.identities[path].palm, fine.identities[path].palm) for path in shared)
    return any(len(own) > 1 for own in palms.values())


def _who(fields: Fields) -> str:
    return fields.get("subject") or fields["palm"]


def _unknown(lead: Folders) -> Folders:
    return tuple(name for name in lead if not field_of(name))


def _names_nobody(name: str) -> bool:
    return bool(FILLER.fullmatch(name) or OCCASION_WORD.fullmatch(name))
