import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

import palmaug
from palmaug import PalmaugError, learn
from palmaug.evaluation import metrics
from palmaug.learn import report, trial
from palmaug.learn.unseen import unseen_recipe
from palmaug.recipe.recipes import load, parse

TURNED = parse({"name": "turned", "variants": [{"family": "rotation_loss", "degrees": [1, 45]}]})
scores = st.lists(st.integers(-6, 6), min_size=1, max_size=30).map(np.array)


@pytest.fixture(scope="module")
def run(small_set, tmp_path_factory):
    return learn.train(small_set, "pca", tmp_path_factory.mktemp("run"))


def answers(run, data):
    batch = data.take(np.arange(len(data)))
    table = run.model().scores(batch.images)
    return batch, table, table.argmax(1) == batch.labels


@settings(max_examples=50)
@given(scores, scores)
def test_eer_and_roc_equal_scikit_learn(genuine, impostor):
    truth = np.repeat([1, 0], [len(genuine), len(impostor)])
    false, true, _ = roc_curve(truth, np.concatenate([genuine, impostor]), drop_intermediate=False)
    along = np.arange(len(false))
    crossing = brentq(lambda at: np.interp(at, along, false + true - 1), 0, along[-1])
    assert metrics.eer(genuine, impostor) == pytest.approx(100 * np.interp(crossing, along, false), abs=1e-6)
    roc, points = metrics.roc(genuine, impostor), 100 * np.column_stack([false, true])
    for point in zip(roc.false_accepts, roc.true_accepts, strict=True):
        assert np.isclose(points, point).all(1).any()


@pytest.mark.parametrize("right", [0, 17, 20])
def test_the_interval_counts_photos_and_not_their_copies(right):
    score = metrics.score(np.repeat(np.arange(20) < right, 750), np.repeat(np.arange(20), 750))
    assert score.interval == pytest.approx(
        100 * np.array(binomtest(right, 20).proportion_ci(method="wilson")), abs=1e-4
    )
    assert (score.images, score.photos) == (15_000, 20)


def test_the_figures_equal_a_plain_count(small_set, run):
    result = learn.evaluate(run.folder, TURNED)
    batch, table, hit = answers(run, palmaug.open(small_set, part="test", recipe=TURNED))
    own = np.arange(8) == batch.labels[:, None]
    assert (result.images, result.photos, result.recipe, result.caveat) == (48, 16, "turned", None)
    assert result.accuracy == pytest.approx(100 * hit.mean())
    assert result.accuracy < result.accuracy_originals == pytest.approx(100 * hit[batch.variant == 0].mean())
    assert result.families["rotation_loss"].accuracy == pytest.approx(100 * hit[batch.variant > 0].mean())
    assert [each.accuracy for each in result.variants] == [100 * hit[batch.variant == k].mean() for k in (1, 2)]
    assert result.eer == pytest.approx(metrics.eer(table[own], table[~own]))
    batch, _, hit = answers(run, palmaug.open(small_set, part="test", recipe=unseen_recipe()))
    assert [each.accuracy for each in result.zhou] == [100 * hit[batch.variant == k].mean() for k in range(1, 51)]


def test_zhous_tests_are_the_papers_and_are_not_in_its_set(small_set):
    new, known = (palmaug.open(small_set, recipe=recipe).variants[1:] for recipe in (unseen_recipe(), load("paper")))
    assert not [variant for variant in new if variant in known]
    assert new[11].parameters == {"degrees": 330.5}
    assert (new[32].parameters["sigma_levels"], new[45].parameters["density"]) == pytest.approx((25.5, 0.047))
    assert new[-1].parameters == pytest.approx({"sigma_levels": 255 * 0.0058**0.5, "density": 0.035})


def test_a_sample_still_tests_every_original(run):
    whole, some = learn.evaluate(run, zhou=False), learn.evaluate(run, sample=20, zhou=False)
    assert (some.images, some.sampled_from, whole.sampled_from) == (20, 112, None)
    assert some.families["original"] == whole.families["original"]
    assert learn.evaluate(run, part="val", zhou=False).photos == 8


def test_fewer_impostors_give_about_the_same_eer(run, monkeypatch):
    whole = learn.evaluate(run, unseen_recipe(), zhou=False)
    monkeypatch.setattr(trial, "IMPOSTOR_SCORES", 2000)
    assert 0 < abs(learn.evaluate(run, unseen_recipe(), zhou=False).eer - whole.eer) < 2


def test_the_papers_split_tests_held_out_images_and_always_says_what_it_measures(small_set, tmp_path):
    run = learn.train(small_set, "pca", tmp_path, "paper", recipe=TURNED, palms=3)
    held_out = palmaug.open(small_set, "paper", "test", recipe=TURNED, palms=range(3))
    own, other = learn.evaluate(run), learn.evaluate(run, "originals")
    assert (own.images, own.recipe, other.images, other.accuracy) == (len(held_out), "turned", 24, 100)
    for text in (report.describe_run(run), report.describe(own), report.describe(other)):
        assert "memory of photos" in text


def test_unseen_palms_are_enrolled_from_their_first_session(small_set, tmp_path):
    run = learn.train(small_set, "gabor-lda", tmp_path, "people")
    result, originals = learn.evaluate(run), palmaug.open(small_set, "people", "test", families=["original"])
    batch = originals.take(np.arange(len(originals)))
    assert not set(batch.labels) & set(run.plan.labels)
    first = np.array([originals.manifest.sources[photo].session == "1" for photo in batch.source])
    templates = run.model().embed(batch.images)
    templates /= np.linalg.norm(templates, axis=1, keepdims=True)
    named = batch.labels[first][(templates[~first] @ templates[first].T).argmax(1)]
    assert (result.palms, result.enrolled, result.photos, result.images, result.zhou[0].images) == (3, 15, 9, 63, 9)
    assert result.accuracy_originals == pytest.approx(100 * np.mean(named == batch.labels[~first]))


def test_enrolment_never_parts_a_capture(drawn_rois, tmp_path):
    rows = [f"palm-{p}/{k}.png,p{p},s{p},{k % 3}" for p in range(4) for k in range(8)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,palm,subject,capture", *rows]))
    shards = tmp_path / "set"
    palmaug.build(drawn_rois, shards, "originals", input="roi", labels=tmp_path / "labels.csv", jobs=1)
    palmaug.split(shards, "subject", "people", train=2, test=2)
    model = learn.train(shards, "ar-elm", tmp_path / "run", "people").model()
    data = palmaug.open(shards, "people", "test")
    judge = trial.judge_for(model, np.arange(2), data)
    tested = data.take(trial.probes(judge, data)).source
    captures = [[data.manifest.sources[photo].capture for photo in photos] for photos in (judge.enrolled, tested)]
    assert (captures[0], set(captures[1]), len(tested)) == (["0"] * 6, {"1", "2"}, 10)


def test_a_model_without_templates_says_that_it_cannot_enrol(small_set, tmp_path):
    run = learn.train(small_set, "vnn", tmp_path, "people", images=10, units=4)
    with pytest.raises(PalmaugError, match="vnn can only name those it was trained on"):
        learn.evaluate(run)


def test_an_empty_part_is_refused(small_set, tmp_path):
    with pytest.raises(PalmaugError, match="val part of the split paper is empty"):
        learn.evaluate(learn.train(small_set, "pca", tmp_path, "paper"), part="val")
