"""What holds for every model of the papers."""

import numpy as np
import pytest

import palmaug
from palmaug import PalmaugError, learn
from palmaug.learn.registry import model_class

MODELS = [
    ("cnn", {"images": 4000, "batch": 32}),
    ("vnn", {"images": 2000, "batch": 32, "units": 64, "rate": 0.003}),
    ("vnn", {"images": 2000, "batch": 32, "units": 64, "rate": 0.003, "activation": "sigmoid", "dropout": 0.5}),
    ("ar-elm", {}),
    ("ar-elm", {"classifier": "nearest", "spectrum": "real", "filter": "gaussian"}),
    ("ar-elm", {"classifier": "linear", "variants": True, "filter": "median"}),
    ("ar-elm", {"classifier": "hidden", "variants": True, "units": 300}),
    ("gabor-lda", {}),
    ("lbp-lda", {"per_palm": 30}),
    ("mlbp-lda", {}),
    ("pca", {}),
]


@pytest.mark.parametrize(("model", "settings"), MODELS, ids=str)
def test_learns_palms_and_nothing_from_shuffled_labels(small_set, shuffled_set, tmp_path, model, settings):
    true, shuffled = (
        learn.evaluate(learn.train(folder, model, tmp_path / name, **settings).folder, zhou=False)
        for name, folder in {"true": small_set, "shuffled": shuffled_set}.items()
    )
    # Chance is 12.5 %, and gets 7 or more of the 16 test photos right once in 500 tries.
    assert true.accuracy_originals >= (50 if model == "lbp-lda" else 75)
    assert shuffled.accuracy_originals < 40
    assert shuffled.accuracy < 40


@pytest.mark.parametrize(("model", "settings"), MODELS, ids=str)
def test_a_loaded_model_scores_as_the_trained_one(small_set, tmp_path, monkeypatch, model, settings):
    kind, trained = model_class(model), []
    save = kind.save
    monkeypatch.setattr(kind, "save", lambda self: trained.append(self) or save(self))
    settings = settings | ({"images": 64} if "images" in settings else {})
    loaded = learn.train(small_set, model, tmp_path, **settings).model()
    images = palmaug.open(small_set).take(np.arange(0, 448, 23)).images
    images[0], images[1] = 0, 255
    assert np.isfinite(loaded.scores(images)).all()
    np.testing.assert_allclose(loaded.scores(images), trained[0].scores(images), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", ["cnn", "ar-elm", "mlbp-lda"])
def test_training_never_reads_a_test_photo(small_set, tmp_path, monkeypatch, model):
    seen, read = set(), palmaug.Dataset.read

    def spy(self, photos, variants):
        batch = read(self, photos, variants)
        seen.update(batch.source.tolist())
        return batch

    monkeypatch.setattr(palmaug.Dataset, "read", spy)
    learn.train(small_set, model, tmp_path, **({"epochs": 1} if model == "cnn" else {}))
    assert seen >= set(palmaug.open(small_set, part="train").photos)
    assert not seen & set(palmaug.open(small_set, part="test").photos)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("arelm", {}, "did you mean 'ar-elm'"),
        ("ar-elm", {"ordre": 3}, "did you mean 'order'"),
        ("ar-elm", {"epochs": 3}, "unknown ar-elm setting 'epochs'"),
        ("ar-elm", {"order": 0}, ">= 1.*order"),
        ("ar-elm", {"order": 1024}, "only 1024 values"),
        ("ar-elm", {"ridge": float("nan")}, "ridge"),
        ("ar-elm", {"palms": 9}, "has 8"),
        ("ar-elm", {"palms": 1}, "palms"),
        ("ar-elm", {"seed": -1}, "seed"),
        ("ar-elm", {"split": "nope"}, "unknown split"),
        ("cnn", {"epochs": 1, "images": 5}, "not both"),
        ("cnn", {"kernels": []}, "kernels"),
        ("cnn", {"weights": {"gausian": 2}}, "did you mean 'gaussian'"),
        ("cnn", {"weights": {"original": 0, "gaussian": 0, "rotation_loss": 0}}, "no image"),
        ("lbp-lda", {"per_palm": 1}, "two training images"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_and_leaves_the_folder_free(small_set, tmp_path, model, options, message):
    with pytest.raises(PalmaugError, match=message):
        learn.train(small_set, model, tmp_path, **options)
    assert not list(tmp_path.iterdir())
