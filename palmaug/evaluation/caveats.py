"""What a result must say about itself: its scenario, its overlap with training, and its caveats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from palmaug.errors import counted
from palmaug.evaluation.protocol import DISJOINT_PALMS, WHOLE_SET, Trial
from palmaug.sources.source import Source
from palmaug.splits.overlap import overlap


class KnownPhoto(Protocol):
    """A photo of a palm that a model was trained on."""

    @property
    def sha256(self) -> str: ...
    @property
    def roi_digest(self) -> str: ...
    @property
    def trained(self) -> bool: ...  # False if the photo itself was held out


@dataclass(frozen=True)
class Training:
    fingerprint: str  # of the set
    photos: Sequence[KnownPhoto] | None  # None if they are no longer known
    absent: int  # photos of the whole set that this copy lacked
    own_split: str | None  # its name, if the test is on the split that it was trained on


class Shared(NamedTuple):
    photos: int  # of the tested ones, those that were trained on
    palms: int  # likewise
    database: bool  # any palm of their set was trained on, tested or not


def trained_among(tested: Sequence[Source], every: Sequence[Source], known: Sequence[KnownPhoto]) -> Shared:
    """`every` is all sources of the set that the `tested` photos lie in."""

    def matching(photos: Sequence[KnownPhoto]) -> list[Source]:
        digests = {digest for photo in photos for digest in (photo.sha256, photo.roi_digest)}
        return [source for source in every if source.sha256 in digests or source.roi_digest in digests]

    originals = {source.copy_of or source.path for source in matching([photo for photo in known if photo.trained])}
    photos = sum((source.copy_of or source.path) in originals for source in tested)
    palms = {source.palm for source in matching(known)}
    return Shared(photos, len(palms & {source.palm for source in tested}), bool(palms))


def statements(trial: Trial, training: Training | None) -> dict[str, Any]:
    """These fields of an `Evaluation`. `training` is None for a model that palmaug did not train."""
    sources, shared = trial.data.manifest.sources, None
    if training and training.photos is not None:
        shared = trained_among([sources[photo] for photo in trial.tested.sources], sources, training.photos)
    caveats = [*_about_the_data(trial), *(_about_the_run(trial, training, shared) if training else [])]
    return {
        "scenario": _scenario(trial, training, shared),
        "trained_photos": shared.photos if shared else None,
        "trained_palms": shared.palms if shared else None,
        "caveat": "; ".join(caveats) or None,
    }


def _about_the_data(trial: Trial) -> Iterator[str]:
    manifest, split, part = trial.data.manifest, trial.data.split, trial.data.part
    if part == "train":
        yield "these are the split's training photos"
    elif split and trial.protocol != WHOLE_SET and (caveat := overlap(manifest, split, part or "test").caveat):
        yield caveat
    if manifest.absent:
        yield f"this copy of the set lacks {counted(manifest.absent, 'photo')}, so the result is not the whole set's"
    if manifest.sources[trial.tested.sources[0]].synthetic:
        yield "the tested palms are generated, so the result says nothing about real palms"


def _about_the_run(trial: Trial, training: Training, shared: Shared | None) -> Iterator[str]:
    if shared is None:
        yield "the run's own set is gone, so its overlap with these photos is unknown; give it with --set"
    elif shared.palms and not (training.own_split and _is_meant(shared, trial.protocol)):
        yield (
            f"the run was trained on {shared.palms:,} of the {_palms(trial):,} tested palms, "
            f"and on {shared.photos:,} of the {len(trial.tested):,} tested photos"
        )
    if training.absent and training.fingerprint != trial.data.manifest.fingerprint:
        yield f"the run was trained on a copy of its set that lacked {counted(training.absent, 'photo')}"


def _is_meant(shared: Shared, protocol: str) -> bool:
    """A closed split shares its palms by design, and the paper's has its own caveat."""
    return protocol == "paper" or (protocol not in DISJOINT_PALMS and not shared.photos)


def _scenario(trial: Trial, training: Training | None, shared: Shared | None) -> str:
    other_set = training and training.fingerprint != trial.data.manifest.fingerprint
    if other_set and not (shared and shared.database):
        return "across databases"
    if shared is None and trial.protocol == WHOLE_SET:
        return "all pairs"
    trained = shared.palms if shared else trial.palms_in_training
    if trial.training is None and shared is None:  # the train part itself, or the paper's split
        return "closed set"
    return {0: "open set", _palms(trial): "closed set"}.get(trained, "partly open set")


def _palms(trial: Trial) -> int:
    return len(np.unique(trial.tested.palms))
