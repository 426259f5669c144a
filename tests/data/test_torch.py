import io
import itertools
import json
import pickle
import random

import numpy as np
import pytest
import torch

import palmaug
from palmaug import PalmaugError
from palmaug.torch import Loader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")


def assert_same(loader, batches):
    for tensors, arrays in zip(loader, batches, strict=True):
        assert tensors.images.dtype == torch.uint8
        assert np.array_equal(tensors.images, arrays.images[:, None])
        for name in ("labels", "source", "variant"):
            assert np.array_equal(getattr(tensors, name), getattr(arrays, name))


@pytest.mark.parametrize(("workers", "method"), [(0, None), (3, "fork"), (1, "spawn"), (2, "forkserver")])
def test_any_workers_give_the_same_batches_after_a_sample_was_read(shards, workers, method):
    data = palmaug.open(shards, part="val")
    data[0]
    loader = Loader(data, 200, seed=3, rank=1, world_size=2, num_workers=workers, multiprocessing_context=method)
    assert len(loader) == 8
    assert_same(loader, data.batches(200, seed=3, rank=1, world_size=2))


def test_build_then_fork_a_lazy_loader(photos, shards, tmp_path):
    palmaug.build(photos, tmp_path, lazy=True, jobs=1)
    loader = Loader(palmaug.open(tmp_path, part="val"), 200, num_workers=2, multiprocessing_context="fork")
    assert_same(loader, palmaug.open(shards, part="val").batches(200))


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}])
def test_resuming_gives_the_rest_and_then_whole_epochs(shards, options):
    data = palmaug.open(shards, part="val")
    loader = Loader(data, 200, epoch=4, start=11, **options)
    assert len(loader) == 4
    assert_same(loader, data.batches(200, epoch=4, start=11))
    assert_same(loader, data.batches(200, epoch=5))
    loader.set_epoch(2, start=1)
    assert_same(loader, data.batches(200, epoch=2, start=1))


def test_a_dataset_is_map_style_as_it_stands(shards):
    data = palmaug.open(shards)
    images, labels = next(iter(torch.utils.data.DataLoader(data, 4, sampler=[5, 23_999, 7, 6000])))
    assert np.array_equal(images[1], data[-1][0])
    assert labels.tolist() == [0, 3, 0, 1]
    plain = torch.utils.data.default_collate([data[index] for index in (5, 23_999, 7, 6000)])
    for ours, theirs in zip((images, labels), plain, strict=True):
        assert ours.dtype == theirs.dtype
        assert torch.equal(ours, theirs)


@pytest.fixture(scope="module")
def noisy(shards):
    """320 images."""
    return palmaug.open(shards, part="train", families=["gaussian"])


@pytest.mark.parametrize("options", [{"threads": 3}, {"num_workers": 2, "persistent_workers": True}])
def test_fresh_batches_per_palm_are_those_of_batches(noisy, options):
    loader = Loader(noisy, 8, per_palm=4, fresh=True, **options)
    for epoch in range(2):
        assert_same(loader, noisy.batches(8, epoch=epoch, per_palm=4, fresh=True))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_peek_changes_nothing(noisy, workers):
    loader = Loader(noisy, 50, num_workers=workers)
    loader.set_epoch(3, start=2)
    state = loader.state_dict()
    assert_same([next(iter(loader))], [next(noisy.batches(50, epoch=3, start=2))])
    assert loader.state_dict() == state
    assert_same(loader, noisy.batches(50, epoch=3, start=2))


def test_passes_that_stop_early_still_move_on(noisy):
    loader = Loader(noisy, 50)
    for epoch in range(3):
        assert_same(itertools.islice(loader, 2), itertools.islice(noisy.batches(50, epoch=epoch), 2))
    single = Loader(noisy, 1000)
    for epoch in range(2):
        assert_same(single, noisy.batches(1000, epoch=epoch))


@pytest.mark.parametrize("options", [{"num_workers": 2}, {"threads": 2, "fresh": True}])
def test_a_state_counts_what_was_consumed_and_not_what_was_read_ahead(noisy, options):
    loader, fresh = Loader(noisy, 100, epoch=2, **options), "fresh" in options
    states = [json.loads(json.dumps(loader.state_dict())) for _ in loader]
    for consumed, state in enumerate(states, 1):
        resumed = Loader(noisy, 100, fresh=fresh)
        resumed.load_state_dict(state)
        resumed.set_epoch(2)  # as a loop over epochs would
        assert resumed.state_dict() == state
        assert_same(resumed, noisy.batches(100, epoch=2, start=consumed, fresh=fresh))
        assert_same(resumed, noisy.batches(100, epoch=3, fresh=fresh))
    resumed.load_state_dict(loader.state_dict())
    assert_same(resumed, noisy.batches(100, epoch=3, fresh=fresh))


