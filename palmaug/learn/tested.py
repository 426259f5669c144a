"""A run, or a model that needs no training, as the evaluation takes it."""

import os
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from palmaug.data.dataset import Dataset
from palmaug.data.options import Select
from palmaug.errors import PalmaugError
from palmaug.evaluation.caveats import Training
from palmaug.evaluation.protocol import variants_only
from palmaug.evaluation.ranks import Classifier
from palmaug.evaluation.recognisers import Function, Recogniser
from palmaug.learn.model import Matcher
from palmaug.learn.registry import BASELINES, baseline
from palmaug.learn.run import RECORD, SPLIT, Run, open_run
from palmaug.matching.images import scaled
from palmaug.matching.scores import cosines
from palmaug.recipe.recipes import Recipe
from palmaug.splits.split_files import Split
from palmaug.system.files import StrPath, read_json


def opened(model: StrPath | Run | Function, transform: object, compare: object) -> Run | str | Function:
    """A run, a baseline's name, or a user's model as it is. A run in a folder of a baseline's name comes first."""
    if callable(model):
        return model
    if not isinstance(model, str | os.PathLike | Run):
        raise PalmaugError(f"the model must be a run, a function, a module or a file, not a {type(model).__name__}")
    if transform or compare:
        raise PalmaugError("`transform` and `compare` are for a model of your own; a run and a baseline take neither")
    if not isinstance(model, Run) and os.fspath(model) in BASELINES and not Path(model, RECORD).exists():
        return os.fspath(model)
    return open_run(model)


def own_split(
    run: Run, set: StrPath | None, part: str, recipe: StrPath | Recipe | None, select: Select | None
) -> Dataset:
    """A part of the split that the run was trained on."""
    plan, inside = run.plan, True
    if plan.protocol == "paper":
        # That split holds out some of the variants that were trained on. Of any others, every photo is in every part.
        recipe = recipe or plan.recipe
        inside = variants_only(recipe).variants == plan.recipe.variants
    return Dataset(
        run.find_set(set),
        run.folder / SPLIT,
        part if inside else None,
        palms=range(plan.first_palms) if plan.first_palms else None,
        recipe=None if recipe is None else variants_only(recipe),
        select=select,
    )


def of_run(run: Run, data: Dataset, set: StrPath | None, own_split: bool) -> Recogniser:
    plan, model = run.plan, run.model()
    matcher = model if isinstance(model, Matcher) else None
    own_set = plan.fingerprint == data.manifest.fingerprint
    knows_labels = own_split or (own_set and matcher is None)
    classifier = Classifier(lambda images: model.scores(scaled(images.pixels(), plan.size)), np.array(plan.labels))
    scaling = f"the set's ROIs were scaled from {data.size} to the run's {plan.size} pixels"
    return Recogniser(
        name=str(run.folder),
        model=plan.model,
        embed=(lambda images: matcher.embed(scaled(images.pixels(), plan.size))) if matcher else None,
        compare=matcher.compare if matcher else cosines,
        classifier=classifier if knows_labels else None,
        method=(plan.model, plan.settings, plan.recipe.variants, plan.recipe.roi.border),
        training=_training(run, data.path if own_set else set, own_split),
        notes=(scaling,) if data.size != plan.size else (),
    )


def _training(run: Run, moved_to: StrPath | None, own_split: bool) -> Training:
    plan = run.plan
    try:
        folder = run.find_set(moved_to)
    except PalmaugError:
        if moved_to is not None:
            raise
        folder = None
    return Training(
        run=run.folder,
        seed=plan.seed,
        split=replace(read_json(run.folder / SPLIT, Split, "split"), name=plan.split),
        own_split=own_split,
        fingerprint=plan.fingerprint,
        set=folder,
        first_palms=plan.first_palms,
        palms=plan.palms,
        photos=run.trained_on(folder) if folder else run.record.photos,
        absent=plan.absent,
        roi=plan.recipe.roi,
    )


def of_baseline(name: str, size: int) -> Recogniser:
    matcher = baseline(name, size)
    return Recogniser(
        name,
        name,
        lambda images: matcher.embed(scaled(images.pixels(), size)),
        matcher.compare,
        method=name,
        learns=False,
    )
