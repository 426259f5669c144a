import contextlib
import io
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import palmaug.cli
from palmaug.synthetic.hands import draw_hand, write_hands

settings.register_profile(
    "quick", deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Drawn hands, a folder a palm: 4 palms of 8 photos. Not to be changed."""
    folder = tmp_path_factory.mktemp("photos")
    write_hands(folder, 4, 8)
    return folder


@pytest.fixture(scope="session")
def shards(photos, tmp_path_factory):
    """The paper's set of `photos`, in 4 shards. Not to be changed, apart from new splits."""
    folder = tmp_path_factory.mktemp("shards")
    palmaug.build(photos, folder, jobs=1, shard_photos=8)
    return folder


@pytest.fixture(scope="session")
def drawn_rois(tmp_path_factory):
    """ROIs of drawn hands, a folder a palm: 8 palms of 8 photos."""
    folder = tmp_path_factory.mktemp("drawn_rois")
    for palm in range(8):
        (folder / f"palm-{palm}").mkdir()
        for capture in range(8):
            roi = palmaug.crop(draw_hand(palm + 1, capture + 1)[0], 64, finder="outline")
            Image.fromarray(roi).save(folder / f"palm-{palm}" / f"{capture}.png")
    return folder


@pytest.fixture
def src(photos, tmp_path):
    """A copy of `photos` that a test may change."""
    return shutil.copytree(photos, tmp_path / "src")


def _in_this_process(arguments, cwd):
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        palmaug.cli.run(arguments)
    return subprocess.CompletedProcess(arguments, ended.value.code, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def cli():
    """Runs a command, and checks its exit status and that it shows no traceback.

    It gets a process of its own, which takes a second to start, only with options for one, such as `env=os.environ`.
    """

    def run(*arguments, ok=True, cwd=".", **options):
        words = list(map(str, arguments))
        if options:
            command = [sys.executable, "-m", "palmaug", *words]
            result = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=cwd, **options)
        else:
            result = _in_this_process(words, cwd)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stderr
        return result

    return run
