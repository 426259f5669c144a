"""Several sets as one, generated palms, colour, borders and partial sets."""

import pickle
from collections import Counter

import numpy as np
import pytest
import torch
from helpers import write_crops
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse
from palmaug.torch import Loader

NOISE, TURN = {"family": "gaussian", "sigma_levels": [5, 9]}, {"family": "rotation_loss", "degrees": [10, 20, 45]}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    """`a` and `b` have other photos and variants, and the same three generated palms."""
    folder = tmp_path_factory.mktemp("sets")
    write_crops(folder / "src", [f"{name}/{palm}/{n}.png" for name in "ab" for palm in "xy" for n in range(4)])
    for name, variants in {"a": NOISE, "b": TURN}.items():
        recipe = parse({"variants": [variants], "synthetic": {"palms": 3}})
        palmaug.build(folder / "src" / name, folder / name, recipe, input="roi", lazy=name == "b", jobs=1)
    return folder / "a", folder / "b"


def test_several_sets_follow_on(sets):
    data = pickle.loads(pickle.dumps(palmaug.open(sets, part="train", synthetic=False)))
    a, b = (palmaug.open(folder, part="train", synthetic=False) for folder in sets)
    assert data.classes == ["a/x", "a/y", "b/x", "b/y"]
    assert np.array_equal(data[:].images, np.concatenate([a[:].images, b[:].images]))
    assert data.targets.tolist() == [*a.targets, *(b.targets + 2)] == [label for _, label in data]
    assert np.array_equal(data[len(a)][0], b[0][0])

    last = data[-1:]
    assert data.sources[last.source[0]] == b.sources[b[-1:].source[0]]
    assert data.variants[last.variant[0]].parameters == {"degrees": 45}
    assert data.parameters(last)["degrees"] == [45]
    assert np.isnan(data.parameters(last)["sigma_levels"])
    with pytest.raises(PalmaugError, match="needs one set"):
        data.manifest  # noqa: B018


def test_choices_and_orders_span_several_sets(sets):
    data = palmaug.open(sets, synthetic=False)
    assert set(data.reopened(families=["gaussian"]).targets) == {0, 1}
    assert data.reopened(where={"degrees": (40, 50)}, palms=[1, 3]).targets.tolist() == [3] * 4
    batches = data.batches(5, weights={"original": 2, "gaussian": 0})
    seen = Counter((source, variant) for b in batches for source, variant in zip(b.source, b.variant, strict=True))
    families = Counter((data.variants[variant].family, times) for (_, variant), times in seen.items())
    assert families == {("original", 2): 16, ("rotation_loss", 1): 24}
    for batch in data.batches(16, per_palm=4):
        assert (sorted(batch.labels), len(set(batch.source))) == (np.repeat(range(4), 4).tolist(), 16)


def test_sets_that_do_not_fit_together(sets, tmp_path):
    palmaug.build(sets[0].parent / "src/a", tmp_path, "originals", input="roi", size=32, jobs=1)
    with pytest.raises(PalmaugError, match="same --size"):
        palmaug.open([sets[0], tmp_path])
    with pytest.warns(UserWarning, match="share 8 photos"):
        assert palmaug.open([tmp_path, tmp_path]).targets.max() == 3


def test_generated_palms_are_further_classes_of_the_train_part(sets):
    train = palmaug.open(sets[0], part="train")
    assert len(train.classes) == len(set(train.targets)) == 5
    assert set(palmaug.open(sets[0], part="test").targets) == {0, 1}
    assert set(train.reopened(synthetic=False).targets) == {0, 1}
    assert all(len(set(batch.labels)) == 5 for batch in train.batches(20, per_palm=4))  # they have two captures each

    palmaug.split(sets[0], "paper", "paper", test=0.5)
    assert set(palmaug.open(sets[0], "paper", "test").targets) == {0, 1}
    assert np.count_nonzero(palmaug.open(sets[0], "paper", "train").targets > 1) == 3 * 2 * 3


def test_the_same_generated_palms_in_two_sets_are_one_class_each_and_come_last(sets):
    data = palmaug.open(sets, families=["original"])
    assert data.classes[:4] == data.reopened(synthetic=False).classes
    assert np.bincount(data.targets).tolist() == [4, 4, 4, 4, 2, 2, 2]


def test_a_recipe_brings_its_border(shards):
    def corner(border):
        return palmaug.open(shards, recipe=parse({"roi": {"border": border}, "variants": [TURN]}))[3][0][:4, :4]

    assert not corner("black").any()
    assert corner("mirror").all()
    assert not np.array_equal(corner("photo"), corner("mirror"))


def test_colour(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 16, 16, 3), np.uint8)
    for number, image in enumerate(pixels):
        (folder := tmp_path / "src" / "xy"[number // 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    palmaug.build(tmp_path / "src", tmp_path / "set", "originals", input="roi", size=16, colour=True, jobs=1)
    data = palmaug.open(tmp_path / "set")
    assert np.array_equal(data[:].images, pixels)
    assert np.array_equal(data[2][0], pixels[2])
    (batch,) = Loader(data, 4, shuffle=False)
    assert torch.equal(batch.images, torch.from_numpy(pixels).permute(0, 3, 1, 2))
    assert batch.images.is_contiguous()
    assert np.array_equal(np.asarray(batch.picture())[2:18, 2:18], pixels[0])


def test_a_partial_set_keeps_the_whole_sets_labels_and_parts(tmp_path):
    src = write_crops(tmp_path / "src", [f"{palm}/{n}.png" for palm in "xyz" for n in range(4)])
    palmaug.build(src, tmp_path / "whole", parse({"variants": [TURN]}), input="roi", jobs=1)
    for path in (*src.glob("y/*"), src / "z/1.png"):
        path.unlink()
    palmaug.rebuild(tmp_path / "whole/manifest.json", src, tmp_path / "part", allow_missing=True, jobs=1)
    data = palmaug.open(tmp_path / "part")
    assert "lacks 5 photos" in repr(data)
    assert (data.classes, set(data.targets)) == (list("xyz"), {0, 2})
    assert (data.reopened(relabel=True).classes, set(data.reopened(relabel=True).targets)) == (list("xz"), {0, 1})

    tested = []
    for name in ("whole", "part"):
        palmaug.split(tmp_path / name, "paper", "paper", test=0.5)
        _, sources, variants = palmaug.open(tmp_path / name, "paper", "test").index(slice(None))
        tested.append([pair for pair in zip(sources, variants, strict=True) if pair[0] in data.photos])
    assert tested[0] == tested[1]


def test_select_chooses_photos_by_what_their_names_tell(tmp_path):
    names = [f"{who}/{hand}_0{session}_{n}.png" for who in "ab" for hand in "lr" for session in "12" for n in "01"]
    pattern = "{subject}/{hand}_{session}_{capture}"
    palmaug.build(write_crops(tmp_path / "src", names), tmp_path / "set", "originals", input="roi", pattern=pattern)

    def paths(**select):
        data = palmaug.open(tmp_path / "set", select=select)
        return [data.sources[photo].path for photo in data.photos]

    assert paths(session=2, hand="Left") == ["a/l_02_0.png", "a/l_02_1.png", "b/l_02_0.png", "b/l_02_1.png"]
    assert paths(subject=["b"], session=("01", 2)) == names[8:]
    for select, message in [({"session": 3}, "choose from: 1, 2"), ({"band": "r"}, "no photo"), ({"x": 1}, "field")]:
        with pytest.raises(PalmaugError, match=message):
            paths(**select)