def test_a_state_fits_other_settings_only_between_epochs(noisy):
    loader, other = Loader(noisy, 100), Loader(noisy, 50)
    states = [loader.state_dict() for _ in loader]
    other.load_state_dict(states[1])
    with pytest.raises(PalmaugError, match="batch_size=100, and this loader has 50"):
        list(other)
    other.load_state_dict(states[-1])
    assert not list(other)
    assert_same(other, noisy.batches(50, epoch=1))


def jitter(image):
    return image[:, :2, :2] + torch.rand(1) + np.random.rand() + random.random()


def test_a_transform_draws_for_each_image_and_reproducibly(noisy):
    def added(**options):
        batches = zip(Loader(noisy, 100, False, transform=jitter, **options), Loader(noisy, 100, False, **options))  # noqa: B905
        return torch.cat([(moved.images - plain.images[..., :2, :2])[:, 0, 0, 0] for moved, plain in batches])

    first = added()
    assert len(first.unique()) > 310
    assert torch.equal(first, added(num_workers=2))
    assert torch.equal(first[200:], added(start=2))
    assert not torch.isclose(first, added(epoch=1)).any()
    states = np.random.get_state()[1].tolist(), random.getstate()
    added()
    assert (np.random.get_state()[1].tolist(), random.getstate()) == states


def test_a_loader_serves_as_other_dataloaders_do(noisy):
    loader = Loader(noisy, 100, shuffle=False, num_workers=1)
    assert (len(loader.dataset), len(loader.sampler), loader.batch_size) == (320, 320, 100)
    assert loader.dataset.classes == noisy.classes
    assert np.array_equal(loader.dataset[-1][0][0], noisy[319][0])
    assert_same(pickle.loads(pickle.dumps(loader)), noisy.batches(100, shuffle=False))

    file = io.BytesIO()
    torch.save(next(iter(loader)), file)
    assert_same([torch.load(io.BytesIO(file.getvalue()))], [noisy[:100]])

    images, labels = next(iter(Loader(noisy, 100, False, collate_fn=torch.utils.data.default_collate)))
    assert np.array_equal(images[:, 0], noisy[:100].images)
    assert np.array_equal(labels, noisy.targets[:100])
    with pytest.raises(PalmaugError, match="takes no sampler"):
        Loader(noisy, 100, sampler=torch.utils.data.RandomSampler(noisy))
    with pytest.raises(PalmaugError, match="not a Subset"):
        Loader(torch.utils.data.Subset(noisy, [1]), 1)


@pytest.mark.parametrize(("transform", "shape"), [(None, (0, 1, 64, 64)), (jitter, (0, 1, 2, 2))])
def test_an_empty_evaluation_batch_comes_through_a_worker(shards, transform, shape):
    data = palmaug.open(shards, part="val", families=["original"])
    (batch,) = Loader(data, 1, shuffle=False, rank=4, world_size=5, num_workers=1, transform=transform)
    assert (batch.images.shape, batch.labels.shape) == (shape, (0,))


def test_a_batch_of_tensors_tells_its_parameters_and_shows_its_picture(shards):
    data = palmaug.open(shards, recipe="robust")
    batch, arrays = next(iter(Loader(data, 8, fresh=True))), next(data.batches(8, fresh=True))
    assert np.array_equal(data.parameters(batch.to("cpu"))["gain"], data.parameters(arrays)["gain"])
    assert batch.picture() == arrays.picture()
    scaled = next(iter(Loader(data, 8, transform=lambda image: image.expand(3, -1, -1) / 255 - 0.5))).picture()
    assert np.ptp(np.asarray(scaled)[2:66, 2:66]) > 20


