import hashlib
import io
import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import write_crops
from PIL import Image

import palmaug
from palmaug import PalmaugError
from palmaug.recipe import recipes


@pytest.fixture(scope="module")
def lazy(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lazy")
    palmaug.build(photos, folder, lazy=True)
    return folder


def pairs(batches):
    return [pair for batch in batches for pair in zip(batch.source.tolist(), batch.variant.tolist(), strict=True)]


def test_batches_hold_what_h5py_reads_while_it_has_the_shard_open(shards):
    with h5py.File(shards / "shard-00002.h5") as shard:
        data = palmaug.open(shards)
        assert len(data) == 24_000
        images, labels = shard["images"][:], shard["labels"][:]
        for batch in data.batches(500):
            own = batch.source // 8 == 2
            rows = batch.source[own] % 8 * 750 + batch.variant[own]
            assert np.array_equal(batch.images[own], images[rows])
            assert np.array_equal(batch.labels[own], labels[rows])
        assert np.array_equal(data[-6001][0], images[-1])
    with pytest.raises(IndexError):
        data[24_000]


def test_a_lazy_set_gives_the_stored_bytes(shards, lazy):
    assert sum(path.stat().st_size for path in lazy.glob("*.h5")) < 24_000 * 64 * 64 / 100
    for stored, made in zip(palmaug.open(shards).batches(1000), palmaug.open(lazy).batches(1000), strict=True):
        assert np.array_equal(stored.images, made.images)
        assert np.array_equal(stored.labels, made.labels)


def test_another_recipe_gives_what_its_build_would(shards, photos, tmp_path):
    palmaug.build(photos, tmp_path, "robust", max_palms=1, max_per_palm=2)
    built, shown = palmaug.open(tmp_path), palmaug.open(shards, recipe="robust")
    assert np.array_equal(built.take(range(len(built))).images, shown.take(range(len(built))).images)
    assert len(palmaug.open(shards, recipe="originals")) == 32


def test_the_order_depends_on_seed_and_epoch_alone(shards):
    data = palmaug.open(shards, part="val")
    orders = {key: pairs(data.batches(100, seed=key[0], epoch=key[1])) for key in [(0, 0), (0, 1), (1, 0)]}
    assert len({tuple(order) for order in orders.values()}) == 3
    assert all(sorted(order) == pairs(data.batches(64, shuffle=False)) for order in orders.values())
    assert pairs(data.batches(7, seed=0, epoch=1)) == orders[0, 1]


def test_resuming_reads_nothing_before_its_batch(shards, monkeypatch):
    data, reads = palmaug.open(shards), []
    whole = [pairs([batch]) for batch in data.batches(100, rank=1, world_size=2)]
    monkeypatch.setattr(data, "take", lambda indices, salt: reads.append(1) or palmaug.Dataset.take(data, indices))
    assert [pairs([batch]) for batch in data.batches(100, rank=1, world_size=2, start=117)] == whole[117:]
    assert len(reads) == 3


def test_one_shard_and_eight_ranks(lazy):
    data = palmaug.open(lazy, part="train", families=["salt_pepper"])
    for shuffle in (False, True):
        ranks = [list(data.batches(37, shuffle, rank=rank, world_size=8)) for rank in range(8)]
        assert {len(own) for own in ranks} == {2}
        assert sorted(pair for own in ranks for pair in pairs(own)) == pairs(data.batches(300, shuffle=False))


def test_selection(shards):
    def variants(**options):
        data = palmaug.open(shards, palms=[3], **options)
        labels, _, found = data.index(range(len(data)))
        assert set(labels) == {3}
        return sorted(set(found))

    assert variants(families=["original", "gaussian"]) == [0, *range(719, 735)]
    assert variants(families=["rotation_loss"], where={"degrees": (-2, 2)}) == [360, 361, 717, 718]
    assert variants(where={"sigma_levels": (24, 99)}) == [733, 734]


def test_selection_by_a_drawn_parameter(shards):
    chain = {"family": "chain", "draws": 50, "steps": [{"family": "scale", "factor": {"from": 0.5, "to": 1.5}}]}
    recipe = recipes.parse({"variants": [chain]})
    every, some = (palmaug.open(shards, recipe=recipe, where=where) for where in (None, {"factor": (0.9, 1.1)}))
    factors = every.parameters(range(len(every)))["factor"]
    found = some.parameters(next(some.batches(len(some), shuffle=False)))["factor"]
    assert np.array_equal(found, factors[(factors >= 0.9) & (factors <= 1.1)])


def test_a_weight_is_how_often_an_image_comes(shards):
    data, weights = palmaug.open(shards, part="val"), {"gaussian": 3, "rotation_loss": 0, "rotation_lossless": 0.5}
    epochs = [Counter(pairs(data.batches(64, epoch=epoch, weights=weights))) for epoch in (0, 1)]
    assert Counter((data.variants[variant].family, times) for (_, variant), times in epochs[0].items()) == {
        ("original", 1): 4, ("rotation_lossless", 1): 718, ("gaussian", 3): 64, ("salt_pepper", 1): 60,
    }  # fmt: skip
    assert epochs[0] != epochs[1]


def test_mistakes_are_named_at_the_call(shards):
    data = palmaug.open(shards)
    for call, message in [
        (lambda: palmaug.open(shards, families=["gausian"]), "did you mean 'gaussian'"),
        (lambda: palmaug.open(shards, where={"angle": (0, 1)}), "unknown parameter 'angle'"),
        (lambda: palmaug.open(shards / "splits"), "not a set"),
        (lambda: palmaug.open(shards, where={"degrees": 3}), "two bounds"),
        (lambda: palmaug.open(shards, palms=[1, 99]), "no palm has the label 99"),
        (lambda: palmaug.open(shards, palms=[-1]), "no palm has the label -1"),
        (lambda: palmaug.open(shards, palms=[1.5]), "no palm has the label 1.5"),
        (lambda: palmaug.open(shards, palms=2), "give labels"),
        (lambda: palmaug.open(shards, palms=["palm-001"]), "not names"),
        (lambda: palmaug.open(shards, palms=[True]), "length 1, and there are 4 palms"),
        (lambda: palmaug.open([]), "list of sets is empty"),
        (lambda: data.batches(8, threads=0), "threads is 0"),
        (lambda: data.batches(0), "batch size is 0"),
        (lambda: data.batches(8, rank=2, world_size=2), "rank is 2"),
        (lambda: data.batches(8, start=3001), "3,000 batches"),
        (lambda: data.batches(8, weights={"gaussian": -1}), "weight of gaussian"),
    ]:
        with pytest.raises(PalmaugError, match=message):
            call()


def test_pickling_copies_no_pixels(shards):
    data = palmaug.open(shards, part="test")
    image = data[1234][0]
    pickled = pickle.dumps(data)
    assert len(pickled) < 100_000
    assert np.array_equal(pickle.loads(pickled)[1234][0], image)


def test_an_evicted_set_reads_what_h5py_does(photos, tmp_path):
    palmaug.build(photos, tmp_path, max_palms=1, max_per_palm=2, jobs=1)  # its own: mapped pages are not evicted
    with h5py.File(tmp_path / "shard-00000.h5") as shard:
        expected = shard["images"][:]
    data = palmaug.open(tmp_path)
    if hasattr(os, "posix_fadvise"):
        with (tmp_path / "shard-00000.h5").open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for batch in data.batches(256):
        assert np.array_equal(batch.images, expected[np.searchsorted(data.photos, batch.source) * 750 + batch.variant])


def test_200_shards_under_a_limit_of_64_files_and_without_heavy_imports(tmp_path):
    resource = pytest.importorskip("resource")
    src = write_crops(tmp_path / "src", [f"{n % 10}/{n}.png" for n in range(200)])
    palmaug.build(src, tmp_path / "set", "originals", input="roi", shard_photos=1, jobs=1)
    script = (
        "import sys, palmaug; print(len({int(k) for b in palmaug.open(sys.argv[1]).batches(16) for k in b.source}),"
        "{'numba', 'cv2', 'torch'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "set"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert output.split() == [b"200", b"set()"]


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ({}, "575b46ab2c8e987b"),
        ({"seed": 5, "epoch": 2, "rank": 1, "world_size": 3, "start": 4}, "a5ad995f612bb1c1"),
        ({"shuffle": False, "rank": 2, "world_size": 4, "drop_last": True}, "4a28aa40cc0c8d27"),
        ({"weights": {"grainy": 2.5, "upright": 0, "original": 30}, "epoch": 1}, "8ba512e2610029d5"),
    ],
)
def test_the_order_is_that_of_the_first_release(options, digest):
    batches = palmaug.open(Path(__file__).parents[1] / "fixtures/format-1/robust").batches(97, **options)
    order = [(batch.source.tolist(), batch.variant.tolist()) for batch in batches]
    assert hashlib.sha256(str(order).encode()).hexdigest().startswith(digest)


