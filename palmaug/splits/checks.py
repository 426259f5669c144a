"""Checking a set's split files."""

from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.splits.overlap import overlap
from palmaug.splits.split_files import DEFAULT, read_split, split_names, split_path
from palmaug.store.manifest import Manifest

REMEDY = "delete the splits named and make them again; the same build or rebuild command writes a missing `default`"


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
    return [*faults, REMEDY] if faults else []
