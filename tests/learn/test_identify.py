import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import palmaug
from palmaug.cli import app
from palmaug.learn import report
from palmaug.learn.identification import Cutting, compare, identify
from palmaug.recipe import recipes
from palmaug.synthetic.hands import draw_hand


@pytest.fixture(scope="module")
def run(shards, tmp_path_factory):
    return palmaug.train(shards, "compcode", tmp_path_factory.mktemp("identify") / "run")


def save(pixels, path):
    Image.fromarray(pixels).save(path)
    return path


def test_new_photos_at_any_angle_get_their_palm_first(run, tmp_path):
    files = [save(draw_hand(palm, 50, degrees=80 * palm)[0], tmp_path / f"掌 {palm}.png") for palm in range(1, 5)]
    results = identify(run.folder, files)
    assert [result.photo for result in results] == list(map(str, files))
    assert [result.candidates[0].palm for result in results] == [f"palm-00{palm}" for palm in range(1, 5)]
    for result in results:
        scores = [candidate.score for candidate in result.candidates]
        assert len(scores) == 3 and scores == sorted(scores, reverse=True) and result.refused is None


@pytest.mark.parametrize("input", ["raw", "roi"])
def test_a_training_photo_is_cut_exactly_as_in_its_set(photos, drawn_rois, tmp_path, input):
    roi = {"size": 48, "offset": 0.3, "side": 0.9, "turn": 90, "colour": True, "mirror": "left"}
    src, labels = photos if input == "raw" else drawn_rois, tmp_path / "labels.csv"
    hands = dict(zip(sorted(src.iterdir()), ["left", "right"], strict=False))
    rows = [f"{palm.name}/{file.name},{palm.name},{hand}" for palm, hand in hands.items() for file in palm.iterdir()]
    labels.write_text("\n".join(["path,palm,hand", *rows]))
    recipe = recipes.parse({"roi": roi, "select": {"max_per_palm": 3}})
    manifest = palmaug.build(src, tmp_path / "set", recipe, input=input, labels=labels, jobs=1)
    run = palmaug.train(tmp_path / "set", "compcode", tmp_path / "run")
    sources = [manifest.sources[photo] for photo in palmaug.open(tmp_path / "set", part="train").photos]
    (tmp_path / "set").rename(tmp_path / "gone")
    for source, result in zip(sources, identify(run, [src / source.path for source in sources], top=1), strict=True):
        assert [(each.palm, each.score) for each in result.candidates] == [(source.palm, 1.0)]


def test_a_gallery_enrols_new_people_and_decides_how_photos_are_cut(run, small_set, drawn_rois, photos, tmp_path):
    crop = save(palmaug.crop(draw_hand(7, 50)[0]), tmp_path / "crop.png")
    new, enrolled, hand = identify(
        run, [crop, drawn_rois / "palm-5/0.png", photos / "palm-001/01.jpg"], gallery=small_set
    )
    assert (new.candidates[0].palm, enrolled.candidates[0].palm, enrolled.candidates[0].score) == ("p6", "p5", 1)
    assert "whole hand" in hand.refused


def test_compare_without_a_run_takes_photos_and_crops(photos, tmp_path):
    one, same, other = (photos / path for path in ("palm-001/01.jpg", "palm-001/02.jpg", "palm-002/01.jpg"))
    genuine = compare(one, same)
    assert genuine == compare(same, one) and genuine.score > compare(one, other).score + 0.05
    assert (genuine.model, genuine.false_accept_rate) == ("compcode", None)
    with_crop = compare(save(palmaug.crop(one), tmp_path / "crop.png"), same)
    assert (with_crop.score, with_crop.inputs) == (genuine.score, ["roi", "raw"])
    with pytest.raises(palmaug.PalmaugError, match=r"wall\.png.*hand"):
        compare(one, save(np.full((300, 400), 90, np.uint8), tmp_path / "wall.png"))


def test_compare_gives_the_false_accept_rate_that_the_run_measured(run, shards, photos, tmp_path):
    run = palmaug.learn.open_run(shutil.copytree(run.folder, tmp_path / "run"))
    one, same, other = (photos / path for path in ("palm-001/01.jpg", "palm-001/02.jpg", "palm-002/01.jpg"))
    (run.folder / "eval-old.json").write_text('{"eer": 4.35}')
    report.save(palmaug.evaluate(run, on=shards, set=shards), "eval-on-trained-photos")
    assert compare(one, other, run).false_accept_rate is None

    report.save(palmaug.evaluate(run, "originals", set=shards))
    test, train = (palmaug.open(shards, part=part, families=["original"])[:] for part in ("test", "train"))
    scores = run.model().compare(*(run.model().embed(batch.images) for batch in (test, train)))
    impostors, found = scores[test.labels[:, None] != train.labels], compare(one, other, run)
    assert found.impostor_pairs == len(impostors) == 120
    assert found.false_accept_rate == pytest.approx(100 * np.mean(impostors >= found.score), abs=3)
    assert compare(one, same, run).false_accept_rate == pytest.approx(100 / 120)


