import shutil

import pytest
from helpers import flip, snapshot

import palmaug
from palmaug import PalmaugError

BAD, OTHER = "shard-00001.h5", "shard-00002.h5"
DAMAGES = {
    "missing": lambda path, shard: path.unlink(),
    "cut": lambda path, shard: path.write_bytes(path.read_bytes()[:-1]),
    "swapped": lambda path, shard: shutil.copy(path.with_name(OTHER), path),
    "head": lambda path, shard: flip(path, 100),
    "pixel": lambda path, shard: flip(path, shard.offset + 5000),
    "last byte": lambda path, shard: flip(path, shard.bytes - 1),
}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("damage", DAMAGES)
def test_verify_names_the_bad_shard_and_a_build_remakes_it_alone(photos, tmp_path, damage, lazy):
    options = {"max_per_palm": 2, "shard_photos": 2, "lazy": lazy, "jobs": 1}
    manifest = palmaug.build(photos, tmp_path, **options)
    before = snapshot(tmp_path)
    DAMAGES[damage](tmp_path / BAD, manifest.shards[1])
    with pytest.raises(PalmaugError, match=BAD) as caught:
        palmaug.verify(tmp_path)
    assert str(caught.value).count("shard-0") == 1
    if damage in ("missing", "cut", "swapped"):
        with pytest.raises(PalmaugError, match=BAD):
            palmaug.open(tmp_path)
    (tmp_path / BAD).unlink(missing_ok=True)
    palmaug.build(photos, tmp_path, **options)
    assert palmaug.verify(tmp_path) == manifest
    assert snapshot(tmp_path) | {tmp_path / BAD: before[tmp_path / BAD]} == before
