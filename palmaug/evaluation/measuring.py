"""The one evaluation, for any recogniser: identification, verification, and Zhou's tests."""

from typing import Any, Literal

import msgspec
import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, counted
from palmaug.evaluation import metrics
from palmaug.evaluation.images import Images
from palmaug.evaluation.matches import Matches
from palmaug.evaluation.ranks import Ranks
from palmaug.evaluation.recognisers import Recogniser
from palmaug.evaluation.results import Evaluation, VariantAccuracy
from palmaug.evaluation.statements import statements
from palmaug.evaluation.trials import WHOLE_SET, Trial
from palmaug.evaluation.unseen import unseen_recipe
from palmaug.progress import Progress
from palmaug.recipe.recipes import Border, Count
from palmaug.store.manifest import digest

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
