"""Which sets can be opened as one, and what their palms are then called and numbered."""

import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import structs

from palmaug.data.options import OpenOptions
from palmaug.data.view import View
from palmaug.errors import PalmaugError, counted, some
from palmaug.splits.overlap import crops_of, shared_palms
from palmaug.store.manifest import Manifest

LEFT_OUT = -1  # in place of a label


def check_alike(sets: Sequence[tuple[Path, Manifest]], size: int | None) -> None:
    """That the images have one shape, once they are scaled down to `size`."""
    if not sets:
        raise PalmaugError("the list of sets is empty; give at least one folder")
    rois = [manifest.recipe.roi for _, manifest in sets]
    shapes = [structs.replace(roi, size=size or roi.size).shape for roi in rois]
    for (path, _), roi, shape in zip(sets, rois, shapes, strict=True):
        if size and size > roi.size:
            raise PalmaugError(
                f"`size` only scales down, and {path} has {roi.size} pixels; build it with --size {size}"
            )
        if shape != shapes[0]:
            raise PalmaugError(
                f"the images of {sets[0][0]} have the shape {shapes[0]}, and those of {path} {shape}; to open sets "
                "as one, build them with the same --size or pass `size=`, and all grey or all in colour"
            )
        if (roi.turn, roi.mirror) != (rois[0].turn, rois[0].mirror):
            _warn(f"{sets[0][0].name} and {path.name} were built with another --turn or --mirror; see that they agree")


def check_apart(views: Sequence[View], options: OpenOptions) -> None:
    """That no set trains on palms that another holds out, and whether a photo has two labels."""
    if len(views) < 2:
        return
    if options.part == "train":
        for holder, trainer in itertools.permutations(views, 2):
            _check_held_out(holder, trainer)
    photos = [view.manifest.sources[index] for view in views for index in view.sources]
    shown = np.concatenate([view.opened for view in views]) & options.names(number_palms(views)[1])
    hashes = [photo.sha256 for photo in itertools.compress(photos, shown) if not photo.synthetic]
    if shared := len(hashes) - len(set(hashes)):
        _warn(
            f"these sets share {counted(shared, 'photo')}, so some palms have a label in each; "
            "leave them out of one set with `palms=`"
        )


def _check_held_out(holder: View, trainer: View) -> None:
    unseen = ~np.isin(holder.labels, holder.labels[holder.in_part("train")])
    held = holder.sources[unseen & (holder.in_part("val") | holder.in_part("test"))].tolist()
    trained = crops_of(trainer.path, trainer.manifest, trainer.sources[trainer.opened].tolist())
    if shared := shared_palms(crops_of(holder.path, holder.manifest, held), trained):
        raise PalmaugError(
            f"{trainer.path} trains on palms that {holder.path} holds out for val or test, as their pictures show: "
            f"{some([ours if ours == theirs else f'{ours} (as {theirs})' for ours, theirs in shared])}; "
            "give both sets the same people in each part, as `palmaug split --from` does"
        )


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=7)  # at the call of `palmaug.open`


def number_palms(views: Sequence[View]) -> tuple[tuple[str, ...], np.ndarray]:
    """The palms' names, and each photo's label.

    The real palms of all sets come first, so that their labels hold with generated ones and without. Sets with one
    seed have the same generated palms, and only the first set's count.
    """
    real: list[tuple[int, int]] = []  # each palm's set, and its label there
    generated: dict[str | None, tuple[int, int]] = {}  # the same, by the hash of its first capture
    for k, view in enumerate(views):
        made = {each.label: each.sha256 for each in reversed(view.manifest.sources) if each.synthetic}
        for label in range(len(view.manifest.palms)):
            if label not in made:
                real.append((k, label))
            elif view.shows_stored:
                generated.setdefault(made[label], (k, label))
    palms = [*real, *generated.values()]
    numbers = [np.full(len(view.manifest.palms), LEFT_OUT) for view in views]
    for number, (k, label) in enumerate(palms):
        numbers[k][label] = number
    prefixes = _prefixes([view.path for view in views])
    names = tuple(prefixes[k] + views[k].manifest.palms[label] for k, label in palms)
    return names, np.concatenate([own[view.labels] for own, view in zip(numbers, views, strict=True)])


def _prefixes(paths: Sequence[Path]) -> list[str]:
    """What tells one set's palms from another's: its folder's name, or its place in the list if names recur."""
    names = [path.name for path in paths]
    if len(names) == 1:
        return [""]
    return [f"{name}/" if names.count(name) == 1 else f"{name}-{k + 1}/" for k, name in enumerate(names)]
