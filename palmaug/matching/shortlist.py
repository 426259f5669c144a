"""Finding the few ROIs that are worth comparing in full, by one matrix product."""

import numpy as np

from palmaug.matching.codes import CELLS

GRID = 12  # places along a side at which line directions are counted
BLUR_CELLS = 1.3  # so that a small shift changes a vector little
BLOCK_COSINES = 1 << 23  # held in memory at a time


def vectors(responses: np.ndarray) -> np.ndarray:
    """From Gabor responses (n, 6, 32, 32): how common each direction of line is around each place of a coarse grid."""
    count, directions = responses.shape[:2]
    wins = (responses == responses.min(1, keepdims=True)).astype(np.float32)
    offsets = np.arange(CELLS) - ((np.arange(GRID)[:, None] + 0.5) * CELLS / GRID - 0.5)
    bell = np.exp(-(offsets**2) / (2 * BLUR_CELLS**2), dtype=np.float32)
    bell /= bell.sum(1, keepdims=True)
    return (bell @ wins @ bell.T).reshape(count, directions * GRID**2)


def normalise(vectors: np.ndarray) -> np.ndarray:
    """Take out, in place, what all of these palms share, such as the main lines, and scale to unit length."""
    vectors -= vectors.mean(0)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-9)
    return vectors


def nearest(vectors: np.ndarray, probes: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """(probes, count): the indices of the vectors nearest to each probe, in no order.

    Those in the probe's own group are taken only where there are no others.
    """
    count = min(count, len(vectors))
    picks = np.empty((len(probes), count), np.int64)
    step = max(1, BLOCK_COSINES // len(vectors))
    for start in range(0, len(probes), step):
        block = probes[start : start + step]
        distances = -vectors[block] @ vectors.T
        distances[groups[block, None] == groups] = np.inf
        picks[start : start + step] = np.argpartition(distances, count - 1)[:, :count]
    return picks
