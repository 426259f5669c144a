import numpy as np
import pytest

import palmaug
from palmaug import PalmaugError
from palmaug.recipe.recipes import parse

RECIPE = {"roi": {"size": 32}, "variants": [{"family": "gaussian", "sigma_levels": [3, 6]}]}


def originals(folder):
    data = palmaug.open(folder, families=["original"])
    return data.take(np.arange(len(data))).images


def test_a_generated_set_is_rebuilt_without_photos_and_grows_at_its_end(tmp_path, cli):
    made = palmaug.synth(3, tmp_path / "three", parse(RECIPE), samples=2, jobs=1)
    assert all(source.synthetic for source in made.sources)
    assert made.fingerprint in cli("rebuild", tmp_path / "three", "--out", tmp_path / "again", "--stored").stdout
    palmaug.synth(5, tmp_path / "five", parse(RECIPE), samples=2, jobs=1)
    palmaug.synth(3, tmp_path / "other", parse(RECIPE), samples=2, seed=1, jobs=1)
    assert np.array_equal(originals(tmp_path / "five")[:6], originals(tmp_path / "again"))
    assert (originals(tmp_path / "other") != originals(tmp_path / "three")).any(axis=(1, 2)).all()


def test_generated_palms_only_train_and_move_no_real_photo(photos, shards, tmp_path):
    palmaug.build(photos, tmp_path, parse(RECIPE | {"synthetic": {"palms": 5, "samples": 3}}), lazy=True, jobs=1)
    for part, generated in (("train", 15), ("val", 0), ("test", 0)):
        expected = [*palmaug.open(shards, part=part).photos, *range(32, 32 + generated)]
        assert palmaug.open(tmp_path, part=part).photos.tolist() == expected
    assert len(palmaug.open(tmp_path).palms) == 9


@pytest.mark.parametrize(
    ("palms", "samples", "message"), [(0, 2, "palms"), (200_000, 2, "over the limit"), (3, 0, "samples")]
)
def test_impossible_numbers_are_refused_at_once(tmp_path, palms, samples, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.synth(palms, tmp_path / "out", parse(RECIPE), samples=samples)
    assert not (tmp_path / "out").exists()


def test_exported_generated_palms_are_not_read_back_as_real_ones(photos, tmp_path):
    recipe = parse(RECIPE | {"synthetic": {"palms": 3}})
    palmaug.build(photos, tmp_path / "set", recipe, max_per_palm=2, lazy=True, jobs=1)
    palmaug.export(tmp_path / "set", tmp_path / "files")
    again = palmaug.build(tmp_path / "files", tmp_path / "again", "originals", input="roi", jobs=1)
    assert len(again.palms) == 4
    assert [source.reason.split(":")[0] for source in again.sources if not source.ok] == ["generated"] * 6


def test_a_second_writer_is_refused_and_an_interrupted_set_is_finished(tmp_path, cli):
    options = {"palms": 3000, "out": tmp_path / "set", "recipe": "originals", "size": 16, "samples": 1, "jobs": 1}

    def meddle(stage, done, total):
        if done:  # one of the two shards is finished
            command = ("synth", "--palms", 3000, "--out", tmp_path / "set", "--recipe", "originals", "--size", 16)
            assert "another palmaug command is writing" in cli(*command, "--samples", 1, ok=False).stderr
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        palmaug.synth(**options, progress=meddle)
    first = (tmp_path / "set/shard-00000.h5").stat().st_mtime_ns
    assert palmaug.synth(**options) == palmaug.verify(tmp_path / "set")
    assert (tmp_path / "set/shard-00000.h5").stat().st_mtime_ns == first
