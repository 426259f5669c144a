import json

import numpy as np
import pytest
from PIL import Image

import palmaug
from palmaug import learn
from palmaug.learn.identification import identify
from palmaug.recipe import recipes
from palmaug.synthetic.hands import draw_hand


@pytest.fixture(scope="module")
def run(shards, tmp_path_factory):
    return learn.train(shards, "compcode", tmp_path_factory.mktemp("identify") / "run")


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
def test_a_training_photo_is_cut_exactly_as_in_its_set(photos, tmp_path, input):
    recipe = recipes.parse({"roi": {"size": 48, "offset": 0.3, "side": 0.9}})
    manifest = palmaug.build(photos, tmp_path / "set", recipe, input=input, max_per_palm=3, jobs=1)
    run = learn.train(tmp_path / "set", "compcode", tmp_path / "run")
    source = manifest.sources[palmaug.open(tmp_path / "set", part="train").photos[-1]]
    (tmp_path / "set").rename(tmp_path / "gone")
    [result] = identify(run, photos / source.path, top=1)
    assert [(each.palm, each.score) for each in result.candidates] == [(source.palm, 1.0)]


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
