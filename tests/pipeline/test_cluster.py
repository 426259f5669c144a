"""A real Dask scheduler and workers on loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import distributed
import joblib
import pytest

import palmaug
from palmaug import PalmaugError
from palmaug.store.manifest import read_manifest


@contextlib.contextmanager
def dask(folder, *arguments, **environment):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(folder, address, **environment):
    return dask(folder, "worker", address, "--nthreads", 1, "--no-nanny", **environment)


def await_workers(address, count):
    with distributed.Client(address) as client:
        client.wait_for_workers(count, timeout=120)


@pytest.fixture
def address(tmp_path):
    file = tmp_path / "scheduler.json"
    with dask(tmp_path, "scheduler", "--port", 0, "--scheduler-file", file) as process:
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]


def test_the_fingerprint_is_the_local_one_also_when_a_worker_is_killed(address, shards, photos, tmp_path, cli):
    expected = read_manifest(shards).fingerprint
    with worker(tmp_path, address) as doomed, worker(tmp_path, address):
        await_workers(address, 2)
        assert (
            expected
            in cli("build", "--src", photos, "--out", tmp_path / "cli", "--lazy", "--scheduler", address).stdout
        )

        with distributed.Client(address), joblib.parallel_config("dask"):
            assert palmaug.build(photos, tmp_path / "own", lazy=True, shard_photos=8).fingerprint == expected

        def kill(stage, done, total):
            if stage == "building" and done == 4:
                doomed.kill()

        palmaug.build(photos, tmp_path / "out", scheduler=address, shard_photos=4, progress=kill)
        assert doomed.wait() == -9
        assert palmaug.verify(tmp_path / "out").fingerprint == expected
        assert not list(tmp_path.glob("out/.*"))


def test_a_worker_with_another_version(address, photos, tmp_path):
    copy = shutil.copytree(Path(palmaug.__file__).parent, tmp_path / "other/palmaug")
    (copy / "version.py").write_text('VERSION = "0.0.1"')
    with worker(tmp_path, address, PYTHONPATH=str(copy.parent)):
        await_workers(address, 1)
        with pytest.raises(PalmaugError, match=r"has palmaug 0\.0\.1"):
            palmaug.build(photos, tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()


def test_a_worker_that_cannot_see_the_source(address, src, tmp_path):
    def hide(stage, done, total):
        src.rename(tmp_path / "unmounted")

    with worker(tmp_path, address):
        await_workers(address, 1)
        with pytest.raises(PalmaugError, match=r"cannot see .*src.*shared file system"):
            palmaug.build(src, tmp_path / "out", scheduler=address, progress=hide)


def test_an_unreachable_scheduler(photos, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("palmaug.pipeline.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        error = cli("build", "--src", photos, "--out", tmp_path / "out", "--scheduler", address, ok=False).stderr
    assert f"no Dask scheduler answers at {address}" in error
