"""`evaluate`: the one evaluation, for any recogniser."""

import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, counted
from palmaug.evaluation import metrics, recognisers, vector_files
from palmaug.evaluation.caveats import Training, statements
from palmaug.evaluation.pairs import Pairs, Templates
from palmaug.evaluation.protocol import (
    DISJOINT_PALMS,
    WHOLE_SET,
    Images,
    Trial,
    names_variants,
    open_tested,
    variants_only,
)
from palmaug.evaluation.ranks import Ranks, nearest, rank
from palmaug.evaluation.recognisers import Classifier, Recogniser
from palmaug.evaluation.results import Evaluation, VariantAccuracy
from palmaug.evaluation.zhou_tests import unseen_recipe
from palmaug.learn.model import Matcher
from palmaug.learn.run import SPLIT, Run, open_run
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Border, Count, Recipe
from palmaug.store.manifest import digest
from palmaug.system.files import StrPath, checked

ZHOU_PHOTOS = 400  # at most, for Zhou's tests; the paper's error rates are eightieths
# Variants multiply the pairs by hundreds, and their templates must all be in memory.
MAX_VARIANT_PAIRS, MAX_PAIRED_VARIANTS = 100_000_000, 100_000


class Options(msgspec.Struct, frozen=True):
    """Those of `palmaug.evaluate`."""

    part: Literal["val", "test"] | None
    sample: Count | None
    zhou: bool | None
    border: Border
    pairs: bool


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


class Matches:
    def __init__(self, recogniser: Recogniser, trial: Trial, progress: Progress) -> None:
        self.recogniser, self.trial, self.progress = recogniser, trial, progress
        self.enrolled = np.empty(0, int)  # the tested photos that serve as the gallery, and so cannot be probes
        self.classifier = self._classifier()

    def probes(self, data: Dataset) -> Images:
        """The images in `data` that identification may be tested on."""
        return Images.of(data, np.setdiff1d(self.trial.tested.sources, self.enrolled))

    def ranks(self, probes: Images, stage: str) -> Ranks:
        return rank(self.classifier, probes, self.progress, stage)

    def pairs(self, variants: Images | None = None) -> tuple[Pairs, str]:
        """The pairs of the tested photos, or of these variants of them; and which pairs those are, in words."""
        probes = self._tested if variants is None else self._templates(variants.by_palm())
        kind = "photo" if variants is None else "image"
        if self._training is None:
            gallery, words = None, f"all unordered pairs of {counted(len(probes), kind)}"
        else:
            gallery = self._training
            words = f"each of {counted(len(probes), f'tested {kind}')} with each of {len(gallery):,} training photos"
        return Pairs(self.recogniser.compare, probes, gallery, self.recogniser.threads), words

    def _classifier(self) -> Classifier:
        """The model's own where it knows the palms; else the nearest template in a gallery."""
        own, trial = self.recogniser.classifier, self.trial
        if own and trial.protocol not in DISJOINT_PALMS and np.isin(trial.tested.palms, own.palms).any():
            return own
        if self.recogniser.embed is None:
            raise PalmaugError(
                f"this tests palms that training never saw, and {self.recogniser.model} can only name those it was "
                "trained on; train a model that gives templates, such as compact, or use a photo or session split"
            )
        gallery = self._training
        if gallery is None:
            self.enrolled = trial.enrolled()
            gallery = self._tested[np.isin(trial.tested.sources, self.enrolled)]
        return Classifier(*nearest(gallery.values, gallery.palms, self._embed_probes, self.recogniser.compare))

    def _embed_probes(self, images: Images) -> np.ndarray:
        assert self.recogniser.embed
        return (
            self.recogniser.embed(images) if images.variants.any() else self._tested.values[self._row[images.sources]]
        )

    @functools.cached_property
    def _tested(self) -> Templates:
        return self._templates(self.trial.tested)

    @functools.cached_property
    def _training(self) -> Templates | None:
        gallery = self.trial.closed_gallery
        return None if gallery is None else self._templates(gallery)

    @functools.cached_property
    def _row(self) -> np.ndarray:
        """By source: its row in `_tested`."""
        rows = np.zeros_like(self.trial.captures)
        rows[self.trial.tested.sources] = np.arange(len(self.trial.tested))
        return rows

    def _templates(self, images: Images) -> Templates:
        assert self.recogniser.embed
        values = images.embedded(self.recogniser.embed, self.progress)
        return Templates(values, images.palms, self.trial.captures[images.sources])


