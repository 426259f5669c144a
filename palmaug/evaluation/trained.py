"""Whether tested photos and palms were trained on. Digests tell it; names of splits and palms cannot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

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


def trained_among(tested: Sequence[Source], every: Sequence[Source], known: Sequence[KnownPhoto]) -> tuple[int, int]:
    """How many of the `tested` photos, and of their palms, were trained on. `every` is all sources of their set."""

    def matching(photos: Sequence[KnownPhoto]) -> list[Source]:
        digests = {digest for photo in photos for digest in (photo.sha256, photo.roi_digest)}
        return [source for source in every if source.sha256 in digests or source.roi_digest in digests]

    photos = {source.copy_of or source.path for source in matching([photo for photo in known if photo.trained])}
    palms = {source.palm for source in matching(known)} & {source.palm for source in tested}
    return sum((source.copy_of or source.path) in photos for source in tested), len(palms)
