"""What an audit tells the user about a suspect."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from palmaug.errors import counted, some
from palmaug.reports.auditing.suspects import Kind, Suspect
from palmaug.sources.source import Source


class Finding(Struct, frozen=True, kw_only=True):
    """Photos whose label or crop looks wrong, with the evidence.

    A similarity is 1 for the same picture, 0.4 to 0.9 for two photos of one palm, and about 0.2 for strangers.

    Attributes
    ----------
    kind : str
        "misfiled", "one palm, two names", "two palms, one name" or "unmatched".
    paths : tuple of str
        The suspect photos. Of a palm with two names, these are the photos under the later name.
    message : str
        All of the finding in words.
    palm : str
        The palm under which they are filed.
    other_palm : str or None
        The palm that they match instead, if any.
    evidence : tuple of str
        The photos that they match in `other_palm`, or else those that they fail to match in their own.
    own_similarity, other_similarity : float or None
        Their best similarity with the rest of their own palm, and with another palm.
    crosses : tuple of str
        The splits in which `paths` and `evidence` lie in different parts, so that the error reaches a result.
    leaks : tuple of str
        Those of them that keep palms apart, and where this palm lies on both sides all the same.

    Examples
    --------
    >>> [(finding.kind, finding.paths) for finding in palmaug.audit("shards").findings]
    []
    """

    kind: Kind
    paths: tuple[str, ...]
    message: str
    palm: str
    other_palm: str | None
    evidence: tuple[str, ...]
    own_similarity: float | None
    other_similarity: float | None
    crosses: tuple[str, ...]
    leaks: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Finding {self.kind}: {some(self.paths, 2)}>"


class Parts(Struct, frozen=True):
    """One split of a set."""

    of: Mapping[str, str]  # each photo's part, by its path; unused photos are missing
    keeps_palms_apart: bool


def finding_of(suspect: Suspect, photos: Sequence[Source], splits: Mapping[str, Parts]) -> Finding:
    """`photos` are the sources that the suspect's numbers count."""
    paths, evidence = (tuple(photos[k].path for k in side) for side in (suspect.photos, suspect.counterpart))
    elsewhere = suspect.kind in ("misfiled", "one palm, two names")
    crosses = tuple(name for name, parts in splits.items() if _crosses(paths, evidence, parts))
    leaks = tuple(name for name in crosses if elsewhere and splits[name].keeps_palms_apart)
    message = _message(suspect, photos)
    if crosses:
        message += f" This crosses the {'split' if len(crosses) == 1 else 'splits'} {some(crosses)}"
        message += f"; in {some(leaks)}, a palm that should lie on one side lies on both." if leaks else "."
    return Finding(
        kind=suspect.kind,
        paths=paths,
        message=message,
        palm=str(photos[suspect.photos[0]].palm),
        other_palm=photos[suspect.counterpart[0]].palm if elsewhere else None,
        evidence=evidence,
        own_similarity=round(suspect.own.similarity, 3) if suspect.own else None,
        other_similarity=round(suspect.foreign.similarity, 3) if suspect.foreign else None,
        crosses=crosses,
        leaks=leaks,
    )


def _crosses(paths: Sequence[str], evidence: Sequence[str], parts: Parts) -> bool:
    one, other = ({parts.of[path] for path in side if path in parts.of} for side in (paths, evidence))
    return bool(one and other) and len(one | other) > 1


def _message(suspect: Suspect, photos: Sequence[Source]) -> str:
    first, count = photos[suspect.photos[0]], len(suspect.photos)
    own = f"{suspect.own.similarity:.2f} at best" if suspect.own else ""
    foreign = ""
    if suspect.foreign:
        similarity, photo, other = suspect.foreign
        foreign = f"{photos[photo].path} matches {photos[other].path} at {similarity:.2f}"
    if suspect.kind == "misfiled":
        who = f"{first.path} is" if count == 1 else f"{counted(count, 'photo')} are"
        home = photos[suspect.counterpart[0]].palm
        return (
            f"{who} filed under {first.palm}, but the palm is {home}: {foreign}, and the rest of {first.palm} at {own}."
        )
    if suspect.kind == "one palm, two names":
        names = list(dict.fromkeys(str(photos[k].palm) for k in suspect.photos))
        return f"{photos[suspect.counterpart[0]].palm} is the same palm as {some(names)}: {foreign}."
    hint = f" Elsewhere, {foreign}." if foreign else ""
    if suspect.kind == "unmatched" and count > 1:
        return f"{count} photos of {first.palm} match the others only once turned (else {own}): bad crops."
    if suspect.kind == "unmatched":
        return f"{first.path} matches no other photo of {first.palm} ({own}): a bad crop, or another palm.{hint}"
    return (
        f"{count} photos of {first.palm} match each other but not {len(suspect.counterpart)} more ({own}): "
        f"two palms, such as both hands, or crops that are wrong in the same way.{hint}"
    )
