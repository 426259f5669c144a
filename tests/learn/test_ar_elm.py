import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from statsmodels.regression.linear_model import yule_walker

import palmaug
from palmaug import PalmaugError
from palmaug.learn.models import ar_elm
from palmaug.matching.spectrum import ar_features, spiral


def everything(folder, **options):
    data = palmaug.open(folder, **options)
    return data.take(np.arange(len(data)))


def walk(size):
    """The spiral as one would walk it over the shifted spectrum: one step left, one up, two right, two down, ..."""
    place, turn, path = np.array([size // 2, size // 2]), 0, [(size // 2, size // 2)]
    while len(path) < size * size:
        for _ in range(turn // 2 + 1):
            place += [(0, -1), (-1, 0), (0, 1), (1, 0)][turn % 4]
            if place.min() >= 0 and place.max() < size:
                path.append(tuple(place))
        turn += 1
    return tuple(np.transpose(path))


@pytest.mark.parametrize("size", [3, 4, 17, 32])
def test_the_spiral_walks_outwards_from_the_zero_frequency(size):
    assert spiral(size).tolist() == np.fft.fftshift(np.arange(size * size).reshape(size, size))[walk(size)].tolist()


@pytest.mark.filterwarnings("ignore:yule_walker currently returns")  # of a change that keeps [0] as it is
@pytest.mark.parametrize("order", [1, 10, 200])
@pytest.mark.parametrize(("name", "part"), [("real", np.real), ("imaginary", np.imag), ("absolute", np.abs)])
def test_coefficients_equal_statsmodels(small_set, name, part, order):
    images = everything(small_set).images[::25]
    signals = [part(np.fft.fftshift(np.fft.fft2(image)) / image.size)[walk(32)] for image in images]
    expected = [yule_walker(signal, order, method="mle", demean=False)[0] for signal in signals]
    np.testing.assert_allclose(ar_features(images, name, order), expected, atol=1e-10)


@pytest.mark.parametrize("part", ["real", "imaginary", "absolute"])
def test_flat_images_have_no_features(part):
    flat = np.stack([np.full((20, 20), level, np.uint8) for level in (0, 77, 255)])
    np.testing.assert_allclose(ar_features(flat, part, 30), 0, atol=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_kernel_machines_equal_scikit_learn(small_set, tmp_path, kernel):
    """`linear` streams its 280 images in two chunks, and never forms the kernel matrix."""
    run = palmaug.train(small_set, "ar-elm", tmp_path, classifier=kernel, order=20, ridge=0.3, gamma=2, variants=True)
    train, test = (everything(small_set, part=part) for part in ("train", "test"))
    known, new = (ar_features(batch.images, "absolute", 20) for batch in (train, test))
    known, new = ((features - known.mean(0)) / known.std(0) / 20**0.5 for features in (known, new))
    expected = KernelRidge(0.3, kernel=kernel, gamma=2).fit(known, np.eye(8)[train.labels]).predict(new)
    np.testing.assert_allclose(run.model().scores(test.images), expected, atol=1e-8)


def test_trains_on_originals_unless_asked(small_set, tmp_path):
    assert palmaug.train(small_set, "ar-elm", tmp_path / "a").record.effort.images == 40
    assert palmaug.train(small_set, "ar-elm", tmp_path / "b", variants=True).record.effort.images == 280


def test_a_kernel_matrix_too_large_is_refused_before_any_work(small_set, tmp_path):
    calls = []
    with pytest.raises(PalmaugError, match=r"30,000 images needs 13\.\d GiB.*classifier=hidden"):
        palmaug.train(small_set, "ar-elm", tmp_path, recipe="paper", variants=True, progress=lambda *_: calls.append(1))
    assert not calls


def test_val_chooses_the_ridge_and_without_val_the_first_stands(small_set, tmp_path, monkeypatch):
    monkeypatch.setattr(ar_elm, "RIDGES", (1e-9, 0.1))  # as many hidden units as images: without a ridge, it overfits
    options = {"classifier": "hidden", "units": 40}
    runs = [palmaug.train(small_set, "ar-elm", tmp_path / str(seed), seed=seed, **options) for seed in range(12)]
    assert any(run.record.effort.chosen == {"ridge": 0.1} for run in runs)  # with some seeds the two tie
    assert all(palmaug.evaluate(run, part="val", zhou=False).accuracy_originals == 100 for run in runs)
    palmaug.split(small_set, "photo", "no-val", val=0)
    assert palmaug.train(small_set, "ar-elm", tmp_path / "b", "no-val", **options).record.effort.chosen == {
        "ridge": 1e-9
    }
