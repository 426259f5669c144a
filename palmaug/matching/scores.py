"""From vectors to similarities, and from those to a score for each palm."""

import numpy as np


def unit_vectors(vectors: np.ndarray, precision: type | None = None) -> np.ndarray:
    """Rows of length 1, so that their dot products are cosines. A row of zeros stays, and is like nothing."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), precision)


def dot_products(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    return probes @ gallery.T


def cosines(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """(probes, gallery)."""
    return dot_products(unit_vectors(probes), unit_vectors(gallery))


def minus_squared_distances(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """(probes, gallery), made in place because a kernel matrix can fill the memory."""
    similarity = 2 * probes @ gallery.T
    similarity -= np.square(probes).sum(1)[:, None]
    similarity -= np.square(gallery).sum(1)
    return similarity


def best_by_class(similarity: np.ndarray, classes: np.ndarray, palms: int) -> np.ndarray:
    """(n, palms) from (n, gallery): each palm scores as its most similar template, and -inf if it has none."""
    if (np.diff(classes) < 0).any():
        order = np.argsort(classes, kind="stable")
        similarity, classes = similarity[:, order], classes[order]
    present, starts = np.unique(classes, return_index=True)
    scores = np.full((len(similarity), palms), -np.inf, similarity.dtype)
    scores[:, present] = np.maximum.reduceat(similarity, starts, axis=1)
    return scores
