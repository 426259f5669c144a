import os
import shutil
import subprocess
import sys

from palmaug.system import jit

HELPER = "from package.system.jit import inlined\n@inlined\ndef amount():\n    return {}\n"
KERNEL = """
from package.helper import amount
from package.system.jit import kernel
@kernel
def add(x):
    return x + amount()
"""


def test_the_cache_follows_every_source_and_survives_damage(tmp_path):
    package, cache = tmp_path / "package", tmp_path / "cache"
    (package / "system").mkdir(parents=True)
    shutil.copy(jit.__file__, package / "system")
    (package / "kernels.py").write_text(KERNEL)

    def run():
        """The kernel's answer, and whether it came from the cache."""
        script = "from package.kernels import add; print(add(100), len(add.stats.cache_hits))"
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment).split()

    (package / "helper.py").write_text(HELPER.format(1))
    assert run() == [b"101", b"0"]
    (package / "helper.py").write_text(HELPER.format(2))
    assert run() == [b"102", b"0"]
    for pattern, damage in (("*.nbi", b""), ("*.nbc", b"\0" * 99)):
        (file,) = cache.rglob(pattern)
        file.write_bytes(damage)
        assert run() == [b"102", b"0"]
    assert run() == [b"102", b"1"]
