"""Trying a spread sample of the photos before anything is written: it chooses the finder, and may stop a build."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.pipeline.cropper import Cropper
from palmaug.pipeline.workspace import Files, Workspace
from palmaug.recipe.recipes import Finder
from palmaug.sources.source import Source, by_palm, by_reason

SAMPLE_PHOTOS = 24
FIRST_PHOTOS = 4  # of those; where the models suit and crop them all, the rest are spared, being large and slow
MANY_SCENES = 0.25  # share of photos off a dark ground; up to this, grey ones are a scanner's odd photos
MIN_TILTED, TILTED_SHARE = 3, 1 / 3  # of the palms whose two photos match; in laboratory sets about 1 in 8 is tilted
SQUASHED_SHARE = 1 / 6  # the same for square photos, which no camera takes: they may have been squashed
MIN_UNSURE = 2  # photos of which `outline` is unsure
MAX_LOST = 1  # photos that `outline` crops and `landmarks` doesn't, where the backgrounds don't need it

MENDABLE = ("doubtful", "no finger valleys")  # the reasons of `outline` that the other finder may overcome
BETTER_NOTE = "the hands are tilted, squashed or hazy, which the finder `landmarks` copes with better than `outline`"
NO_MODELS_NOTE = "the hand models would crop these photos better, but cannot be had; --finder landmarks says why"


@dataclass(frozen=True)
class SampleCheck:
    cropper: Cropper  # with the finder that was chosen
    sources: list[Source]  # all of them, those of the sample as they came out
    notes: list[str]
    objection: PalmaugError | None  # where most of the sample is not the kind of picture that was promised

    def known(self, planned: Sequence[Source]) -> tuple[Source, ...]:
        """The sources, with the geometries that were found in the sample, so that those are not searched again."""
        return tuple(tried if tried.ok else source for source, tried in zip(planned, self.sources, strict=True))


class _Look(NamedTuple):
    """What a photo shows without a model."""

    source: Source  # as `outline` left it, unless it is a scene
    colour: bool = False
    scene: bool = False  # it doesn't suit `outline`
    unsure: bool = False  # `outline` doubts its valleys, or finds none in a grey scene
    tilted: bool | None = None  # against another photo of its palm
    hazy: bool = False
    square: bool = False  # the photo is as wide as it is tall
    whole_hand: bool = False  # looked for only in what should be a crop


class _Sample:
    """Photos spread evenly over a set, and its smallest and largest file, which are the likeliest to be odd."""

    def __init__(self, photos: Sequence[Source], space: Workspace) -> None:
        by_size = sorted(photos, key=lambda photo: _file_bytes(space.files[photo.path].path))
        spread = [photos[k * len(photos) // SAMPLE_PHOTOS] for k in range(SAMPLE_PHOTOS) if photos]
        first = dict.fromkeys([*spread[:: SAMPLE_PHOTOS // FIRST_PHOTOS], *by_size[:1], *by_size[-1:]])
        self.first, self.rest = list(first), [photo for photo in dict.fromkeys(spread) if photo not in first]
        self.partners, self.space = _partners(photos), space

    def looks(self, cropper: Cropper) -> list[_Look]:
        looks = self._look_at(self.first, cropper)
        return looks if looks and all(look.scene for look in looks) else looks + self._look_at(self.rest, cropper)

    def crops(self, cropper: Cropper, whole: bool = False) -> list[Source]:
        """Of the first photos if all are cropped, and else, or if `whole`, of the rest too."""
        crops = [look.source for look in self._look_at(self.first, cropper)]
        settled = crops and not whole and all(source.ok for source in crops)
        return crops if settled else crops + [look.source for look in self._look_at(self.rest, cropper)]

    def _look_at(self, photos: Sequence[Source], cropper: Cropper) -> list[_Look]:
        count, pairs = self.space.workers.count, [(photo, self.partners[photo.path]) for photo in photos]
        shares = [share for start in range(count) if (share := pairs[start::count])]
        tasks = [(cropper, share, self.space.files_for(itertools.chain(*share))) for share in shares]
        return [look for looks in self.space.run(_look_at, tasks) for look in looks]


def check_sample(
    cropper: Cropper, sources: Sequence[Source], space: Workspace, only_vote: bool = False, may_object: bool = True
) -> SampleCheck:
    """Choose the finder under `auto`, get what it needs, and crop the sample.

    With `only_vote` nothing is fetched. Without `may_object`, the models crop only what the choice depends on.
    """
    photos = [source for source in sources if source.ok and not source.synthetic]
    sample, finder = _Sample(photos, space), cropper.settings.finder
    looks = sample.looks(cropper) if cropper.input == "roi" or finder in ("auto", "outline") else []
    tried, notes = [look.source for look in looks], list[str]()
    if cropper.input == "raw":
        needed = _for_scenes(looks) if finder == "auto" else finder
        rectify = cropper.settings.rectify is not False
        wished = _for_hands(looks, needed, rectify)
        if only_vote or wished == "outline":
            finder = wished
        else:
            finder, tried, notes = _with_models(sample, cropper, needed, wished, tried, may_object)
        cropper = replace(cropper, settings=structs.replace(cropper.settings, finder=finder, rectify=rectify))
    sees_hands = cropper.input == "raw" and finder != "outline"
    if cropper.settings.mirror and not sees_hands and not any(source.hand for source in photos):
        raise PalmaugError("--mirror needs to know left from right, and no name tells it; pass --pattern or --labels")
    results = {source.path: source for source in tried}
    sources = [results.get(source.path, source) for source in sources]
    return SampleCheck(cropper, sources, notes, _objection(tried, looks, cropper))


def _partners(photos: Sequence[Source]) -> dict[str, Source]:
    """For each photo, by its path, a distant one of the same palm. Where palms are unknown it is the next file."""
    partners = {photo.path: after for photo, after in zip(photos, [*photos[1:], *photos[:1]], strict=True)}
    for members in by_palm([photo if photo.palm else photo.skipped("unlabelled") for photo in photos]).values():
        for place, index in enumerate(members):
            partners[photos[index].path] = photos[members[place - len(members) // 2]]
    return partners


def _for_scenes(looks: Sequence[_Look]) -> Finder:
    """The finder that the photos' backgrounds need."""
    many = sum(look.scene for look in looks) > MANY_SCENES * len(looks)
    scanned = any(look.source.geometry and not look.colour for look in looks)  # in colour it may be a dark room
    if many and not scanned:
        return "landmarks"
    return "both" if many or any(look.scene and look.colour for look in looks) else "outline"


