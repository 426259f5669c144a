"""The Loader: a DataLoader that gives a dataset's own batches, epoch after epoch."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch.utils.data import BatchSampler, DataLoader

from palmaug.data.dataset import Dataset, refuse_own_items
from palmaug.data.prefetch import Prefetch
from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Count
from palmaug.system.files import checked
from palmaug.torch.batch import Batch
from palmaug.torch.bookmark import Bookmark
from palmaug.torch.reader import Reader
from palmaug.torch.samplers import AllRanks, OwnBatches, RankSampler
from palmaug.torch.transforms import Transform

OPTIONS = inspect.signature(DataLoader).parameters.keys()
ORDER_OPTIONS = {"batch_size", "shuffle", "sampler", "batch_sampler", "drop_last"}


class Loader(DataLoader[Batch]):
    """A DataLoader over the batches of `data.batches`, in the same order whatever the number of workers.

    Each pass goes on to the next epoch by itself; a look at the first batch alone does not count as a pass. Hand it
    to Lightning's Trainer or Accelerate's `prepare` as it stands, and add no DistributedSampler.

    Parameters
    ----------
    data
        From `palmaug.open`.
    batch_size
        Images in one rank's batch.
    shuffle, seed, epoch, start, weights, drop_last, per_palm, fresh, threads
        As for `Dataset.batches`. `epoch` and `start` are those of the first pass, and workers use no threads.
    epochs
        Cut the dataset into so many passes, for a script that counts epochs. Each pass gives the next part.
    views
        With 2, a batch is `(images, images, labels)`, where the second images show other captures of the same palms.
    rank, world_size
        By default they come from `torch.distributed`, if that is running when a pass begins.
    transform
        Gets each image as a (channels, size, size) uint8 tensor, and returns a tensor or an array, or several views.
        It may be an Albumentations pipeline. Its random draws follow from `seed` too.
    collate_fn
        Gets a list of (image, label), and returns what the loader gives in place of a `Batch`.
    **options
        For the DataLoader, such as `num_workers` and `pin_memory`.

    Examples
    --------
    >>> loader = palmaug.torch.Loader(palmaug.open("shards", part="train"), 8, per_palm=4, fresh=True)
    >>> images, labels = next(iter(loader))
    >>> images.shape, labels.unique(return_counts=True)[1]
    (torch.Size([8, 1, 64, 64]), tensor([4, 4]))
    """

    sampler: RankSampler

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        """To predict or to overfit, Lightning calls this again with a sampler of its own. That makes a plain loader."""
        sampler = getattr(options.get("batch_sampler"), "sampler", options.get("sampler"))
        if not isinstance(reader := getattr(sampler, "data_source", None), Reader):
            return super().__new__(cls)
        known = {name: options[name] for name in options.keys() & OPTIONS}
        own = {"dataset": reader, "collate_fn": reader.collate}
        return DataLoader(**{"batch_size": reader.order.width, **known, **own})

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
        per_palm: int | None = None,
        fresh: bool = False,
        threads: int | None = None,
        epochs: int = 1,
        views: int = 1,
        transform: Callable[[torch.Tensor], Any] | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(data, Dataset):
            raise PalmaugError(
                f"a Loader reads what palmaug.open returns, not a {type(data).__name__}; choose images with its "
                "`part=`, `palms=` or `families=`, give it a list to join sets, or use torch.utils.data.DataLoader"
            )
        if any(options.pop(name, None) is not None for name in ("sampler", "batch_sampler")):
            raise PalmaugError(
                "a Loader orders its batches itself, over all ranks too, and takes no sampler; use its `shuffle=`, "
                "`weights=` or `per_palm=`, or give your sampler to torch.utils.data.DataLoader(data, ...)"
            )
        refuse_own_items(data)
        order = data.catalogue.order(batch_size, shuffle, seed, weights, drop_last, per_palm, fresh)
        epochs, views = checked(epochs, Count, "epochs"), checked(views, Count, "views")
        if epochs > max(order.round_sharding(0, 1).count, 1):
            raise PalmaugError(f"{len(data):,} images are too few for {epochs:,} epochs; open the set with `images=`")
        find_views = data.catalogue.captures.views if views > 1 else None
        order = replace(order, epochs=epochs, views=views, find_views=find_views)
        self.data, self._bookmark = data, Bookmark(epoch, start)
        reader = Reader(data, order, self._bookmark, None if transform is None else Transform(transform), collate_fn)
        sampler = RankSampler(reader, rank, world_size)
        prefetch = None if options.get("num_workers") else Prefetch(data.catalogue, order, threads)
        self._batches = OwnBatches(sampler, prefetch)
        order.steps(epoch, sampler.rank, sampler.num_replicas, start)  # a wrong size, rank or start shows now
        all_ranks = BatchSampler(AllRanks(sampler), order.width, drop_last=False)  # type: ignore[arg-type]
        super().__init__(reader, batch_sampler=all_ranks, collate_fn=reader.collate, **options)  # type: ignore[arg-type]
        vars(self).update(sampler=sampler, batch_size=order.size, drop_last=drop_last)  # DataLoader bars setting them

    @functools.cached_property
    def _plain(self) -> DataLoader[Batch]:
        """The DataLoader that does the reading. It is made late, since Lightning changes a loader's options."""
        return DataLoader(
            batch_sampler=self._batches, **{name: getattr(self, name) for name in OPTIONS - ORDER_OPTIONS}
        )

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        # A generator starts at its first batch, and Lightning names the epoch only after it has called iter().
        yield from self._bookmark.passing(iter(self._plain), self.sampler.skipped())

    def set_epoch(self, epoch: int, start: int | None = None) -> None:
        """Choose the epoch of the next pass.

        Parameters
        ----------
        epoch
            Counted from 0.
        start
            Batches to skip. By default none, or those that `load_state_dict` found consumed in this epoch.

        Examples
        --------
        >>> loader = palmaug.torch.Loader(palmaug.open("shards", part="val"), 1000)
        >>> loader.set_epoch(3, start=2)
        >>> len(loader)
        1
        """
        self._bookmark.name(epoch, start)

    def state_dict(self) -> dict[str, int]:
        """Tell how far the loader has come. It counts batches that were handed out, not those read ahead.

        Returns
        -------
        dict
            `epoch`, the batches `consumed` in it, and the settings that resuming must share. All ranks have the same.

        Examples
        --------
        >>> loader = palmaug.torch.Loader(palmaug.open("shards", part="val"), 1000)
        >>> [(loader.state_dict()["epoch"], loader.state_dict()["consumed"]) for batch in loader]
        [(0, 1), (0, 2), (0, 3)]
        """
        return self._bookmark.state(self.sampler.layout())

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Resume: the next pass gives the rest of the saved epoch, and whole epochs follow.

        Parameters
        ----------
        state
            From `state_dict`. Within an epoch, the seed, the batch size and the number of ranks must be as before.

        Examples
        --------
        >>> loader = palmaug.torch.Loader(palmaug.open("shards", part="val"), 1000)
        >>> states = [loader.state_dict() for batch in loader]
        >>> loader.load_state_dict(states[0])
        >>> len(list(loader))
        2
        """
        self._bookmark.load(state)
