"""A half-trained network with its optimiser, as plain arrays: `torch.save` would write a pickle."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import torch

from palmaug.errors import PalmaugError
from palmaug.learn.arrays import read_arrays, write_arrays
from palmaug.learn.curve import Point, write_curve
from palmaug.learn.model import expect
from palmaug.learn.run import CHECKPOINT

Count = Annotated[int, msgspec.Meta(ge=0)]


class State(msgspec.Struct):
    """How far training has come."""

    step: Count = 0
    epoch: Count = 0
    batch: Count = 0  # batches taken in this epoch
    images: Count = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    waiting_seconds: float = 0.0
    curve: list[Point] = []


def write(folder: Path, model: Any, optimiser: torch.optim.Optimizer, state: State) -> None:
    arrays = model.weights()
    for index, slots in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{name}": tensor.cpu().numpy() for name, tensor in slots.items()}
    arrays["loop/state"] = np.frombuffer(msgspec.json.encode(state), np.uint8)
    write_arrays(folder / CHECKPOINT, arrays)
    write_curve(folder, state.curve)


def resume(folder: Path, model: Any, optimiser: torch.optim.Optimizer) -> State:
    """Bring network and optimiser to the run's checkpoint, if it has one."""
    path = folder / CHECKPOINT
    if not path.exists():
        return State()
    try:
        arrays = read_arrays(path)
        model.restore(arrays)
        slots: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in arrays.items():
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                slots.setdefault(int(index), {})[name] = torch.from_numpy(array)
        optimiser.load_state_dict({**optimiser.state_dict(), "state": slots})
        return msgspec.json.decode(expect(arrays, "loop/state", (None,), np.uint8).tobytes(), type=State)
    except (ValueError, msgspec.DecodeError) as error:
        raise PalmaugError(f"{path} is damaged: {error}; delete it to train from the start") from None
