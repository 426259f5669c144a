"""A set in a few figures."""

from collections import Counter
from pathlib import Path

import numpy as np
from msgspec import Struct

from palmaug.errors import PalmaugError, counted
from palmaug.sources.source import by_reason
from palmaug.splits.protocols import PAPER_TEST_SHARE, PARTS, sizes
from palmaug.splits.split_files import Split, read_split, split_names
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.store.mapped import check_shards
from palmaug.system.files import StrPath


class SplitInfo(Struct, frozen=True):
    protocol: str
    unit: str  # what the next three count
    train: int
    val: int
    test: int
    notes: list[str]


class Info(Struct, frozen=True, kw_only=True):
    fingerprint: str
    images: int
    photos: int
    palms: int
    skipped: int
    reasons: dict[str, int]
    size: int
    families: dict[str, int]  # images a photo
    recipe: str
    seed: int
    layout: str
    lazy: bool
    shards: int
    bytes: int
    splits: dict[str, SplitInfo]
    notes: list[str]


def info(set: StrPath) -> Info:
    """Count what a set holds. An error if a shard is missing or cut."""
    manifest = read_manifest(set)
    check_shards(Path(set), manifest)
    photos, splits, notes = len(manifest.photos), {}, list(manifest.notes)
    for name in split_names(set):
        try:
            splits[name] = split_info(manifest, read_split(set, manifest, name))
        except PalmaugError as error:
            notes.append(str(error))
    return Info(
        fingerprint=manifest.fingerprint,
        images=photos * len(manifest.variants),
        photos=photos,
        palms=len(manifest.palms),
        skipped=len(manifest.sources) - photos,
        reasons={kind: len(sources) for kind, sources in by_reason(manifest.sources).items()},
        size=manifest.recipe.roi.size,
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


def split_info(manifest: Manifest, split: Split) -> SplitInfo:
    if split.caveat:
        photos = Counter(manifest.sources[index].label for index in manifest.photos).values()
        counts = [sizes(count * len(manifest.variants), split.rule, 0.0, PAPER_TEST_SHARE) for count in photos]
        train, val, test, _ = np.sum(counts, axis=0).tolist()
        return SplitInfo(split.protocol, "images", train, val, test, [split.caveat])
    trained, _, tested = ({manifest.sources[index].label for index in getattr(split, part)} for part in PARTS)
    notes = [f"{counted(len(split.unused), 'photo')} left in no part"] if split.unused else []
    if split.protocol == "subject":
        if not (trained and tested):
            notes.append("train or test is empty; with so few people, give counts in place of shares")
    elif untested := len(trained - tested):
        lacking = "a second session" if split.protocol == "session" else "a capture to spare"
        notes.append(f"{counted(untested, 'palm')} can only train, for want of {lacking}")
    return SplitInfo(split.protocol, "photos", len(split.train), len(split.val), len(split.test), notes)
