"""The review page: what was skipped, which crops are least sure, and how many photos each palm kept."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

from PIL import Image, ImageDraw

from palmaug.errors import PalmaugError
from palmaug.reports.review.rounds import Round
from palmaug.roi.geometry import corners
from palmaug.sources.decode import decode
from palmaug.sources.scan import read_photo
from palmaug.sources.source import Source, natural
from palmaug.sources.survey import DUPLICATE, NOT_SELECTED, UNLISTED
from palmaug.system.files import StrPath, write_atomic
from palmaug.system.guards import SIGNATURE, check_output, check_replaceable

SKIPPED_PICTURES, DOUBTFUL_PICTURES = 120, 60  # what keeps the page quick to write and to open
THUMBNAIL = 360  # pixels
NOT_SEARCHED = (DUPLICATE, UNLISTED)


def check_review(page: StrPath | None, src: Path, out: Path | None = None) -> None:
    """Refuse before the work what could not be written after it."""
    if page:
        check_output(Path(page), src=src, set=out)
        check_replaceable(Path(page))


def write_review(page: Path, sources: Sequence[Source], files: Sequence[Path], round: Round | None = None) -> None:
    """One self-contained HTML file. It shows people's hands, so it must be kept like the photos."""
    photos = list(zip(sources, files, strict=True))
    skipped = [pair for pair in photos if not pair[0].ok and not str(pair[0].reason).startswith(NOT_SELECTED)]
    skipped.sort(key=lambda pair: str(pair[0].reason).startswith(NOT_SEARCHED))  # first those that a click can mend
    used = sorted((pair for pair in photos if pair[0].ok), key=lambda pair: pair[0].confidence or 0)
    kept, lost = (Counter(source.palm for source, _ in pairs if source.palm) for pairs in (used, skipped))
    palms = sorted(kept | lost, key=lambda palm: (kept[palm], natural(palm)))
    html = Template(resources.files("palmaug.reports.review").joinpath("page.html").read_text("utf-8")).substitute(
        signature=SIGNATURE,
        summary=f"{len(used):,} photos used, {len(skipped):,} skipped, "
        f"{len(photos) - len(used) - len(skipped):,} not selected, {len(kept):,} palms",
        skipped="".join(_card(source, file, str(source.reason)) for source, file in skipped[:SKIPPED_PICTURES]),
        more="".join(
            f"<li>{escape(each.path)}: {escape(str(each.reason))}</li>" for each, _ in skipped[SKIPPED_PICTURES:]
        ),
        doubtful="".join(
            _card(each, file, f"confidence {each.confidence:.2f}") for each, file in used[:DOUBTFUL_PICTURES]
        ),
        palms="".join(f"<tr><td>{escape(palm)}<td>{kept[palm]}<td>{lost[palm]}" for palm in palms),
    )
    write_atomic(page, html.encode())


def _card(source: Source, file: Path, caption: str) -> str:
    text = f"<figcaption><b>{escape(source.path)}</b><br>{escape(caption)}</figcaption>"
    try:
        photo = Image.fromarray(decode(read_photo(file, source.sha256)))
    except PalmaugError:
        return f"<figure>{text}</figure>"
    width = photo.width
    photo.thumbnail((THUMBNAIL, THUMBNAIL))
    photo, scale = photo.convert("RGB"), photo.width / width
    if source.geometry:
        outline, draw = [(x * scale, y * scale) for x, y in corners(source.geometry)], ImageDraw.Draw(photo)
        draw.polygon(outline, outline="lime", width=2)
        draw.line(outline[:2], "red", 3)
    picture = io.BytesIO()
    photo.save(picture, "JPEG")
    data = base64.b64encode(picture.getvalue()).decode()
    return (
        f'<figure><img alt="" data-path="{escape(source.path)}" data-width="{width}" '
        f'src="data:image/jpeg;base64,{data}">{text}</figure>'
    )
