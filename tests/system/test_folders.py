import multiprocessing
import shutil
import signal
import subprocess
import sys
import time

import pytest

from palmaug import PalmaugError
from palmaug.system.folders import LOCK, check_space, lock_folder, new_folder
from palmaug.system.signals import uninterrupted

WRITER = """
import sys, time, pathlib
from palmaug.system.folders import new_folder
with new_folder(pathlib.Path(sys.argv[1])) as staging:
    (staging / "palm.bmp").write_bytes(b"biometrics")
    print(flush=True)
    sys.stdin.readline()
"""


@pytest.fixture
def writer(tmp_path):
    """Another process, in the middle of writing tmp_path/new/out. A line on its input lets it finish."""
    command = [sys.executable, "-c", WRITER, tmp_path / "new/out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def names(folder):
    return sorted(path.name for path in folder.rglob("*"))


def test_a_second_writer_is_refused_and_harms_nothing(writer, tmp_path):
    out = tmp_path / "new/out"
    assert (out / LOCK).is_file()
    for enter in (lock_folder, new_folder):
        with pytest.raises(PalmaugError, match="another palmaug command is writing"), enter(out):
            pass
    writer.communicate(b"\n")
    assert (writer.returncode, names(out)) == (0, ["palm.bmp"])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal that asks a process to end")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_writer_leaves_nothing(writer, tmp_path, name):
    number = getattr(signal, name)
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("run under nohup")
    writer.send_signal(number)
    _, errors = writer.communicate()  # a signal that lands just before its read is handled only once that ends
    assert (writer.returncode, errors, names(tmp_path)) == (128 + number, b"", [])


def test_the_next_writer_clears_up_after_a_killed_one(writer, tmp_path):
    writer.kill()
    writer.wait()
    with new_folder(tmp_path / "new/out") as staging:
        (staging / "list.txt").touch()
    assert names(tmp_path / "new/out") == ["list.txt"]


def test_a_programs_own_handler_stays(tmp_path):
    heard = []
    before = signal.signal(signal.SIGTERM, lambda number, frame: heard.append(number))
    try:
        with lock_folder(tmp_path):
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert heard == [signal.SIGTERM]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_a_forked_worker_still_dies_when_terminated(tmp_path):
    fork = multiprocessing.get_context("fork")
    started = fork.Event()
    with lock_folder(tmp_path), uninterrupted():
        worker = fork.Process(target=lambda: (started.set(), time.sleep(20)))
        worker.start()
        started.wait()
        worker.terminate()
        worker.join()
    assert worker.exitcode == -signal.SIGTERM


def test_a_mount_that_reports_no_free_space_is_tried(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    with pytest.raises(PalmaugError, match="too little disk space"):
        check_space(tmp_path / "out", 2 * usage.total, "free some")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=0))
    check_space(tmp_path / "out", 2 * usage.total, "free some")
