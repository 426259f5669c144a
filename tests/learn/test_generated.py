"""Generated palms train a network, and are never enrolled or named."""

import numpy as np
import pytest

import palmaug
from palmaug import PalmaugError
from palmaug.learn.neural import Neural
from palmaug.recipe.recipes import parse

RECIPE = {"roi": {"size": 32}, "synthetic": {"palms": 5}, "variants": [{"family": "rotation_loss", "degrees": 3}]}
BRIEFLY = {"images": 60, "batch": 20}


@pytest.fixture(scope="module")
def mixed(drawn_rois, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    palmaug.build(drawn_rois, folder, parse(RECIPE), input="roi", max_palms=3, jobs=1)
    return folder


@pytest.mark.parametrize(
    ("model", "settings", "generated"),
    [("compact", BRIEFLY, 5), ("cnn", BRIEFLY, 5), ("compcode", {}, 0), ("ar-elm", {}, 0), ("pca", {}, 0)],
    ids=str,
)
@pytest.mark.parametrize("palms", [None, 2])
def test_only_real_palms_are_named(mixed, tmp_path, model, settings, generated, palms):
    run = palmaug.train(mixed, model, tmp_path, palms=palms, **settings)
    real = ["palm-0", "palm-1", "palm-2"][:palms]
    assert (run.plan.palms, run.plan.generated) == (real, generated)
    assert {photo.label for photo in run.trained_on()} == set(range(len(real)))
    scores = run.model().scores(palmaug.open(mixed, part="train").take([0, -1]).images)
    assert scores.shape == (2, len(real)) and np.isfinite(scores).all()


def test_compact_alone_trains_on_a_set_without_real_palms(small_set, drawn_rois, tmp_path):
    palmaug.synth(5, tmp_path / "set", parse(RECIPE), jobs=1)
    run = palmaug.train(tmp_path / "set", "compact", tmp_path / "run", **BRIEFLY)
    assert palmaug.evaluate(run, on=small_set).accuracy > 90
    with pytest.raises(PalmaugError, match="no real palm"):
        palmaug.identify(run, drawn_rois / "palm-0" / "0.png")
    for model in ("cnn", "compcode"):
        with pytest.raises(PalmaugError, match=r"palms"):
            palmaug.train(tmp_path / "set", model, tmp_path / model)


def test_the_length_follows_the_real_palms_is_said_first_and_leaves_them_their_share(drawn_rois, tmp_path, monkeypatch):
    palmaug.build(drawn_rois, tmp_path / "set", "open-set", input="roi", size=32, jobs=1)
    said, trained = [], []

    def stop(self, training):
        trained.append(training)
        raise KeyboardInterrupt

    monkeypatch.setattr(Neural, "fit", stop)
    for name, recipe in {"mixed": None, "real": "any-angle"}.items():
        with pytest.raises(KeyboardInterrupt):
            palmaug.train(tmp_path / "set", "compact", tmp_path / name, recipe=recipe, announce=said.append)
    mixed, real = trained
    assert mixed.images == real.images == len(mixed.train) and mixed.train.generated > 100 > real.train.generated
    assert (
        all(f"{mixed.images:,} images in {-(-mixed.images // 64):,} steps" in text for text in said) and len(said) == 2
    )
    assert np.mean(mixed.train.targets < len(np.unique(real.train.targets))) > 0.15
