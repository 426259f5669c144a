"""The one evaluation, for every model."""

import functools
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.evaluation import metrics
from palmaug.evaluation.metrics import Roc, Score
from palmaug.learn.run import SPLIT, Run, open_run
from palmaug.learn.trial import Answers, Judge, ask, judge_for, probes
from palmaug.learn.unseen import unseen_recipe
from palmaug.progress import Progress, silent
from palmaug.recipe import recipes
from palmaug.recipe.recipes import Count, Recipe
from palmaug.system.files import StrPath, checked

ZHOU_PHOTOS = 400  # at most, for Zhou's tests; the paper's error rates are eightieths


class Reading(Struct, frozen=True):
    """The accuracy on one variant."""

    family: str
    parameters: dict[str, float]
    accuracy: float
    images: int


class Evaluation(Struct, frozen=True, kw_only=True):
    """Accuracies are rank-1, and they and the EERs are per cent."""

    run: str
    model: str
    split: str
    protocol: str
    caveat: str | None
    part: str
    recipe: str
    palms: int
    enrolled: int  # photos, under `subject`
    sampled_from: int | None  # images, where only a sample was tested
    images: int
    photos: int
    accuracy: float
    interval: tuple[float, float]
    eer: float | None
    accuracy_originals: float | None  # None where the paper's split left no original in the part
    eer_originals: float | None
    families: dict[str, Score]
    zhou: list[Reading]
    variants: list[Reading]
    roc: Roc


def evaluate(
    run: StrPath | Run,
    recipe: StrPath | Recipe | None = None,
    *,
    set: StrPath | None = None,
    part: Literal["val", "test"] = "test",
    sample: int | None = None,
    zhou: bool | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Test a run on every image of a part of its split, or on `recipe`'s variants of that part's photos.

    `set` says where the set is now, if it has moved. `sample` tests only so many images, drawn at random, and every
    original. `zhou` adds the tests at new angles and noise levels; unless given, they run where there are variants.
    """
    run = open_run(run)
    plan = run.plan
    part, sample = checked(part, Literal["val", "test"], "part"), checked(sample, Count | None, "sample")  # type: ignore[arg-type]
    view = functools.partial(_view, run, run.find_set(set), part)
    data, originals = view(recipe), view(recipe, families=["original"])
    if not len(data):
        raise PalmaugError(f"the {part} part of the split {plan.split} is empty; train on a split that has one")
    judge = judge_for(run.model(), np.array(plan.labels), originals)
    if judge is None:
        raise PalmaugError(
            f"the split {plan.split} tests palms that training never saw, and {plan.model} can only name those it was "
            "trained on; train a model that gives templates, such as compact, or use a photo or session split"
        )
    every, indices = probes(judge, data), probes(judge, data, sample)
    if not len(every) or len(judge.labels) < 2:
        raise PalmaugError(f"the {part} part of the split {plan.split} needs two palms, one of them with two captures")
    answers = ask(judge, data, indices, progress, "test")
    overall = metrics.score(answers.hit, answers.source)
    plain: Answers | None = answers
    if len(data.variants) > 1 or len(indices) < len(every):
        plain = ask(judge, originals, probes(judge, originals), progress, "originals") if len(originals) else None
    families = ({"original": metrics.score(plain.hit, plain.source)} if plain else {}) | _by_family(answers, data)
    zhou = len(data.variants) > 1 if zhou is None else zhou
    return Evaluation(
        run=str(run.folder),
        model=plan.model,
        split=plan.split,
        protocol=plan.protocol,
        caveat=plan.caveat,
        part=part,
        recipe=data.recipe.name,
        palms=len(judge.labels),
        enrolled=len(judge.enrolled),
        sampled_from=len(every) if len(indices) < len(every) else None,
        images=overall.images,
        photos=overall.photos,
        accuracy=overall.accuracy,
        interval=overall.interval,
        eer=metrics.eer(answers.genuine, answers.impostor),
        accuracy_originals=families["original"].accuracy if plain else None,
        eer_originals=metrics.eer(plain.genuine, plain.impostor) if plain else None,
        families=families,
        zhou=_zhou_tests(judge, view(unseen_recipe()), progress) if zhou else [],
        variants=_by_variant(answers, data),
        roc=metrics.roc(answers.genuine, answers.impostor),
    )


def _view(
    run: Run, set: Path, part: str, recipe: StrPath | Recipe | None, families: list[str] | None = None
) -> Dataset:
    plan, inside = run.plan, True
    if plan.protocol == "paper":
        # That split holds out some of the variants that were trained on. Of any others, every photo is in every part.
        recipe = recipes.load(recipe or plan.recipe)
        inside = recipe.variants == plan.recipe.variants
    palms = range(plan.first_palms) if plan.first_palms else None
    return Dataset(set, run.folder / SPLIT, part if inside else None, families=families, palms=palms, recipe=recipe)


def _zhou_tests(judge: Judge, data: Dataset, progress: Progress) -> list[Reading]:
    rows = probes(judge, data).reshape(-1, len(data.variants))[:, 1:]  # a photo a row, less its original
    rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:ZHOU_PHOTOS])]
    return _by_variant(ask(judge, data, rows.ravel(), progress, "Zhou's tests"), data)


def _by_family(answers: Answers, data: Dataset) -> dict[str, Score]:
    """Of every family but the originals."""
    names = np.array([variant.family for variant in data.variants])
    masks = ((name, (names == name)[answers.variant]) for name in dict.fromkeys(names[1:].tolist()))
    return {name: metrics.score(answers.hit[mask], answers.source[mask]) for name, mask in masks if mask.any()}


def _by_variant(answers: Answers, data: Dataset) -> list[Reading]:
    """Of the variants whose parameters are the same for every photo."""
    images, hits = np.bincount(answers.variant), np.bincount(answers.variant, answers.hit)
    return [
        Reading(variant.family, variant.parameters, 100 * float(hit / count), int(count))
        for variant, hit, count in zip(data.variants, hits, images, strict=False)
        if count and variant.parameters
    ]
