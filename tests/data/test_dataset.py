import os
import pickle
import resource
import subprocess
import sys
from collections import Counter

import h5py
import numpy as np
import pytest
from helpers import write_crops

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
    assert sum(path.stat().st_size for path in lazy.glob("*.h5")) < 250_000
    for stored, made in zip(palmaug.open(shards).batches(1000), palmaug.open(lazy).batches(1000), strict=True):
        assert all(np.array_equal(one, other) for one, other in zip(stored, made, strict=True))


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
    monkeypatch.setattr(data, "read", lambda *batch: reads.append(1) or palmaug.Dataset.read(data, *batch))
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


def test_an_evicted_set_reads_the_same(shards):
    expected = next(palmaug.open(shards).batches(256)).images
    for path in shards.glob("*.h5") if hasattr(os, "posix_fadvise") else ():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert np.array_equal(next(palmaug.open(shards).batches(256)).images, expected)


def test_200_shards_under_a_limit_of_64_files_and_without_heavy_imports(tmp_path):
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
