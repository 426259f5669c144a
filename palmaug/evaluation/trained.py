"""Whether tested photos and palms were trained on. Digests tell it; names of splits and palms cannot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from palmaug.sources.source import Source


class KnownPhoto(Protocol):
    """A photo of a palm that a model was trained on."""

    @property
    def sha256(self) -> str: ...
    @property
    def roi_digest(self) -> str: ...
    @property
    def trained(self) -> bool: ...  # False if the photo itself was held out


@dataclass(frozen=True)
class Training:
    fingerprint: str  # of the set
    photos: Sequence[KnownPhoto] | None  # None if they are no longer known
    absent: int  # photos of the whole set that this copy lacked
    own_split: str | None  # its name, if the test is on the split that it was trained on


class Shared(NamedTuple):
    photos: int  # of the tested ones, those that were trained on
    palms: int  # likewise
    database: bool  # any palm of their set was trained on, tested or not


def trained_among(tested: Sequence[Source], every: Sequence[Source], known: Sequence[KnownPhoto]) -> Shared:
    """`every` is all sources of the set that the `tested` photos lie in."""

    def matching(photos: Sequence[KnownPhoto]) -> list[Source]:
        digests = {digest for photo in photos for digest in (photo.sha256, photo.roi_digest)}
        return [source for source in every if source.sha256 in digests or source.roi_digest in digests]

    originals = {source.copy_of or source.path for source in matching([photo for photo in known if photo.trained])}
    photos = sum((source.copy_of or source.path) in originals for source in tested)
    palms = {source.palm for source in matching(known)}
    return Shared(photos, len(palms & {source.palm for source in tested}), bool(palms))
