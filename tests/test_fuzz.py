"""Whatever a file holds, reading it gives a result or a PalmaugError."""

import contextlib
import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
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
        *(f"format-3/{file}" for file in ("set/manifest.json", "messy/manifest.json", "run/run.json")),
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
                set = folder / name.split("/")[1]
                for split in palmaug.info(set).splits:
                    part = palmaug.open(set, split, "train", synthetic=not name.startswith("format-3"))
                    assert sum(len(batch.labels) for batch in part.batches(256)) == len(part)
    finally:
        (copy / name).write_bytes(original)


@pytest.mark.parametrize(
    ("set", "field", "value"),
    [
        *(("set", "geometry", [0, 0, 2**30, 0, 0, 2**30, p, q]) for p, q in [(-65536, 0), (2**30, -(2**30)), (0, 0)]),
        ("set", "geometry", [0] * 8),
        ("set", "mirrored", True),
        ("messy", "twin_of", "nobody"),
        ("messy", "twin_of", "ann"),
        ("messy", "finding", "two palms, one name"),
        ("messy", "named", {}),
        ("messy", "named", {"palm": "zoe", "valleys": [0, 0, 0, 0]}),
        ("messy", "kept_part", "unused"),
        ("messy", "cut_from", "0" * 64),
    ],
)
def test_a_well_formed_but_senseless_field_of_a_photo(tmp_path, set, field, value):
    """Random damage seldom gets past the types, to the code that believes them."""
    folder = shutil.copytree(FIXTURE / "format-3" / set, tmp_path / "set")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["sources"][0][field] = value
    (folder / "manifest.json").write_text(json.dumps(manifest))
    src = FIXTURE / "format-3" / {"set": "photos", "messy": "crops"}[set]
    for use in (
        lambda: palmaug.info(folder),
        lambda: palmaug.split(folder, "palm", folds=2),
        lambda: palmaug.evaluate("compcode", on=folder),
        lambda: palmaug.rebuild(folder, src, tmp_path / "again", jobs=1),
        lambda: palmaug.build(src, tmp_path / "next", "originals", input=manifest["input"], reuse=folder, jobs=1),
    ):
        with clear_error_or_none():
            use()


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


@pytest.fixture(scope="module")
def exported(copy):
    palmaug.export(FIXTURE / "format-3/messy", copy / "exported", format="folders")
    return copy / "exported", (copy / "exported/export.json").read_bytes()


@given(data=st.data())
def test_scores_that_are_found_through_a_damaged_export(exported, data):
    folder, original = exported
    paths = [path.relative_to(folder).as_posix() for path in folder.rglob("*.png")]
    scores = np.random.default_rng(0).random((len(paths), len(paths)))
    scores[data.draw(st.integers(0, len(paths) - 1))] = data.draw(st.floats(width=32))
    np.savez(folder / "scores.npz", paths=paths, scores=scores)
    (folder / "export.json").write_bytes(data.draw(st.just(original) | damaged(original)))
    with clear_error_or_none():
        assert 0 <= palmaug.evaluate(folder / "scores.npz", on=FIXTURE / "format-3/messy").eer <= 100


@given(spliced(b"ann/left_1_1.png,ann/left_2_1.png\nann/left_1_1.png,bob/left_2_1.png\n"))
def test_pair_lists(copy, content):
    (copy / "pairs.csv").write_bytes(content)
    with clear_error_or_none():
        assert palmaug.evaluate("compcode", on=FIXTURE / "format-2/colour", pair_list=copy / "pairs.csv").pairs == 2
