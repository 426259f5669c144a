"""Zhou et al.'s tables 1 to 5 and 10: one loop over settings, and the paper's figures."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

from palmaug.papers.study import Bench, Extent, PaperCell, PaperTable, Study, below_size, run_name, shortfall
from palmaug.splits.split import split
from palmaug.splits.split_files import PAPER_CAVEAT

PEOPLE = 10  # the paper doesn't say, but its failed runs err on 88 to 90 % of the images
TRAIN_IMAGES, TEST_IMAGES = 5000, 1000  # a person
LEAST_TESTED = 500  # images, however small the effort
CAUTION = f"Caution: {PAPER_CAVEAT}."

Entry = tuple[object, object, float | None, str, dict[str, Any]]  # row, column, the paper's figure, model, settings


def paper_split(bench: Bench) -> str:
    return split(bench.set, "paper", "paper").name


@dataclass(frozen=True)
class Sweep:
    title: str
    corner: str
    entries: list[Entry]
    people: int = PEOPLE
    runs: int = 1  # that the paper averages
    errors: bool = True  # the paper gives error rates, not per cent right

    def work(self, extent: Extent) -> str:
        people, repeats = extent.palms or self.people, extent.repeats or 1
        images = (
            sum(settings["epochs"] for *_, settings in self.entries) * extent.effort * repeats * people * TRAIN_IMAGES
        )
        return f"{len(self.entries) * repeats} networks on up to {people} people, shown {images:,.0f} images in all"

    def measure(self, bench: Bench) -> PaperTable:
        people, repeats, effort = bench.palms(self.people), bench.extent.repeats or 1, bench.extent.effort
        sample = max(math.ceil(people * TEST_IMAGES * effort), LEAST_TESTED) if effort < 1 else None
        cells, name = [], paper_split(bench)
        for row, column, paper, model, settings in self.entries:
            accuracies = []
            for seed in range(repeats):
                options = {"palms": people, "seed": seed, **settings}
                options |= bench.extent.precision if model == "cnn" else {}
                folder = run_name(model, **options, effort=effort)
                accuracies.append(
                    bench.accuracy(
                        folder, model, sample, split=name, **options | {"epochs": settings["epochs"] * effort}
                    )
                )
            mean = statistics.mean(accuracies)
            cells.append(PaperCell(str(row), str(column), 1 - mean / 100 if self.errors else mean, paper))
        notes = [
            f"{people} people. The optimiser is palmaug's, because the paper names none.",
            *shortfall(people, self.people, "people"),
            *shortfall(repeats, self.runs, "runs a setting"),
            *below_size(effort < 1, f"{100 * effort:g} % of its epochs"),
            CAUTION,
        ]
        return PaperTable(self.title, self.corner, 4 if self.errors else 2, cells, notes)


def _cnn(row: object, column: object, paper: float | None, kernels: tuple[int, ...], batch: int, epochs: int) -> Entry:
    return row, column, paper, "cnn", {"kernels": kernels, "batch": batch, "epochs": epochs}


BY_LAYERS = {1: 0.873, 2: 0.192, 3: 0.401, 4: 0.855, 5: 0.878, 6: 0.890}
BY_KERNELS = {(6, 6): 0.180, (5, 5): 0.238, (3, 5): 0.271, (7, 6): 0.440, (5, 3): 0.489}  # the rest: 0.56 to 0.90
BY_KERNELS_AND_EPOCHS = {
    (6, 6): (0.192, 0.008, 0.007, 0.590, 0.780),
    (5, 5): (0.301, 0.015, 0.020, 0.480, 0.841),
    (3, 5): (0.290, 0.203, 0.126, 0.511, 0.880),
    (5, 3): (0.560, 0.483, 0.900, 0.900, 0.700),
    (7, 6): (0.470, 0.400, 0.310, 0.900, 0.900),
}
BY_BATCH = {5: 0.419, 10: 0.021, 20: 0.037, 40: 0.126, 50: 0.192, 100: 0.871, 200: 0.880, 400: 0.900}
BY_EPOCHS = {10: 0.021, 28: 0.0004, 36: 0.004}  # it collapses to 0.70 or more at 14, 19 and 22
RIVALS: dict[str, tuple[str, dict[str, Any]]] = {
    "VNN, tanh": ("vnn", {"activation": "tanh"}),
    "VNN, dropout, tanh": ("vnn", {"activation": "tanh", "dropout": 0.5}),
    "VNN, dropout, sigmoid": ("vnn", {"activation": "sigmoid", "dropout": 0.5}),
    "CNN": ("cnn", {}),
}
BY_RIVAL = {
    28: (67.36, 82.05, 85.47, 99.96),
    60: (70.34, 88.49, 82.18, 93.83),
    90: (69.55, 90.13, 83.83, 94.65),
    120: (70.15, 81.02, 86.01, 96.88),
    150: (75.28, 84.69, 90.44, 97.29),
    180: (70.01, 83.95, 89.13, 96.00),
}
ERROR = "error rate"

SWEEPS = {
    "1": Sweep(
        "Table 1: error rate by the number of layers",
        "layers",
        [_cnn(layers, ERROR, paper, (6,) * layers, 50, 10) for layers, paper in BY_LAYERS.items()],
    ),
    "2": Sweep(
        "Table 2: error rate by the kernels in layers one (rows) and two (columns)",
        "kernels",
        [_cnn(a, b, BY_KERNELS.get((a, b)), (a, b), 50, 20) for a in range(1, 10) for b in range(1, 10)],
    ),
    "3": Sweep(
        "Table 3: error rate by kernels and epochs",
        "kernels",
        [
            _cnn(kernels, f"{epochs} epochs", paper, kernels, 50, epochs)
            for kernels, row in BY_KERNELS_AND_EPOCHS.items()
            for epochs, paper in zip((10, 20, 30, 40, 50), row, strict=True)
        ],
    ),
    "4": Sweep(
        "Table 4: error rate by batch size",
        "batch",
        [_cnn(batch, ERROR, paper, (6, 6), batch, 10) for batch, paper in BY_BATCH.items()],
    ),
    "5": Sweep(
        "Table 5: error rate by epochs",
        "epochs",
        [_cnn(epochs, ERROR, BY_EPOCHS.get(epochs), (6, 6), 10, epochs) for epochs in range(10, 37)],
        runs=10,
    ),
    "10": Sweep(
        "Table 10: accuracy (%) against a plain network",
        "epochs",
        [
            (epochs, name, paper, model, {**settings, "batch": 10, "epochs": epochs})
            for epochs, row in BY_RIVAL.items()
            for (name, (model, settings)), paper in zip(RIVALS.items(), row, strict=True)
        ],
        people=100,
        errors=False,
    ),
}
STUDIES = {name: Study("cnn", sweep.work, sweep.measure) for name, sweep in SWEEPS.items()}