def test_a_model_of_ones_own_identifies_and_compares(shards, photos):
    net = torch.nn.Sequential(torch.nn.AvgPool2d(4), torch.nn.InstanceNorm2d(1), torch.nn.Dropout())
    files, scale = [photos / "palm-002/01.jpg", photos / "palm-003/01.jpg"], {"transform": lambda image: image / 255}
    found = identify(net, files, gallery=palmaug.open(shards, palms=[1, 2]), **scale)
    assert [(each.candidates[0].palm, each.candidates[0].score) for each in found] == [
        (name, pytest.approx(1)) for name in ("palm-002", "palm-003")
    ]
    rois = torch.tensor(np.stack([palmaug.crop(file, 64) for file in files]))[:, None] / 255
    expected = torch.cosine_similarity(*net.eval()(rois).flatten(1), 0).item()
    assert compare(*files, net, **scale).score == compare(*files, net, set=shards, **scale).score
    assert compare(*files, net, **scale).score == pytest.approx(expected, abs=1e-5)
    distance = compare(*files, lambda x: x.mean((1, 2)), compare=lambda a, b: -abs(a[:, None] - b))
    assert distance.score == pytest.approx(-255 * abs(rois[0].mean() - rois[1].mean()).item(), abs=1e-3)
    assert identify("linecode", files[0], gallery=shards)[0].candidates[0].palm == "palm-002"
    with pytest.raises(palmaug.PalmaugError, match="gallery"):
        identify(net, files, **scale)


def test_a_deep_photo_gets_the_levels_of_its_set(drawn_rois, tmp_path):
    for palm, gain in enumerate([4, 16]):  # the brighter palm decides the set's white
        (tmp_path / f"src/p{palm}").mkdir(parents=True)
        for photo in range(3):
            levels = np.asarray(Image.open(drawn_rois / f"palm-{palm}/{photo}.png")).astype(np.uint16)
            save(gain * levels, tmp_path / f"src/p{palm}/{photo}.png")
    palmaug.build(tmp_path / "src", tmp_path / "set", "originals", input="roi", jobs=1)
    photo = (
        tmp_path
        / "src"
        / palmaug.open(tmp_path / "set").sources[palmaug.open(tmp_path / "set", part="train").photos[0]].path
    )
    distance = {"gallery": tmp_path / "set", "compare": lambda a, b: -abs(a[:, None] - b)}
    assert identify(lambda images: images.mean((1, 2)), photo, **distance)[0].candidates[0].score == 0
    run = palmaug.train(tmp_path / "set", "pca", tmp_path / "run")
    shutil.rmtree(tmp_path / "set")
    assert identify(run, photo)[0].candidates[0].score == pytest.approx(1, abs=1e-6)


def test_a_run_that_trained_on_crops_lets_the_photo_choose_its_finder(small_set, tmp_path):
    assert Cutting.as_run(palmaug.train(small_set, "compcode", tmp_path)).roi.finder == "auto"


def test_a_classifier_can_neither_enrol_nor_compare(small_set, drawn_rois, tmp_path):
    run, crop = palmaug.train(small_set, "vnn", tmp_path, images=10, units=4), drawn_rois / "palm-0/0.png"
    for use in (lambda: identify(run, crop, gallery=small_set), lambda: compare(crop, crop, run)):
        with pytest.raises(palmaug.PalmaugError, match="vnn can only name"):
            use()


def test_a_refused_photo_gets_its_reason_and_the_rest_go_on(run, photos, tmp_path):
    good = photos / "palm-002" / "01.jpg"
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:2000])
    wall = save(np.full((300, 400), 90, np.uint8), tmp_path / "wall.png")
    *bad, last = identify(run, [tmp_path / "absent.jpg", tmp_path, tmp_path / "cut.jpg", wall, good], top=99)
    for result, cause in zip(bad, ["does not exist", "not a file", "cut or damaged", "hand"], strict=True):
        assert cause in result.refused and not result.candidates
    assert last.candidates[0].palm == "palm-002" and len(last.candidates) == 4


@pytest.mark.parametrize("top", [0, -1, 1.5])
def test_top_is_a_count(run, top):
    with pytest.raises(palmaug.PalmaugError, match="top"):
        identify(run, [], top=top)


def test_the_command_ranks_refuses_and_warns(run, photos, tmp_path, cli):
    good = photos / "palm-003" / "02.jpg"
    first, second = json.loads(cli("identify", run.folder, good, tmp_path / "absent.jpg", "--json", ok=False).stdout)
    assert first["candidates"][0]["palm"] == "palm-003" and "does not exist" in second["refused"]
    assert "no access control" in " ".join(cli("identify", "--help").stdout.split())


def test_the_command_compares(run, photos):
    files = [str(photos / "palm-003" / name) for name in ("01.jpg", "02.jpg")]
    shown = CliRunner().invoke(app, ["compare", *files, "--run", str(run.folder)], catch_exceptions=False)
    assert f"score {compare(*files, run).score:.4f} (compcode)" in shown.stdout and "palmaug eval" in shown.stderr
