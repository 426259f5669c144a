"""What holds for every model."""

import numpy as np
import pytest

import palmaug
from palmaug import PalmaugError
from palmaug.learn.curve import read_curve
from palmaug.learn.model import Matcher, TrainingData
from palmaug.learn.registry import model_class

MODELS = [
    ("compact", {"images": 600, "batch": 20}),
    ("compcode", {}),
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
        palmaug.evaluate(palmaug.train(folder, model, tmp_path / name, **settings).folder, zhou=False, pairs=False)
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
    loaded = palmaug.train(small_set, model, tmp_path, **settings).model()
    images = palmaug.open(small_set).take(np.arange(0, 448, 23)).images
    images[0], images[1] = 0, 255
    assert np.isfinite(loaded.scores(images)).all()
    np.testing.assert_allclose(loaded.scores(images), trained[0].scores(images), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", ["compact", "compcode", "cnn", "ar-elm", "mlbp-lda"])
def test_training_never_reads_a_test_photo(small_set, tmp_path, monkeypatch, model):
    seen, take = set(), palmaug.Dataset.take

    def spy(self, indices, **options):
        batch = take(self, indices, **options)
        seen.update(batch.source.tolist())
        return batch

    monkeypatch.setattr(palmaug.Dataset, "take", spy)
    palmaug.train(
        small_set, model, tmp_path, **({"epochs": 1, "recipe": "originals"} if model in ("cnn", "compact") else {})
    )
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
        ("cnn", {"split": "people"}, "can only name those that it was trained on"),
        ("vnn", {"split": "people"}, "can only name those that it was trained on"),
        ("lbp-lda", {"per_palm": 1}, "two training images"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_and_leaves_the_folder_free(small_set, tmp_path, model, options, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.train(small_set, model, tmp_path, **options)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module", params=["compact", "compcode", "ar-elm", "pca", "cnn"])
def model(request, small_set, tmp_path_factory):
    settings = {"images": 200, "batch": 20} if request.param in ("compact", "cnn") else {}
    return palmaug.train(small_set, request.param, tmp_path_factory.mktemp("run"), **settings).model()


@pytest.fixture(scope="module")
def images(small_set):
    return palmaug.open(small_set).take(np.arange(0, 448, 23)).images


def methods(model):
    return [model.scores, model.embed] if isinstance(model, Matcher) else [model.scores]


def test_colour_counts_as_its_grey_and_no_image_gives_no_row(model, images):
    colour = np.stack([images, images[::-1], 255 - images], -1)
    grey = np.floor(colour @ np.array([299, 587, 114]) / 1000 + 0.5).astype(np.uint8)
    for method in methods(model):
        assert np.array_equal(method(colour), method(grey))
        assert method(images[:0]).shape == (0, *method(images).shape[1:])


def test_floats_and_other_sizes_are_refused(model, images):
    for method in methods(model):
        with pytest.raises(PalmaugError, match="float64; give uint8"):
            method(images / 255)
        for wrong in (images[:, :20, :20], images[0], images[:, None]):
            with pytest.raises(PalmaugError, match="32×32"):
                method(wrong)


@pytest.mark.parametrize("model", ["compact", "compcode", "ar-elm", "pca"], indirect=True)
def test_a_pair_scores_the_same_alone_among_others_and_both_ways_round(model, images):
    templates = model.embed(images)
    crowd = np.concatenate([templates] * 8)  # more than a shortlist
    together = model.compare(templates, crowd)
    np.testing.assert_allclose(model.compare(crowd, templates).T, together, atol=1e-5)
    for first, second in [(0, 1), (3, 17), (19, 2)]:
        alone = model.compare(model.embed(images[[first]]), model.embed(images[[second]]))
        assert alone[0, 0] == pytest.approx(together[first, second], abs=2e-3)
    assert model.compare(templates[:0], templates).shape == (0, len(images))


@pytest.mark.parametrize(("per_palm", "expected"), [(1, 1), (4, 4), (99, 35)])
def test_per_palm_draws_so_many_different_images_of_each_palm(small_set, per_palm, expected):
    data = palmaug.open(small_set, part="train")
    drawn, other = (TrainingData(data, data, np.arange(8), None, seed, None, None).draw(per_palm) for seed in (0, 1))
    assert np.bincount(data.index(np.unique(drawn))[0]).tolist() == [expected] * 8
    assert np.array_equal(drawn, other) == (per_palm == 99)


def test_new_palms_are_enrolled_for_the_learning_curve(small_set, tmp_path):
    run = palmaug.train(small_set, "compact", tmp_path, split="people", recipe="originals", images=100, batch=20)
    assert read_curve(run.folder)[-1].val_accuracy > 90


@pytest.mark.parametrize("model", ["compact", "cnn", "compcode"])
def test_a_colour_set_trains_as_its_grey(drawn_rois, tmp_path, model):
    settings, digests = {} if model == "compcode" else {"images": 40, "batch": 20}, set()
    for colour in (False, True):  # the drawn ROIs are grey, so the three planes are equal
        folder = tmp_path / f"set-{colour}"
        palmaug.build(drawn_rois, folder, "originals", input="roi", size=32, colour=colour, max_palms=2, jobs=1)
        digests.add(palmaug.train(folder, model, tmp_path / f"run-{colour}", **settings).record.weights_digest)
    assert len(digests) == 1
