"""The manifest, the plan that stands in for it until a set is whole, and reading either.

They may come from a stranger or from another release, so all that is read is checked.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import xxhash
from msgspec import Meta, Struct, structs

from palmaug.errors import PalmaugError, counted
from palmaug.recipe.recipes import MAX_SIZE, Finder, Input, Recipe, Seed
from palmaug.recipe.variants import Variant, table
from palmaug.sources.photos.scan import MAX_PHOTOS
from palmaug.sources.source import Digest, Name, Sha256, Source
from palmaug.system.files import StrPath, read_json
from palmaug.version import VERSION

FORMAT = 3  # of manifests, shards, splits and runs; every earlier one is read too
KERNELS = 1  # of the arithmetic from a photo and its geometry to its images
MANIFEST, PLAN = "manifest.json", "plan.json"
INDEX_BYTES = 12  # an image: its label, source and variant
PHOTO_EXTRA_BYTES, SHARD_EXTRA_BYTES = 3_500, 50_000  # a photo's entries and thumbnail; HDF5's structure


class Plan(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What a build is to make; `palmaug.build(..., dry_run=True)` returns one.

    Its fields are the keys of `manifest.json` that are known before any photo is cropped.

    Examples
    --------
    >>> palmaug.build("photos", "new", dry_run=True)
    <palmaug Plan: 32 photos of 4 palms, recipe paper>
    """

    format: int = FORMAT
    kernels: int = KERNELS
    palmaug: Name = VERSION
    first_format: Annotated[int, Meta(ge=1, le=FORMAT)] | None = None  # of the set that this one was rebuilt from
    recipe: Recipe
    seed: Seed
    input: Input
    lazy: bool
    layout: Name
    notes: tuple[str, ...]
    white: Annotated[float, Meta(gt=0, le=1e38)] | None = None  # the level that becomes 255 in photos of over 8 bits
    margin: Annotated[int, Meta(ge=0, le=MAX_SIZE)] = 0  # pixels of its surroundings that are kept around each ROI
    sources: Annotated[tuple[Source, ...], Meta(max_length=MAX_PHOTOS)]

    def __repr__(self) -> str:
        palms = counted(len({source.palm for source in self.sources if source.ok}), "palm")
        photos = counted(len(self.photos), "photo")
        return f"<palmaug {type(self).__name__}: {photos} of {palms}, recipe {self.recipe.name}>"

    @property
    def format_1(self) -> bool:
        """Whether its digests, its default split and its scale for deep photos follow the rules of format 1."""
        return (self.first_format or self.format) == 1

    @property
    def finder(self) -> Finder | None:
        """What found the ROIs; None where the pictures were crops. Format 1 knew `outline` alone."""
        if self.input == "roi":
            return None
        return "outline" if self.format_1 else self.recipe.roi.finder

    @property
    def absent(self) -> int:
        """How many of the whole set's photos this copy lacks."""
        return sum(source.status == "absent" for source in self.sources)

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
        return self.stored_per_photo * self.recipe.roi.image_bytes

    @property
    def surroundings_bytes(self) -> int:
        """Of one real photo. Generated palms have none."""
        return math.prod(self.recipe.roi.shape_with(self.margin)) if self.margin else 0

    def settings(self, **changes: object) -> dict[str, Any]:
        """The fields that a plan and its manifest share, as this release writes them."""
        first_format = self.first_format or (self.format if self.format < FORMAT else None)
        changes = {"format": FORMAT, "palmaug": VERSION, "first_format": first_format, **changes}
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
        used = [self.sources[index] for indices in shards for index in indices if self.sources[index].ok]
        real = sum(not source.synthetic for source in used)
        return SHARD_EXTRA_BYTES * len(shards) + photo * len(used) + self.surroundings_bytes * real


class Shard(Struct, frozen=True, forbid_unknown_fields=True):
    file: Annotated[str, Meta(pattern=r"^shard-[0-9]{5,7}\.h5\Z")]
    images: Annotated[int, Meta(ge=1)]
    bytes: Annotated[int, Meta(ge=1, le=1 << 44)]
    offset: Annotated[int, Meta(ge=1, le=1 << 20)]  # of the pixels in the file
    digest: Sha256  # the fingerprint of its photos alone
    frame_digest: Digest  # of every byte outside the images
    surroundings_offset: Annotated[int, Meta(ge=1, le=1 << 44)] | None = None


