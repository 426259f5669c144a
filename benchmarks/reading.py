"""Shuffled batches of 256: palmaug beside an h5py Dataset, LitData and WebDataset.

    python benchmarks/reading.py STORED_SET LAZY_SET SCRATCH

Each peer gets the better of 0 and 2 DataLoader workers, and is timed from its second batch on. LitData and WebDataset
read a copy of the set's first images only, since converting them all takes long; a smaller set favours them.
"""

import ctypes
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import h5py
import litdata
import numpy as np
import torch
import webdataset

import palmaug
from palmaug.torch import Loader

BATCH, SECONDS, COPIED = 256, 3, 100_000
FIRST_BATCH = """
import sys, time, psutil, palmaug
palmaug.open
started = time.perf_counter()
batches = palmaug.open(sys.argv[1], part="train").batches(256)
next(batches)
first = time.perf_counter() - started
for _ in zip(range(500), batches): pass
memory = psutil.Process().memory_info()
print(f"{first:.2f} s to the first batch, {(memory.rss - memory.shared) / 1e6:.0f} MB of its own")
"""


class H5Images(torch.utils.data.Dataset):
    def __init__(self, folder):
        shards = palmaug.open(folder).manifest.shards
        self.paths, self.open = [folder / shard.file for shard in shards], {}
        self.starts = np.cumsum([0, *(shard.images for shard in shards)])

    def __len__(self):
        return self.starts[-1]

    def __getitem__(self, index):
        k = int(np.searchsorted(self.starts, index, "right")) - 1
        if k not in self.open:
            shard = h5py.File(self.paths[k])
            self.open[k] = shard["images"], shard["labels"][:]
        images, labels = self.open[k]
        return images[index - self.starts[k]], labels[index - self.starts[k]]


def rate(batches):
    """Images a second."""
    batches = iter(batches)
    next(batches)
    count, started = 0, time.perf_counter()
    for batch in batches:
        count += len(batch[0])
        if time.perf_counter() - started > SECONDS:
            break
    return count / (time.perf_counter() - started)


def copies(data, scratch):
    lit, tars = scratch / "litdata", scratch / "webdataset"
    if not tars.exists():
        tars.mkdir(parents=True)
        cache = litdata.streaming.Cache(str(lit), chunk_bytes="64MB")
        with webdataset.ShardWriter(str(tars / "%03d.tar"), maxcount=10_000, verbose=0) as writer:
            for index, (image, label) in enumerate(itertools.islice(data, COPIED)):
                cache[index] = image.tobytes(), label
                writer.write({"__key__": str(index), "raw": image.tobytes(), "cls": label})
        cache.done()
        cache.merge()
    return str(lit), sorted(map(str, tars.iterdir()))


def evict(folder):
    for path in folder.glob("*.h5"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def pinned(paths):
    """Hold the files in the page cache, which some systems thin out by themselves. Needs a high `ulimit -l`."""
    maps = [np.memmap(path, mode="r") for path in paths]
    if any(ctypes.CDLL(None).mlock(ctypes.c_void_p(each.ctypes.data), ctypes.c_size_t(each.size)) for each in maps):
        sys.exit("cannot lock the files in memory; raise `ulimit -l`")
    for each in maps:
        each[::4096].sum()  # in a virtual machine the first touch of a page is slow for whichever reader comes first
    return maps


def main(stored, lazy, scratch):
    size = palmaug.open(stored).size

    def decoded(pixels, label):
        return np.frombuffer(pixels, np.uint8).reshape(size, size).copy(), int(label)

    def h5(workers):
        return torch.utils.data.DataLoader(H5Images(stored), BATCH, shuffle=True, num_workers=workers)

    def lit(workers):
        images = litdata.StreamingDataset(lit_folder, shuffle=True, transform=lambda item: decoded(*item))
        return litdata.StreamingDataLoader(images, batch_size=BATCH, num_workers=workers)

    def web(workers):
        images = webdataset.WebDataset(tars, shardshuffle=100).shuffle(1000)
        images = images.map(lambda item: decoded(item["raw"], item["cls"])).batched(BATCH)
        return webdataset.WebLoader(images, batch_size=None, num_workers=workers)

    def show(name, reader, workers=(0,), before=lambda: None):
        rates = [before() or rate(reader(count)) for count in workers]
        print(f"| {name} | {max(rates):,.0f} | {workers[np.argmax(rates)]} |", flush=True)

    lit_folder, tars = copies(palmaug.open(lazy), scratch)
    print("| reader | images a second | workers |\n|---|---|---|")
    show("evicted: h5py", h5, (0, 2), lambda: evict(stored))
    show("evicted: palmaug", lambda _: palmaug.open(stored).batches(BATCH), before=lambda: evict(stored))
    held = pinned([*stored.glob("*.h5"), *scratch.glob("*/*")])
    for name, peer in {"h5py": h5, "LitData": lit, "WebDataset": web}.items():
        show(name, peer, (0, 2))
    for name, folder in {"stored": stored, "lazy": lazy}.items():
        data = palmaug.open(folder)
        for epoch in range(2):  # the first pays for mapping the pages
            show(f"palmaug, {name}, epoch {epoch}", lambda _, data=data, epoch=epoch: data.batches(BATCH, epoch=epoch))
        show(
            f"palmaug.torch, {name}",
            lambda n, folder=folder: Loader(palmaug.open(folder), BATCH, num_workers=n),
            (0, 2),
        )
    for folder in (stored, lazy):
        print(folder.name, subprocess.check_output([sys.executable, "-c", FIRST_BATCH, folder], text=True), end="")
    del held


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
