"""Reading a manifest or a plan, which may come from a stranger or from another release."""

from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from palmaug.errors import PalmaugError
from palmaug.recipe.variants import table
from palmaug.sources.source import Source
from palmaug.store.manifest import FORMAT, KERNELS, MANIFEST, PLAN, Manifest, Plan, fingerprint, palms_of
from palmaug.system.files import StrPath, read_json


class _Version(Struct):
    format: int


P = TypeVar("P", bound=Plan)


def check_format(path: Path, what: str) -> None:
    if not 1 <= (version := read_json(path, _Version, what).format) <= FORMAT:
        raise PalmaugError(f"{what} {path} has format {version}, and this palmaug reads 1 to {FORMAT}; upgrade palmaug")


def read_plan(path: Path, kind: type[P]) -> P:
    what = kind.__name__.lower()
    check_format(path, what)
    plan = read_json(path, kind, what)
    if plan.kernels != KERNELS:
        raise PalmaugError(f"{what} {path} needs kernels {plan.kernels}, and this palmaug has {KERNELS}; upgrade it")
    if isinstance(plan, Manifest) and (fault := _fault(plan)):
        raise PalmaugError(f"{what} {path} is damaged or was edited: {fault}")
    return plan


def read_manifest(set: StrPath) -> Manifest:
    """The manifest of the set in this folder."""
    folder = Path(set)
    if (folder / MANIFEST).exists():
        return read_plan(folder / MANIFEST, Manifest)
    if (folder / PLAN).exists():
        raise PalmaugError(f"the set {folder} is unfinished; run the command that began it again")
    raise PalmaugError(f"{folder} is not a set: {f'it has no {MANIFEST}' if folder.is_dir() else 'no such folder'}")


def _fault(manifest: Manifest) -> str | None:
    """What contradicts the rest, if anything."""
    used = [source for source in manifest.sources if source.ok]
    labels: dict[str | None, int] = {palm: label for label, palm in enumerate(manifest.palms)}
    for source in manifest.sources:
        if source.path.startswith("/") or ".." in source.path.split("/"):
            return f"the path {source.path!r} leads outside the source folder"
        if source.status != "skipped" and not (_complete(source, manifest) and source.label == labels.get(source.palm)):
            return f"the entry of {source.path!r} is incomplete or has the wrong label"
    if not used or manifest.palms != palms_of(manifest.sources):
        return "its palms are not those of its photos"
    if manifest.fingerprint != fingerprint(used):
        return "its fingerprint is not that of its photos"
    if list(manifest.variants) != table(manifest.recipe.variants):
        return "its variant table is not that of its recipe"
    return _shards_fault(manifest)


def _shards_fault(manifest: Manifest) -> str | None:
    numbers = [source.shard for source in manifest.sources if source.shard is not None]
    photos = {
        file: [manifest.sources[k] for k in ks if manifest.sources[k].ok] for file, ks in manifest.members().items()
    }
    stored, pixels = manifest.stored_per_photo, manifest.recipe.roi.image_bytes
    expected = [(file, len(own) * stored, fingerprint(own)) for file, own in photos.items() if own]
    if numbers != sorted(numbers) or expected != [(each.file, each.images, each.digest) for each in manifest.shards]:
        return "its shards are not those of its photos"
    if any(source.synthetic and not source.ok for source in manifest.sources):
        return "it leaves out a generated palm"
    generated = [source.synthetic for source in manifest.sources]
    if generated != sorted(generated) or any(own and own[0].synthetic != own[-1].synthetic for own in photos.values()):
        return "its generated palms do not follow its photos, in shards of their own"
    for shard in manifest.shards:
        own = photos[shard.file]
        surroundings = 0 if own[0].synthetic else len(own) * manifest.surroundings_bytes
        if max(shard.offset + shard.images * pixels, (shard.surroundings_offset or 0) + surroundings) > shard.bytes:
            return "a shard is too small for its images"
        if bool(surroundings) != bool(shard.surroundings_offset):
            return "its margin does not fit its shards"
    return None


def _complete(source: Source, manifest: Manifest) -> bool:
    origin = source.synthetic or source.geometry
    content = source.digest if manifest.format == 1 else source.sample_digest
    return bool(origin and content) and None not in (source.palm, source.sha256, source.shard, source.roi_digest)
