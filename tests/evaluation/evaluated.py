"""A poor model, and plain ways to its figures."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve


def coarse(images):
    """Poor on purpose, so that the figures are not all 100."""
    return images[:, 4::6, 4::6].reshape(len(images), -1) - 128.0


def everything(data):
    batch = data.take(np.arange(len(data)))
    return coarse(batch.images), batch.labels, [data.manifest.sources[source] for source in batch.source]


def eer(scores, same):
    false, true, _ = roc_curve(same, scores, drop_intermediate=False)
    return pytest.approx(100 * np.interp(1, false + true, false), abs=1e-4)
