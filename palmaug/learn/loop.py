"""The one training loop. Order, learning rate and random draws follow from seed and step, so resuming is exact."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from palmaug.errors import PalmaugError
from palmaug.learn import checkpoint
from palmaug.learn.checkpoint import State
from palmaug.learn.curve import Point, write_curve
from palmaug.learn.model import Effort, Job

if TYPE_CHECKING:
    from palmaug.data.dataset import Batch

POINTS = 100  # on the learning curve; a checkpoint can be written at each
VALIDATIONS = 10  # of those points also measure `val`
WARM_UP = 0.1  # share of the steps over which the learning rate rises


@contextmanager
def seeded(device: torch.device, *key: int) -> Iterator[None]:
    """PyTorch's draws follow `key` inside, and the caller's own sequence goes on unharmed afterwards."""
    seed = int(np.random.SeedSequence([len(key), *key]).generate_state(1)[0])
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


def one_cycle(step: int, steps: int) -> float:
    """The learning rate as a share of its peak: straight up, then straight down."""
    done = (step + 0.5) / steps
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def descend(model: Any, job: Job) -> Effort:
    """Train `model.net` for its budget, from the run's checkpoint if there is one."""
    settings = model.settings
    images = settings.images or (settings.epochs * len(job.train) if settings.epochs else model.budget(job))
    steps = math.ceil(images / settings.batch)
    optimiser = model.optimiser()
    peaks = [group["lr"] for group in optimiser.param_groups]
    state = checkpoint.resume(job.folder, model, optimiser)
    batches = _batches(model, job, state)
    ends = sorted({math.ceil(steps * point / POINTS) for point in range(1, POINTS + 1)})
    validated = set(ends[:: -POINTS // VALIDATIONS]) if len(ends) == POINTS else {steps}
    saved = time.perf_counter()
    for end in [end for end in ends if end > state.step]:
        began, cpu_began, shown = time.perf_counter(), time.process_time(), state.images
        sums = torch.zeros(3, device=model.device)  # kept on the device, so that no step waits for a GPU
        model.net.train()
        with seeded(model.device, job.seed, state.step):
            while state.step < end:
                asked = time.perf_counter()
                batch = next(batches)
                state.waiting_seconds += time.perf_counter() - asked
                for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                    group["lr"] = peak * one_cycle(state.step, steps)
                pixels = model.pixels(batch.images)
                classes = torch.from_numpy(job.classes(batch.labels)).to(model.device)
                loss, logits = model.loss(pixels, classes, state.step / steps, batch)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                sums += _measure(loss.detach(), logits.detach(), classes)
                state.step += 1
                state.images += len(classes)
                job.progress("train", state.step, steps)
        mean_loss, mse, accuracy = (sums / (state.images - shown)).tolist()
        if not math.isfinite(mean_loss):
            raise PalmaugError(f"training diverged by step {state.step}; lower the setting rate from {settings.rate}")
        val = job.validate(model) if end in validated else None
        state.curve.append(Point(state.step, state.images, mean_loss, mse, 100 * accuracy, val))
        state.seconds += time.perf_counter() - began
        state.cpu_seconds += time.process_time() - cpu_began
        if end < steps and time.perf_counter() - saved >= settings.checkpoint_seconds:
            checkpoint.write(job.folder, model, optimiser, state)
            saved = time.perf_counter()
    write_curve(job.folder, state.curve)
    return Effort(state.images, state.seconds, state.cpu_seconds, state.waiting_seconds, model.device.type)


def _batches(model: Any, job: Job, state: State) -> Iterator[Batch]:
    """Epoch after epoch from where `state` stands, keeping it up to date."""
    weights = model.settings.weights
    if weights is None:
        families = {variant.family for variant in job.train.variants}
        weights = {family: weight for family, weight in model.WEIGHTS.items() if family in families}
    size = model.settings.batch
    while True:
        epoch = job.train.batches(size, seed=job.seed, epoch=state.epoch, start=state.batch, weights=weights)
        for batch in _ahead(epoch):
            state.batch += 1
            yield batch
        if not state.batch:
            raise PalmaugError(f"the weights {weights} leave no image to train on; raise one")
        state.epoch, state.batch = state.epoch + 1, 0


def _ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Each batch is read, or made, while the one before it trains."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _measure(loss: torch.Tensor, logits: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """Sums over a batch: the loss, half the squared distance of the softmax from its one-hot target, and the hits."""
    error = logits.softmax(1)
    error[torch.arange(len(classes), device=classes.device), classes] -= 1
    return torch.stack([loss * len(classes), error.square().sum() / 2, (logits.argmax(1) == classes).sum()])
