"""What an audit tells the user about a suspect."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from palmaug.errors import some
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
    return Finding(
        kind=suspect.kind,
        paths=paths,
        message=_message(suspect, photos) + _splits_message(crosses, leaks),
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
    palm, other_palm = first.palm, photos[suspect.counterpart[0]].palm
    own = f"{suspect.own.similarity:.2f} at best" if suspect.own else ""
    foreign = hint = ""
    if suspect.foreign:
        similarity, photo, other = suspect.foreign
        foreign = f"{'it' if count == 1 else photos[photo].path} matches {photos[other].path} at {similarity:.2f}"
        hint = f" Among the other palms, {foreign}."
    match suspect.kind:
        case "misfiled":
            who = f"{first.path} is" if count == 1 else f"{count} photos are"
            return f"{who} filed under {palm}, but the palm is {other_palm}: {foreign}, and {palm} at {own}."
        case "one palm, two names":
            names = list(dict.fromkeys(str(photos[k].palm) for k in suspect.photos))
            return f"{some(names)} {'is' if len(names) == 1 else 'are'} the same palm as {other_palm}: {foreign}."
        case "unmatched" if count == 1:
            return f"{first.path} matches no other photo of {palm} ({own}): a bad crop, or another palm.{hint}"
        case "unmatched":
            return f"{count} photos of {palm} match the others only once turned (else {own}): bad crops."
    return (
        f"{count} photos of {palm} match each other but not {len(suspect.counterpart)} more ({own}): "
        f"two palms, such as both hands, or crops that are wrong in the same way.{hint}"
    )


def _splits_message(crosses: Sequence[str], leaks: Sequence[str]) -> str:
    if not crosses:
        return ""
    crossed, leaking = (some([f"'{name}'" for name in names]) for names in (crosses, leaks))
    leak = f", and puts one palm on both sides of {leaking}" if leaks else ""
    return f" This crosses the {'split' if len(crosses) == 1 else 'splits'} {crossed}{leak}."
