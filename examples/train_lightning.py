"""Learn an embedding from P×K batches under Lightning, and evaluate it. Run it again to resume.

python examples/train_lightning.py SET OUT [EPOCHS]

Lightning uses all the GPUs that it finds, and the Loader gives each its share.
"""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn

import palmaug
from palmaug.torch import Loader

PALMS, PER_PALM, TEMPERATURE = 16, 4, 0.1


class Embedder(lightning.LightningModule):
    def __init__(self, channels):
        super().__init__()
        self.network = nn.Sequential(
            nn.InstanceNorm2d(channels),
            *(nn.Conv2d(channels, 16, 5, stride=4), nn.ReLU(), nn.Conv2d(16, 32, 3, stride=2), nn.ReLU()),
            *(nn.AdaptiveAvgPool2d(7), nn.Flatten(), nn.Linear(32 * 7 * 7, 128)),
        )

    def forward(self, images):
        return nn.functional.normalize(self.network(images.float()))

    def training_step(self, batch):
        """Supervised contrastive loss: each image should pick its palm's other images from the batch."""
        images, labels = batch
        vectors, itself = self(images), torch.eye(len(labels), dtype=torch.bool, device=self.device)
        similarity = (vectors @ vectors.T / TEMPERATURE).masked_fill(itself, -torch.inf)
        return -similarity.log_softmax(1)[(labels[:, None] == labels) & ~itself].mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1e-3)


def main(folder, out, epochs=2):
    lightning.seed_everything(0)
    train = palmaug.open(folder, part="train")
    palms = min(PALMS, len(set(train.photo_labels)))
    loader = Loader(train, palms * PER_PALM, per_palm=PER_PALM, fresh=True)
    model, last = Embedder(3 if train.colour else 1), Path(out, "last.ckpt")
    trainer = lightning.Trainer(max_epochs=int(epochs), logger=False, callbacks=ModelCheckpoint(out, save_last=True))
    trainer.fit(model, loader, ckpt_path=last if last.exists() else None)
    if trainer.is_global_zero:
        print(palmaug.evaluate(model, on=palmaug.open(folder, part="test")))


if __name__ == "__main__":
    main(*sys.argv[1:])
