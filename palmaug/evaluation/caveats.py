"""What a result must say about itself: its overlap with training, the photos that gave no ROI, and its caveats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from palmaug.errors import counted
from palmaug.evaluation.protocol import DISJOINT_PALMS, WHOLE_SET, Experiment, ImageList
from palmaug.recipe.recipes import Roi
from palmaug.sources.source import DUPLICATE, TWO_PALMS, Source, by_reason
from palmaug.splits.overlap import crops_of, overlap, overlap_of, shared_palms
from palmaug.splits.split_files import DEFAULT, Split, read_split, split_names
from palmaug.store.manifest import read_manifest

# Why a photo that reached the finder may be skipped, where the finder is not the cause.
OTHER_CAUSES = ("unreadable", "too large", "camera raw", "unknown hand", DUPLICATE, TWO_PALMS)


class KnownPhoto(Protocol):
    """A photo of a palm that a run was trained on."""

    @property
    def digests(self) -> set[str]: ...
    @property
    def trained(self) -> bool: ...  # False if the photo itself was held out


@dataclass(frozen=True)
class Training:
    """What a run learnt from."""

    run: Path
    seed: int
    split: Split
    own_split: bool  # whether that split is the one that is tested
    fingerprint: str  # of the set
    set: Path | None  # None if it is gone
    first_palms: int | None  # if it kept to so many of the set's
    palms: Sequence[str]
    photos: Sequence[KnownPhoto] | None  # None if they are no longer known
    absent: int  # photos of the whole set that this copy lacked
    roi: Roi


class Trained(NamedTuple):
    """Of the tested photos and palms, those that a run was trained on."""

    photos: int
    palms: int
    same_database: bool | None  # whether the two sets share any palm; None where the pictures could not be asked


def trained_among(tested: ImageList, training: Training) -> Trained | None:
    """Digests find the same photos, and the pictures other photos of the same palms. Names prove nothing."""
    if training.photos is None:
        return None
    manifest, photos = tested.data.manifest, tested.sources.tolist()

    def matching(known: Sequence[KnownPhoto]) -> list[int]:
        digests = {digest for photo in known for digest in photo.digests}
        return [k for k, source in enumerate(manifest.sources) if source.ok and digests & source.digests]

    leaked = overlap_of(tested.data.sources, matching([each for each in training.photos if each.trained]), photos)
    palms = {manifest.sources[k].palm for k in matching(training.photos)}
    tested_palms = {source.palm for source in tested.photos()}
    same_database = True if palms or training.fingerprint == manifest.fingerprint else None
    if not training.palms:
        same_database = bool(same_database)
    elif training.set and training.fingerprint != manifest.fingerprint and tested_palms - palms:
        own = crops_of(training.set, read_manifest(training.set))
        shared = shared_palms(own, crops_of(tested.data.path, manifest, photos))
        palms |= {here for there, here in shared if there in training.palms}
        same_database = bool(same_database or shared)
    return Trained(leaked.leaked_photos, len(palms & tested_palms), same_database)


def scenario(experiment: Experiment, training: Training | None, trained: Trained | None) -> str:
    data, palms = experiment.data, _palms(experiment)
    if training and (trained is None or trained.same_database is None):
        return "overlap unknown"
    if trained and not trained.same_database:
        return "across databases"
    if trained:
        shared = trained.palms
    elif experiment.protocol == WHOLE_SET or data.split is None:
        return "all pairs"
    elif experiment.protocol == "paper":
        shared = palms
    else:
        shared = _palms_in_train(experiment, data.split)
    return {0: "open set", palms: "closed set"}.get(shared, "partly open set")


def about_the_data(experiment: Experiment) -> Iterator[str]:
    data, tested, gallery = experiment.data, experiment.tested, experiment.gallery
    if data.part == "train":
        yield "these are the split's training photos"
    elif data.split and experiment.protocol != WHOLE_SET:
        yield from filter(None, [overlap(data.manifest, data.split, data.part or "test").caveat])
    if absent := data.manifest.absent:
        yield f"this copy of the set lacks {counted(absent, 'photo')}, so the result is not the whole set's"
    if gallery.roster is not tested.roster and (absent := gallery.data.manifest.absent):
        yield f"this copy of the gallery's set lacks {counted(absent, 'photo')}"
    if (listed := experiment.pair_list) and listed.left_out:
        total = listed.left_out + len(listed.sources)
        yield f"{listed.left_out:,} of the {total:,} listed pairs are left out, as the set has no ROI of a photo"
    names = {source.palm: source.twin_of or source.palm for side in (tested, gallery) for source in side.photos()}
    if twins := len(names) - len(set(names.values())):
        yield f"the build found {counted(twins, 'palm')} under a second name, so some impostor pairs are of one palm"
    if tested.photos()[0].synthetic:
        yield "the tested palms are generated, so the result says nothing about real palms"
    yield from _other_ways_up(gallery.data.manifest.recipe.roi, "the gallery's set", experiment)


def about_own_model(experiment: Experiment) -> Iterator[str]:
    """Nothing tells what a user's model trained on, but a set that is split by palms was split to be trained on."""
    data = experiment.data
    if experiment.protocol == WHOLE_SET and (data.split or DEFAULT in split_names(data.path)):
        split = data.split or read_split(data.path, data.manifest, DEFAULT)
        if overlap(data.manifest, split).open_set and (shared := _palms_in_train(experiment, split)):
            yield (
                f"{shared:,} of the {_palms(experiment):,} tested palms are in the train part of the split "
                f'{split.name}; if the model trained on that, test with part="test"'
            )


