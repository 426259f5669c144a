"""The nearest among many vectors of unit length."""

import numpy as np

from palmaug.matching.codes import ones
from palmaug.system.jit import lean_kernel

EXACT_VECTORS = 4096  # up to so many, every cosine is taken
BLOCK_ROWS = 64  # sought at a time
BINS = 512  # of vectors. In each, the one whose signs agree best is a finalist
CANDIDATES = 64  # the best finalists, whose cosines are taken
INDEX_BITS = 32


def nearest(sought: np.ndarray, seekers: np.ndarray, vectors: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """For each row of `sought`, the indices of the `count` nearest vectors, in no order.

    The rows belong to `seekers` and the vectors to `owners`. A seeker's own are taken only where there are no others.
    Among very many, the vectors' signs choose the few whose cosines are taken. That is about ten times as quick, and
    misses only vectors that are hardly nearer than the rest.
    """
    count = min(count, len(vectors))
    picks = np.empty((len(sought), count), np.int64)
    signs = _signs(vectors).T.copy() if len(vectors) > EXACT_VECTORS else None
    for start in range(0, len(sought), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        if signs is None:
            among = np.arange(len(vectors))[None]
            distances = -sought[rows] @ vectors.T
        else:
            among = _candidates(_signs(sought[rows]), seekers[rows], signs, owners)
            distances = -np.array([vectors[some] @ row for some, row in zip(among, sought[rows], strict=True)])
        distances[seekers[rows, None] == owners[among]] = np.inf
        picks[rows] = np.take_along_axis(among, np.argpartition(distances, count - 1)[:, :count], 1)
    return picks


def _signs(vectors: np.ndarray) -> np.ndarray:
    """A row of words for each vector."""
    return np.packbits(np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)]), axis=1).view(np.uint64)


def _candidates(sought: np.ndarray, seekers: np.ndarray, signs: np.ndarray, owners: np.ndarray) -> np.ndarray:
    finalists = np.full((len(sought), BINS), np.iinfo(np.int64).max)
    _fill_bins(sought, seekers, signs, owners, np.empty(BINS, np.int64), finalists)
    return np.partition(finalists, CANDIDATES)[:, :CANDIDATES] % (1 << INDEX_BITS)


@lean_kernel
def _fill_bins(
    sought: np.ndarray, seekers: np.ndarray, signs: np.ndarray, owners: np.ndarray, counts: np.ndarray,
    finalists: np.ndarray,
) -> None:  # fmt: skip
    """Vector k falls into bin k % BINS. A finalist is its number of differing signs, above the bits of its index."""
    for start in range(0, len(owners), BINS):
        whose = owners[start : start + BINS]
        for row in range(len(sought)):
            seeker, best = seekers[row], finalists[row]
            for k in range(len(whose)):
                counts[k] = 64 * len(signs) if whose[k] == seeker else 0
            for word in range(len(signs)):
                own, theirs = sought[row, word], signs[word, start:]
                for k in range(len(whose)):
                    counts[k] += ones(own ^ theirs[k])
            for k in range(len(whose)):
                best[k] = min(best[k], counts[k] << INDEX_BITS | start + k)
