"""A Loader's order in the three forms that PyTorch, Lightning and Accelerate ask for.

The Loader itself iterates over `OwnBatches`. Lightning sees `RankSampler` as its `sampler`, and adds none of its own.
Accelerate makes a new DataLoader that keeps every n-th batch of the `batch_sampler`, which therefore runs over
`AllRanks`.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch.distributed
import torch.utils.data

from palmaug.data.prefetch import Prefetch
from palmaug.torch.bookmark import Layout
from palmaug.torch.reader import Fetched, Reader


class RankSampler(torch.utils.data.DistributedSampler[int]):
    """This rank's indices in a whole epoch. The rank is looked up late, as DDP may start after a Loader is made."""

    def __init__(self, reader: Reader, rank: int | None, world_size: int | None) -> None:
        self.data_source, self._rank, self._world_size = reader, rank, world_size

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        return _processes() if self._world_size is None else self._world_size

    @property
    def rank(self) -> int:  # type: ignore[override]
        if self._rank is not None:
            return self._rank
        return torch.distributed.get_rank() if self.num_replicas > 1 and _processes() > 1 else 0

    def set_epoch(self, epoch: int) -> None:
        self.data_source.bookmark.follow(epoch)

    def layout(self) -> Layout:
        order = self.data_source.order
        batches = len(order.steps(self.data_source.bookmark.epoch, self.rank, self.num_replicas))
        return {
            **order.settings(),
            "world_size": self.num_replicas,
            "images": len(self.data_source.data),
            "batches": batches,
        }

    def skipped(self) -> int:
        """How many batches the next pass leaves out."""
        return self.data_source.bookmark.skipped(self.layout())

    def __iter__(self) -> Iterator[int]:
        return itertools.chain.from_iterable(batch.tolist() for batch in self._batches())

    def __len__(self) -> int:
        return sum(map(len, self._batches()))

    def _batches(self) -> Iterator[np.ndarray]:
        """Lightning predicts by this sampler, and wants every image."""
        order = dataclasses.replace(self.data_source.order, drop_last=False)
        return order.batches(self.data_source.bookmark.epoch, self.rank, self.num_replicas)


class OwnBatches:
    """This rank's batches of the next pass, as indices for workers to read, or without workers read already."""

    def __init__(self, sampler: RankSampler, prefetch: Prefetch | None) -> None:
        self._sampler, self._prefetch = sampler, prefetch

    def __len__(self) -> int:
        """A loaded state leaves it whole, since Lightning takes this for the length of every epoch."""
        sampler, reader = self._sampler, self._sampler.data_source
        return len(reader.order.steps(reader.bookmark.epoch, sampler.rank, sampler.num_replicas, reader.bookmark.start))

    def __iter__(self) -> Iterator[Any]:
        sampler, reader = self._sampler, self._sampler.data_source
        epoch = reader.bookmark.epoch
        batches = reader.order.batches(epoch, sampler.rank, sampler.num_replicas, sampler.skipped())
        if self._prefetch is None:
            return ((batch + epoch * len(reader.data)).tolist() for batch in batches)
        take = functools.partial(reader.data.take, salt=reader.order.salt(epoch))
        return (Fetched(batch, epoch) for batch in self._prefetch.read(take, batches))


class AllRanks(torch.utils.data.Sampler[int | None]):
    """The next pass's batches of all ranks in turn. Each is filled up with None, or Accelerate would repeat images."""

    def __init__(self, sampler: RankSampler) -> None:
        self._sampler = sampler

    def __len__(self) -> int:
        order, (ranks, world_size) = self._sampler.data_source.order, self._ranks()
        steps = order.steps(self._sampler.data_source.bookmark.epoch, 0, world_size, self._sampler.skipped())
        return len(steps) * len(ranks) * order.width

    def __iter__(self) -> Iterator[int | None]:
        reader = self._sampler.data_source
        offset, size = reader.bookmark.epoch * len(reader.data), reader.order.width
        batches = itertools.chain.from_iterable(self._steps())
        return itertools.chain.from_iterable((each + offset).tolist() + [None] * (size - len(each)) for each in batches)

    def _ranks(self) -> tuple[range, int]:
        """The ranks that Accelerate serves, and the world size."""
        if _processes() > 1:
            return range(_processes()), _processes()
        return range(self._sampler.rank, self._sampler.rank + 1), self._sampler.num_replicas

    def _steps(self) -> Iterator[Any]:
        """For each step, a batch for each rank."""
        order, epoch = self._sampler.data_source.order, self._sampler.data_source.bookmark.epoch
        (ranks, world_size), skipped = self._ranks(), self._sampler.skipped()
        if len(ranks) == 1 or not order.in_sequence:
            return zip(*(order.batches(epoch, rank, world_size, skipped) for rank in ranks), strict=True)
        # `gather_for_metrics` needs batches of one length, puts them end to end and cuts off the last step's repeats.
        steps = dataclasses.replace(order, size=order.size * world_size).batches(epoch, 0, 1, skipped)
        return (np.resize(step, (world_size, math.ceil(len(step) / world_size))) for step in steps)


def _processes() -> int:
    running = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_world_size() if running else 1
