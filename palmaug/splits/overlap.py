"""What training and a test have in common. It is read from a split's members, never from its protocol's name."""

from dataclasses import dataclass

from palmaug.errors import counted
from palmaug.sources.source import by_palm
from palmaug.splits.captures import captures_of
from palmaug.splits.split_files import Split
from palmaug.store.manifest import Manifest


@dataclass(frozen=True)
class Overlap:
    """Of the real photos in one part of a split, against those that train."""

    palms: int  # in that part
    trained_palms: int  # of those, the ones that train too
    trained_people: int | None  # likewise; None where a photo's subject is unknown
    leaked_photos: int  # those of which a variant, a copy or another band trains
    caveat: str | None  # what must be said beside any result on that part

    @property
    def open_set(self) -> bool:
        """Whether no palm of that part trains."""
        return self.palms > 0 and self.trained_palms == 0


def overlap(manifest: Manifest, split: Split, part: str = "test") -> Overlap:
    sources = manifest.sources
    real = {index for index in manifest.photos if not sources[index].synthetic}
    train, test = (real if split.protocol == "paper" else real & set(getattr(split, name)) for name in ("train", part))
    trained, tested = ({sources[index].palm for index in photos} for photos in (train, test))
    trainers, testers = ({sources[index].subject for index in photos} for photos in (train, test))
    people = None if None in trainers | testers else len(trainers & testers)
    shared = trained & tested
    captures = (each for palm, own in by_palm(sources).items() if palm in shared for each in captures_of(sources, own))
    leaked = sum(len(test.intersection(capture)) for capture in captures if train.intersection(capture))

    faults = []
    if split.protocol in ("subject", "palm") and shared:
        faults.append(f"the split is marked `{split.protocol}`, but has {counted(len(shared), 'palm')} on both sides")
    elif split.protocol == "subject" and people:
        faults.append(f"the split is marked `subject`, but has {counted(people, 'subject')} on both sides")
    if leaked:
        faults.append(f"a copy or another band of {leaked:,} of the {len(test):,} {part} photos is in train")
    return Overlap(len(tested), len(shared), people, leaked, split.caveat or "; ".join(faults) or None)
