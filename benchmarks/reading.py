"""Images a second in shuffled batches of 256, side by side with what a user would otherwise write.

    python benchmarks/reading.py stored STORED_SET               beside h5py: by index, and under a plain DataLoader
    python benchmarks/reading.py evicted STORED_SET              the same, from the disk
    python benchmarks/reading.py lazy LAZY_SET                   on one thread, on the default threads, and in a Loader
    python benchmarks/reading.py chains PHOTOS SCRATCH RECIPE    beside OpenCV and Albumentations, at three sizes
    python benchmarks/reading.py formats LAZY_SET SCRATCH        LitData and WebDataset
    python benchmarks/reading.py opening SET...                  the time to the first batch

A DataLoader gets the better of 0 and 2 workers. Every reader is timed from its third batch on.
"""

import ctypes
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from reading_peers import AlbumentationsImages, H5Images, copies, opencv_batches
from torch.utils.data import DataLoader

import palmaug
from palmaug.torch import Loader

BATCH, WORKERS = 256, (0, 2)
SECONDS = float(os.environ.get("BENCHMARK_SECONDS", 1))  # for each reader
SIZES, CHAIN_BATCH, CHAIN_PALMS = (64, 128, 224), 128, 8
INDEXED = 100_000  # images that are read one by one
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


def rate(batches, seconds=3 * SECONDS):
    """Images a second. It stops after an even number of batches, since two workers finish theirs together."""
    batches = iter(batches)
    for _ in itertools.islice(batches, 2):
        pass
    count, started = 0, time.perf_counter()
    for number, batch in enumerate(batches, 1):
        count += len(batch[0])
        if number % 2 == 0 and time.perf_counter() - started > seconds:
            break
    return count / (time.perf_counter() - started)


def best(make, seconds=3 * SECONDS):
    return max(rate(make(workers), seconds) for workers in WORKERS)


def plain(dataset, size=BATCH):
    return lambda workers: DataLoader(dataset, size, shuffle=True, num_workers=workers)


def row(name, *pairs):
    """Each pair is palmaug's rate and a peer's."""
    cells = [f"{ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f}" for ours, theirs in pairs]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def pinned(paths):
    """Hold the files in the page cache, which some systems thin out by themselves."""
    maps = [np.memmap(path, mode="r") for path in paths]
    if any(ctypes.CDLL(None).mlock(ctypes.c_void_p(each.ctypes.data), ctypes.c_size_t(each.size)) for each in maps):
        print("The files are not locked in memory; raise `ulimit -l` for steadier figures.")
    for each in maps:
        each[::4096].sum()  # in a virtual machine the first touch of a page is slow for whichever reader comes first
    return maps


def one_by_one(places):
    """The better of two rounds; the first maps palmaug's pages."""

    def seconds():
        started = time.perf_counter()
        for images, index in places:
            images[index]
        return time.perf_counter() - started

    return len(places) / min(seconds(), seconds())


def stored(folder):
    held, data, h5 = pinned(Path(folder).glob("*.h5")), palmaug.open(folder), H5Images(folder)
    print("| reader | palmaug | h5py | ratio |\n|---|---|---|---|")
    peer = best(plain(h5))
    for epoch in range(2):  # the first pays for mapping the pages
        row(f"`batches`, epoch {epoch}", (rate(data.batches(BATCH, epoch=epoch)), peer))
    row("`Loader`", (best(lambda workers: Loader(data, BATCH, num_workers=workers)), peer))
    row("a plain DataLoader", (best(plain(data)), peer))
    indices = np.random.default_rng(0).integers(len(data), size=INDEXED).tolist()
    theirs = one_by_one([(images, index) for images, _, index in map(h5.locate, indices)])
    row("`data[i]`", (one_by_one([(data, index) for index in indices]), theirs))
    del held


def evicted(folder):
    def evicting(make):
        def made(workers):
            for path in Path(folder).glob("*.h5"):
                with path.open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return make(workers)

        return made

    peer = best(evicting(plain(H5Images(folder))))
    row("evicted", (rate(evicting(lambda _: palmaug.open(folder).batches(BATCH))(0)), peer))


def lazy(folder):
    data = palmaug.open(folder)
    for name, batches in {
        "one thread": data.batches(BATCH, threads=1),
        "the default threads": data.batches(BATCH),
        "`Loader`": Loader(data, BATCH),
        "`Loader`, 2 workers": Loader(data, BATCH, num_workers=2),
        "`Loader`, `per_palm=4`, `fresh=True`": Loader(data, BATCH, per_palm=4, fresh=True),
    }.items():
        print(f"| {name} | {rate(batches):,.0f} |", flush=True)


def chains(photos, scratch, recipe):
    """One thread beside OpenCV's one; a Loader at its best beside Albumentations' DataLoader at its best."""
    print(f"| {recipe} | one thread | OpenCV | ratio | Loader | Albumentations | ratio |\n" + "|---" * 7 + "|")
    for size, colour in itertools.product(SIZES, (False, True)):
        name = f"{size}, {'colour' if colour else 'grey'}"
        folder = Path(scratch, name)
        if not (folder / "manifest.json").exists():
            palmaug.build(photos, folder, "originals", size=size, colour=colour, max_palms=CHAIN_PALMS, jobs=1)
        data = palmaug.open(folder, recipe=recipe, synthetic=False)
        alone = rate(data.batches(CHAIN_BATCH, threads=1), SECONDS), rate(opencv_batches(data, CHAIN_BATCH), SECONDS)
        ours = best(lambda workers, data=data: Loader(data, CHAIN_BATCH, num_workers=workers), SECONDS / 2)
        row(name, alone, (ours, best(plain(AlbumentationsImages(data), CHAIN_BATCH // 4), SECONDS / 2)))


def formats(folder, scratch):
    """They read a copy of the set's first images only, since converting them all takes long; that favours them."""
    with tempfile.TemporaryDirectory(dir=scratch) as own:
        loaders = copies(palmaug.open(folder), Path(own), BATCH)
        held = pinned(Path(own).glob("*/*"))
        for name, make in loaders.items():
            print(f"| {name} | {best(make):,.0f} |", flush=True)
        del held


def opening(*folders):
    for folder in folders:
        print(folder, subprocess.check_output([sys.executable, "-c", FIRST_BATCH, folder], text=True), end="")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stored, evicted, lazy, chains, formats, opening)}
    parts[sys.argv[1]](*sys.argv[2:])
