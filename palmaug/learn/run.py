"""A run: the folder that holds a trained model and says how it came about."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import structs

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.learn.arrays import read_arrays, write_arrays
from palmaug.learn.model import Effort, Model
from palmaug.learn.registry import model_class, parse_settings
from palmaug.recipe.recipes import MAX_GENERATED, MAX_SIZE, MIN_SIZE, Input, Recipe, Seed
from palmaug.recipe.split_rule import Protocol
from palmaug.sources.source import Digest, Sha256
from palmaug.splits.split_files import Split, read_split
from palmaug.store.manifest import FORMAT, MANIFEST, check_format, digest, read_manifest
from palmaug.store.resumable import differences, holds_another, resuming
from palmaug.system.files import StrPath, read_json, to_json, write_atomic
from palmaug.system.folders import contents
from palmaug.version import VERSION

PLAN = "plan.json"  # written first, and gone once the run is whole
RECORD = "run.json"  # written last, so its presence means that the run is whole
SPLIT = "split.json"  # a copy, since the original may be a file anywhere, or be made anew
WEIGHTS = "model.npz"
CHECKPOINT = "checkpoint.pt"
MAX_PALMS = 100_000

PalmCount = Annotated[int, msgspec.Meta(ge=2, le=MAX_PALMS)]
Label = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class RunPlan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that decides what a run learns, and all that its use on new photos needs."""

    model: str
    settings: dict[str, Any]
    seed: Seed
    fingerprint: str  # of the set
    split: str
    split_digest: str
    protocol: Protocol
    caveat: str | None
    recipe: Recipe  # the variants trained on, and the ROI's settings
    input: Input
    size: Annotated[int, msgspec.Meta(ge=MIN_SIZE, le=MAX_SIZE)]
    first_palms: PalmCount | None  # None: every palm of the set
    palms: Annotated[list[str], msgspec.Meta(max_length=MAX_PALMS)]  # the name of each real palm
    labels: list[Label]  # the set's label of each
    generated: Annotated[int, msgspec.Meta(ge=0, le=MAX_GENERATED)] = 0  # further classes, which are never named
    absent: Annotated[int, msgspec.Meta(ge=0)] = 0  # photos of the whole set that this copy of it lacked
    mixed_for: Annotated[int, msgspec.Meta(ge=1)] | None = None  # images, where real and generated palms are mixed

    def __post_init__(self) -> None:
        if len(self.labels) != len(self.palms) or self.labels != sorted(set(self.labels)):
            raise ValueError("labels must ascend, one for each palm")
        if len(self.labels) + self.generated < 2:
            raise ValueError("a run has at least two palms")


