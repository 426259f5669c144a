import math

import cv2
import numpy as np
import pytest
import torch
from msgspec import structs
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.learn.models.compact_net import CompactNet
from palmaug.matching.lines import EvenOut
from palmaug.recipe import recipes
from palmaug.roi.cut import cut
from palmaug.roi.geometry import corners
from palmaug.synthetic.hands import write_hands


@pytest.fixture(scope="module")
def run(shards, tmp_path_factory):
    return palmaug.train(shards, "compact", tmp_path_factory.mktemp("compact") / "run", images=6000, batch=32)


def variants(shards, *entries):
    """The first ROI and these variants of it, as the network takes them."""
    data = palmaug.open(shards, recipe=recipes.parse({"variants": list(entries)}))
    return torch.tensor(data.take(np.arange(len(data.variants))).images)[:, None].float()


def correlation(first, second):
    return np.corrcoef(first[..., 12:-12, 12:-12].flatten(), second[..., 12:-12, 12:-12].flatten())[0, 1]


def test_it_learns_new_photos_in_the_papers_variants(run):
    result = palmaug.evaluate(run, sample=300, zhou=False)
    assert (run.plan.recipe.name, result.recipe) == ("any-angle", "paper")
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
    run = palmaug.train(
        tmp_path / "set", "compact", tmp_path / "run", recipe="originals", epochs=8, batch=len(train) - 1
    )
    batch = train.take(np.arange(len(train)))
    assert np.array_equal(run.model().scores(batch.images).argmax(1), batch.labels)


@pytest.mark.parametrize("family", ["rotation_lossless", "rotation_loss"])
@pytest.mark.parametrize("degrees", [20, 135, 270])
def test_upright_undoes_the_recipes_turns(shards, family, degrees):
    net, radians = CompactNet(64, 2), torch.tensor([math.radians(degrees)])
    original, turned = net.even_out(variants(shards, {"family": family, "degrees": degrees})).detail
    zoom = radians.cos().abs() + radians.sin().abs() if family == "rotation_lossless" else torch.ones(1)
    assert correlation(net.upright(turned[None], radians, zoom.log()), original) > 0.8


@pytest.mark.parametrize("degrees", [30, 88])
def test_every_other_loss_turn_trains_with_the_papers_black_edge(shards, tmp_path, monkeypatch, degrees):
    """A thin, dark wedge that it never trained on would pass for the hand's edge, and so for a zoom."""
    entries, seen, forward = [{"family": "rotation_loss", "degrees": degrees}] * 2, [], EvenOut.forward
    monkeypatch.setattr(EvenOut, "forward", lambda self, images: seen.append(images) or forward(self, images))
    recipe = recipes.parse({"roi": {"border": "photo"}, "variants": entries})
    palmaug.train(shards, "compact", tmp_path, recipe=recipe, epochs=1, batch=8192)
    black = recipes.parse({"variants": entries})
    papers = torch.tensor(palmaug.open(shards, part="train", recipe=black)[2:3].images).float()
    assert (seen[0] - papers).abs().amax((1, 2, 3)).min() < 10


def test_light_and_specks_leave_the_detail_alone(shards):
    dim = {"family": "lighting", "gain": 0.6, "x_gradient": 0.3}
    original, *changed = EvenOut(64)(variants(shards, dim, {"family": "salt_pepper", "density": 0.04})).detail
    assert all(correlation(original, detail) > 0.95 for detail in changed)


def test_the_edge_of_a_turned_picture_is_no_line():
    image = torch.full((1, 1, 64, 64), 200.0)
    image[..., :10], image[..., 10] = 0, 70
    assert EvenOut(64)(image).detail.abs().max() < 0.01


def test_doubtful_turns_are_all_tried_and_the_likeliest_comes_first(run, shards, monkeypatch):
    model, chances, turns = run.model(), torch.zeros(2, 72), []
    chances[0, [71, 0, 36]] = torch.tensor([0.498, 0.498, 0.004])
    chances[1, [2, 20, 56]] = torch.tensor([0.1, 0.6, 0.3])
    monkeypatch.setattr(model.net, "pose", lambda even: (chances.log(), torch.zeros(2)))
    monkeypatch.setattr(model.net, "upright", lambda detail, radians, zoom: turns.extend(radians.rad2deg()) or detail)
    model.scores(palmaug.open(shards).take([0, 1]).images)
    assert turns == pytest.approx([-2.5, 100, -80, 10], abs=1e-3)


def test_the_pose_network_cannot_see_the_corners(run):
    net, maps = run.model().net.eval(), torch.randn(3, 2, 1, 64, 64)
    other = torch.where(net.places.norm(dim=1).view(64, 64) > 1.06, torch.randn_like(maps), maps)
    assert torch.equal(net.pose(maps)[0], net.pose(other)[0])


def test_it_knows_crops_cut_from_the_photo_at_any_angle(run, photos, shards):
    data, angles = palmaug.open(shards, part="test", families=["original"]), range(20, 360, 25)
    images = []
    for source in (data.manifest.sources[index] for index in data.photos):
        photo, square = np.asarray(Image.open(photos / source.path)), np.array(corners(source.geometry))
        for degrees in angles:
            turn = cv2.getRotationMatrix2D(square.mean(0), degrees, 1)
            images.append(cut(cv2.warpAffine(photo, turn, photo.shape[1::-1]), source.geometry, 64))
    assert (run.model().scores(np.stack(images)).argmax(1) == data.photo_labels.repeat(len(angles))).mean() > 0.97


def test_the_embedder_exports_and_holds_no_templates(run, shards, tmp_path):
    model, images = run.model(), palmaug.open(shards).take(np.arange(5) * 331).images
    embedder, pixels = model.embedder(), torch.tensor(images)[:, None]
    program = torch.export.export(embedder, (pixels[:2],), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}])
    torch.export.save(program, tmp_path / "embedder.pt2")
    vectors = torch.export.load(tmp_path / "embedder.pt2").module()(pixels)
    np.testing.assert_allclose(vectors.detach(), model.embed(images)["vector"], atol=1e-4)
    assert model.save().keys() - embedder.state_dict().keys() == {"centres", "vector", "lines", "classes"}
    with pytest.raises(PalmaugError, match="give uint8"):
        embedder(pixels / 255)


def test_the_docs_give_its_true_number_of_weights(run, request):
    arrays = run.model().net.named_parameters()
    weights = sum(array.numel() for name, array in arrays if name != "centres")
    assert f"{weights / 1e6:.1f} M weights" in (request.config.rootpath / "docs/models.md").read_text("utf-8")


def test_compare_matches_a_turned_roi_and_needs_no_right_turn_for_upright_ones(run, shards):
    model, data = run.model(), palmaug.open(shards, part="test", families=["original"])
    images, same = data[:].images, data.targets[:, None] == data.targets
    upright, turned, mirrored = map(model.embed, (images, np.rot90(images, 1, (1, 2)), images[:, ::-1]))
    for scores in (model.compare(turned, upright), model.compare(mirrored, mirrored)):
        assert scores[same].min() > scores[~same].max()
