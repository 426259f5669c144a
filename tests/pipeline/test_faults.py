"""After each fault nothing partial passes for whole, the source is untouched, and the same command finishes."""

import contextlib
import errno
import fcntl
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from helpers import snapshot

import palmaug
from palmaug import PalmaugError
from palmaug.store.manifest import read_manifest

KILLS = int(os.environ.get("PALMAUG_TEST_KILLS", "3"))
OPTIONS = {"shard_photos": 2, "jobs": 1}


@pytest.fixture
def finish(shards, src, tmp_path):
    """Checks what a fault left in tmp_path/out, and that the same build then gives the clean set."""
    source = snapshot(src)

    def finish(out=tmp_path / "out", untouched=True):
        whole = {path: state for path, state in snapshot(out).items() if path.suffix == ".h5"}
        if not (out / "manifest.json").exists():
            with pytest.raises(PalmaugError, match=r"unfinished|not a set"):
                palmaug.open(out)
        palmaug.build(src, out, **OPTIONS)
        assert palmaug.verify(out).fingerprint == read_manifest(shards).fingerprint
        after = snapshot(out)
        assert whole.items() <= after.items()
        assert {path.name for path in after if path.suffix != ".h5"} == {"manifest.json", "default.json"}
        assert snapshot(src) == source or not untouched

    return finish


def start(src, out, file_bytes=resource.RLIM_INFINITY):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

    command = [
        sys.executable,
        "-m",
        "palmaug",
        "build",
        "--src",
        src,
        "--out",
        out,
        "--shard-photos",
        "2",
        "--jobs",
        "2",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen(command, start_new_session=True, preexec_fn=prepare, **pipes)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None or condition(), process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.001)


def workers(process):
    found = []
    for child in process.children():
        with contextlib.suppress(psutil.NoSuchProcess):  # a helper that has ended already
            if "LokyProcess" in " ".join(child.cmdline()):
                found.append(child)
    return found


def ended(process):
    """Its standard error, which closes only when no worker is left either."""
    return process.communicate(timeout=60)[1]


@pytest.mark.parametrize("seed", range(KILLS))
def test_sigkill(src, tmp_path, finish, seed):
    out, rng = tmp_path / "out", random.Random(seed)
    process, sign = (
        start(src, out),
        out / rng.choice(["plan.json", "shard-00000.h5", f"shard-{rng.randrange(16):05}.h5"]),
    )
    wait_for(lambda: sign.exists() or (out / "manifest.json").exists(), process)
    time.sleep(rng.uniform(0, 0.02))
    with contextlib.suppress(ProcessLookupError):
        (os.killpg if seed % 2 else os.kill)(process.pid, signal.SIGKILL)
    ended(process)
    finish()


def test_a_worker_that_never_had_a_task_dies_with_its_parent():
    script = """
import os, signal
from palmaug.pipeline.workers import Workers
with Workers(3, None, 3) as workers:
    list(workers.run(abs, [(1,)], []))
    os.kill(os.getpid(), signal.SIGKILL)
"""
    process = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    ended(process)
    assert process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("moment", ["workers start", "writing"])
def test_ctrl_c(src, tmp_path, finish, moment):
    process = start(src, tmp_path / "out")
    if moment == "writing":
        wait_for((tmp_path / "out/plan.json").exists, process)
    else:
        wait_for(lambda: workers(process), process)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in ended(process)
    assert process.returncode == 130
    assert not list(tmp_path.glob("out/.*"))
    finish()


def test_a_ctrl_c_that_lands_in_a_finaliser_still_stops_the_command():
    script = """
import signal, time, weakref
from palmaug import cli
@cli.app.command()
def wait():
    weakref.finalize(set(), signal.default_int_handler, signal.SIGINT, None)
    for _ in range(3000):
        time.sleep(0.01)
signal.signal(signal.SIGINT, signal.default_int_handler)
cli.main()
"""
    process = subprocess.Popen([sys.executable, "-c", script, "wait"], stderr=subprocess.PIPE, text=True)
    assert "Traceback" not in ended(process)
    assert process.returncode == 130


def test_a_dying_worker(src, tmp_path, finish):
    process = start(src, tmp_path / "out")
    wait_for(lambda: workers(process), process)
    victim = workers(process)[0]
    wait_for(lambda: any(tmp_path.glob("out/.shard*")), process)
    victim.kill()
    error = ended(process)
    assert "a worker died" in error
    assert "Traceback" not in error
    finish()


def test_a_disk_that_takes_no_more(src, tmp_path, finish):
    process = start(src, tmp_path / "out", file_bytes=4 << 20)
    error = ended(process)
    assert error.startswith("error: cannot write")
    assert "Traceback" not in error
    finish()


def test_an_output_that_cannot_be_written(src, cli):
    assert "/proc/palmaug" in cli("build", "--src", src, "--out", "/proc/palmaug", ok=False).stderr


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="no tmpfs")
def test_tmpfs(shards, photos):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as out:
        palmaug.build(photos, out, lazy=True)
        assert palmaug.verify(out).fingerprint == read_manifest(shards).fingerprint


def test_no_locks_and_refused_direct_writes(finish, monkeypatch):
    def no_lock(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    def write(file, data, real=os.write):
        if fcntl.fcntl(file, fcntl.F_GETFL) & getattr(os, "O_DIRECT", 0):
            raise OSError(errno.EINVAL, "Invalid argument")
        return real(file, data[:1_000_003])  # and short writes

    monkeypatch.setattr(fcntl, "flock", no_lock)
    monkeypatch.setattr(os, "write", write)
    finish()


@pytest.mark.parametrize(("content", "message"), [(b"other", "changed while"), (None, "can no longer be read")])
def test_a_photo_that_changes_or_vanishes(src, tmp_path, finish, content, message):
    photo = src / "palm-004/08.jpg"
    original = photo.read_bytes()

    def meddle(stage, done, total):
        if stage == "building" and done == 0:
            photo.write_bytes(content) if content else photo.unlink()

    with pytest.raises(PalmaugError, match=f"08.jpg {message}"):
        palmaug.build(src, tmp_path / "out", progress=meddle, **OPTIONS)
    photo.write_bytes(original)
    finish(untouched=False)


def test_two_builds_into_one_folder(src, tmp_path, finish, cli):
    errors = []

    def rival(stage, done, total):
        if stage == "building" and done == 8:
            errors.append(cli("build", "--src", src, "--out", tmp_path / "out", ok=False).stderr)

    palmaug.build(src, tmp_path / "out", progress=rival, **OPTIONS)
    assert "is writing to" in errors[0]
    finish()
