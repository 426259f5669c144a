"""What a result must say about itself: its scenario, its overlap with training, and its caveats."""

from typing import Any

import numpy as np

from palmaug.errors import counted
from palmaug.evaluation.trained import Training, trained_among
from palmaug.evaluation.trials import DISJOINT_PALMS, WHOLE_SET, Trial
from palmaug.splits.overlap import overlap


def statements(trial: Trial, training: Training | None) -> dict[str, Any]:
    """These fields of an `Evaluation`. `training` is None for a model that palmaug did not train."""
    manifest, split = trial.data.manifest, trial.data.split
    tested = [manifest.sources[photo] for photo in trial.tested.sources]
    palms = len(np.unique(trial.tested.palms))
    trained_photos = trained_palms = None
    has_split = trial.protocol != WHOLE_SET and trial.data.part != "train"
    caveats = [overlap(manifest, split, trial.data.part or "test").caveat] if split and has_split else []
    if training and training.photos is not None:
        trained_photos, trained_palms = trained_among(tested, manifest.sources, training.photos)
        expected = training.own_split and trial.protocol not in DISJOINT_PALMS and not trained_photos
        if trained_palms and not expected and not (training.own_split and trial.protocol == "paper"):
            caveats.append(
                f"the run was trained on {trained_palms:,} of the {palms:,} tested palms, "
                f"and on {trained_photos:,} of the {len(tested):,} tested photos"
            )
    elif training:
        caveats.append("the run's own set is gone, so its overlap with these photos is unknown; give it with --set")
    elif trial.data.part == "train":
        caveats.append("these are the split's training photos")

    if absent := manifest.absent:
        caveats.append(f"this copy of the set lacks {counted(absent, 'photo')}, so the result is not the whole set's")
    if training and training.absent and training.fingerprint != manifest.fingerprint:
        caveats.append(f"the run was trained on a copy of its set that lacked {counted(training.absent, 'photo')}")
    if tested[0].synthetic:
        caveats.append("the tested palms are generated, so the result says nothing about real palms")
    return {
        "scenario": _scenario(trial, training, palms, trained_palms),
        "trained_photos": trained_photos,
        "trained_palms": trained_palms,
        "caveat": "; ".join(filter(None, caveats)) or None,
    }


def _scenario(trial: Trial, training: Training | None, palms: int, trained_palms: int | None) -> str:
    if training and not trained_palms and training.fingerprint != trial.data.manifest.fingerprint:
        return "across databases"
    if trained_palms is None:  # then only the split can tell
        if trial.protocol == WHOLE_SET:
            return "all pairs"
        trained_palms = palms if trial.training is None else trial.palms_in_training
    return {0: "open set", palms: "closed set"}.get(trained_palms, "partly open set")
