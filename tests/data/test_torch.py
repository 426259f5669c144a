import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import palmaug
from palmaug.torch import Loader

EXAMPLE = Path(__file__).parents[2] / "examples/train.py"
pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")


def assert_same(loader, batches):
    for tensors, arrays in zip(loader, batches, strict=True):
        assert tensors.images.dtype == torch.uint8
        assert np.array_equal(tensors.images, arrays.images[:, None])
        assert all(np.array_equal(one, other) for one, other in zip(tensors[1:], arrays[1:], strict=True))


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


def test_the_example_under_ddp_learns_and_tests_each_image_once(shards):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    common = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
    }
    common["GLOO_SOCKET_IFNAME"] = socket.if_nameindex()[0][1]  # loopback
    command = [sys.executable, EXAMPLE, shards]
    ranks = [subprocess.Popen(command, env=common | {"RANK": rank}, stdout=subprocess.PIPE, text=True) for rank in "01"]
    (line,) = {rank.communicate(timeout=240)[0].splitlines()[-1] for rank in ranks}
    right, _, total, *_ = line.split()
    assert int(total) == 6000
    assert int(right) > 3000  # chance is 1,500
