"""The one training loop. Order, learning rate and random draws follow from seed and step, so resuming is exact."""

import io
import math
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from palmaug.data.batch import Batch
from palmaug.errors import PalmaugError
from palmaug.learn.curve import Point, write_curve
from palmaug.learn.model import Effort, TrainingData
from palmaug.learn.run import CHECKPOINT
from palmaug.system.files import write_atomic

POINTS = 100  # on the learning curve; a checkpoint can be written at each
VALIDATIONS = 10  # of those points also measure `val`
WARM_UP = 0.1  # share of the steps over which the learning rate rises


class State(msgspec.Struct):
    """How far training has come."""

    step: int = 0
    epoch: int = 0
    batch: int = 0  # batches taken in this epoch
    images: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    waiting_seconds: float = 0.0
    curve: list[Point] = []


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


def train_loop(
    net: nn.Module,
    optimiser: Optimizer,
    loss_of: Callable[[Batch, Tensor], tuple[Tensor, Tensor]],
    validate: Callable[[], float | None],
    training: TrainingData,
    steps: int,
    batch_size: int,
    weights: Mapping[str, float],
    checkpoint_seconds: float,
) -> Effort:
    """Train `net`, from the run's checkpoint if there is one. `loss_of(batch, classes)` gives the loss and logits."""
    device, checkpoint = next(net.parameters()).device, training.folder / CHECKPOINT
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    state = _resume(checkpoint, net, optimiser) if checkpoint.exists() else State()
    batches, saved = _batches(training, batch_size, weights, state), time.perf_counter()
    for end in [end for end in _evenly_spaced(steps, POINTS) if end > state.step]:
        began, cpu_began, shown = time.perf_counter(), time.process_time(), state.images
        sums = torch.zeros(3, device=device)  # kept on the device, so that no step waits for a GPU
        net.train()
        with seeded(device, training.seed, state.step):
            while state.step < end:
                asked, batch = time.perf_counter(), next(batches)
                state.waiting_seconds += time.perf_counter() - asked
                done = (state.step + 0.5) / steps
                for group, peak in zip(optimiser.param_groups, peak_rates, strict=True):
                    group["lr"] = peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
                classes = torch.from_numpy(training.classes(batch.labels)).to(device, non_blocking=True)
                loss, logits = loss_of(batch, classes)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                sums += _measure(loss.detach(), logits.detach(), classes)
                state.step, state.images = state.step + 1, state.images + len(classes)
                training.progress("train", state.step, steps)
        mean_loss, mse, accuracy = (sums / (state.images - shown)).tolist()
        if not math.isfinite(mean_loss):
            raise PalmaugError(f"training diverged by step {state.step}; lower the setting rate from {peak_rates[0]}")
        val = validate() if end in _evenly_spaced(steps, VALIDATIONS if steps >= POINTS else 1) else None
        state.curve.append(Point(state.step, state.images, mean_loss, mse, 100 * accuracy, val))
        state.seconds += time.perf_counter() - began
        state.cpu_seconds += time.process_time() - cpu_began
        if end < steps and time.perf_counter() - saved >= checkpoint_seconds:
            _save(checkpoint, net, optimiser, state)
            saved = time.perf_counter()
    write_curve(training.folder, state.curve)
    return Effort(state.images, state.seconds, state.cpu_seconds, state.waiting_seconds, device.type)


def _evenly_spaced(steps: int, count: int) -> list[int]:
    return sorted({math.ceil(steps * point / count) for point in range(1, count + 1)})


def _batches(training: TrainingData, size: int, weights: Mapping[str, float], state: State) -> Iterator[Batch]:
    """Epoch after epoch from where `state` stands."""
    while True:
        for batch in training.train.batches(size, True, training.seed, state.epoch, start=state.batch, weights=weights):
            state.batch += 1
            yield batch
        if not state.batch:
            raise PalmaugError(f"the weights {weights} leave no image to train on; raise one")
        state.epoch, state.batch = state.epoch + 1, 0


def _measure(loss: Tensor, logits: Tensor, classes: Tensor) -> Tensor:
    """Sums over a batch: the loss, half the squared distance of the softmax from its one-hot target, and the hits."""
    error = logits.softmax(1)
    error[torch.arange(len(classes), device=classes.device), classes] -= 1
    return torch.stack([loss * len(classes), error.square().sum() / 2, (logits.argmax(1) == classes).sum()])


def _save(path: Path, net: nn.Module, optimiser: Optimizer, state: State) -> None:
    torch.save([net.state_dict(), optimiser.state_dict(), msgspec.to_builtins(state)], buffer := io.BytesIO())
    write_atomic(path, buffer.getvalue())
    write_curve(path.parent, state.curve)


def _resume(path: Path, net: nn.Module, optimiser: Optimizer) -> State:
    try:
        with zipfile.ZipFile(path) as archive:  # torch.load ignores the checksums
            if archive.testzip():
                raise ValueError("wrong checksum")
        weights, moments, state = torch.load(path, "cpu", weights_only=True)
        net.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        return msgspec.convert(state, State)
    except Exception:  # PyTorch's own message would advise loading it unsafely
        raise PalmaugError(f"{path} is damaged; delete it to train from the start") from None
