"""Making any variant of any ROI. Builds and lazy reading both come through here."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from palmaug.augment import filters, light, moves, noise, warp
from palmaug.recipe.keys import word
from palmaug.recipe.recipes import Recipe
from palmaug.recipe.variants import Block, blocks, image_keys

MOVES: dict[str, Callable[..., np.ndarray]] = {
    "rotation_lossless": moves.rotation_lossless,
    "rotation_loss": moves.rotation_loss,
    "shift": moves.shift,
    "scale": moves.scale,
    "perspective": moves.perspective,
}
# For each family: parameters to integer settings, and the kernel that changes `images[rows]` in place.
CHANGES: dict[str, tuple[Callable[..., np.ndarray], Callable[..., None]]] = {
    "lighting": (light.lighting_settings, light.lighting),
    "blur": (filters.blur_settings, filters.blur),
    "frequency": (filters.frequency_settings, filters.frequency),
    "gaussian": (noise.gaussian_settings, noise.gaussian),
    "salt_pepper": (noise.salt_pepper_settings, noise.salt_pepper),
}


@dataclass(frozen=True)
class Program:
    """A block's steps as kernels with a row of integer settings for each variant."""

    move: np.ndarray | None
    changes: Sequence[tuple[Callable[..., None], np.ndarray]]


def render(
    recipe: Recipe, rois: np.ndarray, keys: np.ndarray, which: np.ndarray, variants: np.ndarray, images: np.ndarray
) -> None:
    """Fill `images[k]` with variant `variants[k]` of `rois[which[k]]`, whose photo's key is `keys[which[k]]`."""
    rois = rois.view()
    rois.flags.writeable = False  # one compiled signature, mapped or not
    keys = image_keys(keys[which], variants)
    for block, program in _programs(recipe):
        rows = np.flatnonzero((variants >= block.start) & (variants < block.stop))
        if not len(rows):
            continue
        pick = variants[rows] - block.start
        if program is None:
            program, pick = _compile(block, block.draw(keys[rows]), recipe.roi.size), np.arange(len(rows))
        if program.move is None:
            images[rows] = rois[which[rows]]
        else:
            warp.warp(rois, which, program.move, pick, rows, images)
        for stream, (change, settings) in enumerate(program.changes):
            change(images, rows, settings[pick], word(keys[rows], np.array([stream], np.uint64)))


def render_photo(recipe: Recipe, roi: np.ndarray, key: np.uint64, images: np.ndarray) -> None:
    """Fill `images` with every variant of one ROI."""
    render(recipe, roi[None], np.array([key]), np.zeros(len(images), np.int64), np.arange(len(images)), images)


@functools.lru_cache(maxsize=8)
def _programs(recipe: Recipe) -> list[tuple[Block, Program | None]]:
    """Blocks that are not drawn have the same settings for every photo."""
    size = recipe.roi.size
    return [(block, None if block.drawn else _compile(block, block.grid(), size)) for block in blocks(recipe.variants)]


def _compile(block: Block, parameters: dict[str, np.ndarray], size: int) -> Program:
    matrices, changes = [], []
    for step in block.steps:
        own = {name: parameters[name] for name in step.__struct_fields__}
        if step.family in MOVES:
            matrices.append(MOVES[step.family](size, **own))
        else:
            settings, change = CHANGES[step.family]
            changes.append((change, settings(**own)))
    if not matrices:
        return Program(None, changes)
    move = warp.settings(functools.reduce(moves.compose, matrices))
    if not block.drawn:
        warp.find_twins(move)
    return Program(move, changes)
