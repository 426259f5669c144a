"""The labels file: a CSV that gives all photos their palms, or corrects some of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from palmaug.errors import PalmaugError, counted, some
from palmaug.sources.label_cells import ASPECT, COLUMNS, Row, read_row, text_of
from palmaug.sources.label_paths import names_of, photos_meant
from palmaug.sources.tables import read_csv


@dataclass(frozen=True)
class Table:
    """A labels file as it was written."""

    header: list[str]
    names: list[str]  # of the same columns, as palmaug knows them
    rows: list[list[str]]
    lines: list[int]  # each row's number in the file
    photos: list[str | None]  # the path that each row fits


@dataclass(frozen=True)
class Labels:
    identities: dict[str, Row] = field(default_factory=dict)
    has_palms: bool = False  # then it lists all photos; else it corrects those that it lists
    notes: list[str] = field(default_factory=list)


def read_table(file: Path, paths: Sequence[str], src: Path | None = None) -> Table:
    """The file's rows, matched to `paths`, the photos under `src`."""
    header, names, rows = read_csv(file, "labels file", _is_header, "the columns `path` and `palm`")
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise PalmaugError(f"labels file {file}: two columns are named `{twice[0]}`")
    written = [_cells(names, row)["path"] for row in rows.values()]
    fits = photos_meant(written, paths, src)
    for line, path, photos in zip(rows, written, fits, strict=True):
        if len(photos) > 1:
            raise _at(file, line, f"{path!r} fits several photos ({some(photos, 2)}); give its whole relative path")
    return Table(header, names, list(rows.values()), list(rows), [photos[0] if photos else None for photos in fits])


def read_labels(file: Path, paths: Sequence[str], src: Path | None = None) -> Labels:
    """What the file says of each of `paths`, the photos under `src`."""
    table = read_table(file, paths, src)
    has_palms = bool({"palm", ASPECT} & set(table.names))
    found: dict[str, Row] = {}
    strays = []
    for line, row, path in zip(table.lines, table.rows, table.photos, strict=True):
        cells = _cells(table.names, row)
        if path is None:
            strays.append(f"line {line} ({''.join(names_of(cells['path'])[-1:])[:80]})")
            continue
        try:
            if any(cell.strip() for cell in row[len(table.names) :]):
                raise PalmaugError("more cells than the header has; put a value with commas in quotes")
            if found.setdefault(path, given := read_row(cells)) != given:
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


def _is_header(names: list[str]) -> bool:
    return "path" in names and bool({*COLUMNS[1:], ASPECT} & set(names))


def _cells(names: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    return dict.fromkeys(names, "") | dict(zip(names, map(text_of, row), strict=False))


def _at(file: Path, line: int, fault: str) -> PalmaugError:
    return PalmaugError(f"labels file {file}: line {line}: {fault}")
