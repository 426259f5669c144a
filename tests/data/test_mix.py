"""Training sets of a given length, and the generated palms that are made when a set is opened."""

import hashlib
import pickle
import shutil

import numpy as np
import pytest
from helpers import write_crops
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import palmaug
from palmaug import PalmaugError
from palmaug.data.selection import Resampled, Selection
from palmaug.recipe.recipes import parse
from palmaug.synthetic.palms import draw_palms

LIGHT = {"family": "chain", "draws": 4, "steps": [{"family": "lighting", "gain": {"from": 0.5, "to": 0.9}}]}


def write_palms(folder, moved=0.0, palms=6, seed=7):
    """Six captures of each, in which the palm lies up to `moved` pixels off."""
    rois, rng = draw_palms(seed, *np.divmod(np.arange(palms * 6), 6), 64), np.random.default_rng(0)
    for number, roi in enumerate(rois):
        (palm := folder / f"palm-{number // 6}").mkdir(parents=True, exist_ok=True)
        shifted = ndimage.shift(roi, rng.uniform(-moved, moved, 2), order=1, mode="reflect")
        Image.fromarray(shifted).save(palm / f"{number % 6}.bmp")  # a PNG's bytes, the key of its draws, vary
    return folder


def built(src, out, **options):
    palmaug.build(src, out, "open-set", input="roi", lazy=True, jobs=1, **options)
    palmaug.split(out, "palm", "open", train=4, val=0, test=2, first=True)
    return out


@pytest.fixture(scope="module")
def palms(tmp_path_factory):
    return write_palms(tmp_path_factory.mktemp("palms"))


@pytest.fixture(scope="module")
def folder(palms, tmp_path_factory):
    return built(palms, tmp_path_factory.mktemp("set"))


def train(folder, **options):
    return palmaug.open(folder, "open", "train", **options)


def real_share(data):
    return np.mean(data.targets < len(data.classes) - data.generated)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 400))
