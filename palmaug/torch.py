"""Batches as tensors, under a DataLoader with any workers, and under DDP."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from palmaug.data.dataset import Dataset
from palmaug.data.epoch import Epoch

try:
    import torch
except ImportError as error:
    raise ImportError('palmaug.torch needs PyTorch; in a clone of palmaug: pip install ".[train]"') from error
import torch.distributed
import torch.utils.data


class Batch(NamedTuple):
    images: torch.Tensor  # (n, 1, size, size) uint8; convert on the device, which moves a quarter of the bytes
    labels: torch.Tensor  # int64, like the next two
    source: torch.Tensor
    variant: torch.Tensor


class Loader(torch.utils.data.DataLoader[Batch]):
    """A DataLoader over the batches of `data.batches`, in the same order whatever the number of workers.

    `rank` and `world_size` come from `torch.distributed` where that is running. Each pass goes on to the next epoch
    by itself, and `set_epoch` jumps. Other arguments, such as `num_workers` and `pin_memory`, go to the DataLoader.
    """

    def __init__(
        self,
        data: Dataset,
        batch_size: int,
        shuffle: bool = True,
        seed: int = 0,
        *,
        epoch: int = 0,
        start: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        weights: Mapping[str, float] | None = None,
        drop_last: bool = False,
        **options: Any,
    ) -> None:
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if world_size is None:
            world_size = torch.distributed.get_world_size() if distributed else 1
        if rank is None:
            rank = torch.distributed.get_rank() if distributed and world_size > 1 else 0
        order = data.order(batch_size, shuffle, seed, epoch, rank, world_size, weights, drop_last)
        self._steps = _Steps(order, start)
        super().__init__(_Reader(data), batch_size=None, sampler=self._steps, collate_fn=_tensors, **options)

    def set_epoch(self, epoch: int, start: int = 0) -> None:
        """Make the next pass that of `epoch`, after its first `start` batches."""
        self._steps.order, self._steps.start = self._steps.order.at(epoch), start


class _Steps(torch.utils.data.Sampler[Any]):
    """Runs in the parent, so workers hold no state: they are told each batch's photos and variants."""

    def __init__(self, order: Epoch, start: int) -> None:
        self.order, self.start = order, start

    def __len__(self) -> int:
        return len(self.order.steps_from(self.start))

    def __iter__(self) -> Iterator[Any]:
        # A generator, because a DataLoader may call iter() twice for one pass.
        batches = self.order.onwards(self.start)
        self.order, self.start = self.order.at(self.order.number + 1), 0
        yield from batches


class _Reader(torch.utils.data.Dataset[Any]):
    def __init__(self, data: Dataset) -> None:
        self.data = data

    def __getitem__(self, batch: Any) -> Any:
        return self.data.read(*batch)


def _tensors(batch: Any) -> Batch:
    tensors = [torch.from_numpy(array) for array in batch]
    if torch.utils.data.get_worker_info():  # handing a block of memory to the parent is slow, so they share one
        parts = [tensor.view(torch.uint8).flatten() for tensor in reversed(tensors)]  # int64 first, to stay aligned
        views = torch.cat(parts).split([len(part) for part in parts])
        tensors = [view.view(old.dtype).view(old.shape) for view, old in zip(views[::-1], tensors, strict=True)]
    return Batch(tensors[0][:, None], *tensors[1:])