def about_run(experiment: Experiment, training: Training, trained: Trained | None) -> Iterator[str]:
    if trained is None or (training.set is None and training.palms and trained.palms < _palms(experiment)):
        yield "the run's own set is gone, so its overlap with these palms is unknown; give it with --set"
    if trained and trained.palms and not (training.own_split and _is_meant(trained, experiment.protocol)):
        photos = f", and on {trained.photos:,} of the {len(experiment.tested):,} tested photos" * bool(trained.photos)
        yield f"the run was trained on {trained.palms:,} of the {_palms(experiment):,} tested palms{photos}"
    if training.absent and training.fingerprint != experiment.data.manifest.fingerprint:
        yield f"the run was trained on a copy of its set that lacked {counted(training.absent, 'photo')}"
    yield from _other_ways_up(training.roi, "the run's set", experiment)


def _is_meant(trained: Trained, protocol: str) -> bool:
    """A closed split shares its palms by design, and the paper's has its own caveat."""
    return protocol == "paper" or (protocol not in DISJOINT_PALMS and not trained.photos)


def _other_ways_up(other: Roi, whose: str, experiment: Experiment) -> Iterator[str]:
    """Nothing is turned back, since a set may have been turned just to bring it into line."""
    for option in ("turn", "mirror"):
        there, here = (str(getattr(roi, option)).lower() for roi in (other, experiment.data.manifest.recipe.roi))
        if there != here:
            yield f"{whose} was built with --{option} {there} and the tested set with {here}, so ROIs may not align"


def _palms_in_train(experiment: Experiment, split: Split) -> int:
    return overlap_of(experiment.data.sources, split.train, experiment.tested.sources.tolist()).trained_palms


def _palms(experiment: Experiment) -> int:
    return len(set(experiment.tested.palms.tolist()))


def acquisition(experiment: Experiment) -> tuple[int, int]:
    """Of the tested palms' photos, how many the finder refused and how many it was given.

    A palm that has no ROI at all counts too, unless only some palms were chosen for the test.
    """
    data, tested = experiment.data, {source.palm for source in experiment.tested.photos()}
    every_palm = data.options.palms is None and experiment.protocol not in DISJOINT_PALMS
    refused, cropped = set(), set()
    for side in (experiment.tested, experiment.gallery):
        selected = [source for source in side.roster.sources if side.data.options.selects(source)]
        with_roi = {source.palm for source in selected if source.ok}
        own = [source for source in selected if source.palm in tested or (every_palm and source.palm not in with_roi)]
        refused |= {(side.roster, each.path) for each in _refused(own)}
        cropped |= {(side.roster, each.path) for each in own if each.status != "skipped"}
    return len(refused), len(refused) + len(cropped)


def palms_without_roi(experiment: Experiment) -> int:
    """How many the finder refused altogether, where `acquisition` cannot count them since they lie in no part."""
    if experiment.protocol not in DISJOINT_PALMS:
        return 0
    sources = experiment.tested.roster.sources
    return len({source.palm for source in _refused(sources)} - {source.palm for source in sources if source.ok})


def _refused(sources: Sequence[Source]) -> list[Source]:
    """By the finder. Only a photo that reached it has a shard."""
    skipped = by_reason([source for source in sources if source.status == "skipped" and source.shard is not None])
    return [source for kind, own in skipped.items() if kind not in OTHER_CAUSES for source in own]


def findings(experiment: Experiment) -> int:
    """How many of the compared photos the build took for misfiled or badly cropped."""
    sides = experiment.tested, experiment.gallery
    return len({(side.roster, photo.path) for side in sides for photo in side.photos() if photo.finding})
