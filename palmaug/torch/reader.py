"""What a Loader's workers run: from indices to a batch of transformed tensors."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
import torch.utils.data

from palmaug.data import batch as arrays
from palmaug.data.dataset import Dataset
from palmaug.data.order import Order
from palmaug.errors import PalmaugError
from palmaug.recipe.keys import key_of
from palmaug.torch.batch import Batch, Parcel, each_view, with_arrays
from palmaug.torch.bookmark import Bookmark
from palmaug.torch.transforms import Transform


class Fetched(NamedTuple):
    batch: arrays.Batch
    epoch: int


@dataclass
class Samples:
    """A batch that looks like the list of (image, label) which a collate function expects, or of (*views, label)."""

    batch: Batch
    views: int

    def columns(self) -> tuple[Any, ...]:
        """Each view's images, and the labels."""
        images, labels = self.batch
        views = (each_view(lambda each, k=k: each[k :: self.views].contiguous(), images) for k in range(self.views))  # type: ignore[misc]
        return *views, labels[:: self.views].contiguous()

    def __iter__(self) -> Iterator[Any]:
        *views, labels = self.columns()
        rows = (zip(*view, strict=True) if isinstance(view, list) else view for view in views)
        return zip(*rows, labels.tolist(), strict=True)


class Reader(torch.utils.data.Dataset[Any]):
    """A Loader's `dataset`: the images as transformed tensors, and every other attribute as in `data`.

    Workers hold no state, so the samplers tell them the epoch within each index: `epoch * len(data) + index`.
    An index of None stands for no image.
    """

    def __init__(
        self, data: Dataset, order: Order, bookmark: Bookmark, transform: Transform | None,
        collate_fn: Callable[[list[Any]], Any] | None,
    ) -> None:  # fmt: skip
        self.data, self.order, self.bookmark = data, order, bookmark
        self._transform, self._collate_fn = transform, collate_fn

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.data, name)

    def __len__(self) -> int:
        """The images of one pass, by which scripts divide the sum of its losses."""
        return math.ceil(len(self.data) / self.order.epochs)

    def __getitem__(self, index: int) -> Any:
        return next(iter(Samples(self._tensors(self._fetch([range(len(self.data))[index]])), 1)))

    def __getitems__(self, indices: Sequence[int | None] | Fetched) -> Samples:
        if isinstance(indices, Fetched):
            return Samples(self._tensors(indices), self.order.views)
        if self.bookmark.read_elsewhere and len(indices) != self.order.width:
            raise PalmaugError("a Loader gives each process whole batches; turn off Accelerate's `split_batches`")
        return Samples(self._tensors(self._fetch(indices)), self.order.views)

    def collate(self, samples: Samples) -> Any:
        if self._collate_fn is not None:
            return self._collate_fn(list(samples))
        if samples.views > 1:
            return samples.columns()
        return Parcel(samples.batch) if torch.utils.data.get_worker_info() else samples.batch

    def state_dict(self) -> NoReturn:
        """Accelerate's stateful loader asks for this, and would resume in the wrong epoch."""
        raise PalmaugError(
            "turn off Accelerate's `use_stateful_dataloader`; save the epoch and the number of batches consumed, "
            "and resume with Loader(..., epoch=epoch, start=consumed)"
        )

    def load_state_dict(self, state: object) -> NoReturn:
        self.state_dict()

    def set_epoch(self, count: int) -> None:
        """Accelerate calls this before each pass over the DataLoader that it makes of a Loader."""
        self.bookmark.follow(count)
        self.bookmark.read_elsewhere = True

    @property
    def total_dataset_length(self) -> int:
        """Tells Accelerate's `gather_for_metrics` how much of the last step is padding; with 0, none is."""
        return self.order.sharding(0, 0, 1).count if self.order.in_sequence else 0

    def _fetch(self, indices: Sequence[int | None]) -> Fetched:
        given = np.array([each for each in indices if each is not None], np.int64)
        epochs, own = np.divmod(given, max(len(self.data), 1))
        epoch = int(epochs[0]) if len(epochs) else 0
        return Fetched(self.data.take(own, salt=self.order.salt(epoch)), epoch)

    def _tensors(self, fetched: Fetched) -> Batch:
        batch, epoch = fetched
        images = torch.from_numpy(_planes(batch.images) if self.data.colour else batch.images[:, None])
        if self._transform is not None:
            key = key_of("transform", self.order.seed, epoch, batch.source.tolist(), batch.variant.tolist())
            images = self._transform(images, key)
        return with_arrays(images, batch.labels, batch.source, batch.variant, batch.salt)


def _planes(images: np.ndarray) -> np.ndarray:
    """RGB images with their channels first. NumPy and PyTorch take up to five times as long."""
    import cv2

    planes = np.empty((len(images), 3, *images.shape[1:3]), np.uint8)
    for image, own in zip(images, planes, strict=True):
        cv2.split(image, list(own))
    return planes
