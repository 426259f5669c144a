"""How two captures of a palm differ in pose, and moves of that kind for a training set.

A hand turns about its fingers' roots rather than the ROI's middle, and shifts more than it shrinks; each rig has its
own such habits. A network pays for every move that it learns to ignore, so it is shown only those that occur.

A pose is a row of six whole numbers, the steps of each of `PARAMETERS`. Every machine gets the same.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from palmaug.augment import moves, planes, warp
from palmaug.recipe.keys import key_of, word
from palmaug.sources.groups import spread
from palmaug.sources.photos.shrink import shrunk
from palmaug.synthetic.chance import Chance

STEPS = 400  # across a ROI
# For each parameter: its value at rest, and a step, which moves the mean pixel about as far as a step of shift does.
PARAMETERS = {
    "x_share": (0, 1 / STEPS),
    "y_share": (0, 1 / STEPS),
    "factor": (1, 0.006),
    "degrees": (0, 0.35),
    "aspect_share": (0, 0.006),
    "shear_share": (0, 0.006),
}
PAIRS, FEWEST_PAIRS = 256, 10  # of captures
CELLS, COMPARED = 48, 36  # across a ROI, and across its middle
SURROUND = 3  # cells on each side, against whose mean a cell is dark or bright
SHIFTS = range(-60, 61, 12)  # steps, of the first search
STRIDES = 6, 3, 3, 2, 1, 1  # steps, by which each round of the second changes one parameter at a time

MOVES = 4096
SUMMED = 4  # poses whose sum gives a move its direction, so that a few pairs give many directions
STRAY = 2  # steps that are added at random, so that a set whose captures never differ has directions too
WIDENING = 1.4  # the moves are so many times as long as the poses
SHORTEST, LONGEST = 18, 34  # steps: the bounds of the moves' root mean square


def moves_like(palms: Sequence[Sequence[int]], rois: Callable[[np.ndarray], np.ndarray]) -> dict[str, np.ndarray]:
    """For each parameter its value in every move, or nothing if the pairs are too few.

    `palms` has a photo of each capture, palm by palm, and `rois` reads photos.
    """
    # Each capture meets the one half way round, which is of another session if there are two.
    pairs = [(own[k], own[(k + len(own) // 2) % len(own)]) for own in palms if len(own) > 1 for k in range(len(own))]
    if len(pairs) < FEWEST_PAIRS:
        return {}
    poses = poses_between(*map(rois, np.array(spread(pairs, PAIRS)).T))
    usual = np.clip(WIDENING * _lengths(poses.ravel()) / np.sqrt(len(poses)), SHORTEST, LONGEST)
    chance = Chance(word(np.uint64(key_of("moves")), np.arange(MOVES, dtype=np.uint64)))
    directions = np.concatenate([poses, -poses])[chance.below(2 * len(poses), SUMMED)].sum(axis=1)
    directions += chance.below(2 * STRAY + 1, len(PARAMETERS)) - STRAY
    lengths = usual * np.sqrt(chance.uniform(0, 2))  # as of points in a disc: networks lose by a long tail
    return parameters(directions * (lengths / np.maximum(_lengths(directions), 1))[:, None])


def parameters(poses: np.ndarray) -> dict[str, np.ndarray]:
    return {name: rest + step * own for (name, (rest, step)), own in zip(PARAMETERS.items(), poses.T, strict=True)}


def poses_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of ROIs, the pose that best lays the first on the second."""
    margin, rows = (CELLS - COMPARED) // 2, np.arange(len(first))
    pictures, goals = planes.in_place(_dark(first), rows), _dark(second)[:, margin:-margin, margin:-margin].copy()
    poses, least, moved = np.zeros((len(rows), 6), np.int64), np.full(len(rows), np.inf), np.empty_like(goals)

    def keep_better(tried: np.ndarray) -> None:
        warp.warp(pictures, warp.settings(_matrices(tried)), rows, rows, True, moved[:, None])
        unlike = (moved ^ goals).sum(axis=(1, 2), dtype=np.uint32)  # a goal is 0 or 255, so this is their distance
        better = unlike < least
        poses[better], least[better] = tried[better], unlike[better]

    for shift in itertools.product(SHIFTS, SHIFTS):
        keep_better(np.tile([*shift, 0, 0, 0, 0], (len(rows), 1)))
    for stride, change, sign in itertools.product(STRIDES, np.eye(6, dtype=np.int64), (1, -1)):
        keep_better(poses + sign * stride * change)
    return poses


def _matrices(poses: np.ndarray) -> np.ndarray:
    x, y, factor, degrees, aspect, shear = parameters(poses).values()
    steps = moves.shift(CELLS, x, y), moves.scale(CELLS, factor), moves.rotation_loss(CELLS, degrees)
    return functools.reduce(moves.compose, (*steps, moves.stretch(CELLS, aspect, shear)))


def _dark(rois: np.ndarray) -> np.ndarray:
    """255 for the cells that are darker than their neighbours, as lines are, and 0 for the others."""
    cells = shrunk(rois, CELLS).reshape(len(rois), CELLS, CELLS, -1).sum(axis=3, dtype=np.int32)
    padded, span = np.pad(cells, [(0, 0), (SURROUND,) * 2, (SURROUND,) * 2], "edge"), range(2 * SURROUND + 1)
    rows = np.sum([padded[:, k : k + CELLS] for k in span], axis=0)
    return np.uint8(255) * (cells * len(span) ** 2 < np.sum([rows[:, :, k : k + CELLS] for k in span], axis=0))


def _lengths(poses: np.ndarray) -> np.ndarray:
    """They are whole numbers, so any order of summing will do."""
    return np.sqrt((poses * poses).sum(axis=-1))