def measure(
    recogniser: Recogniser, data: Dataset, options: Options, progress: Progress, *, ranked: bool, paired: bool
) -> Evaluation:
    """Test on the photos of `data`. Its variants count in rank-1 if `ranked`, and in the pairs if `paired`."""
    trial, notes = Trial.of(data), list(recogniser.notes)
    matches = Matches(recogniser, trial, progress)
    originals = data.reopened(families=["original"], where=None)
    every = matches.probes(data if ranked else originals)
    if not len(every) or len(matches.classifier.palms) < 2:
        raise PalmaugError(f"{data!r} is too small to test on: it needs two palms, one of them with two captures")
    has_variants = bool(every.variants.any())
    ranks = matches.ranks(every.sample(options.sample), "test")
    plain: Ranks | None = ranks
    if has_variants or len(ranks.probes) < len(every):
        plain = matches.ranks(probes, "originals") if len(probes := matches.probes(originals)) else None
    if strangers := len(np.setdiff1d(every.palms, matches.classifier.palms)):
        notes.append(f"the gallery lacks {counted(strangers, 'tested palm')}, whose images count as misses")

    verification = {}
    if recogniser.embed is None:
        notes.append(f"{recogniser.model} names palms and cannot score a pair of photos, so it has no EER")
    elif options.pairs:
        variants = Images.of(data, trial.tested.sources).sample(options.sample) if paired and has_variants else None
        verification = _verification(matches, variants, notes)
    zhou = has_variants if options.zhou is None else options.zhou
    overall, split = ranks.accuracy(), None if trial.protocol == WHOLE_SET else data.split
    families = {"original": overall if plain is ranks else plain.accuracy()} if plain else {}
    recipe = data.recipe.name if has_variants or len(data.variants) == 1 else "originals"
    sizes = split and (split.rule.train, split.rule.val, split.rule.test, split.rule.first)
    setup = recogniser.model, recogniser.configuration, data.manifest.fingerprint, trial.protocol, sizes, data.part
    return Evaluation(
        name=recogniser.name,
        model=recogniser.model,
        run=recogniser.run,
        group=digest(repr((setup, recipe, paired, data.options.palms)).encode()),
        set=str(data.path.resolve()),
        split=(recogniser.training and recogniser.training.own_split) or (split.name if split else None),
        protocol=trial.protocol,
        part=(data.part or options.part or "test") if split else None,
        recipe=recipe,
        **statements(trial, recogniser.training),
        palms=len(np.unique(ranks.probes.palms)),
        gallery_palms=ranks.gallery_palms,
        enrolled=len(matches.enrolled),
        sampled_from=len(every) if len(ranks.probes) < len(every) else None,
        **msgspec.structs.asdict(overall),
        cmc=ranks.cmc(),
        accuracy_originals=families["original"].accuracy if plain else None,
        **verification,
        families=families | ranks.by_family(),
        zhou=_zhou_tests(matches, options.border, notes) if zhou else [],
        variants=ranks.by_variant(),
        notes=notes,
    )


def _verification(matches: Matches, variants: Images | None, notes: list[str]) -> dict[str, Any]:
    """The figures of the pairs of `variants` if there are not too many, and else of the photos."""
    of_photos = _pair_figures(matches, None)
    if not of_photos:
        notes.append("there is no pair of two captures of one palm, so there is no EER")
        return {}
    of_photos["eer_originals"] = of_photos["eer"]
    if variants is None:
        return of_photos
    gallery = matches.trial.closed_gallery
    pairs = len(variants) * (len(variants) // 2 if gallery is None else len(gallery))
    if pairs > MAX_VARIANT_PAIRS or len(variants) > MAX_PAIRED_VARIANTS:
        notes.append(f"{len(variants):,} variants are too many to pair, so the pairs are of photos; try --sample")
        return of_photos
    of_variants = _pair_figures(matches, variants)
    return of_photos | of_variants | {"pairs_of_variants": bool(of_variants)}


def _pair_figures(matches: Matches, variants: Images | None) -> dict[str, Any]:
    pairs, words = matches.pairs(variants)
    counts = pairs.count(matches.progress)
    return {"pairing": f"{words}, but none within one capture", **metrics.figures(*counts)} if counts else {}


def _zhou_tests(matches: Matches, border: Border, notes: list[str]) -> list[VariantAccuracy]:
    trial = matches.trial
    data = trial.tested.data.reopened(families=None, recipe=unseen_recipe(border))
    if border == "photo" and not data.manifest.margin:
        notes.append("the set holds no surroundings of its ROIs, so Zhou's turns bring a mirrored border into view")
    probes = matches.probes(data)
    rows = np.arange(len(probes)).reshape(-1, len(data.variants))[:, 1:]  # a photo a row, less its original
    rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:ZHOU_PHOTOS])]
    return matches.ranks(probes[rows.ravel()], "Zhou's tests").by_variant()
