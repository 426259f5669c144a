"""Evaluating runs, on their own split and on other sets."""

import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_curve

import palmaug
from palmaug import PalmaugError
from palmaug.evaluation import measure
from palmaug.evaluation.zhou_tests import unseen_recipe
from palmaug.learn import report
from palmaug.recipe.recipes import load, parse

TURNED = parse({"name": "turned", "variants": [{"family": "rotation_loss", "degrees": [1, 45]}]})


@pytest.fixture(scope="module")
def run(small_set, tmp_path_factory):
    return palmaug.train(small_set, "pca", tmp_path_factory.mktemp("run"))


def answers(run, data):
    batch = data.take(np.arange(len(data)))
    return batch, run.model().scores(batch.images).argmax(1) == batch.labels


def pairwise_eer(run, probes, gallery):
    model, (probes, gallery) = run.model(), (data.take(np.arange(len(data))) for data in (probes, gallery))
    scores = model.compare(model.embed(probes.images), model.embed(gallery.images))
    false, true, _ = roc_curve(
        (probes.labels[:, None] == gallery.labels).ravel(), scores.ravel(), drop_intermediate=False
    )
    return pytest.approx(100 * np.interp(1, false + true, false), abs=1e-4)


def test_the_figures_equal_a_plain_count(small_set, run):
    result = palmaug.evaluate(run.folder, TURNED)
    test, train = (palmaug.open(small_set, part=part, families=["original"]) for part in ("test", "train"))
    batch, hit = answers(run, test.reopened(families=None, recipe=TURNED))
    assert (result.images, result.photos, result.recipe, result.caveat) == (48, 16, "turned", None)
    assert (result.split, result.protocol, result.part) == ("default", "photo", "test")
    assert result.accuracy == pytest.approx(100 * hit.mean())
    assert result.accuracy < result.accuracy_originals == pytest.approx(100 * hit[batch.variant == 0].mean())
    assert result.families["rotation_loss"].accuracy == pytest.approx(100 * hit[batch.variant > 0].mean())
    assert [each.accuracy for each in result.variants] == [100 * hit[batch.variant == k].mean() for k in (1, 2)]
    assert result.eer == pairwise_eer(run, test.reopened(families=None, recipe=TURNED), train)
    assert result.eer_originals == pairwise_eer(run, test, train)
    assert (result.pairs, result.scenario, result.trained_photos, result.trained_palms) == (48 * 40, "closed set", 0, 8)
    batch, hit = answers(run, palmaug.open(small_set, part="test", recipe=unseen_recipe("photo")))
    assert [each.accuracy for each in result.zhou] == [100 * hit[batch.variant == k].mean() for k in range(1, 51)]


def test_zhous_tests_are_the_papers_and_are_not_in_its_set(small_set):
    new, known = (
        palmaug.open(small_set, recipe=recipe).variants[1:] for recipe in (unseen_recipe("black"), load("paper"))
    )
    assert not [variant for variant in new if variant in known]
    assert new[11].parameters == {"degrees": 330.5}
    assert (new[32].parameters["sigma_levels"], new[45].parameters["density"]) == pytest.approx((25.5, 0.047))
    assert new[-1].parameters == pytest.approx({"sigma_levels": 255 * 0.0058**0.5, "density": 0.035})


def test_a_sample_still_tests_every_original(run):
    whole, some = palmaug.evaluate(run, zhou=False), palmaug.evaluate(run, sample=20, zhou=False)
    assert (some.images, some.sampled_from, whole.sampled_from) == (20, 112, None)
    assert some.families["original"] == whole.families["original"]
    assert palmaug.evaluate(run, part="val", zhou=False).photos == 8


def test_pairs_are_of_photos_unless_a_recipe_is_named_and_small_enough(run, monkeypatch):
    plain = palmaug.evaluate(run, zhou=False)
    assert (plain.images, plain.pairs, plain.eer) == (16 * 7, 16 * 40, plain.eer_originals)
    monkeypatch.setattr(measure, "MAX_VARIANT_PAIRS", 1000)
    many, sample = (palmaug.evaluate(run, TURNED, zhou=False, sample=sample) for sample in (None, 20))
    assert (many.pairs, many.pairs_of_variants, sample.pairs, sample.pairs_of_variants) == (640, False, 800, True)
    assert "too many to pair" in report.describe(many)


