"""The lists that `palmaug roi` and `export` leave beside their pictures, read back."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Raw, Struct

from palmaug.sources.labels.identity import Labelling, first_clash
from palmaug.sources.labels.vocabulary import part_of, told_by
from palmaug.sources.source import Identity, Source
from palmaug.system.files import read_json

ROIS, EXPORT = "rois.json", "export.json"
VARIANT = re.compile(r"(?<=[0-9]{4}_[0-9]{4})_[0-9]{4,}(?=\.\w+$)")  # in the name of an exported variant
KEPT = ("palm", "subject", "hand", "session", "capture", "band", "device", "part", "seen_hand", "synthetic")
GENERATED = "generated: it would pass for a real palm; a recipe's [synthetic] makes such palms anew"


class _Rois(Struct):
    crops: dict[str, str]  # by the photo's path
    sources: list[Source]


class _Export(Struct):
    files: dict[str, Source]


def by_side_files(lists: Mapping[str, Path], paths: Sequence[str]) -> Labelling | None:
    """The identities that the lists give, if they tell the palms of most of the photos."""
    identities: dict[str, Source] = {}
    homes = set()
    for name, file in lists.items():
        folder = name.removesuffix(file.name)
        listed = _read_list(file, folder, [path for path in paths if path.startswith(folder)])
        part = part_of(told_by(folder.split("/")).get("part", "")) if len(lists) > 1 else None
        identities |= {path: each.having(part=each.part or part) for path, each in listed.items()}
        homes |= {(each.palm, folder) for each in listed.values() if not part}
    # Two lists may use one name for two palms; then the folders' names must tell.
    if 2 * len(identities) <= len(paths) or first_clash(homes):
        return None
    name = next(iter(lists.values())).name
    reason = f"no palm: {name} does not list it; pass --layout folders to go by the folders"
    left_out = {path: reason for path in paths if path not in identities}
    left_out |= {path: GENERATED for path, each in identities.items() if each.synthetic}
    real: dict[str, Identity] = {path: each for path, each in identities.items() if not each.synthetic}
    return Labelling(name, real, left_out, states_palms=True, states_captures=True)


def _read_list(file: Path, folder: str, paths: Sequence[str]) -> dict[str, Source]:
    """A source for each of the `paths` that the list knows. Pictures made from one photo are copies of the first."""
    photos, found = photos_listed_in(file), {}
    first: dict[str, str] = {}
    for path in paths:
        name = path.removeprefix(folder)
        if (photo := photos.get(name) or photos.get(VARIANT.sub("", name))) and photo.palm:
            original = first.setdefault(photo.copy_of or photo.path, path)
            found[path] = Source(
                path=path,
                copy_of=None if original == path else original,
                cut_from=photo.cut_from or photo.sha256,
                **{field: getattr(photo, field) for field in KEPT},
            )
    return found


def photos_listed_in(file: Path) -> dict[str, Source]:
    """The photo from which each picture was made. A file of this name that some other program wrote lists none."""
    what = "the list of pictures"
    outline: object = read_json(file, dict[str, Raw] | list[Raw], what)  # type: ignore[arg-type]
    if not isinstance(outline, dict) or not outline.keys() & {"files", "crops"}:
        return {}
    if file.name == EXPORT:
        return read_json(file, _Export, what).files
    rois = read_json(file, _Rois, what)
    return {rois.crops[source.path]: source for source in rois.sources if source.path in rois.crops}
