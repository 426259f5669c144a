"""Taking a photo's path apart."""

import re
from collections.abc import Iterable, Sequence

from palmaug.sources.words import field_of, part_of

ROBOFLOW = re.compile(r"(?:_(?:jpe?g|png|bmp|tiff?|webp|heic))?\.rf\.[0-9a-z]{6,}$", re.IGNORECASE)

Folders = tuple[str, ...]


def folders_of(path: str) -> Folders:
    return tuple(path.split("/")[:-1])


def stem_of(path: str) -> str:
    """The file's name without its suffix, and without what Roboflow adds to the name of each copy."""
    return ROBOFLOW.sub("", path.rpartition("/")[2].rpartition(".")[0])


def is_roboflow_copy(path: str) -> bool:
    return bool(ROBOFLOW.search(path.rpartition(".")[0]))


def shared_depth(folders: Iterable[Folders]) -> int:
    """How many of the outer folders are the same for all. These only wrap the photos, and tell nothing."""
    levels = [set(names) for names in zip(*set(folders), strict=False)]
    return next((depth for depth, names in enumerate(levels) if len(names) > 1), len(levels))


def told_by(folders: Sequence[str]) -> dict[str, str]:
    """The hand, part, session and band that folders tell by known words. The innermost of a kind wins."""
    return {field: name for name in folders if (field := field_of(name))}


def held_out_gallery(folders: Iterable[Folders]) -> set[str]:
    """A gallery is what a model learns from, unless a `train` folder stands beside it: then it belongs to the test."""
    names = {name for each in folders for name in each if part_of(name) == "train"}
    galleries = {name for name in names if not name.lower().startswith("train")}
    return galleries if names - galleries else set()
