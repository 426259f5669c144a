"""`audit`: a set's ROIs against their labels, and what it tells the user about each suspect."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from palmaug.errors import counted, some
from palmaug.matching.gallery import Gallery, Rois
from palmaug.matching.suspects import Groups, Suspect
from palmaug.progress import Progress, silent
from palmaug.sources.source import Kind, Source, matchable
from palmaug.splits.overlap import crops_of, overlap_of
from palmaug.splits.parts import PARTS
from palmaug.splits.split_files import read_split, split_names
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.system.files import StrPath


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


class Audit(Struct, frozen=True, kw_only=True):
    """What `palmaug.audit` found.

    Attributes
    ----------
    findings : tuple of Finding
        The most certain first.
    photos, palms : int
        How many were audited. Generated palms are not.
    absent : int
        Photos of the whole set that this copy lacks, and that were not audited either.

    Examples
    --------
    >>> palmaug.audit("shards").photos
    32
    """

    findings: tuple[Finding, ...]
    photos: int
    palms: int
    absent: int

    def __repr__(self) -> str:
        return f"<palmaug.Audit of {counted(self.photos, 'photo')}: {counted(len(self.findings), 'finding')}>"


class Parts(Struct, frozen=True):
    """One split of a set."""

    of: Mapping[str, str]  # each photo's part, by its path; unused photos are missing
    keeps_palms_apart: bool


def audit(set: StrPath, *, progress: Progress = silent) -> Audit:
    """Match a set's ROIs against their labels, and report the photos that look misfiled or badly cropped.

    Nothing is trained, and the set is only read.

    Parameters
    ----------
    set : str or path
        The folder that `build` wrote.
    progress : callable, optional
        Called with a stage's name, the photos done and their total.

    Returns
    -------
    Audit
        Its `findings` name photos that belong to another palm or match none of their own, one palm under two names
        and two palms under one name, and say which splits each of these crosses.

    Examples
    --------
    >>> palmaug.audit("shards")
    <palmaug.Audit of 32 photos: 0 findings>
    """
    manifest = read_manifest(set)
    real = [source for source in manifest.sources if source.ok and not source.synthetic]
    return Audit(
        findings=tuple(
            examine(manifest.sources, crops_of(set, manifest).unturned, read_parts(set, manifest), progress)
        ),
        photos=len(real),
        palms=len({source.palm for source in real}),
        absent=manifest.absent,
    )


def examine(
    sources: Sequence[Source], rois: Rois, splits: Mapping[str, Parts], progress: Progress = silent
) -> list[Finding]:
    """The findings among those of the sources that are real photos of known palms, and in use."""
    if len(indices := matchable(sources)) < 2:
        return []
    photos = [sources[index] for index in indices]
    groups = Groups(Gallery.read(rois, indices, progress=progress), photos)
    return [_finding_of(suspect, photos, splits) for suspect in groups.suspects]


def read_parts(folder: StrPath, manifest: Manifest) -> dict[str, Parts]:
    """The set's splits that give each photo a part, by name."""
    splits = {}
    for name in split_names(folder):
        split = read_split(folder, manifest, name)
        if parts := {manifest.sources[index].path: part for part in PARTS for index in getattr(split, part)}:
            # By their names alone: what the pictures show to cross it is the finding.
            by_names = [source.having(twin_of=None) for source in manifest.sources]
            splits[name] = Parts(parts, not overlap_of(by_names, split.train, split.val + split.test).trained_palms)
    return splits


def _finding_of(suspect: Suspect, photos: Sequence[Source], splits: Mapping[str, Parts]) -> Finding:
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
