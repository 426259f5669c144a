"""What is known about one photo."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, structs

from palmaug.recipe.recipes import Hand

Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]  # XXH3, 128 bits
Name = Annotated[str, Meta(min_length=1, max_length=4096)]
Part = Literal["train", "val", "test"]
Kind = Literal["misfiled", "one palm, two names", "two palms, one name", "unmatched"]  # of a finding
Index = Annotated[int, Meta(ge=0, le=10**6)]
Fixed = Annotated[int, Meta(ge=-(1 << 30), le=1 << 30)]

NUMBER = re.compile(r"(?=[0-9])0*([0-9]*)")  # without its leading zeros
NOT_SELECTED, DUPLICATE, TWO_PALMS = "not selected", "duplicate", "under two palms"  # kinds of reason for a skip


class Identity(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Whose palm a photo shows and when it was taken, as far as its name or the labels file tells."""

    palm: Name | None = None
    subject: Name | None = None
    hand: Hand | None = None
    session: Name | None = None
    capture: Name | None = None
    band: Name | None = None  # files of one capture differ in this alone
    device: Name | None = None  # the camera or scanner
    part: Part | None = None  # the user's own split
    valleys: tuple[float, float, float, float] | None = None  # x, y, x, y, where the user gave them
    ordered: bool = False  # the valleys are left, then right, with the fingers up; else the side is searched


class Source(Identity, frozen=True, kw_only=True):
    """A photo's entry in the manifest. In a plan, `ok` means that nothing speaks against it so far."""

    path: Name
    sha256: Sha256 | None = None
    status: Literal["ok", "skipped", "absent"] = "ok"  # absent: in the whole set, but not in this copy
    reason: str | None = None
    shard: Index | None = None
    label: Index | None = None
    geometry: Annotated[tuple[Fixed, ...], Meta(min_length=6, max_length=8)] | None = None  # 8 numbers if rectified
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    roi_digest: Digest | None = None
    digest: Digest | None = None  # of all its images, where they are stored
    sample_digest: Digest | None = None  # of its ROI, its recipe and one variant of each entry
    seen_hand: Hand | None = None  # as the picture tells it
    copy_of: Name | None = None  # the path of a photo that is nearly the same picture; they are one capture
    mirrored: bool = False  # the photo shows its palm's mirror image, so its ROI is mirrored back
    named: Identity | None = None  # what its path tells, where the pictures overruled that
    twin_of: Name | None = None  # an earlier name of the same palm, as the pictures show
    finding: Kind | None = None  # what the audit holds against it
    cut_from: Sha256 | None = None  # the photo from which `palmaug roi` cut this file; splits draw by that
    kept_part: Literal["train", "val", "test", "unused"] | None = None  # its part in the set that this one corrects
    synthetic: bool = False  # a capture of a generated palm, with no file behind it

    def __post_init__(self) -> None:
        if self.geometry and len(self.geometry) % 2:
            raise ValueError("a geometry has 6 or 8 numbers")

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def digests(self) -> set[str]:
        """By which it is known in other sets: of its file, its ROI, and the photo from which its file was cut."""
        return {digest for digest in (self.sha256, self.roi_digest, self.cut_from) if digest}

    def having(self, **fields: object) -> Self:
        return structs.replace(self, **fields)

    def identity(self) -> Identity:
        return Identity(**{name: getattr(self, name) for name in Identity.__struct_fields__})

    def as_named(self) -> Identity:
        """Its identity before the pictures had their say."""
        return self.named or self.identity()

    def skipped(self, reason: str) -> Self:
        """The first reason stands."""
        return self.having(status="skipped", reason=reason) if self.ok else self

    def taken(self, first_session: str | None = None) -> tuple[object, ...]:
        """Sorts a palm's photos in the order in which they were taken. The user may say which session came first."""
        later = bool(first_session) and not same_session(self.session or "", str(first_session))
        return later, natural(self.session or ""), natural(self.capture or ""), natural(self.path)


def by_palm(sources: Sequence[Source], first_session: str | None = None) -> dict[str, list[int]]:
    """The indices of each palm's usable photos, in the order in which they were taken."""
    palms = defaultdict(list)
    for index, source in enumerate(sources):
        if source.ok:
            palms[str(source.palm)].append(index)
    return {
        palm: sorted(photos, key=lambda index: sources[index].taken(first_session)) for palm, photos in palms.items()
    }


def matchable(sources: Sequence[Source]) -> list[int]:
    """The indices of the real photos that are in use and have a palm."""
    return [index for index, source in enumerate(sources) if source.ok and source.palm and not source.synthetic]


def by_reason(sources: Sequence[Source]) -> dict[str, list[Source]]:
    """The skipped photos, by the kind of their reason: its words before the colon."""
    kinds: dict[str, list[Source]] = {}
    for source in sources:
        if not source.ok:
            kinds.setdefault(str(source.reason).partition(":")[0], []).append(source)
    return kinds


@functools.lru_cache(maxsize=1024)  # sessions and captures have few names, and every sorting of photos asks for them
def natural(name: str) -> str:
    """A key that sorts 2 before 10: each number is preceded by its length."""
    return NUMBER.sub(lambda found: f"\0{chr(len(found[1]))}{found[1]}", name)


def number(text: str) -> str:
    """One spelling for a whole number, so that 01, 1, 1.0 and 1e+00 are one session; other text stays as it is."""
    if re.fullmatch(r"\d{1,15}([.,]\d*)?(e\+\d\d?)?", text) and (value := float(text.replace(",", "."))).is_integer():
        return str(int(value))
    return text


def same_session(one: str, other: str) -> bool:
    return number(one.strip().casefold()) == number(other.strip().casefold())
