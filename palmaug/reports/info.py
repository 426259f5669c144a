"""A set in a few figures."""

from collections import Counter
from pathlib import Path

import numpy as np
from msgspec import Struct

from palmaug.errors import PalmaugError, counted
from palmaug.sources.source import by_reason
from palmaug.splits.overlap import split_notes
from palmaug.splits.parts import PAPER_TEST_SHARE, sizes
from palmaug.splits.split_files import Split, read_split, split_names
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.store.shard_checks import check_shards
from palmaug.system.files import StrPath


class SplitInfo(Struct, frozen=True):
    """The sizes of a split's parts.

    Attributes
    ----------
    protocol : str
    unit : str
        What `train`, `val` and `test` count: "photos", or under the protocol `paper` "images".
    train, val, test : int
        Generated palms' captures count in `train`.
    notes : list of str
        Which session trains, which palms are not tested, and what leaks, all read from the split's members.
    """

    protocol: str
    unit: str
    train: int
    val: int
    test: int
    notes: list[str]


class Info(Struct, frozen=True, kw_only=True):
    """A set in figures, as `palmaug info --json` prints them.

    Attributes
    ----------
    fingerprint : str
        Names the set's content.
    images, photos, palms : int
        Generated ones included.
    synthetic_photos, synthetic_palms : int
        The generated ones among those.
    skipped, absent : int
        Files that the build left out, and photos of the whole set that this copy lacks.
    reasons : dict
        The skipped files, counted by kind of reason.
    size, colour : int, bool
        An image's side in pixels, and whether it has three channels.
    families : dict
        A photo's images, counted by family.
    recipe, seed, layout, lazy
        How it was built.
    shards, bytes : int
    splits : dict of SplitInfo, by name
    notes : list of str
    """

    fingerprint: str
    images: int
    photos: int
    palms: int
    synthetic_photos: int
    synthetic_palms: int
    skipped: int
    absent: int
    reasons: dict[str, int]
    size: int
    colour: bool
    families: dict[str, int]
    recipe: str
    seed: int
    layout: str
    lazy: bool
    shards: int
    bytes: int
    splits: dict[str, SplitInfo]
    notes: list[str]

    def __repr__(self) -> str:
        counts = f"{counted(self.images, 'image')} of {counted(self.photos, 'photo')} and {counted(self.palms, 'palm')}"
        return f"<palmaug Info: {counts}, fingerprint {self.fingerprint[:12]}>"


def info(set: StrPath) -> Info:
    """Count what a set holds. An error if a shard is missing or cut.

    Parameters
    ----------
    set : path
        The folder that `palmaug.build` wrote.

    Returns
    -------
    Info

    Examples
    --------
    >>> about = palmaug.info("shards")
    >>> about.images, about.palms, about.splits["default"].test
    (24000, 4, 8)
    """
    return info_of(set, read_manifest(set))


def info_of(set: StrPath, manifest: Manifest) -> Info:
    """For a caller that has read the manifest already."""
    check_shards(Path(set), manifest)
    splits, notes = {}, [*manifest.notes, *set_notes(manifest)]
    for name in split_names(set):
        try:
            splits[name] = split_info(manifest, read_split(set, manifest, name))
        except PalmaugError as error:
            notes.append(str(error))
    photos, generated = len(manifest.photos), _generated(manifest)
    skipped = [source for source in manifest.sources if source.status == "skipped"]
    return Info(
        fingerprint=manifest.fingerprint,
        images=photos * len(manifest.variants),
        photos=photos,
        palms=len(manifest.palms),
        synthetic_photos=generated.total(),
        synthetic_palms=len(generated),
        skipped=len(skipped),
        absent=manifest.absent,
        reasons={kind: len(sources) for kind, sources in by_reason(skipped).items()},
        size=manifest.recipe.roi.size,
        colour=manifest.recipe.roi.colour,
        families=dict(Counter(variant.family for variant in manifest.variants)),
        recipe=manifest.recipe.name,
        seed=manifest.seed,
        layout=manifest.layout,
        lazy=manifest.lazy,
        shards=len(manifest.shards),
        bytes=sum(shard.bytes for shard in manifest.shards),
        splits=splits,
        notes=notes,
    )


def set_notes(manifest: Manifest) -> list[str]:
    """What keeps a set's counts from being those of a whole database of real palms."""
    notes = [note] if (note := absent_note(manifest)) else []
    if generated := _generated(manifest):
        notes.append(f"{len(generated):,} of the {len(manifest.palms):,} palms are generated, and only train")
    elif (asked := manifest.recipe.synthetic).palms or asked.remixed:
        counts = "as many as the run can learn" if asked.adapt else f"{asked.palms:,} drawn, {asked.remixed:,} remixed"
        notes.append(f"generated palms join the train part when it is opened: {counts}")
    return notes


def absent_note(manifest: Manifest) -> str | None:
    if not manifest.absent:
        return None
    return (
        f"this copy lacks {counted(manifest.absent, 'photo')} of the set {manifest.whole().fingerprint[:12]}, "
        "so results on it are not that set's"
    )


def split_info(manifest: Manifest, split: Split) -> SplitInfo:
    if split.caveat:
        real = Counter(source.label for source in manifest.sources if source.ok and not source.synthetic).values()
        counts = [sizes(count * len(manifest.variants), split.rule, 0.0, PAPER_TEST_SHARE) for count in real]
        generated = [_generated(manifest).total() * len(manifest.variants), 0, 0, 0]
        train, val, test, _ = np.sum([*counts, generated], axis=0).tolist()
        return SplitInfo(split.protocol, "images", train, val, test, [split.caveat])
    notes = split_notes(manifest, split)
    return SplitInfo(split.protocol, "photos", len(split.train), len(split.val), len(split.test), notes)


def _generated(manifest: Manifest) -> Counter[int | None]:
    """The captures of each generated palm."""
    return Counter(source.label for source in manifest.sources if source.ok and source.synthetic)
