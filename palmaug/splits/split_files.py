"""Split files: which photos of a set lie in train, val and test."""

import re
from pathlib import Path

from msgspec import Struct, structs

from palmaug.errors import PalmaugError, unknown
from palmaug.recipe.recipes import Seed
from palmaug.recipe.split_rule import Protocol, SplitRule
from palmaug.sources.source import Index, Name, Sha256
from palmaug.splits.protocols import PARTS, assign, protocol_for
from palmaug.store.manifest import FORMAT, Manifest, check_format, read_manifest
from palmaug.system.files import StrPath, checked, read_json, to_json, write_atomic

DEFAULT = "default"
NAME = re.compile(r"\w[\w.+-]{0,63}")
PAPER_CAVEAT = (
    "under the paper's split, variants of the same photos are on both sides, "
    "so a result measures memory of photos and not recognition of palms"
)


class Split(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The parts list indices into the manifest's `sources`. Under `paper` they are empty: the seed tells it all."""

    format: int = FORMAT
    name: Name
    protocol: Protocol
    seed: Seed
    rule: SplitRule
    fingerprint: Sha256
    train: tuple[Index, ...] = ()
    val: tuple[Index, ...] = ()
    test: tuple[Index, ...] = ()
    unused: tuple[Index, ...] = ()

    @property
    def caveat(self) -> str | None:
        """What must be said beside any result from this split."""
        return PAPER_CAVEAT if self.protocol == "paper" else None


def split(
    set: StrPath,
    protocol: Protocol,
    name: str,
    *,
    seed: int = 0,
    train: float | None = None,
    val: float | None = None,
    test: float | None = None,
    first: bool = False,
) -> Split:
    """Write the split `name` of a set. A size is a count (int) or a share (float); `first` takes photos in order.

    The same split again changes nothing, and another one under an existing name is refused.
    """
    if not NAME.fullmatch(name) or name.endswith(".json"):
        raise PalmaugError(f"{name!r} cannot name a split; use up to 64 letters, digits, dots and dashes")
    rule = checked({"protocol": protocol, "train": train, "val": val, "test": test, "first": first}, SplitRule, "split")
    manifest = read_manifest(set)
    made = _make(manifest, name, rule, checked(seed, Seed, "seed"))
    path = _path(set, name)
    if not path.exists():
        write_atomic(path, to_json(made))
    elif read_split(set, manifest, name) != made:
        raise PalmaugError(f"the split {path} exists, and runs may rest on it; choose another name")
    return made


def write_default_split(folder: Path, manifest: Manifest) -> None:
    if not _path(folder, DEFAULT).exists():
        write_atomic(_path(folder, DEFAULT), to_json(_make(manifest, DEFAULT, manifest.recipe.split, manifest.seed)))


def split_names(set: StrPath) -> list[str]:
    return sorted(path.stem for path in Path(set, "splits").glob("*.json") if NAME.fullmatch(path.stem))


def read_split(set: StrPath, manifest: Manifest, name: StrPath) -> Split:
    """The set's split of this name, or the one in this JSON file."""
    path = Path(name) if str(name).endswith(".json") else _path(set, str(name))
    if not str(name).endswith(".json") and name not in split_names(set):
        raise unknown("split", name, split_names(set))
    check_format(path, "split")
    found = structs.replace(read_json(path, Split, "split"), name=path.stem)
    if found.fingerprint != manifest.fingerprint:
        raise PalmaugError(
            f"the split {path} belongs to another set: fingerprint {found.fingerprint[:12]}, "
            f"not {manifest.fingerprint[:12]}; make it again with `palmaug split`"
        )
    if found.protocol == "paper":
        return found
    # Sets with one fingerprint have the same photos in the same order, but may differ in the files they skipped.
    parts = {part: getattr(found, part) for part in (*PARTS, "unused")}
    listed, photos = sorted(index for indices in parts.values() for index in indices), manifest.photos
    here = dict(zip(listed, photos, strict=False))
    if not len(listed) == len(here) == len(photos):
        raise PalmaugError(f"the split {path} is damaged or was edited: it must list each photo of the set once")
    return structs.replace(found, **{part: tuple(here[index] for index in indices) for part, indices in parts.items()})


def _make(manifest: Manifest, name: str, rule: SplitRule, seed: int) -> Split:
    protocol = protocol_for(manifest.sources, rule)
    parts = {} if protocol == "paper" else assign(manifest.sources, protocol, rule, seed)
    train, val, test, unused = (tuple(sorted(k for k in parts if parts[k] == part)) for part in range(4))
    return Split(
        name=name, protocol=protocol, seed=seed, rule=rule, fingerprint=manifest.fingerprint,
        train=train, val=val, test=test, unused=unused,
    )  # fmt: skip


def _path(set: StrPath, name: str) -> Path:
    return Path(set, "splits", f"{name}.json")
