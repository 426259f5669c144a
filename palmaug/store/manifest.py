"""The manifest, and the plan that stands in for it until a set is whole."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import Annotated, Any

import xxhash
from msgspec import Meta, Struct, structs

from palmaug.errors import counted
from palmaug.recipe.recipes import MAX_SIZE, Finder, Input, Recipe, Seed
from palmaug.recipe.variants import Variant
from palmaug.sources.photos.scan import MAX_PHOTOS
from palmaug.sources.source import Digest, Name, Sha256, Source
from palmaug.version import VERSION

FORMAT = 2  # of manifests, shards, splits and runs; every earlier one is read too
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
    def finder(self) -> Finder | None:
        """What found the ROIs; None where the pictures were crops. Format 1 knew `outline` alone."""
        if self.input == "roi":
            return None
        return "outline" if self.format == 1 else self.recipe.roi.finder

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
