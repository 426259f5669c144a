"""What a new user meets: the wheel, the README's commands without the extras, and the docs' Python."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXTRAS = ["torch", "sklearn", "skimage", "matplotlib", "distributed", "dask", "statsmodels"]
NEED_TRAIN = {"train": ("--images", 128), "eval": ("--sample", 50, "--no-zhou"), "identify": ()}  # and are cut short
SHORTER = {r"range\(\d{3,}\)": "range(3)", r"images=[\d_]{5,}": "images=600"}  # for the docs' training loops


@pytest.fixture
def bare(tmp_path):
    """The environment of a user without the extras: importing one fails."""
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({EXTRAS}))\n")
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run_python_blocks(page):
    code = "\n".join(blocks(page, "python"))
    for long, short in SHORTER.items():
        code = re.sub(long, short, code)
    exec(compile(code, f"the Python of {page.name}", "exec"), {})


def test_the_wheel_holds_every_file_of_the_package_and_every_recipe(wheel):
    expected = {
        f"{inside}/{path.relative_to(ROOT / folder).as_posix()}": path.read_bytes()
        for folder, inside in (("palmaug", "palmaug"), ("manifests", "palmaug/manifests"))
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name: wheel.read(name) for name in wheel.namelist() if name.startswith("palmaug/")} == expected


def test_the_wheel_works_read_only_and_with_no_writable_home(wheel, bare, photos, cli, tmp_path):
    wheel.extractall(site := tmp_path / "site")
    for package in [path.parent for path in site.rglob("__init__.py")]:
        (package / "__pycache__").touch()  # stops root too, which permissions would not
    environment = bare | {"PYTHONPATH": str(site), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    options = ("--recipe", "originals", "--max-palms", 1, "--jobs", 1)
    assert "8 used" in cli("build", "--src", photos, "--out", "out", *options, env=environment, cwd=tmp_path).stdout
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize(
    ("present", "asked"), [({"cv2": ["opencv-python"]}, "opencv-python"), ({}, "opencv-python-headless")]
)
def test_the_install_script_asks_for_the_opencv_that_is_there(present, asked, monkeypatch):
    monkeypatch.setattr("importlib.metadata.packages_distributions", lambda: present)
    names = [re.split("[<>;]", each)[0] for each in runpy.run_path(ROOT / "install.py")["requirements"](["train"])]
    assert [name for name in names if "opencv" in name] == [asked]
    assert {"numpy", "torch"} <= set(names)


def test_a_missing_extra_says_how_to_install_it(bare, photos, cli, tmp_path):
    arguments = ("build", "--src", photos, "--out", "out", "--scheduler", "tcp://127.0.0.1:1")
    assert 'pip install ".[cluster]"' in cli(*arguments, ok=False, env=bare, cwd=tmp_path).stderr


def test_the_notebook_runs_from_nothing_to_a_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "examples/generated_palms.ipynb").read_text("utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    code, changes = re.subn(r"(UNSEEN_PALMS, IMAGES =).*", r"\1 10, 4, 256", code)
    assert changes == 1
    exec(compile(code, "the notebook", "exec"), {})
    rows = capsys.readouterr().out.splitlines()[1:4]
    assert [row.split()[0] for row in rows] == ["untrained", "trained", "compcode"]
    assert all(" 276 " in row for row in rows)  # the pairs of 4 palms' 6 captures


def test_the_readmes_commands_and_the_python_of_every_page(bare, cli, tmp_path, monkeypatch, capsys):
    """On drawn hands that are named as CASIA's."""
    monkeypatch.chdir(tmp_path)
    assert "preview" in cli("demo", env=bare).stdout
    for n, photo in enumerate(sorted(tmp_path.glob("demo/photos/*/*"))):
        person = f"{n // 6 + 1:04}"
        (tmp_path / "CASIA" / person).mkdir(parents=True, exist_ok=True)
        (tmp_path / f"CASIA/{person}/{person}_m_r_{n % 6 + 1:02}.jpg").hardlink_to(photo)

    lines = "".join(blocks(ROOT / "README.md", "bash")).splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("palmaug ")]
    assert len(commands) >= 5
    for command in commands:
        if command[0] in NEED_TRAIN:
            cli(*command, *NEED_TRAIN[command[0]])
        else:
            cli(*command, env=bare)
    run_python_blocks(ROOT / "README.md")
    assert "open set" in capsys.readouterr().out

    (tmp_path / "shards").rename(tmp_path / "open-set")
    made = cli("build", "--src", "CASIA", "--out", "shards", "--recipe", "zhou2018", "--lazy", "--jobs", 1)
    assert "36,000 of 64×64" in made.stdout
    for page in sorted(ROOT.glob("docs/*.md")):
        run_python_blocks(page)
