"""Trying a spread sample of the photos before anything is written: it chooses the finder, and may stop a build."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from msgspec import structs

from palmaug.errors import PalmaugError
from palmaug.pipeline.cropper import Cropper
from palmaug.pipeline.workspace import Files, Workspace
from palmaug.sources.source import Source, by_reason

SAMPLE_PHOTOS = 24

Chosen = Literal["outline", "landmarks"]


@dataclass(frozen=True)
class SampleCheck:
    cropper: Cropper  # with the finder that was chosen
    sources: list[Source]  # all of them, those of the sample as they came out
    notes: list[str]
    objection: PalmaugError | None  # where most of the sample is not the kind of picture that was promised


class _Tried(NamedTuple):
    source: Source
    vote: Chosen | None
    whole_hand: bool  # looked for only in what should be a crop


def check_sample(cropper: Cropper, sources: Sequence[Source], space: Workspace, only_vote: bool = False) -> SampleCheck:
    """Choose the finder under `auto`, get what it needs, and crop the sample. With `only_vote` nothing is fetched."""
    photos = [source for source in sources if source.ok and not source.synthetic]
    sample = [photos[k] for k in sorted({k * len(photos) // SAMPLE_PHOTOS for k in range(SAMPLE_PHOTOS) if photos})]
    shares = [share for start in range(space.workers.count) if (share := sample[start :: space.workers.count])]

    def run(cropper: Cropper) -> list[_Tried]:
        tasks = [(cropper, share, space.files_for(share)) for share in shares]
        return [each for results in space.run(_try, tasks) for each in results]

    tried, notes = [], []
    if cropper.input == "roi" or cropper.settings.finder != "landmarks":
        tried = run(cropper)
    if cropper.input == "raw" and cropper.settings.finder == "auto":
        cropper = _with_finder(cropper, _elected([each.vote for each in tried if each.vote]))
    sees_hands = cropper.input == "raw" and cropper.settings.finder == "landmarks"
    if cropper.settings.mirror and not sees_hands and not any(source.hand for source in photos):
        raise PalmaugError("--mirror needs to know left from right, and no name tells it; pass --pattern or --labels")
    if sees_hands and not only_vote:
        from palmaug.roi.finders import prepare

        notes = prepare("landmarks")
        tried = run(cropper)
    results = {each.source.path: each.source for each in tried}
    return SampleCheck(
        cropper, [results.get(source.path, source) for source in sources], notes, _objection(tried, cropper)
    )


def _with_finder(cropper: Cropper, finder: Chosen) -> Cropper:
    return replace(cropper, settings=structs.replace(cropper.settings, finder=finder))


def _elected(votes: Sequence[Chosen]) -> Chosen:
    if "landmarks" not in votes:  # spares the parent the loading of OpenCV
        return "outline"
    from palmaug.roi.finders import choose

    return choose(votes)


def _objection(tried: Sequence[_Tried], cropper: Cropper) -> PalmaugError | None:
    if 2 * (whole := sum(each.whole_hand for each in tried)) > len(tried):
        return PalmaugError(
            f"{whole} of {len(tried)} pictures tried show a whole hand, and --input roi takes each as a finished "
            "crop\nleave out --input roi to have the palms cut out, or pass --no-check to keep whole hands"
        )
    kinds = by_reason([each.source for each in tried])
    refused = sum(map(len, kinds.values()))
    if cropper.input == "roi" or 2 * refused <= len(tried):
        return None
    other = "landmarks" if cropper.settings.finder == "outline" else "outline"
    return PalmaugError(
        f"no hand was found in {refused} of {len(tried)} photos tried "
        f"(most common reason: {max(kinds, key=lambda kind: len(kinds[kind]))})\n"
        f"if they are cropped already, pass --input roi; else try --finder {other}, mark their valleys on the page "
        "that --review writes, or pass --no-check to build from the rest"
    )


def _try(cropper: Cropper, sources: Sequence[Source], files: Files) -> list[_Tried]:
    """Of those that can be read. Under `auto` each is cut by `outline`, and votes for a finder."""
    from palmaug.roi import finders

    voting = cropper.input == "raw" and cropper.settings.finder == "auto"
    cropper = _with_finder(cropper, "outline") if voting else cropper
    results = []
    for source in sources:
        cropped, photo, _ = cropper.crop(source, files[source.path])
        if photo is not None:
            whole_hand = cropper.input == "roi" and finders.shows_whole_hand(photo)
            results.append(_Tried(cropped, finders.suited(photo) if voting else None, whole_hand))
    return results
