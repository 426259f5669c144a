import os
import re
import shutil
from pathlib import Path

import palmaug
from palmaug.learn.registry import MODELS, model_class


def test_train_takes_settings_and_says_what_it_did(cli, small_set, tmp_path):
    settings = ["--set", "order=50", "--set", "spectrum=real", "--set", "variants=true", "--palms", 4]
    trained = cli("train", small_set, "--model", "ar-elm", "--out", tmp_path, "--split", "paper", *settings)
    assert "ar-elm on 4 palms" in trained.stdout
    assert "memory of photos" in trained.stdout
    assert {"order": 50, "spectrum": "real", "variants": True}.items() <= palmaug.learn.open_run(
        tmp_path
    ).plan.settings.items()


def test_a_name_with_an_accent_in_an_ascii_locale(cli, small_set, tmp_path):
    folder = shutil.copytree(small_set, tmp_path / "Zoë")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    cli("train", folder, "--model", "compcode", "--out", tmp_path / "Léa", env=ascii_only)
    assert palmaug.learn.open_run(tmp_path / "Léa").find_set().samefile(folder)


def test_without_the_extra_ar_elm_works_and_the_rest_say_how_to_install(cli, small_set, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['torch', 'sklearn', 'skimage', 'matplotlib']))\n"
    )
    bare = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    cli("train", small_set, "--model", "ar-elm", "--out", tmp_path / "run", **bare)
    for model in ("cnn", "pca"):
        refused = cli("train", small_set, "--model", model, "--out", tmp_path / model, ok=False, **bare)
        assert 'pip install ".[train]"' in refused.stderr


def test_mistakes_on_the_command_line(cli, small_set, tmp_path):
    train = ["train", small_set, "--model", "ar-elm", "--out", tmp_path / "run"]
    assert "KEY=VALUE" in cli(*train, "--set", "order", ok=False).stderr
    assert "unknown ar-elm setting 'seed'" in cli(*train, "--set", "seed=1", ok=False).stderr


def test_the_help_and_the_docs_name_every_model_and_setting(cli):
    shown = re.sub(r"-\s+", "-", cli("train", "--help").stdout)
    docs = "".join(path.read_text("utf-8") for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    for name in MODELS:
        assert name in shown
        assert not [word for word in (name, *model_class(name).Settings.__struct_fields__) if f"`{word}`" not in docs]
