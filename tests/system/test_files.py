import os
import signal
import subprocess
import sys

import pytest

from palmaug.system.files import read_json, to_json


@pytest.mark.parametrize("name", ["Zoë", b"Zo\xeb".decode("ascii", "surrogateescape"), r"C:\udca"])
def test_json_keeps_a_path_in_any_encoding(tmp_path, name):
    value = {"set": [f"data{os.sep}{name}"]}
    (tmp_path / "run.json").write_bytes(to_json(value))
    assert read_json(tmp_path / "run.json", dict[str, list[str]], "run") == value


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot catch it")
def test_a_write_that_is_terminated_leaves_nothing(tmp_path):
    script = """
import os, pathlib, signal
from palmaug.system.files import write_atomic
os.fsync = lambda descriptor: signal.raise_signal(signal.SIGTERM)
write_atomic(pathlib.Path("table.tex"), b"table")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())
