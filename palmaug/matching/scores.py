"""From vectors to similarities, and from those to a score for each palm."""

import numpy as np


def cosines(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """(probes, gallery). A row of zeros is like nothing."""
    return _unit(probes) @ _unit(gallery).T


def minus_squared_distances(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """(probes, gallery), made in place because a kernel matrix can fill the memory."""
    similarity = 2 * probes @ gallery.T
    similarity -= np.square(probes).sum(1)[:, None]
    similarity -= np.square(gallery).sum(1)
    return similarity


def best_by_class(similarity: np.ndarray, classes: np.ndarray, palms: int) -> np.ndarray:
    """(n, palms) from (n, gallery): each palm scores as its most similar template, and -inf if it has none."""
    order = np.argsort(classes, kind="stable")
    present, starts = np.unique(classes[order], return_index=True)
    scores = np.full((len(similarity), palms), -np.inf, np.float32)
    scores[:, present] = np.maximum.reduceat(similarity[:, order], starts, axis=1)
    return scores


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)