@pytest.mark.parametrize("options", [{"part": "test"}, {"recipe": "robust", "where": {"gain": (0.7, 0.72)}}])
def test_indices_slices_and_masks_pick_as_in_an_array(shards, options):
    data = palmaug.open(shards, families=None if "where" in options else ["salt_pepper"], **options)
    images, labels = data.take(range(len(data)))
    assert np.array_equal(data.targets, labels)
    for chosen in (slice(3, 9), slice(None, None, -7), slice(5, 5), labels == 2, (labels > 2).tolist(), [4, -1], []):
        assert np.array_equal(data[chosen].images, images[chosen])
        assert np.array_equal(data.index(chosen)[0], labels[chosen])
    for index in (0, np.int32(17), -1):
        assert np.array_equal(data[index][0], images[index])
        assert data[index][1] == labels[index]
    for wrong in ([True, False], [0.5], [[0]], [len(data)], -len(data) - 1, "a"):
        with pytest.raises(IndexError):
            data[wrong]


def test_labels_without_gaps(shards, tmp_path):
    data = palmaug.open(shards, palms=np.array([False, True, False, True]), families=["original"], relabel=True)
    assert (data.classes, data.targets.tolist()) == (["palm-002", "palm-004"], [0] * 8 + [1] * 8)
    assert [data.classes[label] for label in data[:].labels] == [data.sources[k].palm for k in data[:].source]

    src = write_crops(tmp_path / "src", ["a/0.png", *(f"{palm}/{n}.png" for palm in "bcd" for n in range(4))])
    palmaug.build(src, tmp_path / "set", "originals", input="roi", jobs=1)
    train, test = (palmaug.open(tmp_path / "set", part=part, relabel=True) for part in ("train", "test"))
    assert train.classes == test.classes == list("abcd")  # though `a` is not tested
    palmaug.split(tmp_path / "set", "palm", "open", train=2, val=0, test=2, first=True)
    unseen = palmaug.open(tmp_path / "set", "open", "test", relabel=True)
    assert (unseen.classes, unseen.targets.tolist()) == (["c", "d"], [0] * 4 + [1] * 4)


