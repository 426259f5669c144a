"""The readers that `reading.py` times palmaug against, each as a capable user would write it."""

import bisect
import itertools
import os

import cv2
import h5py
import numpy as np
import opencv_steps
import torch

import palmaug
from palmaug.recipe.families import Geometric
from palmaug.recipe.variants import blocks

COPIED = 100_000  # images that LitData and WebDataset get

cv2.setNumThreads(1)
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


class H5Images(torch.utils.data.Dataset):
    def __init__(self, folder):
        data = palmaug.open(folder)
        self.paths, self.open = [data.path / shard.file for shard in data.manifest.shards], {}
        self.starts = np.cumsum([0, *(shard.images for shard in data.manifest.shards)]).tolist()

    def __len__(self):
        return self.starts[-1]

    def locate(self, index):
        """The open shard's images and labels, and the row in them."""
        k = bisect.bisect_right(self.starts, index) - 1
        if k not in self.open:
            shard = h5py.File(self.paths[k])
            self.open[k] = shard["images"], shard["labels"][:]
        return *self.open[k], index - self.starts[k]

    def __getitem__(self, index):
        images, labels, row = self.locate(index)
        return images[row], labels[row]


def originals(data):
    return data.reopened(families=["original"])[:]


def opencv_batches(data, size):
    """The recipe's chains on ROIs in memory."""
    (rois, labels), chains, random = originals(data), opencv_steps.chains(data.recipe), np.random.default_rng(0)
    while True:
        photos, images = random.integers(len(rois), size=size), np.empty((size, *rois.shape[1:]), np.uint8)
        for k, variant in enumerate(random.integers(len(chains), size=size).tolist()):
            image = rois[photos[k]]
            for function in chains[variant]:
                image = function(image)
            images[k] = image
        yield images, labels[photos]


class AlbumentationsImages(torch.utils.data.Dataset):
    """The recipe's chains on ROIs in memory: one resampling for all moves, and the nearest transform for the rest."""

    def __init__(self, data):
        import albumentations as al

        border = cv2.BORDER_CONSTANT if data.recipe.roi.border == "black" else cv2.BORDER_REFLECT_101
        nearest = {
            "lighting": lambda: [
                al.RandomBrightnessContrast(0, (-0.3, 0.2), p=1),
                al.RandomGamma((70, 140), p=1),
                al.Illumination("linear", p=1),
            ],
            "shading": lambda: [al.Illumination("gaussian", p=1)],
            "frequency": lambda: [al.UnsharpMask((7, 7), (1, 1), threshold=0, p=1)],
            "blur": lambda: [al.GaussianBlur((7, 7), (0.7, 1), p=1)],
            "gaussian": lambda: [al.GaussNoise((2 / 255, 25 / 255), p=1)],
        }

        def composed(chain):
            moves = al.Affine((0.92, 1.1), (-0.06, 0.06), rotate=(-10, 10), border_mode=border, p=1)
            changes = [each for step in chain if not isinstance(step, Geometric) for each in nearest[step.family]()]
            return al.Compose([moves, *changes] if any(isinstance(step, Geometric) for step in chain) else changes)

        self.rois, self.labels = originals(data)
        self.chains = []
        for block in blocks(data.recipe.variants):
            self.chains += [composed(block.steps)] * (block.stop - block.start)

    def __len__(self):
        return len(self.rois) * len(self.chains)

    def __getitem__(self, index):
        photo, variant = divmod(index, len(self.chains))
        return self.chains[variant](image=self.rois[photo])["image"], self.labels[photo]


def copies(data, scratch, size):
    """For LitData and WebDataset, a function from a number of workers to a loader over a copy of the first images."""
    import litdata
    import webdataset

    lit, tars, shape = scratch / "litdata", scratch / "webdataset", data[0][0].shape
    if not tars.exists():
        tars.mkdir(parents=True)
        cache = litdata.streaming.Cache(str(lit), chunk_bytes="64MB")
        with webdataset.ShardWriter(str(tars / "%03d.tar"), maxcount=10_000, verbose=0) as writer:
            for index, (image, label) in enumerate(itertools.islice(data, COPIED)):
                cache[index] = image.tobytes(), label
                writer.write({"__key__": str(index), "raw": image.tobytes(), "cls": label})
        cache.done()
        cache.merge()

    def decoded(pixels, label):
        return np.frombuffer(pixels, np.uint8).reshape(shape).copy(), int(label)

    def from_litdata(workers):
        images = litdata.StreamingDataset(str(lit), shuffle=True, transform=lambda item: decoded(*item))
        return litdata.StreamingDataLoader(images, batch_size=size, num_workers=workers)

    def from_webdataset(workers):
        images = webdataset.WebDataset(sorted(map(str, tars.iterdir())), shardshuffle=100).shuffle(1000)
        images = images.map(lambda item: decoded(item["raw"], item["cls"])).batched(size)
        return webdataset.WebLoader(images, batch_size=None, num_workers=workers)

    return {"LitData": from_litdata, "WebDataset": from_webdataset}
