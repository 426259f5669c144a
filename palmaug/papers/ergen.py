"""The tables of Ergen and Tümen."""

import functools
import statistics
from typing import Any

import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.papers.study import Bench, Extent, Paper, PaperCell, PaperTable, Study, run_name, shortfall
from palmaug.recipe.recipes import parse
from palmaug.splits.split import split

PALMS, PHOTOS, SIZE_PIXELS = 386, 10, 128
DRAWS = 3  # of the training photos; the paper doesn't say how many it made

ORDERS = (10, 25, 50, 100, 200)
BY_ORDER = {
    "real": (10.59, 41.05, 81.98, 96.95, 97.38),
    "imaginary": (15.57, 62.06, 84.25, 89.44, 90.10),
    "absolute": (7.31, 34.74, 74.81, 95.22, 98.19),
}
TRAINING = (2, 3, 4, 5)
BY_TRAINING = {
    "real": (99.26, 99.59, 99.70, 99.69),
    "imaginary": (97.51, 98.56, 98.92, 99.48),
    "absolute": (99.13, 99.44, 99.65, 99.79),
}
OTHERS = {"gabor-lda": (80.96, 86.99, 91.23, 92.88), "pca": (70.25, 89.50, 94.00, 95.00)}

Entry = tuple[str, str, float, str, int, dict[str, Any]]  # row, column, the paper's figure, model, photos, settings


def _measure(title: str, corner: str, entries: list[Entry], notes: list[str], bench: Bench) -> PaperTable:
    palms, draws = bench.palms(PALMS), bench.extent.repeats or DRAWS
    labels = Dataset(bench.set, palms=range(palms)).photo_labels
    most = np.bincount(labels).max()
    cells = []
    for row, column, paper, model, photos, settings in entries:
        if photos >= most:
            raise PalmaugError(f"this table trains on {photos} photos of a palm, and no palm has more than {most}")
        accuracies = []
        for draw in range(draws):
            name = f"train{photos}-draw{draw}"
            split(bench.set, "photo", name, seed=draw, train=photos)
            options = {"split": name, "palms": palms, **settings}
            accuracies.append(bench.accuracy(run_name(model, **options), model, **options))
        cells.append(PaperCell(row, column, statistics.mean(accuracies), paper))
    size = f"{palms} palms and {len(labels):,} photos; the mean of {draws} random draws of the training photos."
    smaller = shortfall(palms, PALMS, "palms") + shortfall(round(len(labels) / palms, 1), PHOTOS, "photos a palm")
    return PaperTable(title, corner, 2, cells, [size, *notes, *smaller])


def _study(title: str, corner: str, entries: list[Entry], *notes: str) -> Study:
    def work(extent: Extent) -> str:
        return f"{len(entries)} settings × {extent.repeats or DRAWS} draws, on up to {extent.palms or PALMS} palms"

    return Study(entries[0][3], work, functools.partial(_measure, title, corner, entries, list(notes)))


ERGEN = Paper(
    "Ergen and Tümen: 2-D Fourier transform, autoregressive model and extreme learning machine",
    lambda: parse({"name": "ergen", "select": {"max_per_palm": PHOTOS}, "roi": {"size": SIZE_PIXELS}}),
    {
        "1": _study(
            "Table 1: accuracy (%) by the model's order, with one training photo",
            "spectrum",
            [
                (spectrum, f"p = {order}", paper, "ar-elm", 1, {"spectrum": spectrum, "order": order})
                for spectrum, row in BY_ORDER.items()
                for order, paper in zip(ORDERS, row, strict=True)
            ],
        ),
        "2": _study(
            "Table 2: accuracy (%) by the number of training photos, at p = 200",
            "spectrum",
            [
                (spectrum, f"{photos} photos", paper, "ar-elm", photos, {"spectrum": spectrum, "order": 200})
                for spectrum, row in BY_TRAINING.items()
                for photos, paper in zip(TRAINING, row, strict=True)
            ],
        ),
        "3": _study(
            "Table 3: accuracy (%) of Gabor and PCA features, by the number of training photos",
            "model",
            [
                (model, f"{photos} photos", paper, model, photos, {})
                for model, row in OTHERS.items()
                for photos, paper in zip(TRAINING, row, strict=True)
            ],
            "The paper quotes these rows from other papers, so the features here are the usual ones and not theirs.",
        ),
    },
    ("1", "2", "3"),
)
