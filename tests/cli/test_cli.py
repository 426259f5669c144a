import json
import subprocess
import sys

import pytest


def test_help_loads_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "palmaug", "--help"], capture_output=True, text=True
    )
    assert "rebuild" in result.stdout
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert not loaded & {"numba", "cv2", "torch", "numpy"}


def test_info_and_verify(shards, cli):
    info = json.loads(cli("info", shards, "--json").stdout)
    assert [info[key] for key in ("images", "photos", "palms", "skipped")] == [24_000, 32, 4, 0]
    assert info["fingerprint"] in cli("verify", shards).stdout


def test_split_sizes(shards, cli):
    done = cli("split", shards, "--protocol", "photo", "--name", "half", "--train", "50%", "--val", 1, "--first")
    assert "16 train, 4 val, 12 test photos" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["info", "nowhere"],
        ["build", "--src", "nowhere", "--out", "out"],
        ["build", "--src", ".", "--out", "../out", "--input", "cropped"],
        ["rebuild", "nothing.json", "--src", ".", "--out", "../out"],
        ["info", "\x1b[2J"],
    ],
)
def test_a_mistake_gives_a_line_or_two_on_standard_error(arguments, cli, tmp_path):
    result = cli(*arguments, ok=False, cwd=tmp_path)
    assert result.stdout == ""
    assert result.stderr.startswith("error: ")
    assert len(result.stderr.splitlines()) <= 2
    assert "\x1b" not in result.stderr
