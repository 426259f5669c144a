"""All that the review page's script is told, as plain values. Photos are counted as in `sources`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from palmaug.reports.auditing import examine, read_parts
from palmaug.reports.review import pictures
from palmaug.reports.review.rounds import Round
from palmaug.roi.geometry import MIN_VALLEY_PIXELS, MIN_VALLEY_SHARE, corners
from palmaug.sources.label_cells import SKIPPED, Row
from palmaug.sources.labels import Table, read_labels, read_table
from palmaug.sources.source import DUPLICATE, NOT_SELECTED, Source, by_reason
from palmaug.splits.split_files import DEFAULT
from palmaug.store.reading import read_manifest

DOUBTFUL_PHOTOS = 24  # of the least confident crops, so many are shown
FIRST_PHOTOS = 100  # so many of one list are embedded before the next list has its turn
NO_TABLE = Table(header=["path"], names=["path"], rows=[], lines=[], photos=[])


def content(page: Path, sources: Sequence[Source], files: Sequence[Path], round: Round) -> dict[str, Any]:
    sources = [source for source in sources if not source.synthetic]  # they come last, so no index changes
    index_of = {source.path: index for index, source in enumerate(sources)}
    table = read_table(round.labels, list(index_of), round.src) if round.labels else NO_TABLE
    rows = read_labels(round.labels, list(index_of), round.src).identities if round.labels else {}
    splits = read_parts(round.out, read_manifest(round.out)) if round.rois and round.command == "build" else {}
    findings = examine(sources, round.rois, splits) if round.rois else []
    parts = splits[DEFAULT].of if DEFAULT in splits else {}
    photos = [_photo(source, rows.get(source.path), parts.get(source.path), round) for source in sources]

    kinds = [kind for kind in by_reason(sources).values() if _status(kind[0]) == "refused"]
    kinds.sort(key=lambda kind: (str(kind[0].reason).startswith(DUPLICATE), len(kind)))  # a common kind hides no other
    refused = [index_of[source.path] for kind in kinds for source in kind]
    corrected = [index for index, photo in enumerate(photos) if "earlier" in photo]
    searched = [k for k, each in enumerate(sources) if each.ok and each.geometry and not each.valleys]
    doubtful = sorted(searched, key=lambda k: sources[k].confidence or 0)[: DOUBTFUL_PHOTOS * (round.input == "raw")]
    suspects = [index_of[path] for finding in findings for path in finding.paths[:3]]
    flagged = list(dict.fromkeys([*corrected[:FIRST_PHOTOS], *refused[:FIRST_PHOTOS], *suspects, *doubtful, *refused]))
    cropped = [index for index, source in enumerate(sources) if source.ok and round.rois]

    links = pictures.photo_links(files, round.src)
    previews = pictures.previews(sources, files, flagged, links, round.white)
    for key, values in (("link", links), ("preview", previews), ("tile", {k: tile for tile, k in enumerate(cropped)})):
        for index, value in values.items():
            photos[index][key] = value
    return {
        "out": str(round.out.absolute()),
        "name": round.out.absolute().name,
        "src": str(round.src.absolute()),
        "labels": round.labels and str(round.labels.absolute()),
        "stopped": round.rois is None,
        "notes": list(round.notes),
        "input": round.input,
        "roi": msgspec.to_builtins(round.roi),
        "minValleys": {"pixels": MIN_VALLEY_PIXELS, "share": MIN_VALLEY_SHARE},
        "command": round.next_command(page),
        "home": str(Path.home()),
        "downloads": str(Path.home() / "Downloads"),
        "windows": os.name == "nt",
        "table": msgspec.to_builtins(table),
        "photos": photos,
        "refused": refused,
        "doubtful": doubtful,
        "findings": msgspec.to_builtins(findings),
        "folderLinks": pictures.folder_links(page, round.src),
        "sheetSide": pictures.SHEET_SIDE,
        "sheets": pictures.crop_sheets(round.rois, cropped, round.roi.size) if round.rois else [],
    }


def _photo(source: Source, row: Row | None, part: str | None, round: Round) -> dict[str, Any]:
    """Fields that do not apply are missing, which keeps a large page small."""
    searched = round.input == "raw" and source.geometry
    fields = {
        "path": source.path,
        "palm": source.palm,
        "status": _status(source),
        "reason": source.reason,
        "part": part,
        "confidence": source.confidence if searched and not source.valleys else None,
        "square": [_rounded(corner) for corner in corners(source.geometry)] if searched and source.geometry else None,
        "mirrored": (round.roi.mirror and (source.hand or source.seen_hand) == round.roi.mirror) or None,
        "earlier": _corrections(row) if row else None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _status(source: Source) -> str:
    if source.ok:
        return "used" if source.geometry else "not tried"
    if str(source.reason).startswith(SKIPPED):
        return "left out"
    return "not selected" if str(source.reason).startswith(NOT_SELECTED) else "refused"


def _corrections(row: Row) -> dict[str, Any] | None:
    made = {"valleys": row.valleys, "skip": str(row.skip).startswith(SKIPPED), "palm": row.new_palm}
    return made if any(made.values()) else None


def _rounded(point: tuple[float, float]) -> list[float]:
    return [round(value, 1) for value in point]
