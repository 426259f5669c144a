"""Using a recogniser on new photos: `identify` and `compare`."""

import contextlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import Struct, structs

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.evaluation.protocol import ImageList, Roster, open_one
from palmaug.evaluation.recognisers import SAMPLE_IMAGES, Function, OwnMatcher, own_matcher
from palmaug.learn.model import Matcher
from palmaug.learn.registry import baseline
from palmaug.learn.run import Run
from palmaug.learn.saved import false_accept_rate
from palmaug.learn.tested import opened
from palmaug.matching.images import scaled
from palmaug.matching.scores import best_by_class
from palmaug.recipe.recipes import Count, Input, Roi
from palmaug.roi.cropping import crop_new_photo
from palmaug.sources.photos.shrink import shrunk
from palmaug.store.manifest import Manifest, read_manifest
from palmaug.system.files import StrPath, checked

BASELINE_ROI = Roi(size=128)


class Candidate(Struct, frozen=True):
    """A palm's name and its score. Higher is likelier, on the model's own scale."""

    palm: str
    score: float


class Identification(Struct, frozen=True):
    """One photo's `candidates`, the best first; or none, and the reason why it was `refused`."""

    photo: str
    candidates: list[Candidate]
    refused: str | None = None


class Comparison(Struct, frozen=True):
    """Two photos' `score`: higher is more alike, on the model's own scale. `inputs` says if each was a photo or a crop.

    `false_accept_rate` is the per cent of the run's measured `impostor_pairs` that reach this score, or None.
    """

    score: float
    model: str
    inputs: list[Input]
    false_accept_rate: float | None = None
    impostor_pairs: int | None = None


@dataclass(frozen=True)
class Cutting:
    """How a set's photos were cut, and so how a new one must be."""

    roi: Roi
    input: Input | None = None
    white: float | None = None

    @classmethod
    def as_set(cls, manifest: Manifest) -> Self:
        roi = manifest.recipe.roi
        if manifest.finder is None:
            return cls(structs.replace(roi, finder="auto"), "roi", manifest.white)
        return cls(structs.replace(roi, finder=manifest.finder, rectify=bool(roi.rectify)), "raw", manifest.white)

    @classmethod
    def as_run(cls, run: Run) -> Self:
        """Before format 3 only its set knew `white` and nothing was rectified; format 1 had no finder but `outline`."""
        roi, white, format = run.plan.recipe.roi, run.record.white, run.record.format
        if format == 2:
            with contextlib.suppress(PalmaugError):
                white = read_manifest(run.find_set()).white
        if run.plan.input == "roi":
            return cls(structs.replace(roi, finder="auto"), "roi", white)
        finder = "outline" if format == 1 else roi.finder
        return cls(structs.replace(roi, finder=finder, rectify=bool(roi.rectify)), "raw", white)

    def rois(self, photo: StrPath, input: Input | None = None) -> tuple[np.ndarray, Input]:
        return crop_new_photo(photo, self.roi, input or self.input, self.white)


def identify(
    run: StrPath | Run | Function,
    photos: StrPath | Iterable[StrPath],
    top: int = 3,
    *,
    gallery: StrPath | Dataset | None = None,
    transform: Function | None = None,
    compare: Function | None = None,
) -> list[Identification]:
    """The likeliest palms for each photo. A stranger's hand gets a best palm too: this is no access control.

    Parameters
    ----------
    run : path, Run, str, function, torch.nn.Module or Keras model
        A run; or with `gallery`, a baseline's name or your own model, as for `evaluate`.
    photos : path, or a list of them
        Each is cut as the photos of the run's set were, or those of `gallery`.
    top : int
        Palms to list for each photo.
    gallery : path or Dataset, optional
        A set, or a selection of it. Its palms are enrolled without training, and replace the run's own.
    transform, compare : function, optional
        For your own model, as for `evaluate`.

    Returns
    -------
    list of Identification
        Each has the `photo` and its `candidates` (`palm`, `score`), or the reason why it was `refused`.

    Examples
    --------
    >>> palmaug.identify("run", "photos/palm-002/01.jpg")[0].candidates[0].palm
    'palm-002'
    """
    model, top = opened(run, transform, compare), checked(top, Count, "top")
    if gallery is not None:
        palms, scores_of, cutting = _enrolled(open_one(gallery, "gallery"), model, transform, compare)
    elif not isinstance(model, Run):
        raise PalmaugError("only a run knows palms of its own; enrol some with `gallery` (--gallery SET)")
    elif not model.plan.palms:
        raise PalmaugError(f"the run {model.folder} knows no real palm; enrol some with --gallery SET")
    else:
        palms, scores_of, cutting = model.plan.palms, model.model().scores, Cutting.as_run(model)
    results = []
    for photo in [photos] if isinstance(photos, str | os.PathLike) else photos:
        try:
            scores = scores_of(cutting.rois(photo)[0]).max(0)
        except PhotoRefused as refusal:
            results.append(Identification(str(photo), [], str(refusal)))
            continue
        best = [palm for palm in np.argsort(-scores, kind="stable")[:top] if np.isfinite(scores[palm])]
        results.append(Identification(str(photo), [Candidate(palms[k], float(scores[k])) for k in best]))
    return results


