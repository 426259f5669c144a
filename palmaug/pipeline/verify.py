"""`verify`: every byte of a set's shards, and each of its splits, against its manifest."""

from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.progress import Progress, silent
from palmaug.recipe.variants import photo_key
from palmaug.sources.source import Source
from palmaug.splits.overlap import overlap
from palmaug.splits.split_files import DEFAULT, read_split, split_names, split_path
from palmaug.store.manifest import Manifest, Shard, digest, read_manifest
from palmaug.store.shard_checks import REMEDY, frame_digest, quick_check
from palmaug.system.files import StrPath

SPLIT_REMEDY = (
    "delete the splits named and make them again; the same build or rebuild command writes a missing `default`"
)


def verify(set: StrPath, *, progress: Progress = silent) -> Manifest:
    """Check every byte of a set against its manifest, and read each of its splits.

    For a lazy set it also makes a sample of each photo's variants, to see that this machine gives the same bytes.

    Parameters
    ----------
    set : path
        The set's folder.
    progress : callable, optional
        Called with a stage's name, the units done and the units in all.

    Returns
    -------
    Manifest
        The set's manifest. Any fault raises `PalmaugError` instead, which names each bad shard.

    Examples
    --------
    >>> palmaug.verify("shards")
    <palmaug Manifest: 32 photos of 4 palms, recipe paper>
    """
    folder, manifest = Path(set), read_manifest(set)
    if faults := _shard_faults(folder, manifest, progress) or split_faults(folder, manifest):
        raise PalmaugError("\n".join(faults))
    return manifest


def _shard_faults(folder: Path, manifest: Manifest, progress: Progress) -> list[str]:
    """A line for each bad shard, and then the remedy."""
    from joblib import Parallel, delayed

    members, faults = manifest.members(), []
    checks = (delayed(_fault)(folder, manifest, shard, members[shard.file]) for shard in manifest.shards)
    results = Parallel(-1, backend="threading", return_as="generator")(checks)
    for done, (shard, fault) in enumerate(zip(manifest.shards, results, strict=True), 1):
        if fault:
            faults.append(f"{folder / shard.file} {fault}")
        progress("verifying", done, len(manifest.shards))
    return [*faults, REMEDY] if faults else []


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

    if plan.format_1:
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


def split_faults(folder: Path, manifest: Manifest) -> list[str]:
    """A line for each split that is missing, is damaged or breaks its protocol's promise, and then the remedy."""
    names = split_names(folder)
    faults = [] if DEFAULT in names else [f"the split {split_path(folder, DEFAULT)} is missing"]
    for name in names:
        try:
            split = read_split(folder, manifest, name)
        except PalmaugError as error:
            faults.append(str(error))
            continue
        # `paper` leaks by design, and published lists are kept as they are.
        promises = split.protocol != "paper" and (split.protocol != "given" or name == DEFAULT)
        if promises and (caveat := overlap(manifest, split).caveat or overlap(manifest, split, "val").caveat):
            faults.append(f"the split {split_path(folder, name)} was edited: {caveat}")
    return [*faults, SPLIT_REMEDY] if faults else []
