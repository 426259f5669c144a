"""The Loader under the real Lightning, Accelerate and DDP, and the examples."""

import functools
import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import accelerate
import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import palmaug
from palmaug import PalmaugError
from palmaug.torch import Loader

SCRIPT, EXAMPLES = Path(__file__).with_name("two_ranks.py"), Path(__file__).parents[2] / "examples"
script = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning", "ignore:.*use of fork")


def on_two_ranks(*arguments):
    """What each of two processes printed, which talk over loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    common = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "OMP_NUM_THREADS": "1"}
    common |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    command = [sys.executable, *arguments]
    ranks = [
        subprocess.Popen(command, env=common | {"RANK": rank, "LOCAL_RANK": rank}, stdout=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    try:
        printed = [rank.communicate(timeout=300)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    return printed


@pytest.fixture(scope="module")
def data(shards):
    return script.open_data(shards)


@pytest.fixture(scope="module")
def ranks(shards, tmp_path_factory):
    out = tmp_path_factory.mktemp("ranks")
    on_two_ranks(SCRIPT, shards, out)
    return [json.loads((out / f"{rank}.json").read_text("utf-8")) for rank in range(2)]


def expected(data, epochs, **options):
    batches = ((epoch, batch) for epoch in epochs for batch in data.batches(script.SIZE, epoch=epoch, **options))
    return [[epoch, script.pairs(batch)] for epoch, batch in batches]


@pytest.mark.parametrize("run", ["default", "no sampler", "from a hook", "accelerate"])
def test_each_image_goes_to_one_rank_in_the_order_of_batches(data, ranks, run):
    for epoch in range(2):
        seen = [pair for rank in ranks for number, batch in rank[run] if number == epoch for pair in batch]
        assert sorted(seen) == script.pairs(data[:])
    for rank, seen in enumerate(ranks):
        assert seen[run] == expected(data, range(2), rank=rank, world_size=2)


@pytest.mark.parametrize(
    ("run", "epochs"), [("resumed", [1, 2]), ("accelerate resumed", [1, 2]), ("accelerate skipped", [1])]
)
def test_ranks_resume_within_an_epoch(data, ranks, run, epochs):
    for rank, seen in enumerate(ranks):
        assert seen[run] == expected(data, epochs, rank=rank, world_size=2)[2:]


def test_evaluation_over_ranks_sees_each_image_once(data, ranks):
    every = script.pairs(data[:])
    assert sorted(ranks[0]["validated"] + ranks[1]["validated"]) == sorted(2 * every)  # after each of two epochs
    assert ranks[0]["gathered"] == ranks[1]["gathered"] == every
    assert sorted(ranks[0]["predicted indices"] + ranks[1]["predicted indices"]) == list(range(len(data)))
    for rank in ranks:
        assert [pair for batch in rank["predicted"] for pair in batch] == script.pairs(data[rank["predicted indices"]])


def test_accelerate_keeps_views_and_epochs_and_may_not_split_batches(data, ranks):
    for rank, seen in enumerate(ranks):
        own = Loader(data, script.SIZE, views=2, epochs=2, rank=rank, world_size=2)
        assert seen["accelerate views"] == [[each.sum() for each in batch] for batch in own]
        assert "split_batches" in seen["split batches"]


def test_accelerate_keeps_fresh_batches_per_palm(data, ranks):
    for rank, seen in enumerate(ranks):
        for epoch, sums in enumerate(seen["accelerate fresh"]):
            batches = data.batches(4, epoch=epoch, rank=rank, world_size=2, per_palm=4, fresh=True)
            assert sums == [batch.images.sum() for batch in batches]


@pytest.mark.parametrize(
    ("saving", "options", "done"),
    [
        ({}, {}, 30),
        ({}, {"limit_val_batches": 1}, 30),
        ({"save_on_train_epoch_end": False}, {"limit_val_batches": 1}, 30),
        ({"every_n_train_steps": 30}, {}, 30),
        ({"every_n_train_steps": 23}, {}, 23),
        ({"every_n_train_steps": 21}, {}, 21),
        ({"save_on_train_epoch_end": False}, {"limit_val_batches": 1, "val_check_interval": 4}, 24),
    ],
)
def test_lightning_resumes_wherever_it_saved(data, tmp_path, saving, options, done):
    def fit(checkpoint=None, **more):
        model, loaders = script.Recorder(), (Loader(data, script.SIZE), Loader(data, script.SIZE, shuffle=False))
        script.trainer(**{"limit_val_batches": 0, **options, **more}).fit(model, *loaders, ckpt_path=checkpoint)
        return model.seen

    whole = expected(data, range(5))
    assert fit(max_epochs=3, callbacks=ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **saving)) == whole[:30]
    assert fit(tmp_path / f"step={done}.ckpt", max_epochs=5) == whole[done:]


def test_lightning_resumes_a_checkpoint_of_its_last_step_after_max_steps(data, tmp_path):
    saver, model = ModelCheckpoint(tmp_path, "last", every_n_train_steps=13), script.Recorder()
    script.trainer(max_steps=13, limit_val_batches=0, callbacks=saver).fit(model, Loader(data, script.SIZE))
    script.trainer(limit_val_batches=0).fit(model, Loader(data, script.SIZE), ckpt_path=tmp_path / "last.ckpt")
    assert model.seen == expected(data, range(2))


def test_fabric_counts_on_from_an_epoch_that_the_user_names(data):
    loader, seen = Loader(data, script.SIZE), []
    wrapped = lightning.Fabric(accelerator="cpu").setup_dataloaders(loader)
    for epoch, named in (4, True), (5, False), (9, True), (9, True), (10, False):
        if named:
            loader.set_epoch(epoch)
        seen += [[epoch, script.pairs(batch)] for batch in wrapped]
    assert seen == expected(data, [4, 5, 9, 9, 10])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_keras_trains_on_batches(data, monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    import keras

    model = keras.Sequential([keras.Input((64, 64, 1)), keras.layers.Flatten(), keras.layers.Dense(4)])
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(data.batches(script.SIZE), epochs=2, steps_per_epoch=5, shuffle=False, verbose=0)
    assert model.optimizer.iterations.numpy() == 10
    predicted = model.predict(data.batches(script.SIZE, shuffle=False), verbose=0)
    assert predicted == pytest.approx(model.predict(data[:].images[..., None], verbose=0), rel=1e-4)


def test_lightning_predicts_and_overfits_in_one_process(data):
    loader = Loader(data, script.SIZE, shuffle=False, drop_last=True, transform=lambda image: image / 255)
    predicted = script.trainer(precision="64-true").predict(script.Recorder(), loader)
    assert [pair for batch in predicted for pair in batch] == script.pairs(data[:])
    model = script.Recorder()
    script.trainer(overfit_batches=1).fit(model, Loader(data, script.SIZE), Loader(data, script.SIZE))
    assert model.seen == [[epoch, script.pairs(data[: script.SIZE])] for epoch in range(2)]


def test_accelerate_in_one_process(data):
    loader = Loader(data, script.SIZE, num_workers=1)
    prepared = accelerate.Accelerator(cpu=True).prepare(loader)
    assert len(prepared) == 10
    assert [[epoch, script.pairs(batch)] for epoch in range(2) for batch in prepared] == expected(data, range(2))
    with pytest.raises(PalmaugError, match="set_epoch"):
        loader.state_dict()


def test_the_plain_example_under_ddp_learns_and_tests_each_image_once(shards):
    (line,) = {printed.splitlines()[-1] for printed in on_two_ranks(EXAMPLES / "train.py", shards)}
    right, _, total, *_ = line.split()
    assert int(total) == 6000
    assert int(right) > 3000  # chance is 1,500


def test_the_lightning_example_resumes_and_evaluates(shards, tmp_path, capsys, caplog, monkeypatch):
    opened = functools.partial(palmaug.open, where={"degrees": (-5, 5)})  # few images, to be quick
    monkeypatch.setattr(palmaug, "open", opened)
    main = runpy.run_path(str(EXAMPLES / "train_lightning.py"))["main"]
    for epochs in (1, 3):
        main(shards, tmp_path, epochs)
    assert torch.load(tmp_path / "last.ckpt")["global_step"] == 3 * 25
    assert caplog.text.count("Restored all states") == 1
    assert capsys.readouterr().out.count("4 palms, rank-1") == 2
