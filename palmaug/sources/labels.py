"""The labels file: a CSV that gives photos their palms, or corrects their valleys."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from palmaug.errors import PalmaugError, counted, some
from palmaug.sources.folders import HAND_FOLDER, hand_of
from palmaug.sources.source import Identity, number
from palmaug.system.files import checked, read_text

MAX_LABELS_BYTES = 64 << 20
HEADER_ROWS = 50  # the header may stand below a title, but no lower than this
COLUMNS = ("path", *Identity.__struct_fields__)
SYNONYMS = {"file": "path", "filename": "path", "file name": "path", "photo": "path", "image": "path", "label": "palm"}
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")  # how spreadsheets and data frames leave a cell empty
NO_VALUE = re.compile(r"^#[\w/]+[!?]$|[\x00-\x1f]")


@dataclass(frozen=True)
class Labels:
    identities: dict[str, Identity]
    has_palms: bool  # without a palm column the file only corrects valleys
    notes: list[str]


def read_labels(file: Path, paths: Sequence[str]) -> Labels:
    """Match the file's rows to `paths`, the photos under the source."""
    text = read_text(file, "labels file", MAX_LABELS_BYTES)
    try:
        header, rows = _table(text)
        return _labels(header, rows, _PathIndex(paths))
    except (PalmaugError, csv.Error) as error:
        raise PalmaugError(f"labels file {file}: {error}") from None