def test_turning_is_tested_on_the_photos_surroundings_or_says_that_there_are_none(run, shards):
    corners = []

    def embed(images):
        corners.append(images[:, 0, 0])
        return images.reshape(len(images), -1)

    def black_corners(**options):
        corners.clear()
        result = palmaug.evaluate(embed, on=palmaug.open(shards, palms=[0, 1]), zhou=True, **options)
        assert "surroundings" not in "".join(result.notes)
        return np.sum(np.concatenate(corners) == 0)

    assert black_corners(border="black") >= 8 * 16 > 8 * 2 > black_corners()  # probes × turns; pepper makes a few
    assert "no surroundings" in "".join(palmaug.evaluate(run).notes)


def test_a_classifier_reports_no_eer(small_set, tmp_path):
    run = palmaug.train(small_set, "vnn", tmp_path, images=10, units=4)
    result = palmaug.evaluate(run, zhou=False)
    assert (result.eer, result.eer_originals, result.tar, result.pairs, result.cmc[-1]) == (None, None, {}, 0, 100)
    assert "cannot score a pair" in report.describe(result)


def build_from(drawn_rois, folder, palms, photos, suffix, size=32):
    """A set of some of the photos under other names, and as BMP in other bytes."""
    for palm in palms:
        (folder / "src" / f"other-{palm}").mkdir(parents=True)
        for photo in photos:
            with Image.open(drawn_rois / f"palm-{palm}" / f"{photo}.png") as image:
                image.save(folder / "src" / f"other-{palm}" / f"{photo}{suffix}")
    palmaug.build(folder / "src", folder / "set", "originals", input="roi", size=size, jobs=1)
    return folder / "set"


@pytest.fixture(scope="module")
def first_session(drawn_rois, tmp_path_factory):
    """A run that trained on photos 0 to 3 of the first four palms, of a set of photos 0 to 4 of six."""
    folder = tmp_path_factory.mktemp("first")
    own = build_from(drawn_rois, folder, range(6), range(5), ".png", size=64)
    palmaug.split(own, "photo", "first", train=4, test=1, first=True)
    return palmaug.train(own, "compcode", folder / "run", "first", palms=4)


@pytest.mark.parametrize(
    ("palms", "photos", "suffix", "size", "expected"),
    [
        (range(2, 6), range(8), ".bmp", 64, ("partly open set", 2, 8)),
        (range(4), range(5, 8), ".png", 48, ("closed set", 4, 0)),  # a later session, of which no digest is known
        (range(4, 6), range(5, 8), ".png", 48, ("open set", 0, 0)),
        (range(6, 8), range(8), ".png", 48, ("across databases", 0, 0)),
    ],
)
def test_overlap_with_training_is_told_from_digests_and_pictures(
    first_session, drawn_rois, tmp_path, palms, photos, suffix, size, expected
):
    result = palmaug.evaluate(first_session, on=build_from(drawn_rois, tmp_path, palms, photos, suffix, size))
    assert (result.scenario, result.trained_palms, result.trained_photos) == expected
    assert f"on {expected[1]} of the 4 tested palms" in result.caveat if expected[1] else result.caveat is None
    assert result.accuracy >= 75 and any("scaled" in note for note in result.notes) == (size == 48)


def test_without_its_set_a_run_still_knows_exported_copies_and_claims_no_other_database(
    first_session, drawn_rois, tmp_path
):
    palmaug.export(first_session.find_set(), tmp_path / "exported")
    palmaug.build(tmp_path / "exported", tmp_path / "copies", "originals", input="roi", size=40, jobs=1)
    alone = shutil.copytree(first_session.folder, tmp_path / "elsewhere/run")
    copies = palmaug.evaluate(alone, on=tmp_path / "copies")
    assert (copies.scenario, copies.trained_palms, copies.trained_photos) == ("partly open set", 4, 16)
    later = palmaug.evaluate(alone, on=build_from(drawn_rois, tmp_path, range(2), range(5, 8), ".png"))
    assert later.scenario == "overlap unknown" and "--set" in later.caveat


