"""The public names' docstrings: they are complete, their examples run, and docs/reference.md shows them."""

import doctest
import inspect
import os
import re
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


def described_parameters(docstring):
    """The names that head the items of the section Parameters, such as `hand` or `jobs, scheduler : int`."""
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", REFERENCE["sections"](docstring)[1].get("Parameters", ""), re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.split(",")}


def callables():
    """Each public function and method, and each class that users make by hand. One line is enough for a method."""
    for name, value in PUBLIC.items():
        methods = {f"{name}.{own}": each for own, each in REFERENCE["members"](value) if "\n" in each.__doc__}
        yield from ((title, each) for title, each in {name: value, **methods}.items() if REFERENCE["signature"](each))


@pytest.mark.parametrize("value", [pytest.param(value, id=name) for name, value in callables()])
def test_a_docstring_describes_each_parameter_and_no_other(value):
    assert described_parameters(inspect.getdoc(value)) == {each.name for each in REFERENCE["parameters"](value)}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_describes_its_result(name):
    _, sections = REFERENCE["sections"](inspect.getdoc(PUBLIC[name]))
    assert "Returns" in sections or inspect.signature(PUBLIC[name]).return_annotation in (None, "None")


def test_the_page_is_current():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["reference"](), "run python docs/make_reference.py"
