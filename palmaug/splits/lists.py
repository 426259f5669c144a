"""Splits as lists of paths: a CSV with the columns `path` and `part`, or files such as train.txt and test.txt."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from palmaug.errors import PalmaugError, some
from palmaug.sources.csv_files import MAX_TABLE_BYTES, read_csv
from palmaug.sources.labels.vocabulary import part_of
from palmaug.sources.paths import PathIndex
from palmaug.sources.source import Source
from palmaug.splits.parts import PARTS_AND_UNUSED, UNUSED, VAL
from palmaug.splits.split_files import Split
from palmaug.system.files import read_text

TRAILING_LABEL = re.compile(r"[\s,;][0-9]+\Z")


class Entry(NamedTuple):
    """One line of a list, or one photo of another set."""

    path: str
    part: int
    place: str  # where it stands, for messages
    sha256: str | None = None


def read_list(file: Path) -> list[Entry]:
    """The entries of one file, or of the lists in a folder whose names tell their parts."""
    if file.is_dir():
        lists = [path for path in sorted(file.glob("*.txt")) if _part_named(path) is not None]
        if not lists:
            raise PalmaugError(f"{file} is no set, and holds no lists such as train.txt and test.txt")
        return [entry for path in lists for entry in read_list(path)]
    part = _part_named(file)
    entries = list(_lines(file, part) if part is not None and file.suffix.lower() == ".txt" else _rows(file, part))
    if not entries and part != VAL:
        raise PalmaugError(f"the list {file} names no photo")
    return entries


def match(entries: Sequence[Entry], sources: Sequence[Source]) -> tuple[dict[int, int], int]:
    """The part of each real photo, `unused` if no entry names it, and the number of entries that fit no photo.

    An entry fits by content where that is known, else by path, whatever its leading folders and its suffix.
    """
    if not entries:
        raise PalmaugError("the lists name no photo")
    real = {source.path: index for index, source in enumerate(sources) if not source.synthetic}
    by_content = {source.sha256: [source.path] for source in sources if source.ok and not source.synthetic}
    paths = PathIndex(list(real))
    contents = {entry.sha256 for entry in entries}

    named: dict[int, Entry] = {}
    unmatched = 0
    for entry in entries:
        if not (fits := by_content.get(entry.sha256)):
            alike = paths.fit(entry.path, any_suffix=True).photos
            # A photo that is listed by its content may since have been given this entry's name.
            fits = [path for path in alike if not (entry.sha256 and sources[real[path]].sha256 in contents)]
        if len(fits) > 1:
            raise PalmaugError(f"{entry.place}: {entry.path!r} fits several photos ({some(fits, 2)}); add its folders")
        if not (fits and sources[real[fits[0]]].ok):
            unmatched += 1
        elif (first := named.setdefault(real[fits[0]], entry)).part != entry.part:
            raise PalmaugError(f"{first.place} and {entry.place} put the photo {fits[0]} into different parts")
    if not named:
        raise PalmaugError(f"no listed path, such as {entries[0].path!r}, fits a photo, such as {next(iter(real))!r}")
    photos = (index for index in real.values() if sources[index].ok)
    return {index: named[index].part if index in named else UNUSED for index in photos}, unmatched


def as_csv(split: Split, sources: Sequence[Source]) -> bytes:
    """A row for each real photo."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["path", "part"])
    for index, part in sorted(split.members().items()):
        if not sources[index].synthetic:
            path = sources[index].path
            # After "./", no spreadsheet takes a name for a formula.
            writer.writerow([path if path[0].isalnum() else f"./{path}", PARTS_AND_UNUSED[part]])
    return text.getvalue().encode("utf-8", "surrogateescape")


def _part_named(file: Path) -> int | None:
    """The part that a name such as train_Tongji.txt tells."""
    parts = {part for word in re.findall("[a-z]+", file.stem.lower()) if (part := part_of(word))}
    return PARTS_AND_UNUSED.index(parts.pop()) if len(parts) == 1 else None


def _lines(file: Path, part: int) -> Iterator[Entry]:
    """A path a line, with or without a label after it."""
    for number, line in enumerate(read_text(file, "list", MAX_TABLE_BYTES).splitlines(), 1):
        if path := TRAILING_LABEL.sub("", line.strip()).strip(' \t,;"'):
            yield Entry(path, part, f"{file}, line {number}")


def _rows(file: Path, whole_file: int | None) -> Iterator[Entry]:
    """`whole_file` is the part of all rows, where no column tells it."""
    needed = {"path"} if whole_file is not None else {"path", "part"}
    table = read_csv(file, "list", lambda names: needed <= set(names), "the columns `path` and `part`")
    if twice := [name for name in ("path", "part") if table.names.count(name) > 1]:
        raise PalmaugError(f"list {file}: two columns are named `{twice[0]}`")
    for number, row in table.rows.items():
        cells, place = dict(zip(table.names, map(str.strip, row), strict=False)), f"{file}, line {number}"
        word = cells.get("part", "")
        if "part" not in table.names and whole_file is not None:
            part = whole_file
        elif (name := part_of(word) or word.lower()) in PARTS_AND_UNUSED:
            part = PARTS_AND_UNUSED.index(name)
        else:
            raise PalmaugError(f"{place}: the part is {word[:80]!r}; write train, val, test or unused")
        yield Entry(cells.get("path", ""), part, place)