def test_a_set_that_is_turned_otherwise_gets_a_caveat(first_session, drawn_rois, tmp_path):
    palmaug.build(drawn_rois, tmp_path, "originals", input="roi", turn=90, max_palms=2, jobs=1)
    assert "--turn 0 and the tested set with 90" in palmaug.evaluate(first_session, on=tmp_path).caveat


def test_generated_palms_are_left_out_unless_there_are_no_others(drawn_rois, tmp_path):
    recipe = parse({"roi": {"size": 32}, "select": {"max_palms": 3}, "synthetic": {"palms": 4, "samples": 3}})
    palmaug.build(drawn_rois, tmp_path / "set", recipe, input="roi", jobs=1)
    run = palmaug.train(tmp_path / "set", "compcode", tmp_path / "run")
    own, whole = palmaug.evaluate(run), palmaug.evaluate(run, on=tmp_path / "set")
    assert (own.gallery_palms, own.pairs, whole.gallery_palms, whole.pairs) == (3, 6 * 15, 3, 24 * 23 // 2)
    generated = palmaug.evaluate(run, on=palmaug.open(tmp_path / "set", palms=range(3, 7)))
    assert generated.pairs == 12 * 11 // 2 and "generated" in generated.caveat and own.caveat is None


def test_a_result_on_part_of_a_set_never_passes_for_the_whole_sets(small_set, drawn_rois, tmp_path):
    src = shutil.copytree(drawn_rois, tmp_path / "src", ignore=shutil.ignore_patterns("palm-1"))
    palmaug.rebuild(small_set / "manifest.json", src, tmp_path / "part", allow_missing=True, jobs=1)
    run = palmaug.train(tmp_path / "part", "compcode", tmp_path / "run")
    own, on_whole = palmaug.evaluate(run, zhou=False), palmaug.evaluate(run, on=small_set, part="test")
    assert (own.palms, on_whole.palms, on_whole.trained_palms, on_whole.photos) == (7, 8, 7, 16)
    assert "lacks 8 photos" in palmaug.table(own) and "lacked 8 photos" in on_whole.caveat


def test_a_released_run_without_its_set_says_that_the_overlap_is_unknown(request, small_set, tmp_path):
    run = shutil.copytree(request.config.rootpath / "tests/fixtures/format-1/run-compcode", tmp_path / "run")
    result = palmaug.evaluate(run, on=small_set)
    assert result.trained_palms is None and "unknown" in result.caveat
    assert palmaug.evaluate(run, on=request.config.rootpath / "tests/fixtures/format-1/robust").trained_palms == 2


def test_the_papers_split_tests_held_out_images_and_always_says_what_it_measures(small_set, tmp_path):
    run = palmaug.train(small_set, "pca", tmp_path, "paper", recipe=TURNED, palms=3)
    held_out = palmaug.open(small_set, "paper", "test", recipe=TURNED, palms=range(3))
    own, other = palmaug.evaluate(run), palmaug.evaluate(run, "originals")
    assert (own.images, own.recipe, other.images, other.accuracy) == (len(held_out), "turned", 24, 100)
    for text in (report.describe(own), report.describe(other), palmaug.table(own), repr(other)):
        assert "memory of photos" in text


def test_unseen_palms_are_enrolled_from_their_first_session(small_set, tmp_path):
    run = palmaug.train(small_set, "gabor-lda", tmp_path, "people")
    result, originals = palmaug.evaluate(run), palmaug.open(small_set, "people", "test", families=["original"])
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
    result = palmaug.evaluate(palmaug.train(shards, "ar-elm", tmp_path / "run", "people"))
    assert (result.enrolled, result.photos, result.genuine_pairs) == (6, 10, 2 * (3 * 3 + 3 * 2 + 3 * 2))


def test_a_model_without_templates_says_that_it_cannot_enrol(small_set, tmp_path):
    run = palmaug.train(small_set, "vnn", tmp_path, images=10, units=4, palms=2)
    with pytest.raises(PalmaugError, match="vnn can only name those it was trained on"):
        palmaug.evaluate(run, on=palmaug.open(small_set, palms=[5, 6]))


def test_an_empty_part_is_refused(small_set, tmp_path):
    with pytest.raises(PalmaugError, match="val part of this paper split is empty"):
        palmaug.evaluate(palmaug.train(small_set, "pca", tmp_path, "paper"), part="val")
