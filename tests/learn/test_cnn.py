import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import flip
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import palmaug
from palmaug import PalmaugError
from palmaug.learn.curve import read_curve
from palmaug.learn.models.cnn import Cnn, CnnSettings, PooledConv

SMALL_VNN = {"images": 400, "batch": 20, "units": 8, "dropout": 0.5, "checkpoint_seconds": 0}


def interrupt(stage, done, total):
    if done == 12:
        raise KeyboardInterrupt


@settings(max_examples=15)
@given(st.integers(1, 8), st.integers(1, 13), st.integers(6, 40))
def test_a_layer_and_its_gradients_are_those_of_convolution_sigmoid_and_pool(maps, kernels, side):
    torch.manual_seed(0)
    layer, images = PooledConv(maps, kernels), torch.randn(3, maps, side, side).requires_grad_()
    plain = nn.functional.avg_pool2d(nn.functional.conv2d(images, layer.weight, layer.bias).sigmoid(), 2) - 0.5
    pull = torch.randn_like(plain)
    ours, theirs = (
        (result, *torch.autograd.grad(result, [images, *layer.parameters()], pull)) for result in (layer(images), plain)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


def test_the_network_is_zhous():
    """The paper's layers, written out in PyTorch, give the same logits once the ½ is moved into the next biases."""
    net = Cnn(CnnSettings(), 10, 64).network()
    paper = nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.Sigmoid(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 6, 5), nn.Sigmoid(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(1014, 10)),
    )
    with torch.no_grad():
        for ours, theirs in zip(net.parameters(), paper.parameters(), strict=True):
            theirs.copy_(ours)
        for layer in (paper[3], paper[7]):
            layer.bias -= layer.weight.flatten(1).sum(1) / 2
        images = torch.randint(256, (4, 1, 64, 64)).float()
        torch.testing.assert_close(net(images), paper(net[0](images)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("size", [16, 33, 64])
@pytest.mark.parametrize("layers", [1, 3, 6])
def test_any_depth_fits_any_size(size, layers):
    net = Cnn(CnnSettings(kernels=(2,) * layers), 3, size).network()
    net(torch.rand(2, 1, size, size) * 255).sum().backward()
    assert all(weights.grad.abs().sum() > 0 for weights in net.parameters())


@pytest.mark.parametrize("seed", range(3))
def test_converges_with_the_papers_batch(small_set, tmp_path, seed):
    curve = read_curve(palmaug.train(small_set, "cnn", tmp_path, seed=seed, batch=10, epochs=8).folder)
    assert len(curve) == 100
    assert curve[0].mse == pytest.approx((1 - 1 / 8) / 2, abs=0.05)  # that of a uniform guess
    assert np.mean([point.mse for point in curve[-10:]]) < 0.02
    assert sum(point.val_accuracy is not None for point in curve) == 10


def test_a_killed_run_resumes_to_the_same_bytes(small_set, tmp_path):
    options = {"images": 3000, "batch": 20, "checkpoint_seconds": 0}
    whole = palmaug.train(small_set, "cnn", tmp_path / "whole", **options)
    script = f"""
import time, torch, palmaug
torch.set_num_threads(1)
stall = lambda stage, done, total: done == 81 and (print(flush=True), time.sleep(600))
palmaug.train({str(small_set)!r}, "cnn", {str(tmp_path / "killed")!r}, progress=stall, **{options})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        stalled = process.stdout.readline()
        process.kill()
    assert stalled
    with pytest.raises(PalmaugError, match="unfinished"):
        palmaug.evaluate(tmp_path / "killed")
    steps = []
    resumed = palmaug.train(
        small_set, "cnn", tmp_path / "killed", progress=lambda *call: steps.append(call[1]), **options
    )
    assert steps == list(range(81, 151))
    assert resumed.record.weights_digest == whole.record.weights_digest
    assert read_curve(resumed.folder) == read_curve(whole.folder)
    assert {path.name for path in resumed.folder.iterdir()} == {"curve.csv", "model.npz", "run.json", "split.json"}


def test_dropout_resumes_exactly_and_leaves_the_callers_draws_alone(small_set, tmp_path):
    options = SMALL_VNN
    before = torch.get_rng_state()
    whole, other = (palmaug.train(small_set, "vnn", tmp_path / f"{seed}", seed=seed, **options) for seed in (0, 1))
    with pytest.raises(KeyboardInterrupt):
        palmaug.train(small_set, "vnn", tmp_path / "cut", progress=interrupt, **options)
    resumed = palmaug.train(small_set, "vnn", tmp_path / "cut", **options)
    assert resumed.record.weights_digest == whole.record.weights_digest != other.record.weights_digest
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("damage", ["cut", "flipped", "code"])
def test_a_damaged_checkpoint_is_named_and_runs_no_code(small_set, tmp_path, damage):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(KeyboardInterrupt):
        palmaug.train(small_set, "vnn", tmp_path, progress=interrupt, **SMALL_VNN)
    checkpoint = tmp_path / "checkpoint.pt"
    if damage == "cut":
        checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    elif damage == "flipped":
        flip(checkpoint, checkpoint.stat().st_size // 2)
    else:
        torch.save(Trap(), checkpoint)
    with pytest.raises(PalmaugError, match=r"checkpoint\.pt is damaged"):
        palmaug.train(small_set, "vnn", tmp_path, **SMALL_VNN)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_device_cuda_says_that_there_is_no_gpu(small_set, tmp_path):
    with pytest.raises(PalmaugError, match="finds no GPU"):
        palmaug.train(small_set, "cnn", tmp_path, device="cuda")


def test_only_the_hardest_images_of_a_batch_are_learnt_from(small_set):
    data = palmaug.open(small_set)
    batch, model = next(data.batches(100)), Cnn(CnnSettings(hardest=7, margin=0), 8, data.size)
    model._create(0)
    model._gaussian, classes = np.zeros(len(data.variants), np.float32), torch.from_numpy(batch.labels)
    loss, logits = model.loss(batch, classes)
    plain = model.net(model.pixels(batch.images))
    expected = nn.functional.cross_entropy(plain, classes, reduction="none").sort().values[-7:].mean()
    weights = list(model.net.parameters())
    torch.testing.assert_close(logits, plain)
    torch.testing.assert_close(torch.autograd.grad(loss, weights), torch.autograd.grad(expected, weights))


def test_bfloat16_learns_and_leaves_the_callers_precision_alone(small_set, tmp_path):
    curve = read_curve(palmaug.train(small_set, "cnn", tmp_path, images=1200, batch=20, bfloat16=True).folder)
    assert np.mean([point.mse for point in curve[-10:]]) < 0.8 * curve[0].mse
    assert torch.backends.mkldnn.matmul.fp32_precision == "none"
