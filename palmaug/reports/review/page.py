"""Writing the review page: its markup, style, scripts and content in one file."""

import contextlib
import itertools
import json
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any, Literal

import msgspec

from palmaug.matching.gallery import Rois
from palmaug.recipe.recipes import Input, Roi
from palmaug.reports.audit import Finding, Parts, examine, read_parts
from palmaug.reports.review import pictures
from palmaug.roi.geometry import MIN_VALLEY_PIXELS, MIN_VALLEY_SHARE, corners, valleys_above
from palmaug.sources.labels.labels_file import (
    BLANKS,
    NO_VALUE,
    SKIPPED,
    LabelsFile,
    LabelsRow,
    read_labels,
    read_labels_file,
)
from palmaug.sources.source import DUPLICATE, NOT_SELECTED, TWO_PALMS, Source, by_reason
from palmaug.splits.split_files import DEFAULT
from palmaug.store.manifest import MANIFEST, read_manifest
from palmaug.system.files import StrPath, write_atomic
from palmaug.system.guards import SIGNATURE, check_output, check_replaceable

# Each script uses only those before it.
SCRIPTS = ("edits.js", "labels.js", "command.js", "geometry.js", "pictures.js", "editor.js", "lists.js")
DOUBTFUL_PHOTOS = 24  # of the least confident crops, so many are shown
FIRST_PHOTOS = 100  # so many of one list are embedded before the next list has its turn
FIRST_AUDITED_FORMAT = 3  # earlier sets record no findings
DIGEST_DIGITS = 16  # of a photo's SHA-256, by which the page knows it
BEYOND_VALLEYS = (TWO_PALMS, DUPLICATE, "unknown hand")  # kinds of refusal that no crop can mend
NO_TABLE = LabelsFile(header=["path"], names=["path"], rows=[], lines=[], photos=[])


@dataclass(frozen=True, kw_only=True)
class Round:
    """The run of `build` or `roi` that a page shows."""

    command: Literal["build", "roi"]
    options: Sequence[str]  # its arguments, but for --src, --out, --labels, --reuse and --review
    src: Path
    out: Path
    roi: Roi
    input: Input
    labels: Path | None
    rois: Rois | None  # None if the run stopped early
    white: float | None = None  # the value that deep files hold for white
    notes: Sequence[str] = ()  # what the run told the user


def check_review(page: StrPath | None, src: Path, out: Path | None = None) -> None:
    """Refuse before the work what could not be written after it."""
    if page:
        check_output(Path(page), src=src, set=out)
        check_replaceable(Path(page))


def write_review(page: Path, sources: Sequence[Source], files: Sequence[Path], round: Round) -> None:
    """One HTML file that opens from disk. It shows people's hands, so it must be kept like the photos."""
    # Without "<", no name can end the element that holds the content.
    data = json.dumps(_content(page, sources, files, round), separators=(",", ":")).replace("<", "\\u003c")
    html = Template(_asset("page.html")).substitute(
        signature=SIGNATURE, style=_asset("page.css"), content=data, script="\n".join(map(_asset, SCRIPTS))
    )
    write_atomic(page, html.encode())


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")


def _content(page: Path, sources: Sequence[Source], files: Sequence[Path], round: Round) -> dict[str, Any]:
    """All that the page's script is told, as plain values. Photos are counted as in `sources`."""
    sources = [source for source in sources if not source.synthetic]  # they come last, so no index changes
    index_of = {source.path: index for index, source in enumerate(sources)}
    table = read_labels_file(round.labels, list(index_of), round.src) if round.labels else NO_TABLE
    rows = read_labels(round.labels, list(index_of), round.src).identities if round.labels else {}
    findings, splits = _audit(sources, round)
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
    for key, values in (("file", links), ("preview", previews), ("tile", {k: tile for tile, k in enumerate(cropped)})):
        for index, value in values.items():
            photos[index][key] = value
    return {
        "out": str(round.out.absolute()),
        "name": round.out.absolute().name,
        "labels": round.labels and str(round.labels.absolute()),
        "stopped": round.rois is None,
        "notes": list(round.notes),
        "input": round.input,
        "roi": msgspec.to_builtins(round.roi),
        "minValleys": {"pixels": MIN_VALLEY_PIXELS, "share": MIN_VALLEY_SHARE},
        "blanks": BLANKS,
        "noValue": NO_VALUE.pattern,
        **_next_command(page, files[0], round),
        "home": str(Path.home()),
        "table": msgspec.to_builtins(table),
        "photos": photos,
        "refused": refused,
        "doubtful": doubtful,
        "findings": msgspec.to_builtins(findings),
        "sheetSide": pictures.SHEET_SIDE,
        "sheets": pictures.crop_sheets(round.rois, cropped, round.roi.size) if round.rois else [],
    }


