import math

import numpy as np
import pytest
import torch
from msgspec import structs

import palmaug
from palmaug import learn
from palmaug.learn.models.compact import likely_turns
from palmaug.learn.models.compact_net import CompactNet, EvenOut
from palmaug.recipe import recipes
from palmaug.synthetic.hands import write_hands


@pytest.fixture(scope="module")
def run(shards, tmp_path_factory):
    return learn.train(shards, "compact", tmp_path_factory.mktemp("compact") / "run", images=6000, batch=32)


def variants(shards, *entries):
    """The first ROI and these variants of it, as the network takes them."""
    data = palmaug.open(shards, recipe=recipes.parse({"variants": list(entries)}))
    return torch.tensor(data.take(np.arange(len(data.variants))).images)[:, None].float()


def correlation(first, second):
    return np.corrcoef(first[..., 12:-12, 12:-12].flatten(), second[..., 12:-12, 12:-12].flatten())[0, 1]


def test_it_learns_new_photos_at_any_angle_from_robust(run):
    result = learn.evaluate(run, sample=300, zhou=False)
    assert (run.plan.recipe.name, result.recipe) == ("robust", "paper")
    assert result.accuracy >= 97 and result.accuracy_originals == 100


def test_both_stages_learn_without_the_line_match(run, shards):
    model, data = run.model(), palmaug.open(shards, part="test", families=["rotation_lossless", "rotation_loss"])
    batch = data.take(np.arange(0, len(data), 29))
    model.settings = structs.replace(model.settings, shortlist=0)
    assert (model.scores(batch.images).argmax(1) == batch.labels).mean() > 0.9
    logits, _ = model.net.pose(model.net.even_out(model.pixels(batch.images)))
    errors = model.net.directions[logits.argmax(1)].numpy() - np.radians(data.parameters(batch)["degrees"])
    assert (np.cos(errors) > math.cos(math.radians(15))).mean() > 0.85


def test_templates_tell_palms_apart_that_it_never_saw(run, tmp_path):
    write_hands(tmp_path / "photos", 9, 2)
    palmaug.build(tmp_path / "photos", tmp_path / "set", "originals", jobs=1)
    model, batch = run.model(), palmaug.open(tmp_path / "set", palms=range(4, 9)).take(np.arange(10))
    templates = model.embed(batch.images)
    assert np.linalg.norm(templates["vector"], axis=1) == pytest.approx(1, abs=1e-5)
    assert model.compare(templates[::2], templates[1::2]).argmax(1).tolist() == list(range(5))


def test_a_score_does_not_depend_on_the_other_images(run, shards):
    model, images = run.model(), palmaug.open(shards).take(np.arange(70) * 331).images
    images[:2] = np.array([0, 255])[:, None, None]
    together = model.scores(images)
    assert np.isfinite(together).all()
    for index in (0, 1, 5, 69):
        assert model.scores(images[[index]])[0] == pytest.approx(together[index], abs=0.01)


def test_only_the_shortlist_has_its_lines_matched(run, shards):
    model, images = run.model(), palmaug.open(shards, part="test", families=["original"]).take([0, -1]).images
    scores = {}
    for shortlist in (0, 1, 64):
        model.settings = structs.replace(model.settings, shortlist=shortlist)
        scores[shortlist] = model.scores(images)
    assert np.array_equal(scores[1].argmax(1), scores[0].argmax(1))
    assert np.array_equal(scores[1].argmax(1), scores[64].argmax(1))
    assert (scores[64] >= scores[1]).all() and (scores[64] > scores[1]).sum() >= 6


@pytest.mark.parametrize("size", [16, 100])
def test_any_size_trains_on_a_set_without_turns_and_a_last_batch_of_one(photos, tmp_path, size):
    palmaug.build(photos, tmp_path / "set", "originals", size=size, jobs=1)
    train = palmaug.open(tmp_path / "set", part="train")
    run = learn.train(tmp_path / "set", "compact", tmp_path / "run", recipe="originals", epochs=8, batch=len(train) - 1)
    batch = train.take(np.arange(len(train)))
    assert np.array_equal(run.model().scores(batch.images).argmax(1), batch.labels)


@pytest.mark.parametrize("family", ["rotation_lossless", "rotation_loss"])
@pytest.mark.parametrize("degrees", [20, 135, 270])
def test_upright_undoes_the_recipes_turns(shards, family, degrees):
    net, radians = CompactNet(64, 2), torch.tensor([math.radians(degrees)])
    original, turned = net.even_out(variants(shards, {"family": family, "degrees": degrees})).detail
    zoom = radians.cos().abs() + radians.sin().abs() if family == "rotation_lossless" else torch.ones(1)
    assert correlation(net.upright(turned[None], radians, zoom.log()), original) > 0.8


def test_light_and_specks_leave_the_detail_alone(shards):
    dim = {"family": "lighting", "gain": 0.6, "x_gradient": 0.3}
    original, *changed = EvenOut(64)(variants(shards, dim, {"family": "salt_pepper", "density": 0.04})).detail
    assert all(correlation(original, detail) > 0.95 for detail in changed)


def test_the_edge_of_a_turned_picture_is_no_line():
    image = torch.full((1, 1, 64, 64), 200.0)
    image[..., :10], image[..., 10] = 0, 70
    assert EvenOut(64)(image).detail.abs().max() < 0.01


def test_doubtful_turns_are_all_tried_and_the_likeliest_comes_first():
    chances, directions = torch.zeros(2, 72), torch.arange(72) * math.tau / 72
    chances[0, [71, 0, 36]] = torch.tensor([0.498, 0.498, 0.004])
    chances[1, [2, 20, 56]] = torch.tensor([0.1, 0.6, 0.3])
    rows, radians = likely_turns(chances, directions)
    assert rows.tolist() == [0, 1, 1, 1]
    assert radians.rad2deg().tolist() == pytest.approx([-2.5, 100, -80, 10], abs=1e-3)


def test_it_has_under_two_million_weights():
    assert sum(weights.numel() for weights in CompactNet(128, 2000).parameters()) < 2_000_000


def test_robust_is_no_larger_than_paper():
    robust, paper = map(recipes.load, ["robust", "paper"])
    assert robust.count <= paper.count and robust.roi == paper.roi
