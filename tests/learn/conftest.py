import numpy as np
import pytest
import torch

import palmaug
from palmaug.recipe.recipes import parse

PALMS, CAPTURES = 8, 8
SMALL = {
    "name": "small",
    "roi": {"size": 32},
    "split": {"protocol": "photo"},
    "variants": [
        {"family": "rotation_loss", "degrees": [-4, -2, 2, 4]},
        {"family": "gaussian", "sigma_levels": [2, 4]},
    ],
}

torch.set_num_threads(1)  # the networks here are tiny, and tests run side by side


@pytest.fixture(scope="module", autouse=True)
def short_validation():
    """Validating on 1,000 images would take longer than these tests' training."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("palmaug.learn.training.VAL_IMAGES", 56)
        yield


def _build(rois, folder, palms):
    """Each palm is a person of its own, whose first five photos are one session and the rest another."""
    rows = [
        f"palm-{photo // CAPTURES}/{photo % CAPTURES}.png,p{palm},s{palm},{1 + (photo % CAPTURES > 4)}"
        for photo, palm in enumerate(palms)
    ]
    (folder / "labels.csv").write_text("\n".join(["path,palm,subject,session", *rows]))
    palmaug.build(rois, folder / "set", parse(SMALL), input="roi", labels=folder / "labels.csv", jobs=1)
    return folder / "set"


@pytest.fixture(scope="session")
def small_set(drawn_rois, tmp_path_factory):
    """8 palms × 8 photos × 7 images of 32×32, with the splits default (5:1:2 photos), paper and people."""
    folder = _build(drawn_rois, tmp_path_factory.mktemp("small"), np.arange(PALMS * CAPTURES) // CAPTURES)
    palmaug.split(folder, "paper", "paper")
    palmaug.split(folder, "subject", "people", train=3, val=2, test=3)
    return folder


@pytest.fixture(scope="session")
def shuffled_set(drawn_rois, tmp_path_factory):
    """The same photos under labels that mean nothing: each has one photo of every palm."""
    photos = np.arange(PALMS * CAPTURES)
    return _build(drawn_rois, tmp_path_factory.mktemp("shuffled"), (photos + photos // CAPTURES) % PALMS)
