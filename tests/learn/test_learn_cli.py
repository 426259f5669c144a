import json
import os
import re
from pathlib import Path

from PIL import Image

from palmaug import learn
from palmaug.learn.registry import MODELS, model_class


def test_train_eval_and_several_runs_in_one_plot(cli, small_set, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    settings = ["--set", "order=50", "--set", "spectrum=real", "--set", "variants=true", "--palms", 4]
    trained = cli("train", small_set, "--model", "ar-elm", "--out", first, "--split", "paper", *settings)
    assert "ar-elm on 4 palms" in trained.stdout
    assert "memory of photos" in trained.stdout
    assert {"order": 50, "spectrum": "real", "variants": True}.items() <= learn.open_run(first).plan.settings.items()

    learn.train(small_set, "cnn", second, images=200, kernels=(2, 3))
    shown = cli("eval", first, second).stdout
    for run in (first, second):
        assert f"{json.loads((run / 'eval.json').read_text())['accuracy']:.2f}" in shown
    assert shown.count("memory of photos") == 1
    with Image.open(first / "compare.png") as picture:
        colours = {colour[:3] for _, colour in picture.getcolors(1 << 20)}
    assert {(31, 119, 180), (255, 127, 14)} <= colours  # Matplotlib's first two


def test_without_the_extra_ar_elm_works_and_the_rest_say_how_to_install(cli, small_set, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['torch', 'sklearn', 'skimage', 'matplotlib']))\n"
    )
    bare = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    cli("train", small_set, "--model", "ar-elm", "--out", tmp_path / "run", **bare)
    evaluated = cli("eval", tmp_path / "run", "--json", "--recipe", "originals", **bare)
    figures = json.loads(evaluated.stdout)
    assert figures["accuracy"] == figures["accuracy_originals"] >= 75
    assert figures == json.loads((tmp_path / "run" / "eval-originals.json").read_text())
    assert "no plots" in evaluated.stderr
    for model in ("cnn", "pca"):
        refused = cli("train", small_set, "--model", model, "--out", tmp_path / model, ok=False, **bare)
        assert 'pip install ".[train]"' in refused.stderr


def test_mistakes_on_the_command_line(cli, small_set, tmp_path):
    train = ["train", small_set, "--model", "ar-elm", "--out", tmp_path / "run"]
    assert "KEY=VALUE" in cli(*train, "--set", "order", ok=False).stderr
    assert "unknown ar-elm setting 'seed'" in cli(*train, "--set", "seed=1", ok=False).stderr
    (tmp_path / "mine.png").write_text("mine")
    assert "did not make it" in cli("eval", tmp_path, "--plot", tmp_path / "mine.png", ok=False).stderr
    assert "not a run" in cli("eval", tmp_path, ok=False).stderr


def test_the_help_and_the_docs_name_every_model_and_setting(cli):
    shown = re.sub(r"-\s+", "-", cli("train", "--help").stdout)
    docs = "".join(path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    for name in MODELS:
        assert name in shown
        assert not [word for word in (name, *model_class(name).Settings.__struct_fields__) if f"`{word}`" not in docs]
