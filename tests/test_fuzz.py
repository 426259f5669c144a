"""Whatever a file holds, reading it gives a result or a PalmaugError."""

import contextlib
import json
import shutil
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import load, parse, shipped
from palmaug.recipe.variants import table
from palmaug.sources.labels.labels_file import read_labels

FIXTURE = Path(__file__).parent / "fixtures"
EDGES = st.sampled_from([0, 1, -1, 2, 17, 2**31, 2**63, 10**30, 0.5, 1e308, "", "..", "\0", "ok", "paper", "skipped"])
VALUES = EDGES | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=4,
)


@st.composite
def mutated(draw, document):
    """The document with one value replaced or removed."""
    copy = node = json.loads(json.dumps(document))
    while True:
        key = draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key] and draw(st.integers(0, 9)):
            node = node[key]
        elif draw(st.integers(0, 5)):
            node[key] = draw(VALUES)
            return copy
        else:
            del node[key]
            return copy


@st.composite
def spliced(draw, data):
    start = draw(st.integers(0, len(data)))
    filler = st.binary(max_size=6) | st.sampled_from([b'"', b"\n", b",", b";", b"[" * 5000, b"9" * 5000, b"\0"])
    return data[:start] + draw(filler) + data[start + draw(st.sampled_from([0, 1, 5, len(data)])) :]


@contextlib.contextmanager
def clear_error_or_none():
    try:
        yield
    except PalmaugError as error:
        assert 10 < len(str(error)) < 20_000


def damaged(content):
    return mutated(json.loads(content)).map(lambda document: json.dumps(document).encode()) | spliced(content)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(FIXTURE, tmp_path_factory.mktemp("fuzz") / "copy")


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1/{file}" for file in ("set/manifest.json", "set/splits/paper.json", "run/run.json")),
        *(f"format-2/{file}" for file in ("set/manifest.json", "set/splits/default.json", "run/run.json")),
    ],
)
@given(data=st.data())
def test_manifests_splits_and_runs(copy, name, data):
    original = (FIXTURE / name).read_bytes()
    (copy / name).write_bytes(data.draw(damaged(original)))
    folder = copy / name.partition("/")[0]
    try:
        with clear_error_or_none():
            if name.endswith("run.json"):
                assert 0 <= palmaug.evaluate(folder / "run", zhou=False).accuracy <= 100
            else:
                for split in palmaug.info(folder / "set").splits:
                    part = palmaug.open(folder / "set", split, "train")
                    assert sum(len(batch.labels) for batch in part.batches(256)) == len(part)
    finally:
        (copy / name).write_bytes(original)


@pytest.mark.parametrize("name", ["zhou2018", "open-set", "iitd"])
@given(data=st.data())
def test_recipes(copy, name, data):
    (copy / "recipe.toml").write_bytes(data.draw(spliced(shipped()[name].read_bytes())))
    changed = data.draw(mutated(msgspec.to_builtins(load(name))))
    for read in (lambda: load(copy / "recipe.toml"), lambda: parse(changed)):
        with clear_error_or_none():
            recipe = read()
            assert len(table(recipe.variants)) == recipe.count <= 10_000


@given(spliced(b"path,palm,subject,hand,session,capture,valleys\na/1.jpg,p,s,left,1,1,1 2 3 4\nb/1.jpg,q,s,r,2,2,\n"))
def test_labels(copy, content):
    (copy / "labels.csv").write_bytes(content)
    with clear_error_or_none():
        assert set(read_labels(copy / "labels.csv", ["a/1.jpg", "b/1.jpg"]).identities) <= {"a/1.jpg", "b/1.jpg"}


@pytest.fixture(scope="module")
def saved_result(copy):
    palmaug.evaluate("compcode", on=FIXTURE / "format-2/colour", split="people-1").save(copy / "result.json")
    return (copy / "result.json").read_bytes()


@given(data=st.data())
def test_saved_results(copy, saved_result, data):
    (copy / "damaged.json").write_bytes(data.draw(damaged(saved_result)))
    with clear_error_or_none():
        assert palmaug.table([copy / "damaged.json", copy / "result.json"], "latex", intervals=True)


@given(spliced(b"ann/left_1_1.png,ann/left_2_1.png\nann/left_1_1.png,bob/left_2_1.png\n"))
def test_pair_lists(copy, content):
    (copy / "pairs.csv").write_bytes(content)
    with clear_error_or_none():
        assert palmaug.evaluate("compcode", on=FIXTURE / "format-2/colour", pair_list=copy / "pairs.csv").pairs == 2