def test_resampling_is_even_in_order_and_never_gives_an_image_twice(photos, variants, count):
    resampled = Resampled(Selection(np.arange(photos) * 2, np.arange(variants)), count, variants)
    own_photos, own_variants = resampled.locate(np.arange(count))
    assert len(set(zip(own_photos, own_variants, strict=True))) == count
    assert (np.diff(own_photos) >= 0).all()
    assert np.ptp(np.bincount(own_photos // 2, minlength=photos)) <= 2
    asked = np.arange(2 * photos)
    assert np.array_equal(resampled.find(asked, 0 * asked), np.searchsorted(own_photos, asked))


def test_a_longer_run_gets_more_palms_and_a_short_one_none(folder):
    runs = [train(folder, images=images, relabel=True) for images in (200, 3000, 30_000, 3e6)]
    assert [len(run) for run in runs] == [200, 3000, 30_000, 3_000_000]
    assert runs[0].generated == 0
    assert 0 < runs[1].generated < runs[2].generated < runs[3].generated
    assert real_share(runs[0]) == 1 > real_share(runs[1]) >= real_share(runs[2]) > 0.1
    for run in runs:
        assert np.bincount(run.targets, minlength=len(run.classes)).min() >= 30


def test_a_long_run_repeats_no_variant_and_tells_each_ones_parameters(folder):
    data = train(folder, recipe=parse({"variants": [LIGHT]}), families=["chain"], palms=[0], images=240)
    batch = data[:]
    gains, originals = data.parameters(batch)["gain"], data.reopened(families=["original"])[:].images.repeat(40, 0)
    assert len(set(gains)) == 240
    assert np.allclose(batch.images.mean((1, 2)) / originals.mean((1, 2)), gains, atol=0.01)
    assert {data.variants[variant].family for variant in batch.variant} == {"chain"}
    assert np.array_equal(data[239][0], batch.images[239])


def test_the_mix_can_be_overruled(folder):
    assert real_share(train(folder, images=10_000, real_share=0.5)) == 0.5
    assert real_share(train(folder, real_share=0.7)) == pytest.approx(0.7, abs=1e-4)
    assert train(folder, images=10_000, real_share=1).generated == 0
    only = train(folder, images=10_000, synthetic="only", relabel=True)
    assert (len(only), only.generated, only.targets.min()) == (10_000, len(only.classes), 0)
    for dropped, left in (("drawn", "remixed"), ("remixed", "generated")):
        data = train(folder, images=10_000, without=[dropped], relabel=True)
        assert {name.split("-")[0] for name in data.classes} == {"palm", left}
    assert set(train(folder, without="shading").parameters([1])) == set(train(folder).parameters([1])) - {"shade_share"}


def test_size_gives_the_means_of_the_same_images(folder):
    whole, half = (train(folder, images=3000, size=size)[::100].images for size in (None, 32))
    assert np.abs(half - whole.reshape(-1, 32, 2, 32, 2).mean((2, 4))).max() <= 0.5


@pytest.mark.parametrize(("drawn", "remixed"), [(0, 0), (5, 0), (0, 3), (2, 7)])
def test_a_recipe_gives_exactly_its_generated_palms_on_any_set(folder, shards, drawn, remixed):
    recipe = {"variants": [LIGHT], "synthetic": {"palms": drawn, "remixed": remixed}}
    holds_three = __file__.replace("data/test_mix.py", "fixtures/format-2/open-set")
    for path, images in ((folder, None), (shards, 5000), (holds_three, None)):
        data = palmaug.open(path, part="train", recipe=recipe, images=images)
        kinds = [data.classes[label].split("-")[0] for label in np.unique(data.targets)]
        assert (kinds.count("generated"), kinds.count("remixed"), data.generated) == (drawn, remixed, drawn + remixed)
        assert len(data[-3:].images) == 3
        assert not any(data.sources[photo].synthetic for photo in data.reopened(part="test").photos)


def test_the_train_part_is_the_same_whatever_the_other_parts_show(folder, palms, tmp_path):
    src, others = shutil.copytree(palms, tmp_path / "src"), write_palms(tmp_path / "others", moved=6, seed=8)
    for palm in ("palm-4", "palm-5"):
        shutil.copytree(others / palm, src / palm, dirs_exist_ok=True)
    changed = built(src, tmp_path / "set")
    for options in ({}, {"images": 4000}):
        ours, theirs = (next(train(each, **options).batches(300)).images for each in (folder, changed))
        assert np.array_equal(ours, theirs)
    ours, theirs = (palmaug.open(each, palms=range(4), images=4000)[::20].images for each in (folder, changed))
    assert np.array_equal(ours, theirs)
    assert not np.array_equal(*(palmaug.open(each, images=4000)[-20:].images for each in (folder, changed)))


def test_a_generated_palm_is_most_like_itself_and_unlike_its_donors(folder):
    data = train(folder, recipe={"synthetic": {"palms": 10, "remixed": 10, "samples": 6}})
    images, labels = data[:]
    details = images / ndimage.gaussian_filter(images.astype(float), (0, 4, 4))
    details = ndimage.gaussian_filter(details, (0, 1, 1)).reshape(len(images), -1)
    likeness = np.corrcoef(details) - 2 * np.eye(len(images))
    assert np.mean(labels[likeness.argmax(axis=1)] == labels) > 0.85  # by chance, 0.04
    assert len({image.tobytes() for image in images}) > 0.95 * len(images)


def test_a_mixed_set_keeps_the_promises_of_the_order(folder):
    data = train(folder, images=3001)
    ranks = [pickle.loads(pickle.dumps(data)).batches(100, rank=rank, world_size=2) for rank in range(2)]
    seen = [(k, v, image.tobytes()) for own in ranks for b in own for k, v, image in zip(b.source, b.variant, b.images)]  # noqa: B905
    whole = data[:]
    assert sorted(seen) == sorted(zip(whole.source, whole.variant, map(bytes, whole.images), strict=True))
    assert len(pickle.dumps(data)) < 300_000  # the donors' pixels alone take twice that
    assert all(len(set(batch.labels)) == 8 for batch in data.batches(16, per_palm=2, start=150))


def test_the_bytes_are_pinned(folder):
    """Every machine must get these, as the ranks of one run may lie on several."""
    batch = next(train(folder, images=5000).batches(200))
    assert hashlib.sha256(batch.images.tobytes()).hexdigest()[:16] == "9bf519cfb0edea4e"


def test_colour_lends_its_light_to_generated_palms(palms, tmp_path):
    for path in palms.glob("*/*"):
        (copy := tmp_path / "src" / path.relative_to(palms)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((np.asarray(Image.open(path))[..., None] * (1, 0.7, 0.5)).astype(np.uint8)).save(copy)
    images = train(built(tmp_path / "src", tmp_path / "set", colour=True), images=3000, synthetic="only")[::100].images
    levels = images.mean((1, 2))
    assert np.allclose(levels / levels[:, :1], (1, 0.7, 0.5), atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": 0}, "images"),
        ({"images": 100, "part": "test"}, "for training"),
        ({"real_share": 1.5}, "real_share"),
        ({"real_share": 0.5, "recipe": "originals"}, "no generated palm"),
        ({"real_share": 0.5, "synthetic": False}, "give one of them"),
        ({"synthetic": "no"}, 'True, False or "only"'),
        ({"synthetic": "only", "recipe": "paper"}, "leaves nothing"),
        ({"without": ["shadign"]}, "did you mean 'shading'"),
        ({"size": 128}, "only scales down"),
    ],
)
def test_mistakes_are_named(folder, options, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.open(folder, **options)


def test_sets_that_would_train_on_each_others_test_palms_are_refused(folder, palms, tmp_path):
    src = shutil.copytree(palms, tmp_path / "src")
    (src / "palm-5").rename(src / "a")
    with pytest.raises(PalmaugError, match=r"holds out .* palm-5 \(as a\)"):
        train([folder, built(src, tmp_path / "renamed")])
    others = built(write_palms(tmp_path / "others", seed=8), tmp_path / "turned", turn=90)
    with pytest.warns(UserWarning, match="--turn"):
        assert len(train([folder, others], images=5000)) == 5000


def test_each_palm_comes_at_even_intervals(folder):
    data = train(folder, images=100_000, relabel=True)
    order = np.concatenate(list(data.catalogue.order(100, True, 0, None, False, None, False).batches(0, 0, 1)))
    assert np.array_equal(np.sort(order), np.arange(len(data)))
    labels = data.targets[order]
    gaps = np.concatenate([np.diff(np.flatnonzero(labels == label)) for label in range(4, len(data.classes))])
    assert np.mean(gaps > 2 * gaps.mean()) < 0.01  # in a plain shuffle, 0.135
    assert (labels.reshape(-1, 100)[:-30] < 4).mean(axis=1).std() < 0.05


@pytest.mark.parametrize("images", [None, 400, 30_000])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_run_ends_on_real_palms_and_still_gives_each_image_once(folder, images, ranks):
    data = train(folder, images=images, relabel=True)
    order = data.catalogue.order(8, True, 0, None, False, None, False)
    own = [np.concatenate(list(order.batches(0, rank, ranks))) for rank in range(ranks)]
    assert np.array_equal(np.sort(np.concatenate(own)), np.arange(len(data)))
    larger = np.concatenate(list(data.catalogue.order(50, True, 0, None, False, None, False).batches(0, 0, 1)))
    assert np.array_equal(own[0], larger[::ranks])
    ending = min(3000, np.sum(data.targets < 4) // 2) // ranks
    for indices in own:
        assert set(data.targets[indices[-ending:]]) == {0, 1, 2, 3}
        assert data.targets[indices[-ending - 20 : -ending]].max() > 3


def test_the_ending_passes_over_generated_palms_that_lie_between_real_ones(folder, tmp_path):
    palmaug.synth(5, tmp_path / "drawn", samples=2, size=64, seed=3, jobs=1)
    other = built(write_palms(tmp_path / "src", seed=8), tmp_path / "other")
    data = palmaug.open([folder, tmp_path / "drawn", other], images=3000)
    last = np.concatenate([batch.source for batch in data.batches(10)][-25:])
    assert not any(data.sources[index].synthetic for index in last)
    assert last.min() < 36 and last.max() > 46


def test_a_short_run_is_plainly_shuffled(tmp_path):
    src = write_crops(tmp_path / "src", [f"{palm}/{photo}.png" for palm in range(300) for photo in range(2)])
    palmaug.build(src, tmp_path / "set", "open-set", input="roi", layout="folders", size=16, lazy=True, jobs=1)
    data = palmaug.open(tmp_path / "set", images=6000)
    repeats = [60 - len(set(labels)) for _, labels in data.batches(60)]
    assert np.mean(repeats) == pytest.approx(5.3, abs=0.7)  # by chance, as with birthdays
