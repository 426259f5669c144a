"""`evaluate`: from a run, a function, a module or a file to the one evaluation in `palmaug.evaluation`."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError
from palmaug.evaluation import recognisers, vector_files
from palmaug.evaluation.measuring import Options, measure
from palmaug.evaluation.recognisers import Classifier, Recogniser
from palmaug.evaluation.results import Evaluation
from palmaug.evaluation.trained import Training
from palmaug.evaluation.trials import names_variants, open_tested, variants_only
from palmaug.learn.model import Matcher
from palmaug.learn.run import SPLIT, Run, open_run
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Border, Recipe
from palmaug.system.files import StrPath, checked

NO_SET = "say which set to test on, with `on` (--on SET); without it, only a run can be tested, on its own split"


def evaluate(
    run: StrPath | Run | Callable[[Any], Any],
    recipe: StrPath | Recipe | None = None,
    *,
    on: StrPath | Dataset | None = None,
    split: StrPath | None = None,
    part: Literal["val", "test"] | None = None,
    transform: Callable[[Any], Any] | None = None,
    name: str | None = None,
    set: StrPath | None = None,
    sample: int | None = None,
    zhou: bool | None = None,
    border: Border = "photo",
    pairs: bool = True,
    progress: Progress = silent,
) -> Evaluation:
    """Measure any recogniser: rank-1 and CMC, and EER, TAR and d' over all pairs. It writes nothing.

    Parameters
    ----------
    run : path, Run, function or torch.nn.Module
        A run, or an `.npz` file with the arrays `paths` and `vectors`. Or what turns uint8 images into vectors, which
        are compared by cosine: a function gets NumPy batches (n, size, size[, 3]), and a module gets tensors
        (n, 1 or 3, size, size) on its own device, in evaluation mode and without gradients.
    recipe : name, path or Recipe, optional
        Test on its variants. Otherwise pairs are of unaugmented ROIs, and with `on` so is rank-1.
    on : path or Dataset, optional
        A set, or any selection from `palmaug.open`. Without it, a run is tested on its own split.
    split, part : str, optional
        With either, test that part ("test" unless given, or "val") of that split ("default" unless given) of `on`.
        `part` also applies to a run's own split.
    transform : function, optional
        For a module: applied to each image, as by `Loader`, such as `lambda image: image.float() / 255`.
    name : str, optional
        For tables and plots.
    set : path, optional
        Where a run's own set is now, if it has moved.
    sample : int, optional
        Test only so many of the images, drawn at random, and every original.
    zhou, border : bool, {"photo", "mirror", "black"}
        Add Zhou's tests at new angles and noise levels (by default, where variants are tested), and what their turns
        bring into view.
    pairs : bool
        False leaves out the pairs, and with them the EER.
    progress : function of (stage, done, total)

    Returns
    -------
    Evaluation
        Its rates are per cent. It states its protocol, its counts and any overlap with training.

    Examples
    --------
    >>> result = palmaug.evaluate(lambda images: images.reshape(len(images), -1), on="shards")
    >>> result.pairs, 0 <= result.eer <= 100
    (496, True)
    """
    options = checked(
        {"part": part, "sample": sample, "zhou": zhou, "border": border, "pairs": pairs}, Options, "option"
    )
    if not (isinstance(run, str | os.PathLike | Run) or callable(run)):
        raise PalmaugError(f"evaluate takes a run, a function, a module or an .npz file, not a {type(run).__name__}")
    if transform and not callable(run):
        raise PalmaugError("`transform` is for a PyTorch module; a run and a file of vectors take none")
    if on is None and split is not None:
        raise PalmaugError(NO_SET)
    data = None if on is None else open_tested(on, split, part, recipe)
    if isinstance(run, Run) or not (callable(run) or _is_vectors(Path(run))):
        run = open_run(run)
        data = _own_data(run, set, part or "test", recipe) if data is None else data
        recogniser = _of_run(run, data, set, own_split=on is None)
    elif data is None:
        raise PalmaugError(NO_SET)
    elif callable(run):
        recogniser = recognisers.of_function(run, transform)
    else:
        recogniser = vector_files.of_file(Path(run), data.manifest)
    if name is not None:  # a run says how it was made; of other models, only the name tells which belong together
        recogniser = dataclasses.replace(recogniser, name=str(name), configuration=recogniser.configuration or name)
    named = recipe is not None or (on is not None and names_variants(data))
    return measure(recogniser, data, options, progress, ranked=named or on is None, paired=named)


def _is_vectors(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and not path.is_dir()


def _own_data(run: Run, set: StrPath | None, part: str, recipe: StrPath | Recipe | None) -> Dataset:
    plan, inside = run.plan, True
    if plan.protocol == "paper":
        # That split holds out some of the variants that were trained on. Of any others, every photo is in every part.
        recipe = recipe or plan.recipe
        inside = variants_only(recipe).variants == plan.recipe.variants
    palms = range(plan.first_palms) if plan.first_palms else None
    shown = None if recipe is None else variants_only(recipe)
    return Dataset(run.find_set(set), run.folder / SPLIT, part if inside else None, palms=palms, recipe=shown)


def _of_run(run: Run, data: Dataset, set: StrPath | None, own_split: bool) -> Recogniser:
    from joblib import cpu_count

    plan, model = run.plan, run.model()
    own_set = plan.fingerprint == data.manifest.fingerprint
    try:
        photos = run.trained_on(data.path if own_set else set)
    except PalmaugError:  # a run of format 1 needs its set for that
        if set is not None:
            raise
        photos = None
    matcher = model if isinstance(model, Matcher) else None
    knows_labels = own_split or (own_set and matcher is None)
    return Recogniser(
        name=str(run.folder),
        model=plan.model,
        embed=(lambda images: matcher.embed(recognisers.scaled(images.pixels(), plan.size))) if matcher else None,
        compare=matcher.compare if matcher else recognisers.dot_products,
        threads=cpu_count(),
        classifier=Classifier(lambda some: model.scores(some.pixels()), np.array(plan.labels))
        if knows_labels
        else None,
        run=str(run.folder),
        training=Training(plan.fingerprint, photos, plan.absent, plan.split if own_split else None),
        configuration=(plan.settings, plan.recipe, plan.fingerprint, plan.first_palms),
        notes=(f"the set's ROIs were scaled from {data.size} to the run's {plan.size} pixels",)
        * (data.size != plan.size),
    )
