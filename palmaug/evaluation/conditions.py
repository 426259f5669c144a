"""What was tested on what: in words for a table's labels, and as digests that tell which results are repeats."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from palmaug.data.dataset import CLASS_COUNTS_OPENED, Dataset
from palmaug.errors import counted
from palmaug.evaluation.protocol import WHOLE_SET, Experiment, ImageList
from palmaug.evaluation.recognisers import Recogniser
from palmaug.evaluation.results import Setup
from palmaug.splits.split_files import DEFAULT, Split, read_split, split_names
from palmaug.store.manifest import digest

MAX_LISTED_LABELS = 4


def fields(
    recogniser: Recogniser,
    experiment: Experiment,
    figures: dict[str, Any],
    name: str | None,
    seed: int | None,
    part: str | None,
) -> dict[str, Any]:
    """These fields of an `Evaluation`. `name`, `seed` and `part` are the caller's."""
    data, training, gallery = experiment.data, recogniser.training, experiment.gallery
    split = None if experiment.protocol == WHOLE_SET else data.split
    ranked_variants = bool(figures.get("families", {}).keys() - {"original"})
    variants = ranked_variants and experiment.variants_named
    sample = figures["images"] if figures.get("sampled_from") else None
    given_gallery, pair_list = experiment.gallery_from == "caller", experiment.pair_list
    test = [
        _identity(data, split),
        variants and (data.recipe.variants, data.recipe.roi.border, _variant_choices(data)),
        sample,
        given_gallery and _identity(gallery.data, gallery.data.split if gallery.data.part else None),
        pair_list and digest(pair_list.sources.tobytes()),
    ]
    setup = Setup(
        method=None if recogniser.method is None else _digest(recogniser.method),
        input=_digest(data.size, training and (training.fingerprint, _kind(training.split), training.first_palms)),
        test=_digest(*test),
    )
    # Of a user's model, only a stated name tells which results are repeats.
    whose = name if name is not None or setup.method else (recogniser.name, figures.get("cmc"), figures.get("d_prime"))
    folds = [each.fold[0] for each in (training and training.split, split) if each and each.fold]
    conditions = [
        *_selection(data),
        *([data.recipe.name, *_variant_choices(data)] if variants else []),
        *([f"a sample of {sample:,}"] if sample else []),
        *([f"gallery {_gallery(gallery, data)}"] if given_gallery else []),
        *([f"pairs in {pair_list.file.name}"] if pair_list else []),
    ]
    return {
        "name": recogniser.name if name is None else str(name),
        "model": recogniser.model,
        "run": str(training.run) if training else None,
        "seed": training.seed if training else seed,
        "fold": folds[-1] if folds else None,
        "draw": split and _digest(split.seed if split.protocol == "paper" else (split.train, split.val, split.test)),
        "setup": setup,
        "group": _digest(setup, whose),
        "set": str(data.path.resolve()),
        "gallery_set": str(gallery.data.path.resolve()),
        "split": training.split.name if training and training.own_split else split and split.name,
        "protocol": experiment.protocol,
        "part": (data.part or part or "test") if split else None,
        "recipe": data.recipe.name if ranked_variants or len(data.variants) == 1 else "originals",
        "conditions": conditions,
    }


def _digest(*values: object) -> str:
    return digest(repr(values).encode())


def _identity(data: Dataset, split: Split | None) -> object:
    """The same on any machine, and for each fold or seed of a split."""
    return data.manifest.fingerprint, split and _kind(split), data.part, _labels(data), _selection(data)


def _kind(split: Split) -> object:
    """Where no draw decides the parts, only their members tell two splits apart."""
    members = (split.test, split.unused) if split.protocol == "given" else None
    return split.protocol, split.rule, split.fold and split.fold[1], members


def _labels(data: Dataset) -> list[int] | None:
    if data.options.palms is None:
        return None
    chosen = np.array(data.options.palms)
    return (np.flatnonzero(chosen) if chosen.dtype == bool else np.unique(chosen)).tolist()


def _selection(data: Dataset) -> list[str]:
    words = [f"{field} {_joined(values)}" for field, values in sorted((data.options.select or {}).items())]  # type: ignore[arg-type]
    if not (labels := _labels(data)):
        return words
    if labels == list(range(labels[0], labels[-1] + 1)):
        return [f"palms {labels[0]}–{labels[-1]}", *words]
    return [f"palms {_joined(labels)}" if len(labels) <= MAX_LISTED_LABELS else counted(len(labels), "palm"), *words]


def _variant_choices(data: Dataset) -> list[str]:
    options = data.options
    bounds = [f"{name} {low:g} to {high:g}" for name, (low, high) in (options.where or {}).items()]
    families = [_joined(sorted(options.families))] if options.families else []
    return [*families, *sorted(bounds), *(f"without {step}" for step in sorted(options.without))]


def _gallery(gallery: ImageList, tested: Dataset) -> str:
    data = gallery.data
    other_set = None if data.path.samefile(tested.path) else data.path.name
    words = [other_set, data.part if other_set or data.part != tested.part else None, *_selection(data)]
    return " ".join(filter(None, words)) or data.path.name


def _joined(values: Iterable[object]) -> str:
    return "+".join(map(str, values))


def numbers_of_classes(data: Dataset) -> set[int]:
    """How many classes a network may have been trained on: in this process, or on this set or its train part."""
    manifest = data.manifest
    split = data.split or (read_split(data.path, manifest, DEFAULT) if DEFAULT in split_names(data.path) else None)
    parts = ([manifest.sources[k] for k in photos] for photos in (manifest.photos, split.train if split else ()))
    real = {len({source.palm for source in sources if not source.synthetic}) for sources in parts}
    generated = manifest.recipe.synthetic.palms + manifest.recipe.synthetic.remixed
    return CLASS_COUNTS_OPENED | real | {palms + generated for palms in real}
