import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from palmaug import PalmaugError, learn
from palmaug.learn.curve import read_curve
from palmaug.learn.eigen_adam import EigenAdam
from palmaug.learn.models.cnn import Cnn, CnnSettings, Stage


@settings(max_examples=40)
@given(st.integers(1, 8), st.integers(1, 13), st.integers(6, 40), st.sampled_from([0.1, 1, 30]))
def test_the_cpu_kernels_equal_pytorch(maps, kernels, side, contrast):
    torch.manual_seed(0)
    stage, images = Stage(maps, kernels), (contrast * torch.randn(3, maps, side, side)).requires_grad_()
    ours, theirs = stage(images), stage.plain(images)
    assert ours.grad_fn.next_functions[0][0].name() == "_CpuStageBackward"
    torch.testing.assert_close(ours, theirs, atol=2e-5 * max(contrast / 3, 1), rtol=0)
    pull = torch.randn_like(ours)
    gradients = [torch.autograd.grad(result, [images, *stage.parameters()], pull) for result in (ours, theirs)]
    for our, their in zip(*gradients, strict=True):
        torch.testing.assert_close(our, their, atol=1e-3 * float(their.abs().max()) + 1e-4, rtol=0)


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


def test_the_optimiser_is_adamw_where_there_is_nothing_to_turn():
    ours, theirs = (torch.ones(5, requires_grad=True) for _ in range(2))
    optimisers = [
        EigenAdam([{"params": [ours], "weight_decay": 0.2}], 0.1),
        torch.optim.AdamW([theirs], 0.1, betas=(0.9, 0.99), eps=1e-9, weight_decay=0.2),
    ]
    for gradient in torch.randn(20, 5, generator=torch.Generator().manual_seed(0)):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs)


def test_the_optimiser_solves_what_stalls_adam():
    """Least squares in small batches, on inputs that are nearly copies of each other."""
    torch.manual_seed(0)
    inputs = torch.randn(1500, 32, 1) + 0.05 * torch.randn(1500, 32, 20)
    targets, losses = inputs @ torch.randn(20, 8), []
    for kind in (torch.optim.Adam, EigenAdam):
        weights = torch.zeros(8, 20, requires_grad=True)
        optimiser = kind([{"params": [weights]}], 0.02)
        for batch, target in zip(inputs, targets, strict=True):
            optimiser.zero_grad()
            (batch @ weights.T - target).square().mean().backward()
            optimiser.step()
        losses.append((inputs @ weights.T - targets).square().mean().item())
    assert losses[1] < losses[0] / 10


@pytest.mark.parametrize("seed", range(3))
def test_converges_with_the_papers_batch(small_set, tmp_path, seed):
    curve = read_curve(learn.train(small_set, "cnn", tmp_path, seed=seed, batch=10, epochs=8).folder)
    assert len(curve) == 100
    assert curve[0].mse == pytest.approx((1 - 1 / 8) / 2, abs=0.05)  # that of a uniform guess
    assert np.mean([point.mse for point in curve[-10:]]) < 0.02
    assert sum(point.val_accuracy is not None for point in curve) == 10


def test_a_killed_run_resumes_to_the_same_bytes(small_set, tmp_path):
    options = {"images": 3000, "batch": 20, "checkpoint_seconds": 0}
    whole = learn.train(small_set, "cnn", tmp_path / "whole", **options)
    script = f"""
import time, torch, palmaug
torch.set_num_threads(1)
stall = lambda stage, done, total: done == 81 and (print(flush=True), time.sleep(600))
palmaug.learn.train({str(small_set)!r}, "cnn", {str(tmp_path / "killed")!r}, progress=stall, **{options})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        stalled = process.stdout.readline()
        process.kill()
    assert stalled
    with pytest.raises(PalmaugError, match="unfinished"):
        learn.evaluate(tmp_path / "killed")
    steps = []
    resumed = learn.train(
        small_set, "cnn", tmp_path / "killed", progress=lambda *call: steps.append(call[1]), **options
    )
    assert steps == list(range(81, 151))
    assert resumed.record.weights_digest == whole.record.weights_digest
    assert read_curve(resumed.folder) == read_curve(whole.folder)
    assert {path.name for path in resumed.folder.iterdir()} == {"curve.csv", "model.npz", "run.json", "split.json"}


def test_dropout_resumes_exactly_and_leaves_the_callers_draws_alone(small_set, tmp_path):
    options = {"images": 400, "batch": 20, "units": 8, "dropout": 0.5, "checkpoint_seconds": 0}

    def interrupt(stage, done, total):
        if done == 12:
            raise KeyboardInterrupt

    before = torch.get_rng_state()
    whole, other = (learn.train(small_set, "vnn", tmp_path / f"{seed}", seed=seed, **options) for seed in (0, 1))
    with pytest.raises(KeyboardInterrupt):
        learn.train(small_set, "vnn", tmp_path / "cut", progress=interrupt, **options)
    checkpoint = tmp_path / "cut" / "checkpoint.npz"
    kept = checkpoint.read_bytes()
    checkpoint.write_bytes(kept[:-100])
    with pytest.raises(PalmaugError, match=r"checkpoint\.npz is damaged"):
        learn.train(small_set, "vnn", tmp_path / "cut", **options)
    checkpoint.write_bytes(kept)
    resumed = learn.train(small_set, "vnn", tmp_path / "cut", **options)
    assert resumed.record.weights_digest == whole.record.weights_digest != other.record.weights_digest
    assert torch.equal(before, torch.get_rng_state())


def test_device_cuda_trains_on_a_gpu_or_says_that_there_is_none(small_set, tmp_path):
    options = {"device": "cuda", "images": 4000, "batch": 32}
    if torch.cuda.is_available():
        run = learn.train(small_set, "cnn", tmp_path, **options)
        assert run.record.effort.device == "cuda"
        assert learn.evaluate(run).accuracy_originals >= 75
    else:
        with pytest.raises(PalmaugError, match="finds no GPU"):
            learn.train(small_set, "cnn", tmp_path, **options)
