"""Writing the review page: its markup, style, scripts and content in one file."""

import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template

from palmaug.reports.review.content import content
from palmaug.reports.review.rounds import Round
from palmaug.sources.source import Source
from palmaug.system.files import StrPath, write_atomic
from palmaug.system.guards import SIGNATURE, check_output, check_replaceable

SCRIPTS = ("edits.js", "geometry.js", "pictures.js", "editor.js", "lists.js")  # each uses only those before it


def check_review(page: StrPath | None, src: Path, out: Path | None = None) -> None:
    """Refuse before the work what could not be written after it."""
    if page:
        check_output(Path(page), src=src, set=out)
        check_replaceable(Path(page))


def write_review(page: Path, sources: Sequence[Source], files: Sequence[Path], round: Round) -> None:
    """One HTML file that opens from disk. It shows people's hands, so it must be kept like the photos."""
    # Without "<", no name can end the element that holds the content.
    data = json.dumps(content(page, sources, files, round), separators=(",", ":")).replace("<", "\\u003c")
    html = Template(_asset("page.html")).substitute(
        signature=SIGNATURE, style=_asset("page.css"), content=data, script="\n".join(map(_asset, SCRIPTS))
    )
    write_atomic(page, html.encode())


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")
