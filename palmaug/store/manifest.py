"""The manifest, and the plan that stands in for it until a set is whole."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import xxhash
from msgspec import Meta, Struct

from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Input, Recipe, Seed
from palmaug.recipe.variants import Variant, table
from palmaug.sources.scan import MAX_PHOTOS
from palmaug.sources.source import Digest, Name, Sha256, Source
from palmaug.system.files import StrPath, read_json
from palmaug.version import VERSION

FORMAT = 1  # of manifests, shards and splits
KERNELS = 1  # of the arithmetic from a photo and its geometry to its images
MANIFEST, PLAN = "manifest.json", "plan.json"
INDEX_BYTES = 12  # an image: its label, source and variant
PHOTO_EXTRA_BYTES, SHARD_EXTRA_BYTES = 1_500, 50_000  # manifest entries and HDF5's structure


class Plan(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What a build was asked to make."""

    format: int = FORMAT
    kernels: int = KERNELS
    palmaug: Name = VERSION
    recipe: Recipe
    seed: Seed
    input: Input
    lazy: bool
    layout: Name
    notes: tuple[str, ...]
    sources: Annotated[tuple[Source, ...], Meta(max_length=MAX_PHOTOS)]

    @property
    def photos(self) -> list[int]:
        """The indices of the sources that are in the set."""
        return [index for index, source in enumerate(self.sources) if source.ok]

    @property
    def stored_per_photo(self) -> int:
        """Images of a photo that lie in a shard."""
        return 1 if self.lazy else self.recipe.count

    @property
    def photo_bytes(self) -> int:
        return self.stored_per_photo * self.recipe.roi.size**2

    def settings(self, **changes: object) -> dict[str, Any]:
        """The fields that a plan and its manifest share."""
        return {name: changes.get(name, getattr(self, name)) for name in Plan.__struct_fields__}

    def plan(self, **changes: object) -> "Plan":
        """A plain plan like this one."""
        return Plan(**self.settings(**changes))

    def members(self) -> dict[str, list[int]]:
        """The indices of each shard's sources, by its file name. They include photos refused while it was made."""
        shards = defaultdict(list)
        for index, source in enumerate(self.sources):
            if source.shard is not None:
                shards[f"shard-{source.shard:05}.h5"].append(index)
        return dict(shards)

    def size_on_disk(self, without: Container[str] = ()) -> int:
        """About how many bytes the set takes, without the shards named."""
        photo = self.photo_bytes + self.stored_per_photo * INDEX_BYTES + PHOTO_EXTRA_BYTES
        shards = [indices for file, indices in self.members().items() if file not in without]
        return sum(SHARD_EXTRA_BYTES + photo * sum(self.sources[index].ok for index in each) for each in shards)


class Shard(Struct, frozen=True, forbid_unknown_fields=True):
    file: Annotated[str, Meta(pattern=r"^shard-[0-9]{5,7}\.h5\Z")]
    images: Annotated[int, Meta(ge=1)]
    bytes: Annotated[int, Meta(ge=1, le=1 << 44)]
    offset: Annotated[int, Meta(ge=1, le=1 << 20)]  # of the pixels in the file
    digest: Sha256  # the fingerprint of its photos alone
    frame_digest: Digest  # of every byte that is not a pixel


class Manifest(Plan, frozen=True, kw_only=True):
    """A whole set. It holds no pixel and no absolute path."""

    fingerprint: Sha256
    palms: tuple[Name, ...]
    variants: tuple[Variant, ...]
    shards: tuple[Shard, ...]


class _Version(Struct):
    format: int


P = TypeVar("P", bound=Plan)


def digest(pixels: object) -> str:
    return xxhash.xxh3_128_hexdigest(pixels)  # type: ignore[arg-type]


def fingerprint(sources: Iterable[Source]) -> str:
    """Over each photo's label and the digest of its images, in order."""
    lines = "".join(f"{source.label} {source.digest}\n" for source in sources if source.ok)
    return hashlib.sha256(lines.encode()).hexdigest()


def palms_of(sources: Sequence[Source]) -> tuple[str, ...]:
    """The palms in the order of their labels, which is that of their first usable photos."""
    return tuple(dict.fromkeys(str(source.palm) for source in sources if source.ok))


def check_format(path: Path, what: str) -> None:
    if (version := read_json(path, _Version, what).format) != FORMAT:
        raise PalmaugError(f"{what} {path} has format {version}, and this palmaug reads {FORMAT}; upgrade palmaug")


def read_plan(path: Path, kind: type[P]) -> P:
    what = kind.__name__.lower()
    check_format(path, what)
    plan = read_json(path, kind, what)
    if plan.kernels != KERNELS:
        raise PalmaugError(f"{what} {path} needs kernels {plan.kernels}, and this palmaug has {KERNELS}; upgrade it")
    if isinstance(plan, Manifest) and (fault := _fault(plan)):
        raise PalmaugError(f"{what} {path} is damaged or was edited: {fault}")
    return plan


def read_manifest(set: StrPath) -> Manifest:
    """The manifest of the set in this folder."""
    folder = Path(set)
    if (folder / MANIFEST).exists():
        return read_plan(folder / MANIFEST, Manifest)
    if (folder / PLAN).exists():
        raise PalmaugError(f"the set {folder} is unfinished; run the command that began it again")
    raise PalmaugError(f"{folder} is not a set: {f'it has no {MANIFEST}' if folder.is_dir() else 'no such folder'}")


def _fault(manifest: Manifest) -> str | None:
    """What contradicts the rest, if anything. A manifest may come from a stranger."""
    used = [source for source in manifest.sources if source.ok]
    labels = {palm: label for label, palm in enumerate(manifest.palms)}
    for source in manifest.sources:
        if source.path.startswith("/") or ".." in source.path.split("/"):
            return f"the path {source.path!r} leads outside the source folder"
        known = source.palm, source.sha256, source.shard, source.geometry, source.roi_digest, source.digest
        if source.ok and (None in known or source.label != labels.get(str(source.palm))):
            return f"the entry of {source.path!r} is incomplete or has the wrong label"
    if not used or manifest.palms != palms_of(used):
        return "its palms are not those of its photos"
    if manifest.fingerprint != fingerprint(used):
        return "its fingerprint is not that of its photos"
    if list(manifest.variants) != table(manifest.recipe.variants):
        return "its variant table is not that of its recipe"
    numbers = [source.shard for source in manifest.sources if source.shard is not None]
    photos = {
        file: [manifest.sources[k] for k in ks if manifest.sources[k].ok] for file, ks in manifest.members().items()
    }
    stored, pixels = manifest.stored_per_photo, manifest.recipe.roi.size**2
    expected = [(file, len(own) * stored, fingerprint(own)) for file, own in photos.items() if own]
    if numbers != sorted(numbers) or expected != [(each.file, each.images, each.digest) for each in manifest.shards]:
        return "its shards are not those of its photos"
    if any(shard.offset + shard.images * pixels > shard.bytes for shard in manifest.shards):
        return "a shard is too small for its images"
    return None
