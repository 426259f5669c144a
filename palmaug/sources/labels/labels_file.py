"""The labels file: a CSV that gives all photos their palms, or corrects some of them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from palmaug.errors import PalmaugError, counted, some
from palmaug.sources.csv_files import read_csv
from palmaug.sources.labels.identity import Labelling, check_spellings, parts_apart, rest_trains, settled
from palmaug.sources.labels.layouts import LAYOUTS
from palmaug.sources.labels.vocabulary import folders_of, hand_in, hand_of, part_of, shared_depth, told_by
from palmaug.sources.paths import names_of, photos_under
from palmaug.sources.source import NOT_SELECTED, Identity, Name, Source, number
from palmaug.system.files import checked

SKIPPED = "left out by the labels file"
ASPECT = "aspectofhand"  # the column by which the HandInfo.csv of 11k Hands is known
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")  # how spreadsheets and data frames leave a cell empty
YES, NO = ("yes", "y", "true", "1", "x", "skip"), ("no", "n", "false", "0")
NO_VALUE = re.compile(r"^#[\w/]+[!?]$|[\x00-\x1f]")

LABELS, UNLISTED = "labels", "not in the labels file"


class LabelsRow(Identity, frozen=True, kw_only=True):
    """What a labels file says of one photo."""

    new_palm: Name | None = None  # moves the photo, whatever told its palm
    skip: str | None = None  # the reason


COLUMNS = ("path", *LabelsRow.__struct_fields__)


@dataclass(frozen=True)
class LabelsFile:
    """A labels file as it was written."""

    header: list[str]
    names: list[str]  # of the same columns, as palmaug knows them
    rows: list[list[str]]
    lines: list[int]  # each row's number in the file
    photos: list[str | None]  # the path that each row fits


@dataclass(frozen=True)
class Labels:
    identities: dict[str, LabelsRow] = field(default_factory=dict)
    has_palms: bool = False  # then it lists all photos; else it corrects those that it lists
    notes: list[str] = field(default_factory=list)


def read_labels(file: Path, paths: Sequence[str], src: Path | None = None) -> Labels:
    """What the file says of each of `paths`, the photos under `src`."""
    table = read_labels_file(file, paths, src)
    has_palms = bool({"palm", ASPECT} & set(table.names))
    found: dict[str, LabelsRow] = {}
    strays = []
    for line, row, path in zip(table.lines, table.rows, table.photos, strict=True):
        cells = _cells(table.names, row)
        if path is None:
            strays.append(f"line {line} ({''.join(names_of(cells['path'])[-1:])[:80]})")
            continue
        try:
            if any(cell.strip() for cell in row[len(table.names) :]):
                raise PalmaugError("more cells than the header has; put a value with commas in quotes")
            if found.setdefault(path, given := _read_row(cells)) != given:
                raise PalmaugError(f"{path} is listed before, with other values")
        except PalmaugError as error:
            raise _at(file, line, str(error)) from None
    if not found and (has_palms or strays):
        raise PalmaugError(
            f"labels file {file}: no row names a photo under the source; paths are relative to it, as in {paths[0]}"
        )
    notes = [f"no photo fits {counted(len(strays), 'row')} of the labels file: {some(strays)}"] if strays else []
    if ASPECT not in table.names and (ignored := [name[:80] for name in table.names if name and name not in COLUMNS]):
        notes.append(f"the labels file's columns {some(ignored)} are not used; known ones: {', '.join(COLUMNS)}")
    return Labels(found, has_palms, notes)


def read_labels_file(file: Path, paths: Sequence[str], src: Path | None = None) -> LabelsFile:
    """The file's rows, matched to `paths`, the photos under `src`."""
    header, names, rows = read_csv(file, "labels file", _is_header, "the columns `path` and `palm`")
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise PalmaugError(f"labels file {file}: two columns are named `{twice[0]}`")
    written = [_cells(names, row)["path"] for row in rows.values()]
    fits = photos_under(src, paths, written)
    for line, path, photos in zip(rows, written, fits, strict=True):
        if len(photos) > 1:
            raise _at(file, line, f"{path!r} fits several photos ({some(photos, 2)}); give its whole relative path")
    return LabelsFile(
        header, names, list(rows.values()), list(rows), [photos[0] if photos else None for photos in fits]
    )


