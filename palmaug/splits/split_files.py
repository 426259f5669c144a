"""Split files: which photos of a set lie in train, val and test."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, structs

from palmaug.errors import PalmaugError, unknown
from palmaug.recipe.recipes import Seed
from palmaug.recipe.split_rule import Protocol, SplitRule
from palmaug.sources.source import Index, Name, Sha256
from palmaug.splits.parts import PARTS_AND_UNUSED, Fold
from palmaug.splits.protocols import Assignment, protocol_for
from palmaug.store.manifest import FORMAT, Manifest, check_format
from palmaug.system.files import StrPath, read_json, to_json, write_atomic
from palmaug.system.folders import sweep

DEFAULT = "default"
NAME = re.compile(r"\w[\w.+-]{0,63}")
PAPER_CAVEAT = (
    "under the paper's split, variants of the same photos are on both sides, "
    "so a result measures memory of photos and not recognition of palms"
)


class Split(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Which photos train, validate and test: the content of `SET/splits/NAME.json`.

    Attributes
    ----------
    name, protocol, seed, rule, fold
        How it was asked for. `fold` is (number from 1, of how many), or None.
    fingerprint : str
        Of the set that it belongs to.
    train, val, test, unused : tuple of int
        Indices into the manifest's `sources`. Under `paper` they are empty, and the seed decides for each image.
    skipped : tuple of int
        The sources that are not in the set.
    unmatched : int
        Entries of the lists that it was made from which fit no photo of the set.

    Examples
    --------
    >>> split = palmaug.open("shards", part="test").split
    >>> split
    <palmaug Split default, protocol photo: 20 train, 4 val, 8 test photos>
    """

    format: int = FORMAT
    name: Name
    protocol: Protocol
    seed: Seed
    rule: SplitRule
    fold: Fold | None = None
    fingerprint: Sha256
    train: tuple[Index, ...] = ()
    val: tuple[Index, ...] = ()
    test: tuple[Index, ...] = ()
    unused: tuple[Index, ...] = ()
    skipped: tuple[Index, ...] = ()
    unmatched: Annotated[int, Meta(ge=0)] = 0

    def __repr__(self) -> str:
        counts = f": {len(self.train):,} train, {len(self.val):,} val, {len(self.test):,} test photos"
        return f"<palmaug Split {self.name}, protocol {self.protocol}{'' if self.protocol == 'paper' else counts}>"

    @property
    def caveat(self) -> str | None:
        """What must be said beside any result under this protocol."""
        return PAPER_CAVEAT if self.protocol == "paper" else None

    def members(self) -> dict[int, int]:
        """For each photo's index, its part: 0 train, 1 val, 2 test or 3 unused."""
        return {index: part for part, name in enumerate(PARTS_AND_UNUSED) for index in getattr(self, name)}


def with_members(split: Split, manifest: Manifest, members: Mapping[int, int]) -> Split:
    """The split as one of this set, whose photos lie in the parts that `members` gives."""
    photos = [index for index in manifest.photos if index in members]
    parts = {name: tuple(k for k in photos if members[k] == part) for part, name in enumerate(PARTS_AND_UNUSED)}
    skipped = tuple(index for index, source in enumerate(manifest.sources) if members and not source.ok)
    return structs.replace(split, fingerprint=manifest.fingerprint, skipped=skipped, **parts)


def write_default_split(folder: Path, manifest: Manifest) -> None:
    path = split_path(folder, DEFAULT)
    if not path.exists():
        whole, rule, format_1 = manifest.whole(), manifest.recipe.split, manifest.format_1
        protocol = protocol_for(whole.sources, rule, format_1=format_1)
        members = Assignment(whole.sources, protocol, rule, whole.seed, keep=True, format_1=format_1).parts()
        empty = Split(name=DEFAULT, protocol=protocol, seed=whole.seed, rule=rule, fingerprint=whole.fingerprint)
        sweep(path.parent)
        write_atomic(path, to_json(with_members(empty, whole, members)))


def split_path(set: StrPath, name: str) -> Path:
    return Path(set, "splits", f"{name}.json")


def split_names(set: StrPath) -> list[str]:
    return sorted(path.stem for path in Path(set, "splits").glob("*.json") if NAME.fullmatch(path.stem))


def read_split(set: StrPath, manifest: Manifest, name: StrPath) -> Split:
    """The set's split of this name, or the one in this JSON file. It lists no photo that is absent from the set."""
    path = Path(name) if str(name).endswith(".json") else split_path(set, str(name))
    if not str(name).endswith(".json") and name not in split_names(set):
        raise unknown("split", name, split_names(set))
    check_format(path, "split")
    found = structs.replace(read_json(path, Split, "split"), name=path.stem)
    owner = manifest if found.fingerprint == manifest.fingerprint else manifest.whole()
    if found.fingerprint != owner.fingerprint:
        raise PalmaugError(
            f"the split {path} belongs to another set: fingerprint {found.fingerprint[:12]}, not "
            f"{manifest.fingerprint[:12]}; `palmaug split --from` carries a split over to another set"
        )
    try:
        return with_members(found, manifest, _members_in(owner, found))
    except PalmaugError as error:
        raise PalmaugError(f"the split {path} is damaged or was edited: {error}") from None


def _members_in(manifest: Manifest, split: Split) -> dict[int, int]:
    """The split's members by this manifest's indices; an error if it does not list each photo once."""
    members, photos = split.members(), manifest.photos
    counts = Counter(index for name in PARTS_AND_UNUSED for index in getattr(split, name))
    if split.protocol == "paper":
        if members:
            raise PalmaugError("it lists photos, but its protocol `paper` divides images")
        return members
    if twice := [index for index, count in counts.items() if count > 1]:
        raise PalmaugError(f"it lists source {twice[0]} twice")
    if (listed := sorted(members)) != photos:
        # Sets with one fingerprint have the same photos in the same order, but may have skipped other files.
        # Format 1 does not say which, so there that cannot be told from damage.
        sources = sorted([*listed, *split.skipped])
        if split.format == 1 or len(listed) != len(photos) or sources != list(range(len(sources))):
            odd = min(members.keys() ^ photos)
            fault = f"it lists source {odd}, which is no photo of the set" if odd in members else None
            raise PalmaugError(fault or f"it must list each photo of the set once, and lacks source {odd}")
        members = {here: members[there] for here, there in zip(photos, listed, strict=True)}
    if any(manifest.sources[index].synthetic and PARTS_AND_UNUSED[part] != "train" for index, part in members.items()):
        raise PalmaugError("it has a generated palm outside `train`")
    return members
