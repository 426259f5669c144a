"""Which sets can be opened as one, and what their palms are then called and numbered."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from palmaug.data.view import View
from palmaug.errors import PalmaugError, counted
from palmaug.recipe.recipes import Recipe
from palmaug.store.manifest import Manifest

LEFT_OUT = -1  # in place of a label


def check_alike(sets: Sequence[tuple[Path, Manifest]]) -> None:
    if not sets:
        raise PalmaugError("the list of sets is empty; give at least one folder")
    (first, shape), *others = ((path, manifest.recipe.roi.shape) for path, manifest in sets)
    for path, other in others:
        if other != shape:
            raise PalmaugError(
                f"the images of {first} have the shape {shape}, and those of {path} {other}; "
                "to open sets as one, build them with the same --size, and all grey or all in colour"
            )


def check_generated(sets: Sequence[tuple[Path, Manifest]], shown: Recipe) -> None:
    asked, held = shown.synthetic, [manifest.recipe.synthetic for _, manifest in sets]
    if sum(each.palms for each in held if each.samples >= asked.samples) < asked.palms:
        raise PalmaugError(
            f"the recipe {shown.name} asks for {counted(asked.palms, 'generated palm')} of {asked.samples} captures, "
            f"which {sets[0][0]} lacks; build the set with that recipe, or pass synthetic=False for its variants alone"
        )


def number_palms(views: Sequence[View], synthetic: bool) -> tuple[tuple[str, ...], np.ndarray]:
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
            elif synthetic:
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
