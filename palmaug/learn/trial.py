"""Putting images to a model and counting its answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.learn.model import CHUNK, Matcher, Model, best_by_class
from palmaug.progress import Progress, silent
from palmaug.sources.survey import by_palm
from palmaug.splits.protocols import captures_of

IMPOSTOR_SCORES = 4_000_000  # kept at most; beyond that each image meets a random few of the wrong palms


@dataclass(frozen=True)
class Judge:
    """Scores images against some palms."""

    scores: Callable[[np.ndarray], np.ndarray]
    labels: np.ndarray  # the set's label of each column, ascending
    enrolled: tuple[int, ...] = ()  # the photos that gave the templates, which may not be tested


@dataclass(frozen=True)
class Answers:
    """For each image: was the best palm the right one, and which image was it. Then the scores, for the EER."""

    hit: np.ndarray
    source: np.ndarray
    variant: np.ndarray
    genuine: np.ndarray
    impostor: np.ndarray


def judge_for(model: Model, labels: np.ndarray, originals: Dataset) -> Judge | None:
    """The model itself, which knows `labels`; or under `subject` the model with the palms of `originals` enrolled.

    None if they need enrolling and the model gives no templates.
    """
    if not (originals.split and originals.split.protocol == "subject"):
        return Judge(model.scores, labels)
    if not isinstance(model, Matcher):
        return None
    photos = _to_enrol(originals)
    batches = [originals.take(chunk) for chunk in _chunks(np.flatnonzero(np.isin(originals.photos, photos)))]
    gallery = np.concatenate([model.embed(batch.images) for batch in batches])
    unseen, classes = np.unique(np.concatenate([batch.labels for batch in batches]), return_inverse=True)

    def scores(images: np.ndarray) -> np.ndarray:
        return best_by_class(model.compare(model.embed(images), gallery), classes, len(unseen))

    return Judge(scores, unseen, tuple(photos))


def probes(judge: Judge, data: Dataset, most: int | None = None) -> np.ndarray:
    """The indices of the images that the judge may be tested on; a fixed random `most` of them if there are more."""
    indices = np.arange(len(data))
    if judge.enrolled:
        indices = indices[~np.isin(data.index(indices)[1], judge.enrolled)]
    if most is not None and most < len(indices):
        indices = np.sort(np.random.default_rng(0).choice(indices, most, replace=False))
    return indices


def ask(judge: Judge, data: Dataset, indices: np.ndarray, progress: Progress = silent, stage: str = "") -> Answers:
    """The answers on these images, of which there is at least one."""
    palms, rng = len(judge.labels), np.random.default_rng(0)
    rivals = min(palms - 1, max(IMPOSTOR_SCORES // len(indices), 1))
    parts, done = [], 0
    for chunk in _chunks(indices):
        batch = data.take(chunk)
        scores = judge.scores(batch.images).astype(np.float32, copy=False)
        truth = np.searchsorted(judge.labels, batch.labels).clip(max=palms - 1)[:, None]
        known = judge.labels[truth[:, 0]] == batch.labels  # a palm that never trained can only be missed
        steps = np.arange(1, palms) if rivals == palms - 1 else rng.integers(1, palms, (len(chunk), rivals))
        genuine = np.take_along_axis(scores, truth, 1)[known].ravel()
        impostor = np.take_along_axis(scores, (truth + steps) % palms, 1).ravel()
        hit = judge.labels[scores.argmax(1)] == batch.labels
        parts.append((hit, batch.source.astype(np.int32), batch.variant.astype(np.int16), genuine, impostor))
        done += len(chunk)
        progress(stage, done, len(indices))
    return Answers(*map(np.concatenate, zip(*parts, strict=True)))


def _to_enrol(originals: Dataset) -> list[int]:
    """Of each palm its first session, or if it has only one the first half of its captures."""
    sources, inside = originals.manifest.sources, set(originals.photos.tolist())
    chosen = []
    for photos in by_palm(sources).values():
        captures = captures_of(sources, [photo for photo in photos if photo in inside])
        first = [capture for capture in captures if sources[capture[0]].session == sources[captures[0][0]].session]
        if len(first) == len(captures):
            first = captures[: max(len(captures) // 2, 1)]
        chosen += [photo for capture in first for photo in capture]
    return chosen


def _chunks(indices: np.ndarray) -> list[np.ndarray]:
    return np.split(indices, range(CHUNK, len(indices), CHUNK))
