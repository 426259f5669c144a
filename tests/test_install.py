"""The wheel, outside the checkout and without extras."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXTRAS = ["torch", "sklearn", "skimage", "matplotlib", "distributed", "dask", "statsmodels"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a user who has the wheel's files, and in which importing an extra fails."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    site = folder / "site"
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(site)
    (site / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({EXTRAS}))\n")
    return os.environ | {"PYTHONPATH": str(site)}


def _blocks(page, language):
    return [block.split("```")[0] for block in page.split(f"```{language}\n")[1:]]


def _run_python_blocks(page, folder):
    blocks = _blocks((ROOT / page).read_text("utf-8"), "python")
    return subprocess.check_output([sys.executable, "-c", "\n".join(blocks)], cwd=folder, text=True)


def test_the_readmes_commands_and_example(installed, cli, tmp_path):
    """On drawn hands that are named as CASIA's."""
    assert "preview" in cli("demo", env=installed, cwd=tmp_path).stdout
    for n, photo in enumerate(sorted(tmp_path.glob("demo/photos/*/*"))):
        person = f"{n // 6 + 1:04}"
        (tmp_path / "CASIA" / person).mkdir(parents=True, exist_ok=True)
        (tmp_path / f"CASIA/{person}/{person}_m_r_{n % 6 + 1:02}.jpg").hardlink_to(photo)

    lines = "".join(_blocks((ROOT / "README.md").read_text("utf-8"), "bash")).splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("palmaug ")]
    assert len(commands) >= 5
    for command in commands:
        if command[0] in ("train", "eval", "identify"):  # these need the extra `train`
            quicker = {"train": ("--images", 1000), "eval": ("--sample", 50, "--no-zhou")}
            cli(*command, *quicker.get(command[0], ()), cwd=tmp_path)
        else:
            cli(*command, env=installed, cwd=tmp_path)
    assert "open set" in _run_python_blocks("README.md", tmp_path)

    (tmp_path / "shards").rename(tmp_path / "open-set")
    made = cli(
        "build", "--src", "CASIA", "--out", "shards", "--recipe", "zhou2018", "--lazy", env=installed, cwd=tmp_path
    )
    assert "36,000 of 64×64" in made.stdout
    for page in ("format", "streaming", "evaluation", "new-photos"):
        _run_python_blocks(f"docs/{page}.md", tmp_path)


def test_a_read_only_install_with_no_writable_home(installed, photos, cli, tmp_path):
    site = Path(
        shutil.copytree(installed["PYTHONPATH"], tmp_path / "site", ignore=shutil.ignore_patterns("__pycache__"))
    )
    for package in [path.parent for path in site.rglob("__init__.py")]:
        (package / "__pycache__").touch()  # stops root too, which permissions would not
    environment = installed | {"PYTHONPATH": str(site), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    options = ("--recipe", "originals", "--jobs", 1)
    assert "32 used" in cli("build", "--src", photos, "--out", "out", *options, env=environment, cwd=tmp_path).stdout
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_missing_extra_says_how_to_install_it(installed, photos, cli, tmp_path):
    arguments = ("build", "--src", photos, "--out", "out", "--scheduler", "tcp://127.0.0.1:1")
    assert 'pip install ".[cluster]"' in cli(*arguments, ok=False, env=installed, cwd=tmp_path).stderr
