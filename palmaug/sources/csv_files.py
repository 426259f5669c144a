"""Reading a CSV file as people save it."""

import csv
import io
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from palmaug.errors import PalmaugError
from palmaug.system.files import read_bytes, read_text

MAX_TABLE_BYTES = 64 << 20
HEADER_ROWS = 50  # the header may stand below a title, but no lower than this
SYNONYMS = {
    **dict.fromkeys(("file", "filename", "file_name", "photo", "image", "imagename"), "path"),
    **{"label": "palm", "split": "part", "newpalm": "new_palm"},
}
WORKBOOKS = {b"PK\x03\x04": "an .xlsx, .ods or .numbers workbook", b"\xd0\xcf\x11\xe0": "an .xls workbook"}


class Csv(NamedTuple):
    header: list[str]  # as written
    names: list[str]  # of the same columns, as palmaug knows them
    rows: dict[int, list[str]]  # by their line numbers, without empty rows and repeats of the header


def read_csv(file: Path, what: str, is_header: Callable[[list[str]], bool], wanted: str) -> Csv:
    """The separator is the one that gives a row whose names `is_header` accepts. `wanted` says what those are."""
    if workbook := WORKBOOKS.get(read_bytes(file, what, MAX_TABLE_BYTES)[:4]):
        raise PalmaugError(f"{what} {file} is {workbook}; save it as CSV (in Excel: `CSV UTF-8`)")
    text = read_text(file, what, MAX_TABLE_BYTES)
    try:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            for header in itertools.islice(reader, HEADER_ROWS):
                if is_header(names := _names(header)):
                    rows = ((reader.line_num, row) for row in reader if "".join(row).strip())
                    return Csv(header, names, {line: row for line, row in rows if _names(row) != names})
    except csv.Error as error:
        raise PalmaugError(f"{what} {file}: {error}") from None
    raise PalmaugError(f"{what} {file}: no header row names {wanted}; add one, with commas between the names")


def _names(header: Sequence[str]) -> list[str]:
    names = ["_".join(cell.lower().split()) for cell in header]
    return [SYNONYMS[name] if name in SYNONYMS and SYNONYMS[name] not in names else name for name in names]
