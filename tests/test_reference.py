"""The public names' docstrings: they are complete, their examples run, and docs/reference.md shows them."""

import doctest
import inspect
import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import palmaug

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs/make_reference.py"))
PUBLIC = REFERENCE["public"]()


@pytest.fixture(scope="module")
def folder(photos, shards, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(photos, folder / "photos")
    shutil.copytree(shards, folder / "shards", copy_function=os.link, ignore=shutil.ignore_patterns("splits"))
    palmaug.build(folder / "photos", folder / "shards", jobs=1)  # writes the default split, and no other test's
    palmaug.train(folder / "shards", "compcode", folder / "run")
    return folder


@pytest.mark.parametrize("name", PUBLIC)
def test_its_examples_run(name, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "here", copy_function=os.link))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, globs={"palmaug": palmaug, "np": np}):
        runner.run(test)
    assert runner.tries, "it has no example"
    assert not runner.failures


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_describes_every_parameter_and_its_result(name):
    text = inspect.getdoc(PUBLIC[name])
    described = text.partition("Parameters\n")[2]
    assert [each for each in inspect.signature(PUBLIC[name]).parameters if each not in described] == []
    assert "Returns\n" in text or inspect.signature(PUBLIC[name]).return_annotation in (None, "None")


def test_the_page_is_current():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["reference"](), "run python docs/make_reference.py"
