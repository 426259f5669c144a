"""`evaluate`: the one evaluation, for any recogniser."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.data.options import Select
from palmaug.errors import PalmaugError, counted
from palmaug.evaluation import caveats, conditions, files, metrics
from palmaug.evaluation.counting import Counts
from palmaug.evaluation.pairs import AllPairs, ListedPairs, PairCounts, Templates
from palmaug.evaluation.protocol import (
    BATCH_IMAGES,
    DISJOINT_PALMS,
    Experiment,
    Gallery,
    ImageList,
    PairList,
    names_variants,
    open_one,
    variants_only,
)
from palmaug.evaluation.ranks import Classifier, Ranks, nearest_template, rank
from palmaug.evaluation.recognisers import Function, Recogniser, of_function
from palmaug.evaluation.results import Evaluation, ScoredPair, VariantAccuracy, WorstPairs
from palmaug.evaluation.zhou_tests import unseen_recipe
from palmaug.learn import tested as runs
from palmaug.learn.run import Run
from palmaug.progress import Progress, silent
from palmaug.recipe.recipes import Border, Count, Recipe, Seed
from palmaug.system.files import StrPath, checked

ZHOU_PHOTOS = 400  # at most, for Zhou's tests; the paper's error rates are eightieths
# Variants multiply the pairs by hundreds, and their templates must all be in memory.
MAX_VARIANT_PAIRS, MAX_PAIRED_VARIANTS = 100_000_000, 100_000
NO_SET = "say which set to test on, with `on` (--on SET); without it, only a run can be tested, on its own split"


class EvaluateOptions(msgspec.Struct, frozen=True):
    """Those of `evaluate`'s arguments that are plain values."""

    part: Literal["val", "test"] | None
    seed: Seed | None
    batch_size: Count
    sample: Count | None
    zhou: bool | None
    border: Border
    pairs: bool


