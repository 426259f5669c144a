"""What a paper's tables are made of, and the bench on which they are measured."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from palmaug.evaluation.measure import evaluate
from palmaug.evaluation.results import Evaluation, rank_1
from palmaug.learn.run import WEIGHTS, PalmCount, Run, open_run
from palmaug.learn.training import train
from palmaug.progress import Progress
from palmaug.recipe.recipes import Recipe
from palmaug.system.files import read_json, to_json, write_atomic

MEASURED = "reproduce.json"  # in a run; not eval.json, which `palmaug eval` may replace with another test's figures
FINGERPRINT_CHARACTERS = 8


class PaperCell(Struct, frozen=True):
    row: str
    column: str
    ours: float
    paper: float | None = None


class PaperTable(Struct, frozen=True):
    title: str
    corner: str  # what the rows are
    decimals: Annotated[int, Meta(ge=0, le=9)]
    cells: list[PaperCell]
    notes: list[str]  # how the paper is read, and where this run is smaller than the paper's


class Extent(Struct, frozen=True):
    """How large to run. None is each table's own default."""

    palms: PalmCount | None = None
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = None
    effort: Annotated[float, Meta(gt=0, le=100)] = 1.0  # multiplies the number of images that each network is shown
    bfloat16: bool = False

    @property
    def precision(self) -> dict[str, bool]:
        """As a setting of `cnn`."""
        return {"bfloat16": True} if self.bfloat16 else {}


@dataclass(frozen=True)
class Bench:
    """A built set, and a folder in which every finished run and measurement stays.

    A run's name must hold all of its options. The set's fingerprint is added, so other photos get other runs.
    """

    folder: Path
    set: Path
    fingerprint: str
    set_palms: int
    extent: Extent
    progress: Progress

    def palms(self, default: int) -> int:
        return min(self.extent.palms or default, self.set_palms)

    def run(self, name: str, model: str, **options: Any) -> Run:
        return train(self.set, model, self._folder(name), progress=self._named(name), **options)

    def test(self, run: Run, file: str = MEASURED, **options: Any) -> Evaluation:
        """The papers give accuracies alone, and their turned images have black corners."""
        path = run.folder / file
        if not path.exists():
            result = evaluate(run, border="black", pairs=False, progress=self._named(run.folder.name), **options)
            write_atomic(path, to_json(result))
        return read_json(path, Evaluation, "evaluation")

    def accuracy(self, name: str, model: str, sample: int | None = None, **options: Any) -> float:
        """Of a run that is needed for nothing else. Its weights go, or hundreds of them would fill the disk."""
        folder = self._folder(name)
        run = open_run(folder) if (folder / MEASURED).exists() else self.run(name, model, **options)
        accuracy = rank_1(self.test(run, sample=sample, zhou=False)).accuracy
        (folder / WEIGHTS).unlink(missing_ok=True)
        return accuracy

    def _folder(self, name: str) -> Path:
        return self.folder / f"{name}-set={self.fingerprint[:FINGERPRINT_CHARACTERS]}"

    def _named(self, name: str) -> Progress:
        return lambda stage, done, total: self.progress(f"{name}: {stage}", done, total)


@dataclass(frozen=True)
class Study:
    """One of a paper's tables."""

    model: str  # the one that needs the most libraries
    work: Callable[[Extent], str]  # says beforehand what `measure` will run
    measure: Callable[[Bench], PaperTable]


@dataclass(frozen=True)
class Paper:
    citation: str
    recipe: Callable[[], Recipe]
    studies: Mapping[str, Study]
    default: Sequence[str]


def below_size(smaller: bool, how: str) -> list[str]:
    """The note that a table is below the paper's size, if it is."""
    return [f"Below the paper's size: {how}."] if smaller else []


def shortfall(ours: float, paper: float, what: str) -> list[str]:
    return below_size(ours < paper, f"{ours:g} of its {paper:g} {what}")


def run_name(model: str, **options: object) -> str:
    """A folder's name for a run with these options."""
    words = ("x".join(map(str, value)) if isinstance(value, tuple) else value for value in options.values())
    return "-".join([model, *(f"{key}={word}" for key, word in zip(options, words, strict=True))])
