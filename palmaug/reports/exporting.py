"""Image files with train.txt and test.txt, as CompNet, CCNet and their kin read them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from palmaug.data.dataset import Dataset
from palmaug.errors import counted
from palmaug.progress import Progress, silent
from palmaug.sources.survey import by_palm
from palmaug.splits.protocols import PARTS
from palmaug.splits.split_files import DEFAULT
from palmaug.system.files import StrPath, check_space, new_folder

EXPECTED_SIZE = 128  # pixels
FILE_EXTRA_BYTES = 4096  # a BMP's header and palette, and the rest of its last block
BATCH = 256


@dataclass(frozen=True)
class Exported:
    images: dict[str, int]  # in each part
    notes: list[str]  # what would trip up the code that reads the files


def export(
    set: StrPath,
    out: StrPath,
    split: StrPath = DEFAULT,
    *,
    variants: bool = False,
    families: Iterable[str] | None = None,
    progress: Progress = silent,
) -> Exported:
    """Write each part's ROIs into the new folder `out`; with `variants` all their variants, or those of `families`."""
    folder = Path(out).absolute()
    wanted = list(families) if families else None if variants else ["original"]
    parts = {part: Dataset(set, split, part, families=wanted) for part in PARTS}
    train, total = parts["train"], sum(map(len, parts.values()))
    check_space(folder, total * (train.size**2 + FILE_EXTRA_BYTES), "free some, or export fewer variants")
    samples = {k: n for photos in by_palm(train.manifest.sources).values() for n, k in enumerate(photos, 1)}
    spaced = any(character.isspace() for character in str(folder))

    done, trained = 0, Counter[int]()
    with new_folder(folder) as staging:
        for part, data in parts.items():
            if part == "val" and not len(data):
                continue
            (staging / part).mkdir()
            with (staging / f"{part}.txt").open("w", encoding="utf-8", errors="surrogateescape") as listing:
                for batch in data.batches(BATCH, shuffle=False):
                    for image, label, source, variant in zip(*batch, strict=True):
                        name = f"{part}/{label + 1:04}_{samples[source]:04}{f'_{variant:04}' if variant else ''}.bmp"
                        Image.fromarray(image).save(staging / name)
                        listing.write(f"{name if spaced else folder / name} {label}\n")
                        trained[label] += part == "train"
                    done += len(batch.labels)
                    progress("exporting", done, total)

    notes = [train.split.caveat] if train.split and train.split.caveat else []
    if train.size != EXPECTED_SIZE:
        notes.append(
            f"the images are {train.size}×{train.size}, and CompNet and CCNet expect 128×128; build with --size 128"
        )
    if single := list(trained.values()).count(1):
        notes.append(f"{counted(single, 'palm')} with one training image, on which CCNet and SF2Net never return")
    if spaced:
        notes.append(f"a space would break the lists, so their paths are relative: run the training in {folder}")
    return Exported({part: len(data) for part, data in parts.items()}, notes)