def _is_header(names: list[str]) -> bool:
    return "path" in names and bool({*COLUMNS[1:], ASPECT} & set(names))


def _cells(names: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    return dict.fromkeys(names, "") | dict(zip(names, map(_text_of, row), strict=False))


def _text_of(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return re.sub(r"^'(?=[=+@-])", "", unicodedata.normalize("NFC", cell.strip()))


def _at(file: Path, line: int, fault: str) -> PalmaugError:
    return PalmaugError(f"labels file {file}: line {line}: {fault}")


def _read_row(cells: Mapping[str, str]) -> LabelsRow:
    """From a row's texts, by the names of their columns."""
    texts = {name: cells[name] for name in COLUMNS[1:] if cells.get(name, "").lower() not in BLANKS}
    if odd := [name for name in texts if NO_VALUE.search(texts[name])]:
        raise PalmaugError(f"the {odd[0]} is {texts[odd[0]][:80]!r}, a spreadsheet's error or control codes; mend it")
    given = {name: _value(name, text) for name, text in texts.items()}
    if ASPECT in cells:
        given = _hand_info(cells) | {name: value for name, value in given.items() if value}
    if "palm" in cells and not any(map(given.get, ("palm", "new_palm", "skip"))):
        if cells["palm"]:
            raise PalmaugError(f"the palm is {cells['palm']!r}, which stands for an empty cell; name it otherwise")
        raise PalmaugError("the palm is empty; give one, or remove the row to leave the photo out")
    return checked(given, LabelsRow, "the row")


def _value(name: str, text: str) -> object:
    match name:
        case "hand":
            return hand_of(text) or _refuse(name, text, "left or right")
        case "part":
            return part_of(text) or _refuse(name, text, "train, val or test")
        case "session" | "capture":
            return number(text.lower())
        case "band" | "device":
            return text.lower()
        case "valleys":
            return _valleys(text) or _refuse(name, text, "two points in pixels, as x1 y1 x2 y2")
        case "ordered":
            return _is_yes(name, text)
        case "skip":
            return f"{SKIPPED}: its row says skip" if _is_yes(name, text) else None
    return text


def _is_yes(name: str, text: str) -> bool:
    if (answer := number(text.lower())) not in YES + NO:
        _refuse(name, text, "yes or no, or leave it empty")
    return answer in YES


def _refuse(name: str, text: str, wanted: str) -> object:
    raise PalmaugError(f"the column `{name}` holds {text[:80]!r}; write {wanted}")


def _valleys(text: str) -> tuple[float, ...] | None:
    # Commas part the numbers, unless spaces or semicolons already give four: then they are decimal commas.
    for separators in (r"[\s;()\[\]]+", r"[\s;()\[\],]+"):
        words = [word.strip(",").replace(",", ".") for word in re.split(separators, text) if word.strip(",")]
        if len(words) == 4 and all(re.fullmatch(r"-?[0-9]{1,6}(\.[0-9]*)?", word) for word in words):
            return tuple(map(float, words))
    return None


def _hand_info(cells: Mapping[str, str]) -> dict[str, object]:
    side, _, word = cells[ASPECT].lower().partition(" ")
    if side not in ("palmar", "dorsal") or not (hand := hand_of(word)) or not (subject := cells.get("id")):
        raise PalmaugError("11k Hands gives each photo an id, and an aspectOfHand such as `palmar left`; this has not")
    skip = f"{NOT_SELECTED}: the back of a hand" if side == "dorsal" else None
    return {"palm": f"{subject}_{hand}", "subject": subject, "hand": hand, "skip": skip}


def by_labels(rows: Mapping[str, LabelsRow], paths: Sequence[str]) -> Labelling:
    """Where the rows tell the palms, the paths tell only which photos lie in `train/` and `test/`."""
    wrappers = shared_depth(map(folders_of, rows))
    parts = {path: part_of(told_by(folders_of(path)[wrappers:]).get("part", "")) for path in rows}
    if "train" not in parts.values() or any(row.part for row in rows.values()):
        parts = {}
    identities = {
        path: Identity(palm=row.palm or f"{row.subject}_{row.hand}", part=parts.get(path))
        for path, row in rows.items()
        if row.palm or (row.subject and row.hand)
    }
    unlisted = {path: f"{UNLISTED}: add a row for it" for path in paths if path not in identities}
    return Labelling(LABELS, identities, unlisted, states_palms=True)


def corrected(labelling: Labelling, rows: Mapping[str, LabelsRow]) -> Labelling:
    """The labelling with each row's cells in place of what the names tell."""
    identities, left_out, notes = dict(labelling.identities), dict(labelling.left_out), list(labelling.notes)
    identities |= {path: _with_cells(identities[path], row) for path, row in rows.items() if path in identities}
    identities = settled(parts_apart(rest_trains(identities)))
    if moves := {path: row for path, row in rows.items() if row.new_palm}:
        palms = {unicodedata.normalize("NFC", str(each.palm)): each for each in identities.values()}
        for path, row in moves.items():
            before = identities.get(path) or _with_cells(Identity(), row)
            identities[path] = _moved(before, row, palms.get(str(row.new_palm)))
            left_out.pop(path, None)
        if new := sorted({str(row.new_palm) for row in moves.values()} - palms.keys()):
            notes.append(f"the labels file adds {counted(len(new), 'palm')}: {some(new)}")
        identities = settled(identities)
    if rows or labelling.layout not in LAYOUTS:  # PolyU's palms 01 and 001 are of two releases
        check_spellings({path: each for path, each in identities.items() if path not in rows or not rows[path].skip})
    left_out |= {path: row.skip for path, row in rows.items() if row.skip}
    return replace(labelling, identities=identities, left_out=left_out, notes=notes)


def _with_cells(identity: Identity, row: LabelsRow) -> Identity:
    cells = {name: value for name in Identity.__struct_fields__ if (value := getattr(row, name))}
    if row.hand and identity.hand not in (None, row.hand):  # then it is the person's other palm
        cells |= {"palm": f"{row.subject or identity.subject or identity.palm}_{row.hand}"} | _own_capture(
            identity, row
        )
    return structs.replace(identity, **cells)


def _moved(identity: Identity, row: LabelsRow, target: Identity | None) -> Identity:
    """`target` is a photo of the new palm, if that has any."""
    if target is None:
        hand = row.hand or hand_in(str(row.new_palm)) or identity.hand
        target = Identity(palm=row.new_palm, subject=identity.subject, hand=hand)
    if identity.palm == target.palm:
        return identity
    capture = _own_capture(identity, row)
    return structs.replace(identity, palm=target.palm, subject=target.subject, hand=target.hand, **capture)


def _own_capture(identity: Identity, row: LabelsRow) -> dict[str, str]:
    """A photo that changes its palm is not that palm's capture of the same number."""
    capture = row.capture or identity.capture
    return {"capture": f"{identity.palm}/{capture}"} if capture and identity.palm else {}


def idle_rows(
    rows: Mapping[str, LabelsRow], labelling: Labelling, sources: Sequence[Source], cropped: bool
) -> list[str]:
    """Notes on the corrections that change nothing. `labelling` is that of the names alone."""
    causes: dict[str, list[str]] = {}
    for source in sources:
        if (row := rows.get(source.path)) is None or row.skip:
            continue
        if not source.ok and (labelling.layout != LABELS or row.valleys or row.new_palm):
            causes.setdefault("the photo is left out anyway", []).append(source.path)
        elif row.valleys and cropped:
            causes.setdefault("crops have no valleys", []).append(source.path)
        elif row.new_palm and row.new_palm == labelling.identities.get(source.path, Identity()).palm:
            causes.setdefault("the new palm is the old one", []).append(source.path)
        elif row == LabelsRow() or (row.ordered and not row.valleys):
            causes.setdefault("nothing is given", []).append(source.path)
    return [
        f"no effect of {counted(len(paths), 'row')} of the labels file, as {cause}: {some(paths)}"
        for cause, paths in causes.items()
    ]
