"""Evaluating a function, a module and a file of vectors."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_curve, top_k_accuracy_score
from sklearn.metrics.pairwise import cosine_similarity

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse

FIGURES = ("eer", "tar", "accuracy", "cmc", "d_prime", "pairs")
TURNED = parse({"name": "turned", "variants": [{"family": "rotation_loss", "degrees": [30]}]})


def coarse(images):
    """Poor on purpose, so that the figures are not all 100."""
    return images[:, 4::6, 4::6].reshape(len(images), -1) - 128.0


def everything(data):
    batch = data.take(np.arange(len(data)))
    return coarse(batch.images), batch.labels, [data.manifest.sources[source] for source in batch.source]


def eer(scores, same):
    false, true, _ = roc_curve(same, scores, drop_intermediate=False)
    return pytest.approx(100 * np.interp(1, false + true, false), abs=1e-4)


def figures(result):
    return {name: pytest.approx(getattr(result, name), abs=1e-4) for name in FIGURES}


@pytest.mark.parametrize(
    ("selection", "scenario", "palms"),
    [
        ({}, "all pairs", 8),
        ({"palms": [1, 4, 6]}, "all pairs", 3),
        ({"split": "people", "part": "test"}, "open set", 4),
    ],
)
def test_unordered_pairs_leave_out_those_within_a_capture(people, selection, scenario, palms):
    data = palmaug.open(people, **selection)
    result, (vectors, labels, sources) = palmaug.evaluate(coarse, on=data), everything(data)
    captures = np.array([f"{source.palm} {source.capture}" for source in sources])
    wanted, scores = np.triu(captures[:, None] != captures), cosine_similarity(vectors)
    assert 0 < result.eer == eer(scores[wanted], (labels[:, None] == labels)[wanted])
    assert (result.pairs, result.genuine_pairs) == (8 * palms * (8 * palms - 1) // 2 - palms, 27 * palms)
    assert (result.scenario, result.palms, result.enrolled, result.caveat) == (scenario, palms, 5 * palms, None)
    first = np.array([source.session == "1" for source in sources])
    by_palm = scores[~first][:, first].reshape(-1, palms, 5).max(2)
    assert result.cmc[:2] == pytest.approx([100 * top_k_accuracy_score(labels[~first], by_palm, k=k) for k in (1, 2)])
    assert result.accuracy == result.cmc[0] and len(repr(result)) < 120


def test_a_closed_split_pairs_each_test_photo_with_each_training_photo(people):
    result = palmaug.evaluate(coarse, on=people, split="default")
    (probes, truth, _), (gallery, labels, _) = (everything(palmaug.open(people, part=p)) for p in ("test", "train"))
    scores = cosine_similarity(probes, gallery)
    assert result.eer == eer(scores.ravel(), (truth[:, None] == labels).ravel())
    assert result.accuracy == pytest.approx(100 * np.mean(labels[scores.argmax(1)] == truth))
    assert (result.scenario, result.protocol, result.pairs, result.enrolled) == (
        "closed set",
        "session",
        scores.size,
        0,
    )
    assert result == palmaug.evaluate(coarse, on=palmaug.open(people, part="test"))


def test_variants_are_tested_only_when_named_and_never_paired_with_their_own_photo(shards):
    plain, turned = (palmaug.evaluate(coarse, recipe, on=shards, zhou=False) for recipe in (None, TURNED))
    assert (plain.recipe, plain.pairs, plain.images, plain.zhou) == ("originals", 32 * 31 // 2, 16, [])
    assert (turned.recipe, turned.pairs, turned.images) == ("turned", 64 * 63 // 2 - 32, 32)
    assert turned.eer > turned.eer_originals == plain.eer
    assert turned == palmaug.evaluate(coarse, on=palmaug.open(shards, recipe=TURNED), zhou=False)


def test_a_model_that_knows_nothing_scores_as_chance(people):
    result = palmaug.evaluate(lambda images: np.ones((len(images), 4)), on=people)
    assert (result.eer, result.tar, result.accuracy, result.d_prime) == (50, {"1e-2": 0}, 100 / 8, None)


def test_the_interval_of_rank_1_counts_palms_and_is_never_empty(people):
    def vectors_by(label_of):
        data = palmaug.open(people)
        batch = data.take(np.arange(len(data)))
        known = {image.tobytes(): label_of(label) for image, label in zip(batch.images, batch.labels, strict=True)}
        return lambda images: np.eye(8)[[known[image.tobytes()] for image in images]]

    right, half = (palmaug.evaluate(vectors_by(rule), on=people) for rule in (int, lambda label: label // 2))
    assert right.interval == pytest.approx(100 * np.array(binomtest(24, 24).proportion_ci(method="wilson")))
    assert half.accuracy == 50 and half.interval[0] <= 25 and half.interval[1] >= 75  # Wilson's is 31 to 69


def test_only_palms_with_a_tested_photo_are_counted(drawn_rois, tmp_path):
    rows = [f"palm-{p}/{k}.png,p{p},{1 + (p == 3 and k > 1)}" for p in range(8) for k in range(4)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,palm,session", *rows]))
    palmaug.build(drawn_rois, tmp_path / "set", "originals", input="roi", labels=tmp_path / "labels.csv", jobs=1)
    palmaug.split(tmp_path / "set", "session", "later")
    result = palmaug.evaluate(coarse, on=tmp_path / "set", split="later")
    assert (result.palms, result.gallery_palms, result.photos) == (1, 8, 2)


def test_what_is_said_comes_from_the_splits_lists(people, tmp_path):
    split = json.loads((people / "splits" / "people.json").read_text())
    split["train"] = sorted([*split["train"], split["test"].pop()])
    (tmp_path / "edited.json").write_text(json.dumps(split))
    result = palmaug.evaluate(coarse, on=people, split=tmp_path / "edited.json")
    assert result.scenario == "partly open set" and "1 palm on both sides" in result.caveat
    assert "training photos" in palmaug.evaluate(coarse, on=palmaug.open(people, part="train")).caveat


class Network(torch.nn.Sequential):
    def __init__(self):
        torch.manual_seed(0)
        layers = torch.nn.Conv2d(1, 2, 8, 8), torch.nn.BatchNorm2d(2), torch.nn.Dropout(), torch.nn.BatchNorm2d(2)
        super().__init__(*layers)


def test_a_module_is_tested_in_evaluation_mode_and_left_as_it_was(people):
    net = Network()
    net[3].eval()
    result = palmaug.evaluate(net, on=people, transform=lambda image: image.float() / 255)
    assert [layer.training for layer in net.modules()] == [True, True, True, True, False]
    assert not net[1].num_batches_tracked and result.name == "Network"
    net.eval()
    by_hand = palmaug.evaluate(lambda images: net(torch.from_numpy(images)[:, None] / 255), on=people)
    assert figures(result) == {name: getattr(by_hand, name) for name in FIGURES}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Network(), "does not take uint8 images.*transform="),
        (torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(1024, 4)), "does not take uint8 images"),
        (lambda images: (coarse(images), coarse(images)), "gives a tuple"),
        (lambda images: coarse(images)[0], "one vector of numbers for each"),
        (lambda images: None, "one vector of numbers for each"),
        (lambda images: coarse(images) * np.nan, "NaN"),
        (np.zeros((64, 4)), "not a ndarray"),
    ],
)
def test_a_model_that_gives_no_vectors_is_told_why(people, model, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.evaluate(model, on=people)


@pytest.fixture(scope="module")
def written(people):
    vectors, _, sources = everything(palmaug.open(people))
    return [source.path for source in sources], vectors


@pytest.mark.parametrize(
    "spell", [str, "/data/rois/{}".format, lambda path: "C:\\x\\" + path.replace("/", "\\"), str.encode]
)
def test_a_file_of_vectors_gives_the_functions_figures(people, written, tmp_path, spell):
    paths, vectors = [*map(spell, written[0]), spell("notes/0.png")], np.vstack([written[1], written[1][:1]])
    np.savez_compressed(tmp_path / "net.npz", paths=paths[::-1], vectors=vectors[::-1].astype(np.float16))
    result, expected = (palmaug.evaluate(model, on=people) for model in (tmp_path / "net.npz", coarse))
    assert figures(result) == {name: getattr(expected, name) for name in FIGURES}
    assert "1 vector" in result.notes[0]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (lambda paths, vectors: {"paths": paths[1:], "vectors": vectors[1:]}, "no vector for palm-0/0.png"),
        (lambda paths, vectors: {"paths": paths[:1] * 64, "vectors": vectors}, "two vectors for the photo"),
        (lambda paths, vectors: {"paths": paths, "vectors": vectors.T}, "64 paths and vectors of the shape"),
        (lambda paths, vectors: {"paths": np.array(paths, object), "vectors": vectors}, "Python objects"),
        (lambda paths, vectors: {"files": paths, "vectors": vectors}, "holds files, vectors"),
        (lambda paths, vectors: {"paths": np.arange(64), "vectors": vectors}, "not a list of texts"),
        (lambda paths, vectors: {"paths": paths, "vectors": np.full_like(vectors, np.inf)}, "infinity"),
    ],
)
def test_a_wrong_file_of_vectors_is_refused_with_its_cause(people, written, tmp_path, arrays, message):
    np.savez(tmp_path / "net.npz", **arrays(*written))
    with pytest.raises(PalmaugError, match=message):
        palmaug.evaluate(tmp_path / "net.npz", on=people)


@settings(max_examples=60)
@given(st.sampled_from(["paths.npy", "vectors.npy", None]), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_of_vectors_gives_figures_or_a_clear_error(people, written, tmp_path_factory, member, at, noise):
    """Damage goes into the arrays before they are packed too, since the archive's checksums would hide it."""
    folder = tmp_path_factory.mktemp("fuzz")

    def damage(file, at):
        data = bytearray(file.read_bytes())
        data[at : at + len(noise)] = noise
        file.write_bytes(data)

    (folder / "arrays").mkdir()
    for name, array in zip(("paths", "vectors"), written, strict=True):
        np.save(folder / "arrays" / name, array)
    if member:
        damage(folder / "arrays" / member, at)
    file = (folder / shutil.make_archive(folder / "net", "zip", folder / "arrays")).rename(folder / "net.npz")
    if not member:
        damage(file, -at - 5)
    try:
        assert 0 <= palmaug.evaluate(file, on=people, pairs=False).accuracy <= 100
    except PalmaugError as error:
        assert "net.npz" in str(error)