def test_fresh_draws_follow_seed_and_epoch_alone(shards, lazy):
    def drawn(folder, size=40, **options):
        batches = palmaug.open(folder, part="val", families=["original", "gaussian"]).batches(size, **options)
        return {pair: image.tobytes() for b in batches for pair, image in zip(pairs([b]), b.images, strict=True)}

    first = drawn(shards, fresh=True)
    assert first == drawn(lazy, 7, fresh=True, shuffle=False)
    assert drawn(shards, fresh=True, rank=1, world_size=2).items() < first.items()
    for other in (drawn(shards), drawn(shards, fresh=True, epoch=1), drawn(shards, fresh=True, seed=1)):
        assert {variant for (_, variant), _ in first.items() & other.items()} == {0}


def test_parameters_tell_the_fresh_draws(shards):
    chain = {"family": "chain", "draws": 5, "steps": [{"family": "lighting", "gain": {"from": 0.2, "to": 0.9}}]}
    data = palmaug.open(shards, palms=[0], families=["chain"], recipe=recipes.parse({"variants": [chain]}))
    batch = next(data.batches(40, shuffle=False, fresh=True))
    originals = palmaug.open(shards, palms=[0], families=["original"])[:].images.repeat(5, 0)
    assert np.allclose(batch.images.mean((1, 2)) / originals.mean((1, 2)), data.parameters(batch)["gain"], atol=0.01)
    with pytest.raises(PalmaugError, match="fresh draws of gain"):
        data.reopened(where={"gain": (0.2, 0.5)}).batches(8, fresh=True)


def test_threads_change_no_byte_and_end_with_the_pass(lazy):
    data, before = palmaug.open(lazy, part="val"), threading.active_count()
    for threads in (1, 3):
        batches = list(data.batches(70, shuffle=False, threads=threads))
        assert [len(batch.labels) for batch in batches] == [70] * 42 + [60]
        assert np.array_equal(np.concatenate([batch.images for batch in batches]), data[:].images)
    assert len(list(itertools.islice(data.batches(100, threads=3), 4))) == 4
    assert threading.active_count() == before


def test_a_notebook_shows_a_batch_as_a_picture(shards):
    batch = palmaug.open(shards)[::200]
    sheet = np.asarray(Image.open(io.BytesIO(batch._repr_png_())).convert("L"))
    assert sheet.shape == (530, 530)
    assert np.array_equal(sheet[68:132, 134:198], batch.images[10])
    assert palmaug.open(shards)[:0]._repr_png_()