@pytest.mark.parametrize("options", [{}, {"per_palm": 2}, {"rank": 1, "world_size": 2}])
def test_epochs_cut_one_round_into_passes(noisy, options):
    def sources(batches):
        return [pair for batch in batches for pair in zip(batch.source.tolist(), batch.variant.tolist(), strict=True)]

    loader = Loader(noisy, 8, epochs=7, **options)
    passes = [(len(loader), sources(loader)) for _ in range(14)]
    assert [length for length, _ in passes[:7]] == sorted((-(-len(own) // 8) for _, own in passes[:7]), reverse=True)
    if "rank" not in options:
        for round in range(2):
            seen = [pair for _, own in passes[7 * round : 7 * round + 7] for pair in own]
            assert seen == sources(noisy.batches(8, epoch=round, **options))
    resumed = Loader(noisy, 8, epochs=7, epoch=9, start=1, **options)
    assert sources(resumed) == passes[9][1][8:]


@pytest.mark.parametrize("options", [{}, {"num_workers": 1}, {"collate_fn": torch.utils.data.default_collate}])
def test_views_are_other_captures_of_the_same_palm(noisy, options):
    whole = noisy[:]
    owners = {image.tobytes(): (label, source) for image, label, source in zip(*whole, whole.source, strict=True)}
    for (*views, labels), plain in zip(Loader(noisy, 50, views=3, **options), noisy.batches(50), strict=True):
        assert np.array_equal(views[0][:, 0], plain.images)
        found = np.array([[owners[image.numpy().tobytes()] for image in view] for view in views])
        assert (found[..., 0] == labels.numpy()).all()
        assert all(len(set(sources)) == 3 for sources in found[..., 1].T)


def test_a_transform_may_return_two_views(noisy):
    batch = next(iter(Loader(noisy, 10, False, transform=lambda image: (image, image.flip(-1))))).to("cpu")
    (first, second), _ = batch
    assert np.array_equal(first[:, 0], noisy[:10].images)
    assert torch.equal(second, first.flip(-1))


@pytest.mark.parametrize(("wrapped", "composed"), [(False, True), (True, True), (False, False), (True, False)])
def test_albumentations_draws_anew_and_reproducibly(noisy, wrapped, composed, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations

    pipeline = albumentations.GaussNoise(p=1)
    if composed:
        pipeline = albumentations.Compose([albumentations.Lambda(image=lambda image, **_: 0 * image), pipeline])
    transform = (lambda image: pipeline(image=image[0].numpy())["image"][None]) if wrapped else pipeline

    def noise(**options):
        return torch.cat([batch.images for batch in Loader(noisy, 80, False, transform=transform, **options)])

    first = noise(num_workers=2, multiprocessing_context="fork")
    assert first.shape == (320, 1, 64, 64)
    assert len(torch.cat([first, noise(epoch=1)]).unique(dim=0)) == 640
    assert torch.equal(first, noise())


class Inverted(palmaug.Dataset):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return 255 - image, label


def test_a_subclass_is_asked_for_its_items_or_refused(shards):
    images, _ = next(iter(torch.utils.data.DataLoader(Inverted(shards), 4)))
    assert np.array_equal(images, 255 - palmaug.open(shards)[:4].images)
    for read in (
        lambda data: Loader(data, 4),
        lambda data: data.batches(4),
        lambda data: palmaug.evaluate(len, on=data),
    ):
        with pytest.raises(PalmaugError, match=r"Inverted\.__getitem__"):
            read(Inverted(shards))


def test_a_transform_that_returns_no_image_is_named(noisy):
    with pytest.raises(PalmaugError, match="`transform` returns a dict"):
        next(iter(Loader(noisy, 4, transform=lambda image: {"image": image})))


def test_options_that_a_framework_sets_later_reach_the_workers(noisy):
    loader = Loader(noisy, 4, num_workers=1, multiprocessing_context="fork")
    loader.worker_init_fn = lambda worker: 1 / worker
    with pytest.raises(ZeroDivisionError):
        next(iter(loader))


def test_the_length_of_a_loaders_dataset_is_that_of_a_pass(noisy):
    loader = Loader(noisy, 7, epochs=8, num_workers=1)
    passes = [torch.cat([batch.images for batch in loader]) for _ in range(8)]
    assert {len(images) for images in passes} == {len(loader.dataset)}
    assert np.array_equal(torch.cat(passes)[:, 0], next(noisy.batches(len(noisy))).images)


def test_standardise_leaves_black_out(noisy):
    image = noisy[0][0].copy()
    image[:20] = 0
    lit = image[image > 0].astype(float)
    expected = np.where(image > 0, (image - lit.mean()) / lit.std(ddof=1), 0)
    assert np.allclose(palmaug.torch.standardise(torch.tensor(image[None]))[0], expected, atol=1e-4)
    for level in (0, 9):
        assert not palmaug.torch.standardise(torch.full((1, 8, 8), level, dtype=torch.uint8)).any()