class TrainedPhoto(msgspec.Struct, frozen=True, array_like=True):
    """A photo of a real palm that the run trained on, by the digests of its file and of its ROI."""

    sha256: Sha256
    roi_digest: Digest
    label: Label
    trained: bool  # False for the palm's photos outside the train part
    cut_from: Sha256 | None = None  # the photo from which `roi` or `export` made its file

    @property
    def digests(self) -> set[str]:
        return {self.sha256, self.roi_digest, self.cut_from or self.sha256}


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`run.json`."""

    format: int
    version: str  # of palmaug
    set: str  # relative to the run if they share a drive, so that the two can move together
    plan: RunPlan
    effort: Effort
    weights_digest: str
    photos: list[TrainedPhoto] | None = None  # None in format 1
    white: Annotated[float, msgspec.Meta(gt=0, le=1e38)] | None = None  # the set's; formats 1 and 2 lack it


@dataclass(frozen=True)
class Run:
    """A trained recogniser in its `folder`, as `train` and `open_run` give it. `record` is its `run.json`.

    `plan` has the `model`'s name, its `settings`, the `seed`, the `recipe` and the names of the `palms`.

    Examples
    --------
    >>> palmaug.learn.open_run("run").plan.model
    'compcode'
    """

    folder: Path
    record: Record

    def __repr__(self) -> str:
        return f"<palmaug.Run {self.folder.name}: {self.plan.model} on {len(self.plan.palms):,} palms>"

    @property
    def plan(self) -> RunPlan:
        return self.record.plan

    def find_set(self, moved_to: StrPath | None = None) -> Path:
        """The folder of the set that the run was trained on, having checked that it is that set."""
        folder = self.folder / self.record.set if moved_to is None else Path(moved_to)
        if moved_to is None and not os.path.isfile(folder / MANIFEST):  # noqa: PTH113  (Path's raises on odd names)
            raise PalmaugError(f"the set of the run {self.folder} is no longer at {folder}; say where it is with --set")
        manifest, plan = read_manifest(folder), self.plan
        if manifest.fingerprint != plan.fingerprint or manifest.recipe.roi.size != plan.size:
            raise PalmaugError(
                f"the set {folder} has the fingerprint {manifest.fingerprint[:12]}, and the run {self.folder} was "
                f"trained on {plan.fingerprint[:12]}; give that set with --set"
            )
        split = read_split(folder, manifest, self.folder / SPLIT)
        if (digest_of(split), split.protocol, split.caveat) != (plan.split_digest, plan.protocol, plan.caveat):
            raise PalmaugError(f"{self.folder / SPLIT} is not the split that the run trained on; copy the run again")
        return folder

    def trained_on(self, moved_to: StrPath | None = None) -> list[TrainedPhoto]:
        """The digests of every photo of the real palms that it trained on. A run of format 1 needs its set to tell."""
        if self.record.photos is not None:
            return self.record.photos
        return _photos_of(Dataset(self.find_set(moved_to), self.folder / SPLIT, "train"), self.plan.labels)

    def model(self) -> Model:
        """The recogniser: it has `scores`, and unless it is `cnn` or `vnn` also `embed` and `compare`."""
        plan = self.plan
        settings = parse_settings(plan.model, plan.settings)
        model = model_class(plan.model)(settings, len(plan.palms), plan.size, plan.generated)
        try:
            model.load(read_arrays(self.folder / WEIGHTS, self.record.weights_digest))
        except PalmaugError as error:
            raise PalmaugError(f"{self.folder / WEIGHTS}: {error}; copy the run again, or train it anew") from None
        return model


def open_run(run: StrPath | Run) -> Run:
    """Open a finished run. It needs neither its set nor its model's libraries until they are asked for.

    Parameters
    ----------
    run : the folder that `train` wrote

    Returns
    -------
    Run

    Examples
    --------
    >>> palmaug.learn.open_run("run")
    <palmaug.Run run: compcode on 4 palms>
    """
    if isinstance(run, Run):
        return run
    folder = Path(run)
    if not (folder / RECORD).is_file():
        if (folder / PLAN).is_file():
            raise PalmaugError(f"the run {folder} is unfinished; repeat its `palmaug train` command to resume it")
        raise PalmaugError(f"{folder} is not a run: it has no {RECORD}; make one with `palmaug train`")
    check_format(folder / RECORD, "run")
    return Run(folder, read_json(folder / RECORD, Record, "run"))


@contextlib.contextmanager
def run_folder(folder: Path, plan: RunPlan, split: Split) -> Iterator[Run | None]:
    """Hold `folder` while `plan` trains in it. Gives the run if that is already finished."""
    with resuming(folder, (RECORD, PLAN)) as mark:
        if mark == folder / RECORD:
            run = open_run(folder)
            _check_same(folder, run.plan, plan if run.record.format > 2 else structs.replace(plan, mixed_for=None))
            yield run
            return
        if mark:
            _check_same(folder, read_json(mark, RunPlan, "run's plan"), plan)
        write_atomic(folder / PLAN, to_json(plan))
        write_atomic(folder / SPLIT, to_json(split))
        try:
            yield None
        except PalmaugError:
            if set(contents(folder)) == {PLAN, SPLIT}:  # a refused setting must not block the corrected command
                (folder / SPLIT).unlink()
                (folder / PLAN).unlink()
            raise


def digest_of(split: Split) -> str:
    """Runs record this, so its fields are fixed; the lists of photos cover any further part of the rule."""
    rule = {name: getattr(split.rule, name) for name in ("protocol", "train", "val", "test", "first")}
    return digest(msgspec.json.encode([split.protocol, split.seed, rule, split.train, split.val, split.test]))


def _photos_of(data: Dataset, labels: list[int]) -> list[TrainedPhoto]:
    palms, trained = set(labels), set(data.photos.tolist())
    return [
        TrainedPhoto(str(source.sha256), str(source.roi_digest), source.label, index in trained, source.cut_from)
        for index, source in enumerate(data.manifest.sources)
        if source.label in palms
    ]


def finish(folder: Path, data: Dataset, plan: RunPlan, model: Model, effort: Effort) -> Run:
    home, set_folder = folder.resolve(), data.path.resolve()
    record = Record(
        format=FORMAT,
        version=VERSION,
        set=Path(os.path.relpath(set_folder, home) if home.drive == set_folder.drive else set_folder).as_posix(),
        plan=plan,
        effort=effort,
        weights_digest=write_arrays(folder / WEIGHTS, model.save()),
        photos=_photos_of(data, plan.labels),
        white=data.manifest.white,
    )
    write_atomic(folder / RECORD, to_json(record))
    for name in (CHECKPOINT, PLAN):
        (folder / name).unlink(missing_ok=True)
    return Run(folder, record)


def _check_same(folder: Path, held: RunPlan, asked: RunPlan) -> None:
    """A setting that the run's release lacked counts as its default."""
    held = structs.replace(held, settings=msgspec.to_builtins(parse_settings(held.model, held.settings)))
    old, new = ({**fields.pop("settings"), **fields} for fields in json.loads(to_json([held, asked])))
    if phrases := differences(old, new if held.model == asked.model else {"model": asked.model}):
        raise holds_another(folder, "a run", phrases[:1])
