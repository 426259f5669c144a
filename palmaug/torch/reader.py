"""What a Loader's workers run: from indices to a batch of transformed tensors."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.utils.data

from palmaug.data import batch as arrays
from palmaug.data.dataset import Dataset
from palmaug.data.order import Order
from palmaug.recipe.keys import key_of
from palmaug.torch.batch import Batch, Parcel, with_arrays
from palmaug.torch.bookmark import Bookmark

Transform = Callable[[torch.Tensor], Any]


class Fetched(NamedTuple):
    batch: arrays.Batch
    epoch: int


@dataclass
class Samples(Sequence[Any]):
    """A batch that looks like the list of (image, label) which a collate function expects."""

    batch: Batch

    def __len__(self) -> int:
        return len(self.batch.labels)

    def __getitem__(self, index: Any) -> Any:
        return self.batch.images[index], self.batch.labels[index].tolist()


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
        return len(self.data)

    def __getitem__(self, index: int) -> Any:
        return self.__getitems__([range(len(self))[index]])[0]

    def __getitems__(self, indices: Sequence[int | None] | Fetched) -> Samples:
        batch, epoch = indices if isinstance(indices, Fetched) else self._fetch(indices)
        planes = np.ascontiguousarray(np.moveaxis(batch.images, -1, 1)) if self.data.colour else batch.images[:, None]
        images = torch.from_numpy(planes)
        if self._transform is not None:
            with _seeded(key_of("transform", self.order.seed, epoch, batch.source.tolist(), batch.variant.tolist())):
                images = _transformed(images, self._transform)
        return Samples(with_arrays(images, batch.labels, batch.source, batch.variant, batch.salt))

    def collate(self, samples: Samples) -> Any:
        if self._collate_fn is not None:
            return self._collate_fn(list(samples))
        return Parcel(samples.batch) if torch.utils.data.get_worker_info() else samples.batch

    def set_epoch(self, count: int) -> None:
        """Accelerate calls this before each pass over the DataLoader that it makes of a Loader."""
        self.bookmark.follow(count)
        self.bookmark.read_elsewhere = True

    @property
    def total_dataset_length(self) -> int:
        """Tells Accelerate's `gather_for_metrics` how much of the last step is padding; with 0, none is."""
        return self.order.sharding(0, 1).count if self.order.in_sequence else 0

    def _fetch(self, indices: Sequence[int | None]) -> Fetched:
        epochs, own = np.divmod(np.array([each for each in indices if each is not None], np.int64), max(len(self), 1))
        epoch = int(epochs[0]) if len(epochs) else 0
        return Fetched(self.data.take(own, salt=self.order.salt(epoch)), epoch)


def _transformed(images: torch.Tensor, transform: Transform) -> torch.Tensor:
    shown = images if len(images) else images.new_zeros((1, *images.shape[1:]))  # an empty batch needs its shape too
    return torch.stack([torch.as_tensor(transform(image)) for image in shown])[: len(images)]


@contextlib.contextmanager
def _seeded(key: int) -> Iterator[None]:
    """Seed the global generators of PyTorch, NumPy and Python, and put them back afterwards."""
    torch_state, numpy_state, python_state = torch.get_rng_state(), np.random.get_state(), random.getstate()
    torch.default_generator.manual_seed(key)
    np.random.seed(key % 2**32)
    random.seed(key)
    try:
        yield
    finally:
        torch.set_rng_state(torch_state)
        np.random.set_state(numpy_state)
        random.setstate(python_state)
