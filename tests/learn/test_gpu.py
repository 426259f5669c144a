import numpy as np
import pytest
import torch
from torch import nn

import palmaug
import palmaug.torch
from palmaug.learn.curve import read_curve
from palmaug.learn.run import open_run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    ("model", "settings"),
    [("cnn", {}), ("cnn", {"bfloat16": True, "hardest": 16}), ("vnn", {"units": 256}), ("compact", {})],
)
def test_a_network_trains_on_a_gpu_and_scores_alike_without_one(small_set, tmp_path, monkeypatch, model, settings):
    run = palmaug.train(small_set, model, tmp_path, device="cuda", images=4000, batch=32, **settings)
    assert run.record.effort.device == "cuda"
    assert palmaug.evaluate(run).accuracy_originals >= 75
    images = palmaug.open(small_set, part="test", families=["original"])[:].images
    on_gpu = open_run(tmp_path).model().scores(images)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    np.testing.assert_allclose(open_run(tmp_path).model().scores(images), on_gpu, atol=0.02, rtol=0.01)


@pytest.mark.parametrize("gpu_again", [True, False])
@pytest.mark.parametrize("model", ["cnn", "compact"])
def test_a_run_that_began_on_a_gpu_resumes_with_or_without_one(small_set, tmp_path, monkeypatch, model, gpu_again):
    def interrupt(stage, done, total):
        if done == 60:
            raise KeyboardInterrupt

    options, steps, before = {"images": 4000, "batch": 40, "checkpoint_seconds": 0}, [], torch.cuda.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        palmaug.train(small_set, model, tmp_path, progress=interrupt, **options)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu_again)
    run = palmaug.train(small_set, model, tmp_path, progress=lambda *call: steps.append(call[1]), **options)
    assert steps[:41] == list(range(60, 101))
    assert read_curve(run.folder)[-1].accuracy >= 75
    assert torch.equal(before, torch.cuda.get_rng_state())


@pytest.mark.parametrize("workers", [0, 2])
def test_pinned_batches_reach_the_gpu_unchanged(small_set, workers):
    data = palmaug.open(small_set, part="train")
    loader = palmaug.torch.Loader(data, 32, num_workers=workers, pin_memory=True)
    for batch, expected in zip(loader, data.batches(32), strict=True):
        assert batch.images.is_pinned()
        images, labels = batch.to("cuda", non_blocking=True)
        assert images.is_cuda
        assert np.array_equal(images[:, 0].cpu(), expected.images)
        assert np.array_equal(labels.cpu(), expected.labels)


@pytest.mark.parametrize("compare", [None, lambda probes, gallery: -torch.cdist(probes, gallery)])
def test_a_users_network_gets_the_same_figures_on_a_gpu(small_set, compare):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Conv2d(1, 4, 5, 2), nn.InstanceNorm2d(4), nn.Flatten())
    options = {"transform": lambda image: image / 255, "compare": compare}
    on_cpu, on_gpu = (palmaug.evaluate(net.to(device), on=small_set, **options) for device in ("cpu", "cuda"))
    assert on_gpu.eer == pytest.approx(on_cpu.eer, abs=0.5)
