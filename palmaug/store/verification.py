"""Checking shards against their manifest: at a glance when a set is opened, and byte by byte on request."""

import os
from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.progress import Progress, silent
from palmaug.recipe.variants import photo_key
from palmaug.store.manifest import Manifest, Shard, digest, read_manifest
from palmaug.system.files import StrPath

REMEDY = "delete the shards named and run the same build or rebuild command again, which remakes only those"


def glance(folder: Path, shard: Shard) -> str | None:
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


def verify(set: StrPath, *, progress: Progress = silent) -> Manifest:
    """Check every byte of every shard against the manifest, and raise `PalmaugError` naming each bad shard."""
    from joblib import Parallel, delayed

    folder, manifest = Path(set), read_manifest(set)
    members, faults = manifest.members(), []
    checks = (delayed(_fault)(folder, manifest, shard, members[shard.file]) for shard in manifest.shards)
    results = Parallel(-1, backend="threading", return_as="generator")(checks)
    for done, (shard, fault) in enumerate(zip(manifest.shards, results, strict=True), 1):
        if fault:
            faults.append(f"{folder / shard.file} {fault}")
        progress("verifying", done, len(manifest.shards))
    if faults:
        raise PalmaugError("\n".join([*faults, REMEDY]))
    return manifest


def _fault(folder: Path, manifest: Manifest, shard: Shard, members: list[int]) -> str | None:
    if fault := glance(folder, shard):
        return fault
    recipe, size = manifest.recipe, manifest.recipe.roi.size
    if frame_digest(folder / shard.file, shard.offset, shard.images * size**2) != shard.frame_digest:
        return "is damaged outside its pixels"
    images = np.empty((recipe.count, size, size), np.uint8)
    with (folder / shard.file).open("rb") as file:
        file.seek(shard.offset)
        for source in (manifest.sources[index] for index in members if manifest.sources[index].ok):
            file.readinto(images[: manifest.stored_per_photo].data)
            if manifest.lazy:
                from palmaug.augment.render import render_photo

                render_photo(recipe, images[0].copy(), photo_key(manifest.seed, str(source.sha256)), images)
            if digest(images[0]) != source.roi_digest or digest(images) != source.digest:
                return f"has damaged images of {source.path}"
    return None
