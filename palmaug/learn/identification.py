"""Using a recogniser on new photos: `identify` and `compare`."""

import os
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import Struct, structs

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.learn.model import Matcher
from palmaug.learn.run import Run, open_run
from palmaug.learn.saved import false_accept_rate
from palmaug.progress import silent
from palmaug.recipe.recipes import Count, Input, Roi
from palmaug.roi.cropping import crop_new_photo
from palmaug.system.files import StrPath, checked

COMPCODE_ROI = Roi(size=128)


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


def identify(
    run: StrPath | Run, photos: StrPath | Iterable[StrPath], top: int = 3, *, gallery: StrPath | None = None
) -> list[Identification]:
    """The likeliest palms for each photo. A stranger's hand gets a best palm too: this is no access control.

    Parameters
    ----------
    run : path or Run
    photos : path, or a list of them
        Each is cut as the photos of the run's set were, or those of `gallery`.
    top : int
        Palms to list for each photo.
    gallery : path, optional
        A set. Its palms are enrolled from all their photos, without training, and replace the run's own.

    Returns
    -------
    list of Identification
        Each has the `photo` and its `candidates` (`palm`, `score`), or the reason why it was `refused`.

    Examples
    --------
    >>> palmaug.identify("run", "photos/palm-002/01.jpg")[0].candidates[0].palm
    'palm-002'
    """
    run, top = open_run(run), checked(top, Count, "top")
    scores_of: Callable[[np.ndarray], np.ndarray]
    palms: Sequence[str]
    if gallery is not None:
        matcher = _matcher(run)
        palms, scores_of, settings, input = enrolled(gallery, matcher.embed, matcher.compare, run.plan.size)
    elif not run.plan.palms:
        raise PalmaugError(f"the run {run.folder} knows no real palm; enrol some with --gallery SET")
    else:
        palms, scores_of, settings, input = run.plan.palms, run.model().scores, run.plan.recipe.roi, run.plan.input
    results = []
    for photo in [photos] if isinstance(photos, str | os.PathLike) else photos:
        try:
            scores = scores_of(crop_new_photo(photo, as_built(settings), input)[0]).max(0)
        except PhotoRefused as refusal:
            results.append(Identification(str(photo), [], str(refusal)))
            continue
        best = [palm for palm in np.argsort(-scores, kind="stable")[:top] if np.isfinite(scores[palm])]
        results.append(Identification(str(photo), [Candidate(palms[k], float(scores[k])) for k in best]))
    return results


def compare(
    first: StrPath, second: StrPath, run: StrPath | Run | None = None, *, input: Input | None = None
) -> Comparison:
    """How alike the palms in two photos are. It is for research, and no access control.

    Parameters
    ----------
    first, second : path
    run : path or Run, optional
        Its model compares them, cut as its own photos were. Without a run the competitive code does, untrained.
    input : {"raw", "roi"}, optional
        Whether they are photos of hands or finished crops. By default they are what the run's were; without a run,
        a small square picture that shows no whole hand is a crop.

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
    from palmaug.learn.models.compcode import CompCode, CompCodeSettings

    input = checked(input, Input | None, "input")  # type: ignore[arg-type]
    run = None if run is None else open_run(run)
    matcher = _matcher(run) if run else CompCode(CompCodeSettings(), 0, COMPCODE_ROI.size)
    settings, input = (as_built(run.plan.recipe.roi), input or run.plan.input) if run else (COMPCODE_ROI, input)
    templates, inputs = [], []
    for photo in (first, second):
        try:
            rois, taken_as = crop_new_photo(photo, settings, input)
        except PhotoRefused as refusal:
            raise PhotoRefused(f"{photo}: {refusal}") from None
        templates.append(matcher.embed(rois))
        inputs.append(taken_as)
    score = float(matcher.compare(*templates).max())
    if run is None:
        return Comparison(score, "compcode", inputs)
    return Comparison(score, run.plan.model, inputs, *false_accept_rate(run.folder, score, max(map(len, templates))))


def _matcher(run: Run) -> Matcher:
    if not isinstance(model := run.model(), Matcher):
        raise PalmaugError(
            f"{run.plan.model} can only name the palms that it was trained on; to enrol or compare, use a run of a "
            "model that gives templates, such as compact or compcode"
        )
    return model


Function = Callable[[np.ndarray], np.ndarray]


def as_built(settings: Roi) -> Roi:
    """A build records the finder that it chose. Format 1 recorded none, and had only `outline`."""
    return structs.replace(settings, finder="outline") if settings.finder == "auto" else settings


def enrolled(
    set: StrPath, embed: Function, compare: Callable[[np.ndarray, np.ndarray], np.ndarray], size: int
) -> tuple[list[str], Function, Roi, Input]:
    """A set's real palms by name, a function from ROIs to their scores, and how the set's photos were cut."""
    from palmaug.data.dataset import Dataset  # a photo without a gallery should not wait for these
    from palmaug.evaluation.protocol import Images, real_photos
    from palmaug.evaluation.ranks import nearest
    from palmaug.evaluation.recognisers import scaled

    data = Dataset(set, families=["original"])
    images = Images.of(data, real_photos(data)).by_palm()

    def templates_of(rois: np.ndarray) -> np.ndarray:
        return embed(scaled(rois, size))

    templates = images.embedded(lambda some: templates_of(some.pixels()), silent)
    scores, labels = nearest(templates, images.palms, templates_of, compare)
    return [data.manifest.palms[label] for label in labels], scores, data.manifest.recipe.roi, data.manifest.input
