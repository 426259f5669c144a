"""One of two ranks: runs a Loader under Lightning and Accelerate, and writes down which images it saw.

python two_ranks.py SET OUT
"""

import json
import os
import sys
from pathlib import Path

import accelerate
import lightning
import torch
from lightning.pytorch.callbacks import BasePredictionWriter, ModelCheckpoint

import palmaug
from palmaug.torch import Loader

SIZE = 16


def open_data(folder):
    """155 images: an odd number, and five steps for two ranks."""
    return palmaug.open(folder, part="train", palms=[0], families=["gaussian", "salt_pepper"])


def pairs(batch):
    return [list(pair) for pair in zip(batch.source.tolist(), batch.variant.tolist(), strict=True)]


class Recorder(lightning.LightningModule):
    """Notes each batch's images with its epoch. Given `make`, it makes its loaders in Lightning's hooks."""

    def __init__(self, make=None):
        super().__init__()
        self.layer, self.make, self.seen, self.validated = torch.nn.Linear(1, 1), make, [], []

    def training_step(self, batch):
        images, _ = batch
        self.seen.append([self.current_epoch, pairs(batch)])
        return self.layer(images.float().mean()[None]).sum()

    def validation_step(self, batch):
        self.validated += pairs(batch)

    def predict_step(self, batch):
        return pairs(batch)

    def train_dataloader(self):
        return self.make(True)

    def predict_dataloader(self):
        return self.make(False)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)


class Indices(BasePredictionWriter):
    def write_on_epoch_end(self, trainer, module, predictions, batch_indices):
        self.seen = [index for batch in batch_indices[0] for index in batch]


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    saves = isinstance(options.get("callbacks"), ModelCheckpoint)
    return lightning.Trainer(
        accelerator="cpu", enable_checkpointing=saves, num_sanity_val_steps=0, **{**quiet, "max_epochs": 2, **options}
    )


def under_lightning(data, out):
    def fit(loader, validation=None, checkpoint=None, **options):
        model = Recorder(lambda shuffle: Loader(data, SIZE, shuffle))
        options = {"limit_val_batches": 1.0 if validation else 0, **options}
        trainer(strategy="ddp", devices=2, **options).fit(model, loader, validation or [], ckpt_path=checkpoint)
        return model

    early = [Loader(data, SIZE), Loader(data, SIZE, shuffle=False), Loader(data, SIZE)]  # before DDP has started
    saver = ModelCheckpoint(out, "{step}", every_n_train_steps=7, save_top_k=-1)
    default = fit(early[0], early[1], callbacks=saver)
    indices, predictor = Indices("epoch"), Recorder(lambda shuffle: Loader(data, SIZE, shuffle))
    return {
        "default": default.seen,
        "validated": default.validated,
        "no sampler": fit(early[2], use_distributed_sampler=False).seen,
        "from a hook": fit(None).seen,
        "resumed": fit(Loader(data, SIZE, num_workers=1), checkpoint=out / "step=7.ckpt", max_epochs=3).seen,
        "predicted": trainer(strategy="ddp", devices=2, callbacks=indices).predict(predictor),
        "predicted indices": indices.seen,
    }


def under_accelerate(data):
    accelerator = accelerate.Accelerator(cpu=True)
    loader, evaluation, resumed, grouped = accelerator.prepare(
        Loader(data, SIZE),
        Loader(data, SIZE, shuffle=False),
        Loader(data, SIZE, epoch=1, start=2),
        Loader(data, 4, per_palm=4, fresh=True),
    )
    seen = {
        "accelerate": [[epoch, pairs(batch)] for epoch in range(2) for batch in loader],
        "accelerate resumed": [[epoch, pairs(batch)] for epoch in (1, 2) for batch in resumed],
        "accelerate fresh": [[int(batch.images.sum()) for batch in grouped] for _ in range(2)],
        "gathered": [
            pair
            for batch in evaluation
            for pair in accelerator.gather_for_metrics(torch.stack([batch.source, batch.variant], 1)).tolist()
        ],
    }
    seen["accelerate views"] = [
        [int(each.sum()) for each in batch] for batch in accelerator.prepare(Loader(data, SIZE, views=2, epochs=2))
    ]
    try:
        list(accelerate.data_loader.prepare_data_loader(Loader(data, SIZE), split_batches=True))
    except palmaug.PalmaugError as error:
        seen["split batches"] = str(error)
    loader.set_epoch(1)
    return seen | {"accelerate skipped": [[1, pairs(batch)] for batch in accelerator.skip_first_batches(loader, 2)]}


if __name__ == "__main__":
    data, out, environment = open_data(sys.argv[1]), Path(sys.argv[2]), dict(os.environ)
    seen = under_lightning(data, out)
    os.environ.update(environment)  # Lightning removes WORLD_SIZE when it has finished
    seen |= under_accelerate(data)
    (out / f"{os.environ['RANK']}.json").write_text(json.dumps(seen), "utf-8")
