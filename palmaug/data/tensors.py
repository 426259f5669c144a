"""Batches as tensors: reading them, transforming them, and handing them from a worker to its parent."""

import contextlib
import dataclasses
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.utils.data

from palmaug.data import batch as arrays
from palmaug.data.bookmark import Bookmark
from palmaug.data.dataset import Dataset
from palmaug.data.epoch import Order
from palmaug.recipe.keys import key_of

Transform = Callable[[torch.Tensor], Any]


class Batch(arrays.Batch):
    """A `palmaug.Batch` of tensors. It unpacks as `images, labels`, and a notebook shows it as a picture.

    Attributes
    ----------
    images
        uint8, (n, 1, size, size) or (n, 3, size, size), unless a transform made them otherwise. Convert them on
        the device, which moves a quarter of the bytes.
    labels, source, variant
        int64, (n,). They index the dataset's `classes`, `sources` and `variants`.

    Examples
    --------
    >>> next(iter(palmaug.torch.Loader(palmaug.open("shards"), 8)))
    <Batch: images (8, 1, 64, 64) torch.uint8>
    """

    images: torch.Tensor  # type: ignore[assignment]
    labels: torch.Tensor  # type: ignore[assignment]
    source: torch.Tensor  # type: ignore[assignment]
    variant: torch.Tensor  # type: ignore[assignment]

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> "Batch":
        """Move the batch.

        Parameters
        ----------
        device, non_blocking
            As for `torch.Tensor.to`.

        Returns
        -------
        Batch

        Examples
        --------
        >>> images, labels = next(iter(palmaug.torch.Loader(palmaug.open("shards"), 8))).to("cpu")
        """
        return self._map(lambda tensor: tensor.to(device=device, non_blocking=non_blocking))

    def pin_memory(self) -> "Batch":
        """The batch in pinned memory. A DataLoader with `pin_memory=True` calls this."""
        return self._map(torch.Tensor.pin_memory)

    def _map(self, change: Callable[[torch.Tensor], Any]) -> "Batch":
        return Batch(change(self.images), change(self.labels), change(self.source), change(self.variant), self.salt)

    def _shown(self) -> np.ndarray:
        images = self.images[: arrays.SHOWN_IMAGES].detach().cpu().movedim(1, -1).squeeze(-1)
        return (images if images.dtype == torch.uint8 else images.float()).numpy()


torch.serialization.add_safe_globals([Batch])  # so that torch.load reads a saved batch


@dataclass
class Samples(Sequence[Any]):
    """A batch that looks like the list of (image, label) which a collate function expects."""

    batch: Batch
    epoch: int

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

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.__getitems__([range(len(self))[index]])[0]  # type: ignore[no-any-return]

    def __getitems__(self, indices: Sequence[int | None] | np.ndarray | Samples) -> Samples:
        samples = indices if isinstance(indices, Samples) else self.read(indices)
        return samples if self._transform is None else self._transformed(samples, self._transform)

    def read(self, indices: Sequence[int | None] | np.ndarray) -> Samples:
        """All but the transform, whose random generators are the whole process's. Any thread may do this."""
        if not isinstance(indices, np.ndarray):
            indices = np.array([index for index in indices if index is not None], np.int64)
        epochs, indices = np.divmod(indices, max(len(self), 1))
        epoch = int(epochs.max(initial=0))
        batch = self.data.take(indices, salt=self.order.salt(epoch))
        images = torch.from_numpy(batch.images)
        images = images.movedim(-1, 1).contiguous() if self.data.colour else images[:, None]
        return Samples(_batch(images, batch.labels, batch.source, batch.variant, batch.salt), epoch)

    def collate(self, samples: Samples) -> Any:
        if self._collate_fn is not None:
            return self._collate_fn(list(samples))
        return _Parcel(samples.batch) if torch.utils.data.get_worker_info() else samples.batch

    def set_epoch(self, count: int) -> None:
        """Accelerate calls this before each pass over the DataLoader that it makes of a Loader."""
        self.bookmark.follow(count)
        self.bookmark.read_elsewhere = True

    @property
    def total_dataset_length(self) -> int:
        """Tells Accelerate's `gather_for_metrics` how much of the last step is padding; with 0, none is."""
        return self.order.sharding(0, 1).count if self.order.in_sequence else 0

    def _transformed(self, samples: Samples, transform: Transform) -> Samples:
        batch = samples.batch
        # A blank image tells the shape of an empty batch.
        images = batch.images if len(samples) else batch.images.new_zeros((1, *batch.images.shape[1:]))
        with _seeded(
            key_of("transform", self.order.seed, samples.epoch, batch.source.tolist(), batch.variant.tolist())
        ):
            images = torch.stack([torch.as_tensor(transform(image)) for image in images])
        return Samples(dataclasses.replace(batch, images=images[: len(samples)]), samples.epoch)  # type: ignore[arg-type]


@dataclass
class _Parcel:
    """Unpickles as its batch. Each tensor that a worker hands over costs a block of shared memory, so only one goes."""

    batch: Batch

    def __reduce__(self) -> tuple[Any, ...]:
        batch = self.batch
        return _batch, (batch.images, batch.labels.numpy(), batch.source.numpy(), batch.variant.numpy(), batch.salt)


def _batch(images: Any, labels: np.ndarray, source: np.ndarray, variant: np.ndarray, salt: int) -> Batch:
    tensors: list[Any] = [torch.from_numpy(array) for array in (labels, source, variant)]
    return Batch(images, tensors[0], tensors[1], tensors[2], salt)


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
