"""Checking every byte of a set against its manifest."""

from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.progress import Progress, silent
from palmaug.recipe.variants import photo_key
from palmaug.sources.source import Source
from palmaug.store.manifest import Manifest, Shard, digest
from palmaug.store.reading import read_manifest
from palmaug.store.shard_checks import REMEDY, frame_digest, quick_check
from palmaug.system.files import StrPath


def verify_shards(set: StrPath, progress: Progress = silent) -> Manifest:
    """The set's manifest, or an error that names each bad shard."""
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
    if fault := quick_check(folder, shard):
        return fault
    path, recipe = folder / shard.file, manifest.recipe
    if frame_digest(path, shard.offset, shard.images * recipe.roi.image_bytes) != shard.frame_digest:
        return "is damaged outside its images"
    sources = [manifest.sources[index] for index in members if manifest.sources[index].ok]
    images = np.empty((manifest.stored_per_photo, *recipe.roi.shape), np.uint8)
    rois = np.empty((len(sources), *recipe.roi.shape), np.uint8)
    with path.open("rb") as file:
        file.seek(shard.offset)
        for source, roi in zip(sources, rois, strict=True):
            file.readinto(images.data)
            roi[:] = images[0]
            if digest(roi) != source.roi_digest or not (manifest.lazy or digest(images) == source.digest):
                return f"has damaged images of {source.path}"
    if manifest.lazy and (source_path := _made_differently(path, manifest, shard, sources, rois)):
        return f"gives other variants of {source_path} than the manifest describes"
    return None


def _made_differently(path: Path, plan: Manifest, shard: Shard, sources: list[Source], rois: np.ndarray) -> str | None:
    """A photo of a lazy shard whose variants come out otherwise on this machine, if there is one."""
    from palmaug.augment.render import render_photo
    from palmaug.store.sample_digests import sample_digests

    if plan.format == 1:
        images = np.empty((plan.recipe.count, *plan.recipe.roi.shape), np.uint8)
        for source, roi in zip(sources, rois, strict=True):
            render_photo(plan.recipe, roi, photo_key(plan.seed, str(source.sha256)), images)
            if digest(images) != source.digest:
                return source.path
        return None
    pictures = rois
    if shard.surroundings_offset:
        pixels = np.fromfile(path, np.uint8, len(sources) * plan.surroundings_bytes, offset=shard.surroundings_offset)
        pictures = pixels.reshape(-1, *plan.recipe.roi.shape_with(plan.margin))
    pairs = zip(sources, sample_digests(plan, sources, pictures), strict=True)
    return next((source.path for source, made in pairs if made != source.sample_digest), None)
