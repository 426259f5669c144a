"""`plot`: results as a PDF, SVG or PNG file. `drawing.py`, which needs Matplotlib, does the rest."""

import io
import typing
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from palmaug.errors import PalmaugError, unknown
from palmaug.evaluation.repeats import NamedResults, in_repeats
from palmaug.evaluation.results import check_writable
from palmaug.extras import import_for
from palmaug.system.files import StrPath, checked, write_atomic
from palmaug.system.guards import SIGNATURE

Kind = Literal["det", "roc", "cmc", "scores", "worst", "all"]
Inches = Annotated[float, Meta(ge=1.5, le=30)]

COLUMN_INCHES = 3.5  # of a page with two columns
PRINT_DPI, SCREEN_DPI = 300, 100
# No date, so that the same results give the same bytes.
METADATA: dict[str, dict[str, Any]] = {
    ".pdf": {"Creator": SIGNATURE, "CreationDate": None},
    ".svg": {"Creator": SIGNATURE, "Date": None},
    ".png": {"Software": SIGNATURE},
}


def plot(results: NamedResults, kind: Kind, out: StrPath, *, width: float = COLUMN_INCHES) -> Path:
    """Draw one kind of curve for several methods, ready for a paper and readable in grey.

    Several methods get a panel for each test, and one method gets its tests in one panel. Repeats share a line style.

    Parameters
    ----------
    results : list of Evaluation or of their JSON files, or dict
        As for `table`.
    kind : {"det", "roc", "cmc", "scores", "worst", "all"}
        "scores" are the histograms. "worst" shows one result's worst pairs, and needs its set. "all" is an overview for
        the screen, which adds rank-1 by angle and noise, and a run's learning curve.
    out : path
        Ends in .pdf, .svg or .png. It may replace only a file that palmaug made. Drawing needs the extra `train`.
    width : float
        In inches. From twice the default, panels stand side by side.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> palmaug.plot(palmaug.evaluate("compcode", on="shards"), "cmc", "cmc.pdf").name
    'cmc.pdf'
    """
    if kind not in typing.get_args(Kind):
        raise unknown("kind of plot", kind, typing.get_args(Kind))
    file, width = Path(out), checked(width, Inches, "width")
    suffix, groups = picture_format(file), in_repeats(results)
    check_writable(file, (result for group in groups for result in group.results))
    drawing, buffer = import_for("drawing plots", "palmaug.evaluation.drawing"), io.BytesIO()
    with drawing.style(kind), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font lacks a letter of a name
        dpi = SCREEN_DPI if kind == "all" else PRINT_DPI
        drawing.figure(groups, kind, width).savefig(buffer, format=suffix[1:], dpi=dpi, metadata=METADATA[suffix])
    write_atomic(file, _signed(buffer.getvalue(), suffix))
    return file


def picture_format(file: Path) -> str:
    if file.suffix.lower() not in METADATA:
        raise PalmaugError(f"{file} does not say the picture's format; end its name in {', '.join(METADATA)}")
    return file.suffix.lower()


def _signed(picture: bytes, suffix: str) -> bytes:
    """With a comment where `check_replaceable` looks. In a PDF it must move none of the objects, so it follows them."""
    if suffix == ".svg":
        return picture.replace(b"?>\n", f"?>\n<!-- {SIGNATURE} -->\n".encode(), 1)
    if suffix == ".pdf":
        body, keyword, end = picture.rpartition(b"startxref")
        return body + f"% {SIGNATURE}\n".encode() + keyword + end
    return picture
