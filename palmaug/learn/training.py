"""From a set and a model's name to a run."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.learn.model import Job, Model
from palmaug.learn.registry import model_class, parse_settings
from palmaug.learn.run import PalmCount, Run, RunPlan, claim, digest_of, finish
from palmaug.learn.trial import ask, judge_for, probes
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Recipe, Seed
from palmaug.splits.split_files import DEFAULT, read_split
from palmaug.store.manifest import read_manifest
from palmaug.system.files import StrPath, checked

VAL_IMAGES = 1000  # that a choice or a point of the learning curve looks at


def train(
    set: StrPath,
    model: str,
    out: StrPath,
    split: StrPath = DEFAULT,
    recipe: StrPath | Recipe | None = None,
    palms: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Train `model` on the train part of a split, and keep it in the folder `out`.

    `recipe` trains on that recipe's variants of the same ROIs, and `palms` keeps to the set's first so many. The same
    call again resumes an interrupted run, and returns a finished one as it is.
    """
    kind, chosen = model_class(model), parse_settings(model, settings)
    seed, palms = checked(seed, Seed, "seed"), checked(palms, PalmCount | None, "palms")  # type: ignore[arg-type]
    manifest = read_manifest(set)
    parts = read_split(set, manifest, split)
    if palms and palms > len(manifest.palms):
        raise PalmaugError(f"{palms:,} palms were asked for, and the set {set} has {len(manifest.palms):,}")
    if recipe is None and parts.protocol != "paper":  # that protocol splits the set's own variants
        recipe = kind.RECIPE
    part = functools.partial(Dataset, set, split, palms=range(palms) if palms else None, recipe=recipe)
    data = part("train")
    labels = np.unique(data.photo_labels)
    if len(labels) < 2:
        raise PalmaugError(f"the train part of the split {parts.name} has fewer than two palms: nothing to tell apart")
    plan = RunPlan(
        model=model,
        settings=msgspec.json.decode(msgspec.json.encode(chosen)),
        seed=seed,
        fingerprint=manifest.fingerprint,
        split=parts.name,
        split_digest=digest_of(parts),
        protocol=parts.protocol,
        caveat=parts.caveat,
        recipe=data.recipe,
        input=manifest.input,
        size=data.size,
        first_palms=palms,
        palms=[manifest.palms[label] for label in labels],
        labels=labels.tolist(),
        absent=sum(source.status == "absent" for source in manifest.sources),
    )
    learner, folder = kind(chosen, len(labels), data.size), Path(out)
    with claim(folder, plan, parts) as whole:
        if whole:
            return whole
        job = Job(data, part("train", families=["original"]), labels, _validator(part, labels), seed, folder, progress)
        began, cpu_began = time.perf_counter(), time.process_time()
        effort = learner.fit(job)
        if not effort.seconds:
            times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began}
            effort = msgspec.structs.replace(effort, **times)
        return finish(folder, data, plan, learner, effort)


def _validator(part: Callable[..., Dataset], labels: np.ndarray) -> Callable[..., float | None]:
    plain, every = part("val", families=["original"]), part("val")

    def validate(model: Model, originals: bool = False) -> float | None:
        data = plain if originals else every
        judge = judge_for(model, labels, plain) if len(data) else None
        if judge is None or not len(indices := probes(judge, data, VAL_IMAGES)):
            return None
        return 100 * float(ask(judge, data, indices).hit.mean())

    return validate
