"""A labelled contact sheet of one photo's variants and of a sample of ROIs."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from palmaug.data.contact_sheet import contact_sheet
from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, unknown
from palmaug.system.files import StrPath, write_atomic
from palmaug.system.guards import SIGNATURE, check_output, check_replaceable

COLUMNS, ROI_ROWS, MAX_FAMILIES, CAPTION_LETTERS = 12, 3, 16, 15
TILE, GAP, LINE = 96, 8, 14  # pixels

Section = tuple[str, np.ndarray, Sequence[str]]  # a title, images and their captions


def preview(set: StrPath, out: StrPath, *, photo: str | None = None) -> None:
    """Draw a contact sheet: one photo's variants by family, then a sample of the ROIs, real and generated.

    Parameters
    ----------
    set : path
        The folder that `palmaug.build` wrote.
    out : path
        The PNG file to write. Only an earlier picture by palmaug is replaced.
    photo : str, optional
        Whose variants to show: a path as the manifest has it. By default the first photo.

    Examples
    --------
    >>> palmaug.preview("shards", "sheet.png", photo="palm-002/01.jpg")
    """
    path = Path(out)
    if path.suffix.lower() != ".png":
        raise PalmaugError(f"the preview is a PNG picture; end the name {path} with .png")
    data = Dataset(set)
    check_output(path, set=Path(set), photos=data.manifest.sources)
    check_replaceable(path)
    sources = [data.sources[index] for index in data.photos]
    paths = [source.path for source in sources]
    if photo is not None and photo not in paths:
        raise unknown("photo", photo, paths[:3])
    sections = list(_variants(data, paths.index(photo) if photo else 0, photo or paths[0]))
    for synthetic, kind in ((False, "photos"), (True, "generated captures")):
        if own := [place for place, source in enumerate(sources) if source.synthetic == synthetic]:
            sample = data.take(np.array(own)[_spread(len(own), COLUMNS * ROI_ROWS)] * len(data.variants))
            title = f"ROIs of {len(sample.labels)} of the {len(own):,} {kind}, by palm"
            sections.append((title, sample.images, [data.palms[label][-CAPTION_LETTERS:] for label in sample.labels]))

    signature, picture = PngImagePlugin.PngInfo(), io.BytesIO()
    signature.add_text("Comment", SIGNATURE)
    _sheet(sections).save(picture, "PNG", pnginfo=signature)
    write_atomic(path, picture.getvalue())


def _variants(data: Dataset, place: int, path: str) -> Iterator[Section]:
    """A row for each family, of the photo at this place in the set. The family's first parameter is the caption."""
    families = np.array([variant.family for variant in data.variants])
    for family in list(dict.fromkeys(families))[1 : 1 + MAX_FAMILIES]:
        own = np.flatnonzero(families == family)
        indices = place * len(families) + own[_spread(len(own), COLUMNS)]
        title, captions = f"{path}: {family}, {len(own)} variants", [""] * len(indices)
        for name, values in data.parameters(indices).items():
            if not np.isnan(values).all():
                title, captions = f"{title}, by {name}", [f"{value:.3g}" for value in values]
                break
        yield title, data.take(indices).images, captions


def _spread(count: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def _sheet(sections: Sequence[Section]) -> Image.Image:
    """The sections below one another, each under its title."""
    blocks = [contact_sheet(images, COLUMNS, gap=GAP, side=TILE, captions=captions) for _, images, captions in sections]
    sheet = Image.new(blocks[0].mode, (blocks[0].width, GAP + sum(LINE + block.height for block in blocks)), "white")
    top = GAP
    for (title, _, _), block in zip(sections, blocks, strict=True):
        sheet.paste(block, (0, top + LINE))
        ImageDraw.Draw(sheet).text((GAP, top), title, "black", ImageFont.load_default(LINE))
        top += LINE + block.height
    return sheet
