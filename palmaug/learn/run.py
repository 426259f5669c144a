"""A run: the folder that holds a trained model and says how it came about."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from palmaug.errors import PalmaugError
from palmaug.files import read_json, write_atomic
from palmaug.learn.arrays import read_arrays, write_arrays
from palmaug.learn.model import Effort, Model
from palmaug.learn.registry import model_class, parse_settings
from palmaug.recipe import Recipe
from palmaug.version import VERSION

FORMAT = 1
PLAN = "plan.json"  # written first, and gone once the run is whole
RECORD = "run.json"  # written last, so its presence means that the run is whole
WEIGHTS = "model.npz"
CHECKPOINT = "checkpoint.npz"
CURVE = "curve.csv"
MAX_PALMS = 100_000
MAX_SIZE_PIXELS = 1024

Label = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class Plan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that decides what a run learns, and all that its use on new photos needs."""

    model: str
    settings: dict[str, Any]
    seed: int
    fingerprint: str  # of the set
    split: str
    split_digest: str  # of the photos and images in each part, since a split's name can be given anew
    protocol: str
    caveat: str | None
    recipe: Recipe  # the variants trained on, and the ROI's settings
    input: Literal["raw", "roi"]
    size: Annotated[int, msgspec.Meta(ge=1, le=MAX_SIZE_PIXELS)]
    first_palms: Annotated[int, msgspec.Meta(ge=2, le=MAX_PALMS)] | None  # None: every palm of the set
    palms: Annotated[list[str], msgspec.Meta(min_length=2, max_length=MAX_PALMS)]  # the name of each class
    labels: list[Label]  # the set's label of each class

    def __post_init__(self) -> None:
        if len(self.labels) != len(self.palms) or self.labels != sorted(set(self.labels)):
            raise ValueError("labels must ascend, one for each palm")


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`run.json`."""

    format: int
    version: str  # of palmaug
    set: str  # relative to the run, so that the two can move together
    plan: Plan
    effort: Effort
    weights_digest: str


class _Header(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @property
    def plan(self) -> Plan:
        return self.record.plan

    def model(self) -> Model:
        """The trained model."""
        plan = self.plan
        model = model_class(plan.model)(parse_settings(plan.model, plan.settings), len(plan.palms), plan.size)
        try:
            model.load(read_arrays(self.folder / WEIGHTS, self.record.weights_digest))
        except PalmaugError as error:
            raise PalmaugError(f"{self.folder / WEIGHTS}: {error}; copy the run again, or train it anew") from None
        return model


def open_run(run: str | os.PathLike[str] | Run) -> Run:
    """A finished run. It needs neither its set nor its model's libraries until they are asked for."""
    if isinstance(run, Run):
        return run
    folder = Path(run)
    if not (folder / RECORD).is_file():
        if (folder / PLAN).is_file():
            raise PalmaugError(f"the run {folder} is unfinished; repeat its `palmaug train` command to resume it")
        raise PalmaugError(f"{folder} is not a run: it has no {RECORD}; make one with `palmaug train`")
    found = read_json(folder / RECORD, _Header, "run").format
    if found != FORMAT:
        raise PalmaugError(f"the run {folder} has format {found}, and this palmaug reads {FORMAT}; upgrade palmaug")
    return Run(folder, read_json(folder / RECORD, Record, "run"))


def claim(folder: Path, plan: Plan) -> Run | None:
    """Make `folder` the home of `plan`. Returns the run if it is already whole."""
    if (folder / RECORD).is_file():
        run = open_run(folder)
        _check_same(folder, run.plan, plan)
        return run
    if (folder / PLAN).is_file():
        _check_same(folder, read_json(folder / PLAN, Plan, "run's plan"), plan)
        return None
    # A kill during the very first write leaves that file's temporary twin, whose name contains its own.
    if folder.exists() and (not folder.is_dir() or any(PLAN not in entry.name for entry in folder.iterdir())):
        raise PalmaugError(f"{folder} already holds something that is not a run; give --out a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / PLAN, plan)
    return None


def finish(folder: Path, set_folder: Path, plan: Plan, model: Model, effort: Effort) -> Run:
    record = Record(
        format=FORMAT,
        version=VERSION,
        set=Path(os.path.relpath(set_folder.resolve(), folder.resolve())).as_posix(),
        plan=plan,
        effort=effort,
        weights_digest=write_arrays(folder / WEIGHTS, model.save()),
    )
    write_json(folder / RECORD, record)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    (folder / PLAN).unlink()
    return Run(folder, record)


def write_json(path: Path, value: Any) -> None:
    write_atomic(path, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


def _check_same(folder: Path, held: Plan, asked: Plan) -> None:
    old, new = ({**fields.pop("settings"), **fields} for fields in (_plain(held), _plain(asked)))
    keys = ["model"] if held.model != asked.model else [key for key in new if old.get(key) != new[key]]
    if keys:
        raise PalmaugError(
            f"{folder} holds a run with another {keys[0]} ({old.get(keys[0])!r:.60}, not {new[keys[0]]!r:.60}); "
            "give --out a new folder, or delete that one"
        )


def _plain(plan: Plan) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(plan))