class Manifest(Plan, frozen=True, kw_only=True):
    """All that is known about a finished set: the content of `manifest.json`. It holds no pixel and no absolute path.

    `sources` has an entry for every photo, `palms` each label's name, and `fingerprint` names the set's content.

    Examples
    --------
    >>> manifest = palmaug.open("shards").manifest
    >>> manifest.palms[0], manifest.sources[0].path, len(manifest.variants)
    ('palm-001', 'palm-001/01.jpg', 750)
    """

    fingerprint: Sha256
    palms: tuple[Name, ...]
    variants: tuple[Variant, ...]
    shards: tuple[Shard, ...]

    def whole(self) -> "Manifest":
        """With the sources and fingerprint that the set has where no photo is absent. Its shards are this copy's."""
        if not self.absent:
            return self
        sources = [each.having(status="ok", reason=None) if each.status == "absent" else each for each in self.sources]
        return structs.replace(self, sources=tuple(sources), fingerprint=fingerprint(sources))


def digest(pixels: object) -> str:
    return xxhash.xxh3_128_hexdigest(pixels)  # type: ignore[arg-type]


def fingerprint(sources: Iterable[Source]) -> str:
    """Over each photo's label and sample digest, in order. Format 1 has the digest of all its images there."""
    lines = "".join(f"{source.label} {source.sample_digest or source.digest}\n" for source in sources if source.ok)
    return hashlib.sha256(lines.encode()).hexdigest()


def palms_of(sources: Sequence[Source]) -> tuple[str, ...]:
    """The palms in the order of their labels, which is that of their first usable photos."""
    return tuple(dict.fromkeys(str(source.palm) for source in sources if source.status != "skipped"))


class _Version(Struct):
    format: int


P = TypeVar("P", bound=Plan)


def check_format(path: Path, what: str) -> None:
    if not 1 <= (version := read_json(path, _Version, what).format) <= FORMAT:
        raise PalmaugError(f"{what} {path} has format {version}, and this palmaug reads 1 to {FORMAT}; upgrade palmaug")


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
    """What contradicts the rest, if anything."""
    used = [source for source in manifest.sources if source.ok]
    labels: dict[str | None, int] = {palm: label for label, palm in enumerate(manifest.palms)}
    for source in manifest.sources:
        if source.path.startswith("/") or ".." in source.path.split("/"):
            return f"the path {source.path!r} leads outside the source folder"
        if source.status != "skipped" and not (_complete(source, manifest) and source.label == labels.get(source.palm)):
            return f"the entry of {source.path!r} is incomplete or has the wrong label"
    if not used or manifest.palms != palms_of(manifest.sources):
        return "its palms are not those of its photos"
    if manifest.fingerprint != fingerprint(used):
        return "its fingerprint is not that of its photos"
    if list(manifest.variants) != table(manifest.recipe.variants):
        return "its variant table is not that of its recipe"
    return _shards_fault(manifest)


def _shards_fault(manifest: Manifest) -> str | None:
    numbers = [source.shard for source in manifest.sources if source.shard is not None]
    photos = {
        file: [manifest.sources[k] for k in ks if manifest.sources[k].ok] for file, ks in manifest.members().items()
    }
    stored, pixels = manifest.stored_per_photo, manifest.recipe.roi.image_bytes
    expected = [(file, len(own) * stored, fingerprint(own)) for file, own in photos.items() if own]
    if numbers != sorted(numbers) or expected != [(each.file, each.images, each.digest) for each in manifest.shards]:
        return "its shards are not those of its photos"
    if any(source.synthetic and not source.ok for source in manifest.sources):
        return "it leaves out a generated palm"
    generated = [source.synthetic for source in manifest.sources]
    if generated != sorted(generated) or any(own and own[0].synthetic != own[-1].synthetic for own in photos.values()):
        return "its generated palms do not follow its photos, in shards of their own"
    for shard in manifest.shards:
        own = photos[shard.file]
        surroundings = 0 if own[0].synthetic else len(own) * manifest.surroundings_bytes
        if max(shard.offset + shard.images * pixels, (shard.surroundings_offset or 0) + surroundings) > shard.bytes:
            return "a shard is too small for its images"
        if bool(surroundings) != bool(shard.surroundings_offset):
            return "its margin does not fit its shards"
    return None


def _complete(source: Source, manifest: Manifest) -> bool:
    origin = source.synthetic or source.geometry
    content = source.digest if manifest.format_1 else source.sample_digest
    return bool(origin and content) and None not in (source.palm, source.sha256, source.shard, source.roi_digest)