def evaluate(
    run: StrPath | Run | Function,
    recipe: StrPath | Recipe | None = None,
    *,
    on: StrPath | Dataset | None = None,
    split: StrPath | None = None,
    part: Literal["val", "test"] | None = None,
    select: Select | None = None,
    gallery: Gallery | None = None,
    pair_list: StrPath | None = None,
    transform: Function | None = None,
    compare: Function | None = None,
    batch_size: int = BATCH_IMAGES,
    name: str | None = None,
    seed: int | None = None,
    set: StrPath | None = None,
    sample: int | None = None,
    zhou: bool | None = None,
    border: Border = "photo",
    pairs: bool = True,
    progress: Progress = silent,
) -> Evaluation:
    """Measure any recogniser: rank-1, CMC and TPIR, and EER, TAR and d' over all pairs. It writes nothing.

    Parameters
    ----------
    run : path, Run, str, function, torch.nn.Module or Keras model
        A run; an `.npz` file with the arrays `paths` and either `vectors` or `scores`; or a baseline that needs no
        training, "linecode" or "compcode". Or what turns uint8 images into vectors: a function gets NumPy batches
        (n, size, size[, 3]), a module or its method gets tensors (n, 1 or 3, size, size) on its own device and in
        evaluation mode, and a Keras model gets (n, size, size, 1 or 3).
    recipe : name, path or Recipe, optional
        Test on its variants. Otherwise pairs are of unaugmented ROIs, and with `on` so is rank-1.
    on : path or Dataset, optional
        The probes: a set, or any selection from `palmaug.open`. Without it, a run is tested on its own split.
    split, part : str, optional
        With either, test that part ("test" unless given, or "val") of that split ("default" unless given) of `on`.
        `part` also applies to a run's own split.
    select : dict, optional
        Test only these photos, as in `palmaug.open`: {"band": "940"}.
    gallery : path, Dataset or dict, optional
        The photos to enrol, each of which meets each probe. Two sets join by their palms' names. A dict selects
        from the same set and split.
    pair_list : path, optional
        A text file with two paths a line. Only these pairs are scored, so there is no rank-1.
    transform : function, optional
        Applied to each image, as by `Loader`, such as `lambda image: image.float() / 255`. With it, a function gets
        tensors too.
    compare : function, optional
        In place of the cosine: from two batches of codes to their scores, (len(a), len(b)). Higher is more alike.
    batch_size : int
        The most images that the model gets at once.
    name, seed : str, int, optional
        For tables and plots, which average results of one name on one test. A run knows its own seed.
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
    given = {"part": part, "seed": seed, "batch_size": batch_size, "sample": sample}
    options = checked(given | {"zhou": zhou, "border": border, "pairs": pairs}, EvaluateOptions, "option")
    is_file = isinstance(run, str | os.PathLike) and Path(run).suffix.lower() == ".npz" and not Path(run).is_dir()
    if is_file and transform:
        raise PalmaugError("`transform` is for a model that takes images; a file of vectors or scores takes none")
    model = Path(run) if is_file else runs.opened(run, transform, compare)  # type: ignore[arg-type]
    if on is not None:
        part = "test" if split is not None and part is None else part
        data = open_one(on, "on", split=split, part=part, select=select, recipe=recipe and variants_only(recipe))
    elif isinstance(model, Run) and split is None:
        data = runs.own_split(model, set, part or "test", recipe, select)
    else:
        raise PalmaugError(NO_SET)
    experiment = Experiment.of(data, gallery, recipe is not None or (on is not None and names_variants(data)))
    if pair_list is not None:
        experiment = files.with_pair_list(experiment, Path(pair_list))

    if isinstance(model, Run):
        recogniser = runs.of_run(model, data, set, own_split=on is None)
    elif isinstance(model, str):
        recogniser = runs.of_baseline(model, data.size)
    elif isinstance(model, Path):
        recogniser = files.of_file(model, compare, experiment)
    else:
        recogniser = of_function(model, transform, compare, experiment.tested, options.batch_size)
    if gallery is not None or (data.options.select and recogniser.embed):  # its own classifier knows other photos
        recogniser = replace(recogniser, classifier=None)

    measurement = Measurement(recogniser, experiment, options, progress)
    if experiment.pair_list:
        figures = measurement.listed_pairs(experiment.pair_list)
    else:
        figures = measurement.identification(with_variants=experiment.variants_named or on is None)
        figures |= measurement.verification()
    return measurement.result(figures, name)


class Measurement:
    """A recogniser put to an experiment. Each method gives some fields of an `Evaluation`."""

    def __init__(
        self, recogniser: Recogniser, experiment: Experiment, options: EvaluateOptions, progress: Progress
    ) -> None:
        self.recogniser, self.experiment, self.options, self.progress = recogniser, experiment, options, progress
        self.notes = [*recogniser.notes, *experiment.gallery.roster.notes]

    def identification(self, with_variants: bool) -> dict[str, Any]:
        experiment, own = self.experiment, self._own_classifier()
        classifier = own or nearest_template(self._gallery, self._embed_probes, self.recogniser.compare)
        originals = experiment.tested if own else experiment.probes
        plain_data = experiment.data.reopened(families=["original"], where=None)
        every = ImageList.of(experiment.data if with_variants else plain_data, originals.roster, originals.sources)
        drawn = every.sample(self.options.sample)
        ranks = rank(classifier, drawn, self.progress)
        if not len(ranks.mated) or len(classifier.palms) < 2:
            raise PalmaugError(
                f"{experiment.data!r} is too small to test on: the gallery needs two palms, and a probe needs another "
                "capture of its palm there"
            )
        plain = ranks
        if every.variants.any() or len(drawn) < len(every):
            plain = rank(classifier, ImageList.of(plain_data, every.roster, every.sources), self.progress, "originals")
        if alone := len(drawn) - len(ranks.mated) - len(ranks.strangers):
            self.notes.append(f"rank-1 leaves out {counted(alone, 'probe')} with no other capture in the gallery")
        families = {"original": plain.accuracy()} if len(plain.mated) else {}
        zhou = bool(every.variants.any()) if self.options.zhou is None else self.options.zhou
        return {
            **msgspec.structs.asdict(ranks.accuracy()),
            **self._strangers(ranks if experiment.variants_named else plain),
            "palms": len(np.unique(ranks.mated.palms)),
            "gallery_palms": ranks.gallery_palms,
            "enrolled": len(experiment.tested) - len(originals),
            "sampled_from": len(every) if len(drawn) < len(every) else None,
            "cmc": ranks.cmc(),
            "accuracy_originals": families["original"].accuracy if families else None,
            "families": families | ranks.by_family(),
            "variants": ranks.by_variant(),
            "zhou": self._zhou_tests(classifier, originals) if zhou else [],
        }

    def verification(self) -> dict[str, Any]:
        """The figures of the variants' pairs if they were asked for and are not too many, and else of the photos'."""
        experiment = self.experiment
        if self.recogniser.embed is None:
            self.notes.append(
                f"{self.recogniser.model} names palms and cannot score a pair of photos, so it has no EER"
            )
        if self.recogniser.embed is None or not self.options.pairs:
            return {}
        of_photos = self._all_pairs(experiment.tested, self._tested, "photo")
        if not of_photos:
            self.notes.append("there is no pair of two captures of one palm, so there is no EER")
            return {}
        of_photos["eer_originals"] = of_photos["eer"]
        if not experiment.variants_named:
            return of_photos
        images = ImageList.of(experiment.data, experiment.tested.roster, experiment.tested.sources)
        if not images.variants.any():
            return of_photos
        images = images.sample(self.options.sample).by_palm()
        pairs = len(images) * (len(images) // 2 if experiment.gallery_from == "tested" else len(experiment.gallery))
        if pairs > MAX_VARIANT_PAIRS or len(images) > MAX_PAIRED_VARIANTS:
            self.notes.append(
                f"{len(images):,} variants are too many to pair, so the pairs are of photos; try --sample"
            )
            return of_photos
        of_variants = self._all_pairs(images, self._templates(images), "image")
        return of_photos | of_variants | {"pairs_of_variants": bool(of_variants)}

    def listed_pairs(self, pair_list: PairList) -> dict[str, Any]:
        if self.experiment.variants_named or self.options.sample or self.options.zhou or not self.options.pairs:
            raise PalmaugError("a list of pairs is scored as it is; leave out `recipe`, `sample`, `zhou` and `pairs`")
        probes, gallery, file = self.experiment.tested, self.experiment.gallery, pair_list.file
        listed = np.column_stack([probes.rows_of(pair_list.sources[:, 0]), gallery.rows_of(pair_list.sources[:, 1])])
        counts = ListedPairs(self.recogniser.compare, self._tested, self._gallery, listed).count(self.progress)
        if counts is None:
            raise PalmaugError(f"{file} must list a pair of two captures of one palm, and a pair of two palms")
        figures = self._pair_figures(counts, probes, gallery, f"the {counted(len(listed), 'pair')} in {file.name}")
        photos = len({(side.roster, source) for side in (probes, gallery) for source in side.sources.tolist()})
        palms = len(np.union1d(probes.palms, gallery.palms))
        return figures | {"eer_originals": figures["eer"], "palms": palms, "photos": photos, "images": photos}

    def result(self, figures: dict[str, Any], name: str | None) -> Evaluation:
        """The figures, with all that must be said beside them."""
        recogniser, experiment, training = self.recogniser, self.experiment, self.recogniser.training
        trained = caveats.trained_among(experiment.tested, training) if training else None
        said = list(caveats.about_the_data(experiment))
        if training:
            said += caveats.about_run(experiment, training, trained)
        elif recogniser.learns:
            said += caveats.about_own_model(experiment)
        if "eer" in figures and figures["eer_interval"][0] > 50:
            said.append("pairs of one palm score lower than pairs of two; if the scores are distances, negate them")
        refused, given = caveats.acquisition(experiment)
        findings = caveats.findings(experiment)
        return Evaluation(
            **conditions.fields(recogniser, experiment, figures, name, self.options.seed, self.options.part),
            **figures,
            scenario=caveats.scenario(experiment, training, trained),
            trained_photos=trained.photos if trained else None,
            trained_palms=trained.palms if trained else None,
            refused_photos=refused,
            failure_to_acquire=100 * refused / given,
            findings=findings,
            caveat="; ".join(said) or None,
            notes=[*self.notes, *self._closing_notes(figures, findings)],
        )

    def _closing_notes(self, figures: dict[str, Any], findings: int) -> Iterator[str]:
        low, high = figures.get("eer_interval", (None, None))
        if low == 0:
            yield f"there are too few errors to know the EER; the test gives only an upper bound of {high:.3g} %"
        if lost := caveats.palms_without_roi(self.experiment):
            yield f"the finder refused every photo of {counted(lost, 'palm')}, which no part of the split can test"
        if findings:
            yield f"the build doubts the label or crop of {findings:,} of the compared photos; see `palmaug audit`"
        if (length := self.recogniser.vector_length) and length in conditions.numbers_of_classes(self.experiment.data):
            yield (
                f"the vectors have {length:,} numbers, as many as there are training classes; if they are logits, "
                "test the features before the last layer instead"
            )

    def _own_classifier(self) -> Classifier | None:
        """The model's own, where it knows the tested palms."""
        own, experiment = self.recogniser.classifier, self.experiment
        knows = own and experiment.protocol not in DISJOINT_PALMS and np.isin(experiment.tested.palms, own.palms).any()
        return own if knows else None

    def _strangers(self, ranks: Ranks) -> dict[str, Any]:
        tpir, limits = ranks.tpir()
        palms = len(np.unique(ranks.strangers.palms))
        return {"stranger_palms": palms, "strangers": len(ranks.strangers), "tpir": tpir, "tpir_intervals": limits}

    def _zhou_tests(self, classifier: Classifier, originals: ImageList) -> list[VariantAccuracy]:
        data = originals.data.reopened(families=None, recipe=unseen_recipe(self.options.border))
        if self.options.border == "photo" and not data.manifest.margin:
            self.notes.append("the set holds no surroundings of its ROIs, so Zhou's turns show a mirrored border")
        probes = ImageList.of(data, originals.roster, originals.sources[np.isin(originals.palms, classifier.palms)])
        rows = np.arange(len(probes)).reshape(-1, len(data.variants))[:, 1:]  # a photo a row, less its original
        rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:ZHOU_PHOTOS])]
        return rank(classifier, probes[rows.ravel()], self.progress, "Zhou's tests").by_variant()

    def _all_pairs(self, probes: ImageList, templates: Templates, noun: str) -> dict[str, Any]:
        experiment, recogniser = self.experiment, self.recogniser
        if experiment.gallery_from == "tested":
            gallery, enrolled, words = probes, None, f"all unordered pairs of {counted(len(probes), noun)}"
        else:
            gallery, enrolled = experiment.gallery, self._gallery
            kind = "training" if experiment.gallery_from == "training" else "enrolled"
            others = counted(len(gallery), f"{kind} photo")
            words = f"each of {counted(len(probes), f'tested {noun}')} with each of {others}"
        counts = AllPairs(recogniser.compare, templates, enrolled).count(self.progress)
        return self._pair_figures(counts, probes, gallery, words) if counts else {}

    def _pair_figures(self, counts: PairCounts, probes: ImageList, gallery: ImageList, words: str) -> dict[str, Any]:
        def worst(kind: Counts) -> list[ScoredPair]:
            pairs = zip(probes[kind.worst.rows].photos(), gallery[kind.worst.columns].photos(), strict=True)
            paths = [(probe.path, enrolled.path) for probe, enrolled in pairs]
            return list(map(ScoredPair, paths, kind.worst.scores.tolist()))

        return {
            **metrics.verification(counts),
            "pairing": f"{words}, but none within one capture",
            "worst_pairs": WorstPairs(worst(counts.genuine), worst(counts.impostor)),
        }

    @functools.cached_property
    def _tested(self) -> Templates:
        return self._templates(self.experiment.tested)

    @functools.cached_property
    def _gallery(self) -> Templates:
        tested, gallery = self.experiment.tested, self.experiment.gallery
        if gallery.roster is tested.roster and np.isin(gallery.sources, tested.sources).all():
            return self._tested[tested.rows_of(gallery.sources)]
        return self._templates(gallery)

    def _embed_probes(self, images: ImageList) -> np.ndarray:
        """Each unaugmented photo is embedded once, for its ranks and its pairs."""
        if images.variants.any():
            return self._templates(images, silent).values
        return self._tested.values[self.experiment.tested.rows_of(images.sources)]

    def _templates(self, images: ImageList, progress: Progress | None = None) -> Templates:
        if self.recogniser.embed is None:
            raise PalmaugError(
                f"this test enrols palms or pairs photos, and {self.recogniser.model} can only name those it was "
                "trained on; train a model that gives templates, such as compact, or use a photo or session split"
            )
        values = images.embedded(self.recogniser.embed, self.options.batch_size, progress or self.progress)
        return Templates(values, images.palms, images.captures)