def _table(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header, and the rows below it with their line numbers. The separator is the one that gives a header."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for row in itertools.islice(reader, HEADER_ROWS):
            header = _names(row)
            if "path" in header and {"palm", "valleys"} & set(header):
                if twice := [name for name in COLUMNS if header.count(name) > 1]:
                    raise PalmaugError(f"two columns are named `{twice[0]}`")
                return header, ((reader.line_num, row) for row in reader if _names(row) != header)
    raise PalmaugError("no header row names the columns `path` and `palm`; add one, with commas between the names")


def _names(row: list[str]) -> list[str]:
    names = [cell.strip().lower() for cell in row]
    return [SYNONYMS[name] if name in SYNONYMS and SYNONYMS[name] not in names else name for name in names]


def _labels(header: list[str], rows: Iterator[tuple[int, list[str]]], photos: "_PathIndex") -> Labels:
    found: dict[str, Identity] = {}
    strays = []
    for line, row in rows:
        cells = {name: unicodedata.normalize("NFC", cell.strip()) for name, cell in zip(header, row, strict=False)}
        if not any(cells.values()):
            continue
        try:
            if (path := photos.find(cells.get("path", ""))) is None:
                strays.append(f"line {line} ({''.join(_parts(cells.get('path', ''))[-1:])[:80]})")
                continue
            if any(cell.strip() for cell in row[len(header) :]):
                raise PalmaugError("more cells than the header has; put a value with commas in quotes")
            identity = _identity(cells, "palm" in header)
            if found.setdefault(path, identity) != identity:
                raise PalmaugError(f"{path} is listed before, with other values")
        except PalmaugError as error:
            raise PalmaugError(f"line {line}: {error}") from None
    if not found:
        raise PalmaugError(f"no row names a photo under the source; paths are relative to it, as in {photos.example}")
    notes = [f"no photo fits {counted(len(strays), 'row')} of the labels file: {some(strays)}"] if strays else []
    if ignored := [name[:80] for name in header if name and name not in COLUMNS]:
        notes.append(f"the labels file's columns {some(ignored)} are not used; known ones: {', '.join(COLUMNS)}")
    if 0 < len(undated := [path for path, each in found.items() if not each.session]) < len(found):
        notes.append(f"the labels file gives no session for {some(undated)}, so the set cannot be split by session")
    return Labels(_one_hand_a_palm(found) if "palm" in header else found, "palm" in header, notes)


def _identity(cells: dict[str, str], needs_palm: bool) -> Identity:
    given: dict[str, object] = {name: cells[name] for name in COLUMNS[1:] if cells.get(name, "").lower() not in BLANKS}
    if odd := [name for name in given if NO_VALUE.search(cells[name])]:
        raise PalmaugError(f"the {odd[0]} is {cells[odd[0]][:80]!r}, a spreadsheet's error or control codes; mend it")
    if needs_palm and not cells.get("palm"):
        raise PalmaugError("the palm is empty; give one, or remove the row to leave the photo out")
    if needs_palm and "palm" not in given:
        raise PalmaugError(f"the palm is {cells['palm']!r}, which stands for an empty cell; name it otherwise")
    if "hand" in given:
        if not (match := HAND_FOLDER.fullmatch(cells["hand"])):
            raise PalmaugError(f"the hand is {cells['hand']!r}; write left or right")
        given["hand"] = hand_of(match[1])
    for name in {"session", "capture"} & set(given):
        given[name] = number(cells[name].lower())
    if "valleys" in given:
        given["valleys"] = _valleys(cells["valleys"])
    return checked(given, Identity, "the row")


def _valleys(cell: str) -> tuple[float, ...]:
    # Commas part the numbers, unless spaces or semicolons already give four: then they are decimal commas.
    for separators in (r"[\s;()\[\]]+", r"[\s;()\[\],]+"):
        words = [word.strip(",").replace(",", ".") for word in re.split(separators, cell) if word.strip(",")]
        if len(words) == 4 and all(re.fullmatch(r"-?[0-9]{1,6}(\.[0-9]*)?", word) for word in words):
            x0, y0, x1, y1 = map(float, words)
            if math.dist((x0, y0), (x1, y1)) >= 1:
                return x0, y0, x1, y1
    raise PalmaugError(f"the valleys are {cell[:80]!r}; write two different points in pixels, as x1 y1 x2 y2")


def _one_hand_a_palm(found: dict[str, Identity]) -> dict[str, Identity]:
    """Part left and right hands that share a palm's name, and refuse names that leave the palm in doubt."""
    palms, subjects = defaultdict(list), defaultdict(set)
    for identity in found.values():
        palms[number(str(identity.palm).lower())].append(identity)
        subjects[number(identity.subject.lower()) if identity.subject else None].add(identity.subject)
    for spellings in (*subjects.values(), *({each.palm for each in palm} for palm in palms.values())):
        if len(spellings) > 1:
            one, other, *_ = sorted(map(str, spellings))
            raise PalmaugError(f"{one!r} and {other!r} may be one name or two; spell them alike, or further apart")
    both = set()
    for palm in palms.values():
        if len({each.subject for each in palm} - {None}) > 1:
            raise PalmaugError(f"palm {palm[0].palm!r} has several subjects; give each person's palms their own names")
        hands = {each.hand for each in palm}
        if len(hands) == 3:
            raise PalmaugError(f"palm {palm[0].palm!r} has left and right hands, so each of its rows needs a hand")
        if hands == {"left", "right"}:
            both.add(palm[0].palm)
    if clash := {f"{palm}_{hand}" for palm in both for hand in ("left", "right")} & {p[0].palm for p in palms.values()}:
        raise PalmaugError(f"palm {min(clash)!r} is also the name of another palm's hand; rename one of them")
    return {
        path: structs.replace(each, palm=f"{each.palm}_{each.hand}") if each.palm in both else each
        for path, each in found.items()
    }


def _parts(path: str) -> tuple[str, ...]:
    return tuple(
        part for part in re.split(r"[/\\]", unicodedata.normalize("NFC", path).lower()) if part not in ("", ".")
    )


class _PathIndex:
    """Finds the photo that a row means: in any letter case, with either slash, with folders added or left off."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.example, self._exact = paths[0], set(paths)
        self._whole, self._ends = defaultdict(list), defaultdict(list)
        for path in paths:
            parts = _parts(path)
            self._whole[parts].append(path)
            for start in range(1, len(parts)):
                self._ends[parts[start:]].append(path)
        self._depth = max(map(len, self._whole))

    def find(self, written: str) -> str | None:
        if written in self._exact:
            return written
        parts = _parts(written)
        shorter = (self._whole.get(parts[start:]) for start in range(max(1, len(parts) - self._depth), len(parts)))
        fits = self._whole.get(parts) or self._ends.get(parts) or next(filter(None, shorter), [])
        if len(fits) > 1:
            raise PalmaugError(f"{written!r} fits several photos ({some(fits, 2)}); give its whole relative path")
        return fits[0] if fits else None
