"""Evaluating a function, a module and a file of vectors."""

import functools
import json
import os
import shutil

import numpy as np
import pytest
import torch
from evaluation.evaluated import coarse, eer, everything
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import top_k_accuracy_score
from sklearn.metrics.pairwise import cosine_similarity

import palmaug
from palmaug import PalmaugError
from palmaug.data.dataset import CLASS_COUNTS_OPENED
from palmaug.recipe.recipes import parse

FIGURES = ("eer", "tar", "accuracy", "cmc", "d_prime", "pairs")
TURNED = parse({"name": "turned", "variants": [{"family": "rotation_loss", "degrees": [30]}]})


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
    assert right.interval == pytest.approx(100 * np.array(binomtest(24, 24).proportion_ci()), abs=1)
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


class WithFeatures(Network):
    def features(self, images):
        return self(images).flatten(1)


def test_a_modules_method_and_a_function_with_a_transform_get_tensors(people):
    net, scale = WithFeatures(), {"transform": lambda image: image / 255}
    expected = palmaug.evaluate(net, on=people, **scale).eer
    assert palmaug.evaluate(net.features, on=people, **scale).eer == expected and net.training
    assert palmaug.evaluate(lambda images: net.eval()(images), on=people, **scale).eer == expected


@pytest.mark.parametrize(
    ("model", "transform", "message"),
    [
        (Network(), lambda image: image.flip(2) / 255 if torch.rand(1) < 0.1 else image / 255, "the same batch"),
        (functools.partial(Network.forward, Network()), lambda image: image / 255, "the same batch"),
        (
            functools.partial(Network.forward, torch.nn.Sequential(*list(Network())[:2])),
            lambda image: image / 255,
            "two batches",
        ),
        (lambda images: coarse(images) - coarse(images).mean(0), None, "two batches"),
    ],
    ids=["random transform", "dropout", "batch norm", "centred batch"],
)
def test_a_model_whose_answers_vary_is_refused(people, model, transform, message):
    torch.manual_seed(0)
    with pytest.raises(PalmaugError, match=f"two answers for .*{message}"):
        palmaug.evaluate(model, on=people, transform=transform)


def test_an_albumentations_pipeline_is_a_transform_unless_it_is_random(people, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")  # or importing it asks the network for a newer version
    library = pytest.importorskip("albumentations")
    fixed, flipping = (library.Compose([library.HorizontalFlip(p=chance), library.ToFloat()]) for chance in (0, 0.5))
    expected = palmaug.evaluate(Network(), on=people, transform=lambda image: image / 255)
    assert palmaug.evaluate(Network(), on=people, transform=fixed).d_prime == pytest.approx(expected.d_prime, 1e-4)
    with pytest.raises(PalmaugError, match="same batch"):
        palmaug.evaluate(Network(), on=people, transform=flipping)


@pytest.mark.parametrize("batch_size", [1, 7])
def test_no_batch_is_larger_than_batch_size(people, batch_size):
    sizes = set()
    result = palmaug.evaluate(lambda x: sizes.add(len(x)) or coarse(x), TURNED, on=people, batch_size=batch_size)
    assert max(sizes) == batch_size and result.eer == pytest.approx(palmaug.evaluate(coarse, TURNED, on=people).eer)


@pytest.mark.parametrize("offset", [1e3, 1e5])
def test_a_large_common_offset_costs_no_precision(people, tmp_path, offset):
    vectors, labels, sources = everything(palmaug.open(people))
    captures = np.array([f"{source.palm} {source.capture}" for source in sources])
    wanted, scores = np.triu(captures[:, None] != captures), cosine_similarity(vectors + offset)
    np.savez(tmp_path / "v.npz", paths=[each.path for each in sources], vectors=(vectors + offset).astype(np.float32))
    for model in (tmp_path / "v.npz", lambda images: (coarse(images) + offset).astype(np.float32)):
        assert palmaug.evaluate(model, on=people).eer == eer(scores[wanted], (labels[:, None] == labels)[wanted])


def test_vectors_as_long_as_the_training_classes_may_be_logits(people):
    def notes(length):
        return "".join(palmaug.evaluate(lambda x: x.reshape(len(x), -1)[:, :length], on=people, split="people").notes)

    CLASS_COUNTS_OPENED.clear()
    assert "logits" in notes(4) and "logits" not in notes(5) and "logits" not in notes(8 + 29)
    palmaug.open(people, "people", "train", recipe={"synthetic": {"palms": 29}}, images=1000)
    assert "logits" in notes(8 + 29)


def test_a_whole_set_that_is_split_by_people_says_that_its_training_people_were_tested(drawn_rois, tmp_path):
    palmaug.build(drawn_rois, tmp_path, "originals", input="roi", size=32, protocol="palm", jobs=1)
    trained, test = (palmaug.open(tmp_path, part=part) for part in ("train", "test"))
    assert f"{len(set(trained.targets))} of the 8 tested palms" in palmaug.evaluate(coarse, on=tmp_path).caveat
    for model, on in [
        (coarse, test),
        (coarse, palmaug.open(tmp_path, palms=set(test.targets))),
        ("compcode", tmp_path),
    ]:
        assert palmaug.evaluate(model, on=on).caveat is None


@pytest.mark.parametrize("relative", [False, True])
def test_vectors_may_be_named_by_the_paths_that_export_listed(people, tmp_path, relative):
    palmaug.export(people, tmp_path / "exported", "people")
    files = [line.split()[0] for line in (tmp_path / "exported/test.txt").read_text().splitlines()]
    vectors = coarse(np.stack([Image.open(file) for file in files]))
    paths = [os.path.relpath(file, tmp_path) for file in files] if relative else files
    np.savez(tmp_path / "net.npz", paths=paths, vectors=vectors)
    result, expected = (palmaug.evaluate(model, on=people, split="people") for model in (tmp_path / "net.npz", coarse))
    assert figures(result) == {name: getattr(expected, name) for name in FIGURES}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_keras_model_gets_its_channels_last_and_is_not_training(people, monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    keras = pytest.importorskip("keras")
    layers = keras.layers.Conv2D(2, 8, 8), keras.layers.Dropout(0.5), keras.layers.Flatten()
    model = keras.Sequential([keras.Input((32, 32, 1)), *layers])
    result = palmaug.evaluate(model, on=people, transform=lambda image: image / 255 - 0.5)
    by_hand = palmaug.evaluate(lambda images: model.predict(images[..., None] / 255 - 0.5, verbose=0), on=people)
    method = palmaug.evaluate(model.predict_on_batch, on=people, transform=lambda image: image / 255 - 0.5)
    assert [result.d_prime, method.d_prime] == pytest.approx([by_hand.d_prime] * 2, 1e-4)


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
    assert "1 row" in result.notes[0]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (lambda paths, vectors: {"paths": paths[1:], "vectors": vectors[1:]}, "no vector for palm-0/0.png"),
        (lambda paths, vectors: {"paths": paths[:1] * 64, "vectors": vectors}, "two vectors or scores for the photo"),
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


@settings(max_examples=40)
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