def _for_hands(looks: Sequence[_Look], needed: Finder, rectify: bool) -> Finder:
    """The finder that would crop best: with the models, if the hands are tilted or hazy, or `outline` is unsure."""
    pairs = [look.tilted for look in looks if look.tilted is not None]
    share = SQUASHED_SHARE if all(look.square for look in looks if look.tilted is not None) else TILTED_SHARE
    tilted = rectify and sum(pairs) >= max(MIN_TILTED, share * len(pairs))
    if tilted or 2 * sum(look.hazy for look in looks) > len(looks):
        return "landmarks"
    return "both" if needed == "outline" and sum(look.unsure for look in looks) >= MIN_UNSURE else needed


def _with_models(
    sample: _Sample, cropper: Cropper, needed: Finder, wished: Finder, outlined: list[Source], may_object: bool
) -> tuple[Finder, list[Source], list[str]]:
    """The finder, the sample as it crops it, and notes. A wish gives way where the models are missing or do worse."""
    from palmaug.roi.finders import load_models

    try:
        note = load_models()
    except PalmaugError:
        if needed != "outline":
            raise
        return needed, outlined, [NO_MODELS_NOTE]
    if wished in (needed, "both"):
        return wished, sample.crops(_with_finder(cropper, wished)) if may_object else [], [note]
    tried = sample.crops(_with_finder(cropper, wished), whole=True)
    cropped = {source.path for source in outlined if source.geometry}
    if sum(source.path in cropped and not source.ok for source in tried) <= MAX_LOST:
        return wished, tried, [BETTER_NOTE, note]
    if needed == "outline":
        return needed, outlined, []
    return needed, sample.crops(_with_finder(cropper, needed)), [note]


def _with_finder(cropper: Cropper, finder: Finder) -> Cropper:
    return replace(cropper, settings=structs.replace(cropper.settings, finder=finder))


def _objection(tried: Sequence[Source], looks: Sequence[_Look], cropper: Cropper) -> PalmaugError | None:
    if 2 * (whole := sum(look.whole_hand for look in looks)) > len(looks):
        return PalmaugError(
            f"{whole} of {len(looks)} pictures tried show a whole hand, and --input roi takes each as a finished "
            "crop\nleave out --input roi to have the palms cut out, or pass --no-check to keep whole hands"
        )
    kinds = by_reason(tried)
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


def _look_at(cropper: Cropper, pairs: Sequence[tuple[Source, Source]], files: Files) -> list[_Look]:
    """A worker's share of the sample, each photo with its partner. Those that cannot be read are passed over."""
    from palmaug.roi import finders

    looks = []
    for source, partner in pairs:
        with contextlib.suppress(PhotoRefused):
            photo = cropper.decode(files[source.path])
            if cropper.input == "raw" and cropper.settings.finder == "auto":
                looks.append(_vote(cropper, source, photo, partner, files))
            else:
                whole_hand = cropper.input == "roi" and finders.shows_whole_hand(photo)
                looks.append(_Look(cropper.cut(source, photo).source, whole_hand=whole_hand))
    return looks


def _vote(cropper: Cropper, source: Source, photo: np.ndarray, partner: Source, files: Files) -> _Look:
    from palmaug.roi import finders, tilt

    scene, colour = finders.suited(photo) == "landmarks", photo.ndim == 3
    if scene and colour:
        return _Look(source, colour, scene)
    small = structs.replace(cropper.settings, finder="outline", size=tilt.SIZE, colour=False, mirror=None, turn=0)
    cropper = replace(cropper, settings=small, margin=0)
    tried, _, roi = cropper.cut(source, photo)
    unsure = (tried.confidence or 0) < finders.UNSURE
    if scene:
        return _Look(source, colour, scene, unsure)
    if roi is None:
        return _Look(tried, colour, unsure=str(tried.reason).startswith(MENDABLE))
    other = cropper.crop(partner, files[partner.path]).picture if partner.path != source.path else None
    tilted = None if other is None else tilt.tilted_between(roi, other)
    square = photo.shape[0] == photo.shape[1]
    return _Look(tried, colour, unsure=unsure, tilted=tilted, hazy=finders.hazy(photo), square=square)


def _file_bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # the worker that reads it says what is wrong
        return 0
