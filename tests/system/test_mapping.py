import gc
import subprocess
import sys

import numpy as np
import pytest

from palmaug.system.mapping import Records

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    for k in range(40):
        (tmp_path / f"{k:02}").write_bytes(rng.bytes(rng.integers(200, 20_000)))
    return sorted(tmp_path.iterdir())


def limited(limit, amount, script, *arguments):
    head = "import pathlib, resource, sys; from palmaug.system.mapping import Records\n"
    head += (
        f"resource.setrlimit(resource.{limit}, ({amount}, {amount}))\nfiles = list(map(pathlib.Path, sys.argv[1:]))\n"
    )
    return subprocess.run([sys.executable, "-c", head + script, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("shape", [(1,), (7, 7), (8, 8, 3)])
def test_records_are_the_files_bytes(files, shape):
    records, length = Records(files, shape), int(np.prod(shape))
    wanted = [(k, at) for k, file in enumerate(files) for at in (0, 3, file.stat().st_size - length)]
    places = np.array([records.starts[k] + at for k, at in wanted])
    expected = [np.fromfile(files[k], np.uint8, length, offset=at).reshape(shape) for k, at in wanted]
    gathered, last = records.gather(places), records.one(places[-1])
    assert records.gather(places[:0]).shape == (0, *shape)
    del records
    gc.collect()
    np.testing.assert_array_equal(gathered, expected)
    np.testing.assert_array_equal(last, expected[-1])
    assert gathered.flags.writeable and last.flags.writeable


@posix
def test_a_replaced_file_is_mapped_anew(files):
    old = Records(files, (4,))
    files[1].unlink()
    files[1].write_bytes(b"\1\2\3\4")
    new = Records(files, (4,))
    assert new.one(new.starts[1]).tolist() == [1, 2, 3, 4] != old.one(old.starts[1]).tolist()


@posix
def test_more_files_than_may_be_open(files):
    result = limited("RLIMIT_NOFILE", 16, "r = Records(files, (1,)); print(r.gather(r.starts).sum())", *files)
    assert int(result.stdout) == sum(file.read_bytes()[0] for file in files)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_address_space_is_taken_once_and_its_lack_is_explained(tmp_path):
    for name in "ab":
        with (tmp_path / name).open("wb") as file:
            file.truncate(20 << 30)
    script = "kept = [Records(files[:1], (k,)) for k in (1, 2, 3)]; print('shared'); Records(files[1:], (1,))"
    result = limited("RLIMIT_AS", 32 << 30, script, tmp_path / "a", tmp_path / "b")
    assert result.stdout == "shared\n"
    assert "needs 21.5 GB of address space" in result.stderr