def _audit(sources: Sequence[Source], round: Round) -> tuple[list[Finding], dict[str, Parts]]:
    """The findings, and the set's splits. A build records who is suspect, so only the evidence needs matching anew."""
    if not round.rois:
        return [], {}
    splits, suspects = {}, any(source.finding for source in sources)
    if round.command == "build":
        manifest = read_manifest(round.out)
        splits = read_parts(round.out, manifest)
        suspects |= (manifest.first_format or manifest.format) < FIRST_AUDITED_FORMAT
    return examine(sources, round.rois, splits) if suspects else [], splits


def _next_command(page: Path, photo: Path, round: Round) -> dict[str, Any]:
    """The command that applies the page's edits: its words that are no paths, and its paths by option."""
    words, out = ["palmaug", round.command, *round.options], round.out.absolute()
    places = {"src": _place(round.src, page, inside=photo.relative_to(round.src.resolve()))}
    at = words.index("--recipe")
    if (recipe := Path(words[at + 1])).is_absolute():
        places["recipe"] = _place(recipe, page)
        del words[at : at + 2]
    if round.rois and round.command == "build":
        places["reuse"] = _place(out, page, inside=Path(MANIFEST))
    places |= {"out": _place(_next_folder(out) if round.rois else out, page), "review": _place(page, page)}
    return {"command": words, "places": places}


def _place(path: Path, page: Path, inside: Path | None = None) -> dict[str, str | None]:
    """A path, its address in full and as seen from the page, and a file `inside` by which a folder is known."""
    link = None
    with contextlib.suppress(ValueError):  # on Windows, they may lie on two drives
        link = pictures.address(Path(os.path.relpath(path.resolve(), page.resolve().parent)))
    file = f"/{pictures.address(inside)}" if inside else ""
    return {"path": str(path.absolute()), "url": path.resolve().as_uri(), "link": link, "inside": file}


def _next_folder(out: Path) -> Path:
    """`set` is followed by `set-round2`, and that by `set-round3`."""
    match = re.fullmatch(r"(.*)-round([0-9]+)", out.name)
    name, done = (match[1], int(match[2])) if match else (out.name, 1)
    folders = (out.with_name(f"{name}-round{number}") for number in itertools.count(done + 1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def _photo(source: Source, row: LabelsRow | None, part: str | None, round: Round) -> dict[str, Any]:
    """Fields that do not apply are missing, which keeps a large page small."""
    fields = {
        "path": source.path,
        "digest": (source.sha256 or "")[:DIGEST_DIGITS],
        "palm": source.palm,
        "status": _status(source),
        "reason": source.reason,
        "beyondValleys": str(source.reason).startswith(BEYOND_VALLEYS) or None,
        "part": part,
        **(_crop(source, round.roi) if round.input == "raw" else {}),
        "mirroredBack": source.mirrored or None,
        "mirrored": (round.roi.mirror and (source.hand or source.seen_hand) == round.roi.mirror) or None,
        "earlier": _corrections(source, row.new_palm if row else None),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _crop(source: Source, roi: Roi) -> dict[str, Any]:
    """Where the crop lies in a raw photo."""
    if not source.geometry:
        return {}
    valleys = valleys_above(source.geometry, roi.offset, roi.side)
    return {
        "confidence": None if source.valleys else source.confidence,
        "square": [_rounded(corner) for corner in corners(source.geometry)],
        "rectified": len(source.geometry) > 6 or None,
        "valleys": _rounded([*valleys.left, *valleys.right]),
    }


def _status(source: Source) -> str:
    if source.ok:
        return "used" if source.geometry else "not tried"
    if str(source.reason).startswith(SKIPPED):
        return "left out"
    return "not selected" if str(source.reason).startswith(NOT_SELECTED) else "refused"


def _corrections(source: Source, new_palm: str | None) -> dict[str, Any] | None:
    """Those that the set holds, whatever else the labels file asks for."""
    palm = unicodedata.normalize("NFC", source.palm or "")
    moved = new_palm and palm in (new_palm, f"{new_palm}_left", f"{new_palm}_right")  # a build parts two hands
    made = {
        "valleys": source.valleys and {"points": source.valleys, "ordered": source.ordered},
        "skip": _status(source) == "left out",
        "palm": new_palm if moved else None,
    }
    return made if any(made.values()) else None


def _rounded(pixels: Sequence[float]) -> list[float]:
    return [round(value, 1) for value in pixels]
