"""The field's usual transform; and running any on a batch, with random draws that follow from the loader's seed."""

import contextlib
import functools
import gc
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from palmaug.errors import PalmaugError
from palmaug.torch.batch import each_view

FLAT_LEVELS = 1e-6  # added to an image's deviation, so that a blank one stays finite


def standardise(image: torch.Tensor) -> torch.Tensor:
    """The `transform` that the field's networks expect: mean 0 and deviation 1 over the pixels that are not black.

    Parameters
    ----------
    image : tensor (channels, size, size)

    Returns
    -------
    float32 tensor
        Black pixels stay 0.

    Examples
    --------
    >>> loader = palmaug.torch.Loader(palmaug.open("shards"), 8, transform=palmaug.torch.standardise)
    >>> next(iter(loader))
    <Batch: images (8, 1, 64, 64) torch.float32>
    """
    levels = image.float()
    lit = (levels > 0).float()
    count = lit.sum()
    centred = (levels - levels.sum() / count.clamp(min=1)) * lit
    deviation = (centred.square().sum() / (count - 1).clamp(min=1)).sqrt()
    return centred / (deviation + FLAT_LEVELS)


class Transform:
    """Gives one tensor for a batch, or a list of them where the function makes several views of an image."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has other pipelines."""
        return Transform, (self._function,)

    def __call__(self, images: torch.Tensor, key: int) -> Any:
        shown = images if len(images) else images.new_zeros((1, *images.shape[1:]))  # an empty batch needs a shape too
        with self._seeded(key):
            stacked = torch.utils.data.default_collate([self._one(image) for image in shown])
        return each_view(lambda view: view[: len(images)], stacked)

    def _one(self, image: torch.Tensor) -> Any:
        if self._function in self._pipelines:
            made = self._function(image=image.movedim(0, -1).contiguous().numpy())["image"]
            return made if isinstance(made, torch.Tensor) else np.moveaxis(np.atleast_3d(made), -1, 0).copy()
        made = self._function(image)
        for view in made if isinstance(made, list | tuple) else [made]:
            if not isinstance(view, torch.Tensor | np.ndarray):
                raise PalmaugError(
                    f"`transform` returns a {type(view).__name__}; it must return a tensor, an array or a tuple of them"
                )
        return made

    @functools.cached_property
    def _pipelines(self) -> list[Any]:
        """Those of Albumentations, and its single transforms. The function may hide one anywhere."""
        library = sys.modules.get("albumentations")
        kinds = (library.BaseCompose, library.BasicTransform) if library else ()
        return [each for each in gc.get_objects() if issubclass(type(each), kinds)] if kinds else []

    @contextlib.contextmanager
    def _seeded(self, key: int) -> Iterator[None]:
        """Seed the generators of PyTorch, NumPy, Python and Albumentations, and put them back afterwards."""
        torch_state, numpy_state, python_state = torch.get_rng_state(), np.random.get_state(), random.getstate()
        pipelines = [each for each in self._pipelines if hasattr(each, "py_random")]  # old releases use the global ones
        own_states = [(pipeline.random_generator, pipeline.py_random) for pipeline in pipelines]
        torch.default_generator.manual_seed(key)
        np.random.seed(key % 2**32)
        random.seed(key)
        shared = np.random.default_rng(key), random.Random(key + 1)
        for pipeline in pipelines:
            pipeline.set_random_state(*shared)
        try:
            yield
        finally:
            torch.set_rng_state(torch_state)
            np.random.set_state(numpy_state)
            random.setstate(python_state)
            for pipeline, state in zip(pipelines, own_states, strict=True):
                pipeline.set_random_state(*state)
