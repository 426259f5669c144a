"""What can be told only once every photo is cropped: copies, both hands under one name, and labels that look wrong."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError, counted, some
from palmaug.pipeline.cropper import Cropper, cropper_of
from palmaug.pipeline.workspace import Files, Workspace
from palmaug.sources.photos.copies import join_copies
from palmaug.sources.source import Source, by_palm
from palmaug.store.folder import as_own_palm
from palmaug.store.manifest import Manifest, Plan, palms_of
from palmaug.store.shard import read_thumbnails

CLEAR_PHOTOS = 2  # of each hand show that a palm is two; a single one may be the finder's mistake


def second_look(manifest: Manifest, space: Workspace) -> Plan:
    """The plan of the new set as it should be, with notes on what was found."""
    out, files = space.out, space.files
    real = [source for source in manifest.sources if not source.synthetic]
    sources, notes = revised_sources(real, _thumbnails(manifest, out), cropper_of(manifest), files)
    sources += manifest.sources[len(real) :]
    labels: dict[str | None, int] = {palm: label for label, palm in enumerate(palms_of(sources))}
    labelled = tuple(source.having(label=labels[source.palm] if source.ok else None) for source in sources)
    return manifest.plan(sources=labelled, notes=tuple(dict.fromkeys([*manifest.notes, *notes])))


def revised_sources(
    sources: Sequence[Source], thumbnails: dict[int, np.ndarray], cropper: Cropper, files: Files
) -> tuple[list[Source], list[str]]:
    """With both hands under one name parted and copies joined; and notes on that."""
    parted, notes = part_hands(sources)
    return join_copies(parted, thumbnails, lambda index: cropper.decode(files[sources[index].path])), notes


def part_hands(sources: Sequence[Source]) -> tuple[list[Source], list[str]]:
    """Make two palms of one whose photos clearly show both a left and a right hand. Returns notes too."""
    palms = by_palm([source if source.palm else source.skipped("unlabelled") for source in sources])
    seen = {palm: Counter(sources[index].seen_hand for index in photos) for palm, photos in palms.items()}
    fewer = {palm: min(hands["left"], hands["right"]) for palm, hands in seen.items()}
    mixed = [palm for palm in palms if fewer[palm]]
    usual = len(mixed) >= CLEAR_PHOTOS and 2 * len(mixed) > len(palms)  # then no mistake explains it
    parted = [palm for palm in mixed if usual or fewer[palm] >= CLEAR_PHOTOS]
    revised, notes = list(sources), []
    for index in (index for palm in parted for index in palms[palm]):
        source = sources[index]
        if source.seen_hand is None:
            revised[index] = source.skipped("unknown hand: its palm's photos show both hands, and this shows neither")
        elif (own := as_own_palm(source, source.seen_hand)).palm in palms:
            raise PalmaugError(f"{source.palm} holds both hands, and {own.palm} exists too; give palms with --labels")
        else:
            revised[index] = own.having(roi_digest=None)  # with another hand it may be mirrored otherwise
    if parted:
        notes.append(f"{counted(len(parted), 'name')} held a left and a right hand, now two palms each: {some(parted)}")
    if doubtful := sorted(set(mixed) - set(parted)):
        notes.append(f"one photo seems to show the other hand in {some(doubtful)}; see `palmaug audit`")
    return revised, notes


def _thumbnails(manifest: Manifest, out: Path) -> dict[int, np.ndarray]:
    members, found = manifest.members(), dict[int, np.ndarray]()
    for shard in manifest.shards:
        photos = [index for index in members[shard.file] if manifest.sources[index].ok]
        if not manifest.sources[photos[0]].synthetic:
            found.update(zip(photos, read_thumbnails(out / shard.file), strict=True))
    return found
