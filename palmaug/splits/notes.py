"""What a summary says about a split of photos. All of it is read from the split's members."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from palmaug.errors import counted, some
from palmaug.sources.source import Source, natural
from palmaug.splits.overlap import Overlap, overlap
from palmaug.splits.sizes import PARTS
from palmaug.splits.split_files import DEFAULT, Split
from palmaug.store.manifest import Manifest


def split_notes(manifest: Manifest, split: Split) -> list[str]:
    members = {part: [manifest.sources[index] for index in getattr(split, part)] for part in PARTS}
    real = {part: [source for source in sources if not source.synthetic] for part, sources in members.items()}
    if not any(real.values()):
        return []
    shared = overlap(manifest, split)
    notes = [shared.caveat] if shared.caveat else []
    if split.protocol == "session":
        notes += _sessions(real["train"], real["test"])
    notes += _palms(split, shared, len({source.palm for source in real["train"]}))
    if split.name == DEFAULT:
        notes += _own_parts(split, real)
    if split.unused:
        notes.append(f"{counted(len(split.unused), 'photo')} left in no part")
    if split.unmatched:
        notes.append(f"no photo of the set fits {counted(split.unmatched, 'listed path')}")
    return notes


def _sessions(train: Sequence[Source], test: Sequence[Source]) -> Iterator[str]:
    tested_palms, tested = {source.palm for source in test}, {source.session for source in test if source.session}
    by_palm = defaultdict(set)
    for source in train:
        if source.session and source.palm in tested_palms:
            by_palm[source.palm].add(source.session)
    if trained := sorted(set().union(*by_palm.values()), key=natural):
        which = "" if tested.isdisjoint(trained) else ", by palm"
        yield f"training session: {some(trained, 3)}; test session: {some(sorted(tested, key=natural), 3)}{which}"
    if strays := [source.path for source in train if not source.session]:
        yield f"{counted(len(strays), 'photo')} without a session can only train: {some(strays, 3)}"


def _palms(split: Split, shared: Overlap, trained: int) -> Iterator[str]:
    if not trained:
        yield "no real photo trains"
    elif shared.open_set:
        yield f"{counted(trained, 'palm')} in train, and {shared.palms:,} others in test"
        if shared.trained_people:
            yield f"{counted(shared.trained_people, 'subject')} with one hand in train and the other in test"
    elif split.protocol in ("subject", "palm", "given") and not shared.palms:
        yield "no photo is tested"
    else:
        if (untested := trained - shared.trained_palms) and split.protocol in ("photo", "session"):
            lacking = "a second session" if split.protocol == "session" else "a capture to spare"
            fate = "not tested in this fold" if split.fold else f"can only train, for want of {lacking}"
            yield f"{counted(untested, 'palm')} {fate}"
        if untrained := shared.palms - shared.trained_palms:
            yield f"{counted(untrained, 'tested palm')} with no photo in train"


def _own_parts(split: Split, real: dict[str, list[Source]]) -> Iterator[str]:
    """Where the default split departs from the parts that the photos came with."""
    moved = [source.path for part, sources in real.items() for source in sources if source.part not in (None, part)]
    if moved and split.protocol != "given":
        yield "the photos' own parts are not used, since another split was asked for; `--protocol given` uses them"
    elif moved and not split.rule.val:
        yield f"{counted(len(moved), 'photo')} moved to the part of a copy or another band: {some(moved, 3)}"
    if split.protocol == "given" and (strays := [source.path for source in real["train"] if not source.part]):
        yield f"{counted(len(strays), 'photo')} without a part can only train: {some(strays, 3)}"
