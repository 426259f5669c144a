"""From a set and a model's name to a run."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, counted
from palmaug.evaluation.pairs import Templates
from palmaug.evaluation.protocol import Experiment, ImageList
from palmaug.evaluation.ranks import Classifier, nearest_template, rank
from palmaug.learn.model import Matcher, Model, TrainingData
from palmaug.learn.registry import model_class, parse_settings
from palmaug.learn.run import PalmCount, Run, RunPlan, digest_of, finish, run_folder
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Recipe, Seed, load
from palmaug.splits.overlap import overlap
from palmaug.splits.split_files import DEFAULT, read_split
from palmaug.store.manifest import read_manifest
from palmaug.system.files import StrPath, checked
from palmaug.system.guards import check_output

VAL_IMAGES = 1000  # that a choice or a point of the learning curve looks at
VAL_PALMS = 100  # of a val part whose palms must be enrolled


def train(
    set: StrPath,
    model: str,
    out: StrPath,
    split: StrPath = DEFAULT,
    recipe: StrPath | Recipe | None = None,
    palms: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda text: None,
    **settings: Any,
) -> Run:
    """Train a recogniser on the train part of a split.

    The same call again resumes an interrupted run, and returns a finished one as it is.

    Parameters
    ----------
    set, out : path
        The set's folder, and a new or empty one for the run.
    model : str
        "compact", "compcode", "linecode", "cnn", "ar-elm", "gabor-lda", "lbp-lda", "mlbp-lda", "pca" or "vnn".
    split : name or path
        The split whose train part is used.
    recipe : name, path or Recipe, optional
        Train on this recipe's variants of the ROIs. By default the set's own, but "any-angle" for `compact`.
    palms : int, optional
        Keep to the set's first so many real palms.
    seed : int
        Of the first weights, the order and every other draw.
    progress : callable, optional
        Called with a stage's name, the steps done and their total.
    announce : function of str, optional
        Is told beforehand how long a network will train.
    **settings
        The model's own, such as `images=100_000` for a network or `order=100` for `ar-elm`.

    Returns
    -------
    Run
        For `evaluate` and `identify`; `run.model()` is the recogniser itself.

    Examples
    --------
    >>> palmaug.train("shards", "compcode", "runs/wide", reach=3)
    <palmaug.Run wide: compcode on 4 palms>
    """
    kind, chosen, folder = model_class(model), parse_settings(model, settings), Path(out)
    seed, palms = checked(seed, Seed, "seed"), checked(palms, PalmCount | None, "palms")  # type: ignore[arg-type]
    manifest = read_manifest(set)
    check_output(folder, set=Path(set), photos=manifest.sources)
    parts = read_split(set, manifest, split)
    if not issubclass(kind, Matcher) and overlap(manifest, parts).open_set:
        raise PalmaugError(
            f"the split {parts.name} tests palms that training never sees, and {model} can only name those that it was "
            "trained on; train a model that enrols new palms, such as compact, or use a photo or session split"
        )
    if recipe is None and parts.protocol != "paper" and kind.RECIPE:  # that protocol splits the set's own variants
        recipe = msgspec.structs.replace(load(kind.RECIPE), synthetic=manifest.recipe.synthetic)
    data, real = _train_part(set, split, recipe, palms, kind.USES_GENERATED)
    named, images = np.unique(real.photo_labels).tolist(), kind.length(chosen, data, real)
    if mixed := bool(named and data.generated):  # or a few real palms would drown among thousands of generated ones
        data = data.reopened(images=images, palms=real.options.palms)
    if len(labels := np.unique(data.photo_labels)) < 2:
        raise PalmaugError(f"the train part of the split {parts.name} has fewer than two palms that {model} can use")
    if not named and not issubclass(kind, Matcher):
        raise PalmaugError(f"the set has only generated palms, so {model} could name nobody; train compact on it")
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
        palms=[manifest.palms[label] for label in named],
        labels=named,
        generated=len(labels) - len(named),
        absent=manifest.absent,
        mixed_for=images if mixed else None,
    )
    learner = kind(chosen, len(named), data.size, plan.generated)
    with run_folder(folder, plan, parts) as finished:
        if finished:  # these two raise if its split or weights are damaged
            finished.find_set(set)
            finished.model()
            return finished
        if images:
            announce(_announcement(plan, images))
        originals = real.reopened(families=["original"])
        training = TrainingData(data, originals, labels, _validator(real, named), seed, folder, progress, images)
        began, cpu_began = time.perf_counter(), time.process_time()
        effort = learner.fit(training)
        if not effort.seconds:
            times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began}
            effort = msgspec.structs.replace(effort, **times)
        return finish(folder, data, plan, learner, effort)


def _train_part(
    set: StrPath, split: StrPath, recipe: StrPath | Recipe | None, palms: int | None, generated: bool
) -> tuple[Dataset, Dataset]:
    """With its generated palms, if they are wanted; and without."""
    data = Dataset(set, split, "train", recipe=recipe, synthetic=generated)
    real_palms = len(data.palms) - data.generated
    if palms and palms > real_palms:
        raise PalmaugError(f"{palms:,} palms were asked for, and the set {set} has {real_palms:,}")
    real = data.reopened(synthetic=False, palms=range(palms) if palms else None)
    return data.reopened(palms=[*range(palms), *range(real_palms, len(data.palms))]) if palms else data, real


def _announcement(plan: RunPlan, images: int) -> str:
    generated = f" and {plan.generated:,} generated ones" if plan.generated else ""
    steps = math.ceil(images / plan.settings["batch"])
    return (
        f"training {plan.model} on {counted(len(plan.palms), 'real palm')}{generated}: {images:,} images in "
        f"{counted(steps, 'step')}; --images changes that"
    )


def _validator(train: Dataset, named: list[int]) -> Callable[..., float | None]:
    """Rank-1 % on a fixed sample of `val`. If its palms are new, some of them are enrolled, as `evaluate` would."""
    val = train.reopened(part="val")
    new = not np.isin(val.photo_labels, named).any()
    if len(val) and new:
        val = val.reopened(palms=np.unique(val.photo_labels)[:VAL_PALMS])
    experiment = Experiment.of(val) if len(val) else None

    def validate(model: Model, originals: bool = False) -> float | None:
        if experiment is None:
            return None
        photos = experiment.probes if new else experiment.tested
        if not new:
            classifier = Classifier(lambda images: model.scores(images.pixels()), np.array(named))
        elif isinstance(model, Matcher):
            embed, gallery = lambda images: model.embed(images.pixels()), experiment.gallery
            templates = Templates(gallery.embedded(embed), gallery.palms, gallery.captures)
            classifier = nearest_template(templates, embed, model.compare)
        else:
            return None
        probes = photos if originals else ImageList.of(val, photos.roster, photos.sources)
        ranks = rank(classifier, probes.sample(VAL_IMAGES)).ranks
        return 100 * float(np.mean(ranks == 0)) if len(ranks) else None

    return validate
