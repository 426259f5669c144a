"""Making any variant of any ROI. Builds and lazy reading both come through here."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from palmaug.augment import moves, planes, warp
from palmaug.augment.changes import CHANGES
from palmaug.recipe.keys import word
from palmaug.recipe.recipes import Recipe
from palmaug.recipe.variants import Block, blocks, image_keys

MOVES: dict[str, Callable[..., np.ndarray]] = {
    "rotation_lossless": moves.rotation_lossless,
    "rotation_loss": moves.rotation_loss,
    "shift": moves.shift,
    "scale": moves.scale,
    "stretch": moves.stretch,
    "perspective": moves.perspective,
}


@dataclass(frozen=True)
class Program:
    """A block's steps as kernels with a row of integer settings for each variant."""

    move: np.ndarray | None
    changes: Sequence[tuple[Callable[..., None], np.ndarray]]


class Task(NamedTuple):
    """The images of a batch that belong to one block."""

    program: Program
    rows: np.ndarray  # where they stand in the batch
    pick: np.ndarray  # each one's row of the program's settings
    keys: np.ndarray


def render(
    recipe: Recipe, pictures: np.ndarray, keys: np.ndarray, which: np.ndarray, variants: np.ndarray, images: np.ndarray
) -> None:
    """Fill `images[k]` with variant `variants[k]` of `pictures[which[k]]`, whose photo's key is `keys[k]`.

    A picture is a ROI or, for the border `photo`, a ROI in the middle of its surroundings.
    """
    assert images.flags.c_contiguous, "a copy would be filled"
    if not len(images):
        return
    size, sources = recipe.roi.size, planes.in_place(pictures, which)
    as_planes = images.reshape(len(images), -1, size, size)
    for program, rows, pick, own_keys in _tasks(recipe, image_keys(keys, variants), variants):
        if program.move is None:
            planes.copy_middles(sources, rows, as_planes)
        else:
            warp.warp(sources, program.move, pick, rows, recipe.roi.border != "black", as_planes)
        for stream, (change, settings) in enumerate(program.changes):
            change(as_planes, rows, settings[pick], word(own_keys, np.array([stream], np.uint64)))
    if images.ndim == 4:
        planes.interleave(images.reshape(len(images), -1))


def render_photo(recipe: Recipe, picture: np.ndarray, key: np.uint64, images: np.ndarray) -> None:
    """Fill `images` with every variant of one picture."""
    variants = np.arange(len(images))
    render(recipe, picture[None], np.full(len(images), key), np.zeros_like(variants), variants, images)


def _tasks(recipe: Recipe, keys: np.ndarray, variants: np.ndarray) -> Iterator[Task]:
    programs = _programs(recipe)
    owners = np.searchsorted([block.stop for block, _ in programs], variants, side="right")
    for number in np.flatnonzero(np.bincount(owners)):
        (block, program), rows = programs[number], np.flatnonzero(owners == number)
        if program is None:
            drawn = _compile(block, block.draw(keys[rows]), recipe.roi.size)
            yield Task(drawn, rows, np.arange(len(rows)), keys[rows])
        else:
            yield Task(program, rows, variants[rows] - block.start, keys[rows])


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
