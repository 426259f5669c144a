"""The cheap checks of a shard against its manifest."""

import os
from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.store.manifest import Manifest, Shard, digest

REMEDY = "delete the shards named and run the same build or rebuild command again, which remakes only those"


def quick_check(folder: Path, shard: Shard) -> str | None:
    """What is wrong with a shard as far as its size and first bytes tell: it is missing, cut or another one."""
    path = folder / shard.file
    if not path.is_file():
        return "is missing"
    if (size := path.stat().st_size) != shard.bytes:
        return f"has {size:,} bytes, not {shard.bytes:,}"
    with path.open("rb", buffering=0) as file:
        return None if shard.digest.encode() in file.read(shard.offset) else "is another shard, or its head is damaged"


def frame_digest(path: Path, offset: int, pixel_bytes: int) -> str:
    with path.open("rb") as file:
        head = file.read(offset)
        file.seek(pixel_bytes, os.SEEK_CUR)
        return digest(head + file.read())


def check_shards(folder: Path, manifest: Manifest) -> None:
    for shard in manifest.shards:
        if fault := quick_check(folder, shard):
            raise PalmaugError(f"{folder / shard.file} {fault}; {REMEDY}")
