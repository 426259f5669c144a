"""A batch of images with their labels, and its picture."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from PIL import Image

SHOWN_IMAGES, SHOWN_COLUMNS, GAP_PIXELS = 64, 8, 2


@dataclass(eq=False, repr=False)
class Batch:
    """Images and their labels. It unpacks as `images, labels`, and a notebook shows it as a picture.

    Attributes
    ----------
    images
        uint8, (n, size, size), or (n, size, size, 3) in RGB for a colour set.
    labels, source, variant
        int64, (n,). They index the dataset's `classes`, `sources` and `variants`.
    salt
        0, unless the batch has fresh draws. Then it tells `Dataset.parameters` which ones.

    Examples
    --------
    >>> images, labels = batch = palmaug.open("shards")[:4]
    >>> batch
    <Batch: images (4, 64, 64) uint8>
    >>> batch.variant
    array([0, 1, 2, 3])
    """

    images: np.ndarray
    labels: np.ndarray
    source: np.ndarray
    variant: np.ndarray
    salt: int = 0

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: Any) -> Any:
        return (self.images, self.labels)[index]

    def __repr__(self) -> str:
        return f"<Batch: images {tuple(self.images.shape)} {self.images.dtype}>"

    def picture(self) -> "Image.Image":
        """The first 64 images, eight to a row. Values that are not uint8 are stretched from black to white.

        Returns
        -------
        PIL.Image.Image

        Examples
        --------
        >>> palmaug.open("shards")[:16].picture().size
        (530, 134)
        """
        from palmaug.data.contact_sheet import contact_sheet  # it loads Pillow

        images = self._shown()
        if images.dtype != np.uint8 and images.size:
            images = np.interp(images, (images.min(), images.max()), (0, 255)).round().astype(np.uint8)
        return contact_sheet(images, min(len(images), SHOWN_COLUMNS) or 1, gap=GAP_PIXELS).convert("RGB")

    def _shown(self) -> np.ndarray:
        return self.images[:SHOWN_IMAGES]

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.picture().save(file, "PNG")
        return file.getvalue()


class _Pair(NamedTuple):
    images: np.ndarray
    labels: np.ndarray


class TupleBatch(Batch, _Pair):  # type: ignore[misc]
    """A batch that is also the named tuple `(images, labels)`, since Keras trains on nothing but tuples.

    Keras converts it by making another one from the two alone.
    """

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # a tuple's would fail on arrays

    def __new__(cls, images: Any, labels: Any, *_: Any, **__: Any) -> "TupleBatch":
        return super().__new__(cls, images, labels)

    def __init__(self, images: Any, labels: Any, source: Any = None, variant: Any = None, salt: int = 0) -> None:
        self.source, self.variant, self.salt = source, variant, salt
