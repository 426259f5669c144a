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
from palmaug.learn.model import CHUNK, Matcher, Training
from palmaug.learn.registry import model_class, parse_settings
from palmaug.learn.run import RECORD, PalmCount, Run, RunPlan, digest_of, finish, open_run, run_folder
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Recipe, Seed
from palmaug.splits.split_files import DEFAULT, read_split
from palmaug.store.manifest import read_manifest
from palmaug.system.files import StrPath, checked
from palmaug.system.guards import check_output

VAL_IMAGES = 1000  # that a choice or a point of the learning curve looks at
VAL_PALMS = 100  # of a val part whose palms must be enrolled
OPEN_SET = ("subject", "palm")  # the protocols that test on palms which never trained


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
    """Train a recogniser on the train part of a split.

    The same call again resumes an interrupted run, and returns a finished one as it is.

    Parameters
    ----------
    set : the folder of a set
    model : "compact", "compcode", "cnn", "ar-elm", "gabor-lda", "lbp-lda", "mlbp-lda", "pca" or "vnn"
    out : a new or empty folder for the run
    split : the name or file of a split of the set
    recipe : train on this recipe's variants of the ROIs. By default the set's own, but "any-angle" for `compact`
    palms : keep to the set's first so many real palms
    seed : of the first weights, the order and every other draw
    progress : called with a stage's name, the steps done and their total
    **settings : the model's own, such as `images=100_000` for a network or `order=100` for `ar-elm`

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
    if parts.protocol in OPEN_SET and not issubclass(kind, Matcher):
        raise PalmaugError(
            f"the split {parts.name} tests palms that training never sees, and {model} can only name those that it was "
            "trained on; train a model that enrols new palms, such as compact, or use a photo or session split"
        )
    if recipe is None and parts.protocol != "paper" and kind.RECIPE:  # that protocol splits the set's own variants
        recipe = "robust" if (folder / RECORD).is_file() and open_run(folder).record.photos is None else kind.RECIPE
    generated = {source.label for source in manifest.sources if source.synthetic}
    real = sorted({source.label for source in manifest.sources if source.label is not None} - generated)
    if palms and palms > len(real):
        raise PalmaugError(f"{palms:,} palms were asked for, and the set {set} has {len(real):,}")
    wanted = [*real[:palms], *(generated if kind.USES_GENERATED else ())]
    part = functools.partial(Dataset, set, split, palms=wanted, recipe=recipe)
    if not wanted or len(labels := np.unique((data := part("train")).photo_labels)) < 2:
        raise PalmaugError(f"the train part of the split {parts.name} has fewer than two palms that {model} can use")
    named = [label for label in labels.tolist() if label not in generated]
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
        absent=sum(source.status == "absent" for source in manifest.sources),
    )
    learner = kind(chosen, len(named), data.size, plan.generated)
    with run_folder(folder, plan, parts) as finished:
        if finished:  # these two raise if its split or weights are damaged
            finished.find_set(set)
            finished.model()
            return finished
        validate = _validator(part, None if parts.protocol in OPEN_SET else labels)
        training = Training(data, part("train", families=["original"]), labels, validate, seed, folder, progress)
        began, cpu_began = time.perf_counter(), time.process_time()
        effort = learner.fit(training)
        if not effort.seconds:
            times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began}
            effort = msgspec.structs.replace(effort, **times)
        return finish(folder, data, plan, learner, effort)


def _validator(part: Callable[..., Dataset], labels: np.ndarray | None) -> Callable[..., float | None]:
    """Rank-1 % on a fixed sample of `val`. Without `labels` its palms are new, and each is enrolled from one photo."""
    plain, every = part("val", families=["original"]), part("val")

    def validate(model: Any, originals: bool = False) -> float | None:
        data, columns, score = plain if originals else every, labels, model.scores
        indices = np.arange(len(data))
        if columns is None and len(plain):
            columns, first = (each[:VAL_PALMS] for each in np.unique(plain.photo_labels, return_index=True))
            gallery, (own, photos, _) = model.embed(plain.take(first).images), data.index(indices)
            indices = indices[np.isin(own, columns) & ~np.isin(photos, plain.photos[first])]
            score = lambda images: model.compare(model.embed(images), gallery)  # noqa: E731
        if columns is None or not len(indices):
            return None
        indices = np.sort(np.random.default_rng(0).choice(indices, min(VAL_IMAGES, len(indices)), replace=False))
        batches = map(data.take, np.split(indices, range(CHUNK, len(indices), CHUNK)))
        return 100 * float(np.concatenate([columns[score(b.images).argmax(1)] == b.labels for b in batches]).mean())

    return validate
