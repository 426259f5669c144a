"""A batch of tensors: how it is stacked, and its way from a worker to the parent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.utils.data
from torch.utils.data._utils.collate import default_collate_fn_map

from palmaug.data import batch as arrays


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
        images = each_view(change, self.images)
        return Batch(images, change(self.labels), change(self.source), change(self.variant), self.salt)

    def __repr__(self) -> str:
        return f"<Batch: {len(self.images)} views>" if isinstance(self.images, list) else super().__repr__()

    def _shown(self) -> np.ndarray:
        first = self.images[0] if isinstance(self.images, list) else self.images
        images = first[: arrays.SHOWN_IMAGES].detach().cpu().movedim(1, -1).squeeze(-1)
        return (images if images.dtype == torch.uint8 else images.float()).numpy()


torch.serialization.add_safe_globals([Batch])  # so that torch.load reads a saved batch


@dataclass
class Parcel:
    """Unpickles as its batch. Only the images travel as a tensor, since each one costs a block of shared memory."""

    batch: Batch

    def __reduce__(self) -> tuple[Any, ...]:
        batch = self.batch
        return with_arrays, (
            batch.images,
            batch.labels.numpy(),
            batch.source.numpy(),
            batch.variant.numpy(),
            batch.salt,
        )


def with_arrays(images: Any, labels: np.ndarray, source: np.ndarray, variant: np.ndarray, salt: int) -> Batch:
    """A batch of these images, with the arrays as tensors."""
    tensor: Callable[[np.ndarray], Any] = torch.from_numpy
    return Batch(images, tensor(labels), tensor(source), tensor(variant), salt)


def each_view(change: Callable[[torch.Tensor], Any], images: Any) -> Any:
    """`images` is a tensor, or the list of them that a transform makes by returning several views."""
    return [change(view) for view in images] if isinstance(images, list | tuple) else change(images)


class Sample(tuple[np.ndarray, int]):
    """An image and its label."""

    __slots__ = ()


def _collate(samples: Sequence[Sample], **_: Any) -> list[torch.Tensor]:
    """What the default gives for plain tuples, without making a tensor of every image first."""
    images, labels = zip(*samples, strict=True)
    return [torch.from_numpy(np.array(images)), torch.from_numpy(np.array(labels))]


default_collate_fn_map[Sample] = _collate  # the extension point that PyTorch documents under `collate`