def compare(
    first: StrPath,
    second: StrPath,
    run: StrPath | Run | Function | None = None,
    *,
    input: Input | None = None,
    set: StrPath | None = None,
    transform: Function | None = None,
    compare: Function | None = None,
) -> Comparison:
    """How alike the palms in two photos are. It is for research, and no access control.

    Parameters
    ----------
    first, second : path
    run : path, Run, str, function, torch.nn.Module or Keras model, optional
        What compares them: a run, a baseline's name or your own model, as for `evaluate`. By default "compcode".
    input : {"raw", "roi"}, optional
        Whether they are photos of hands or finished crops. By default they are what the run's or the set's were;
        without either, a small square picture that shows no whole hand is a crop.
    set : path, optional
        Cut them as this set's photos were: give the one that your model trained on. Otherwise they are cut as a run's
        own were, and for your model as by a default build, in grey at 64×64.
    transform, compare : function, optional
        For your own model, as for `evaluate`.

    Returns
    -------
    Comparison
        The `score`, and the `false_accept_rate` in per cent at that score if `palmaug eval` has measured the run.

    Examples
    --------
    >>> one, same, other = "photos/palm-001/01.jpg", "photos/palm-001/02.jpg", "photos/palm-002/01.jpg"
    >>> palmaug.compare(one, same).score > palmaug.compare(one, other).score
    True
    """
    input = checked(input, Input | None, "input")  # type: ignore[arg-type]
    model = opened("compcode" if run is None else run, transform, compare)
    if set is not None:
        cutting = Cutting.as_set(read_manifest(set))
    elif isinstance(model, Run):
        cutting = Cutting.as_run(model)
    else:
        cutting = Cutting(BASELINE_ROI if isinstance(model, str) else Roi())
    rois, inputs = [], []
    for photo in (first, second):
        try:
            own, taken_as = cutting.rois(photo, input)
        except PhotoRefused as refusal:
            raise PhotoRefused(f"{photo}: {refusal}") from None
        rois.append(own)
        inputs.append(taken_as)
    matcher = _matcher(model, transform, compare, np.concatenate(rois))
    score = float(matcher.compare(*(_embedded(matcher, own) for own in rois)).max())
    if isinstance(model, Run):
        rate = false_accept_rate(model.folder, score, tries=max(map(len, rois)))
        return Comparison(score, model.plan.model, inputs, *rate)
    return Comparison(score, matcher.name if isinstance(matcher, OwnMatcher) else str(model), inputs)


def _enrolled(
    gallery: Dataset, model: Run | str | Function, transform: Function | None, compare: Function | None
) -> tuple[list[str], Callable[[np.ndarray], np.ndarray], Cutting]:
    """The gallery's real palms by name, a function from ROIs to their scores, and how its photos were cut."""
    manifest = gallery.manifest
    images = ImageList.of(gallery.reopened(families=["original"], where=None), Roster(gallery)).by_palm()
    if not len(images):
        raise PalmaugError(f"the gallery {gallery!r} is empty")
    matcher = _matcher(model, transform, compare, images.sample(SAMPLE_IMAGES).pixels())
    templates = images.embedded(lambda some: _embedded(matcher, some.pixels()))
    labels, classes = np.unique(images.palms, return_inverse=True)

    def scores(rois: np.ndarray) -> np.ndarray:
        as_shown = rois if rois.shape[1] == gallery.size else shrunk(rois, gallery.size)  # as by `open(size=)`
        return best_by_class(matcher.compare(_embedded(matcher, as_shown), templates), classes, len(labels))

    return [manifest.palms[label] for label in labels], scores, Cutting.as_set(manifest)


def _matcher(
    model: Run | str | Function, transform: Function | None, compare: Function | None, rois: np.ndarray
) -> Matcher | OwnMatcher:
    if isinstance(model, str):
        return baseline(model, rois.shape[1])
    if not isinstance(model, Run):
        return own_matcher(model, transform, compare, rois)
    if not isinstance(matcher := model.model(), Matcher):
        raise PalmaugError(
            f"{model.plan.model} can only name the palms that it was trained on; to enrol or compare, use a run of a "
            "model that gives templates, such as compact or compcode"
        )
    return matcher


def _embedded(matcher: Matcher | OwnMatcher, rois: np.ndarray) -> np.ndarray:
    return matcher.embed(scaled(rois, matcher.size) if isinstance(matcher, Matcher) else rois)
