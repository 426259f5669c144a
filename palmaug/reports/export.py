"""Image files with train.txt and test.txt, as CompNet, CCNet and their kin read them."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from palmaug.data.dataset import Dataset
from palmaug.errors import counted
from palmaug.progress import Progress, silent
from palmaug.reports.info import set_notes
from palmaug.sources.labels.side_files import EXPORT
from palmaug.sources.source import by_palm
from palmaug.splits.overlap import overlap
from palmaug.splits.parts import PARTS
from palmaug.splits.split_files import DEFAULT
from palmaug.system.files import StrPath, to_json
from palmaug.system.folders import check_space, new_folder
from palmaug.system.guards import check_output

EXPECTED_SIZE = 128  # pixels
FILE_EXTRA_BYTES = 4096  # a BMP's header and palette, and the rest of its last block
BATCH = 256


@dataclass(frozen=True)
class Exported:
    """What `palmaug.export` wrote.

    Attributes
    ----------
    images : dict
        How many files each part has.
    notes : list of str
        What would trip up the code that reads them, or must be said beside its results.
    """

    images: dict[str, int]
    notes: list[str]


def export(
    set: StrPath,
    out: StrPath,
    split: StrPath = DEFAULT,
    *,
    variants: bool = False,
    families: str | Iterable[str] | None = None,
    equal: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write a split as BMP files with train.txt, val.txt and test.txt, for training code that reads such lists.

    `export.json` beside them says which photo each file came from, so that `palmaug.build` can read the folder back.

    Parameters
    ----------
    set : path
        The folder that `palmaug.build` wrote.
    out : path
        A new or empty folder. Its files appear when all are written.
    split : str or path
        A split's name, or its JSON file.
    variants : bool
        Write every variant. By default only the ROIs are written.
    families : str or list of str, optional
        Write the variants of these families alone.
    equal : bool
        Give every palm as many training images as the one with the fewest, by leaving out its last ones.
    progress : callable, optional
        Called with a stage's name, the images done and their total.

    Returns
    -------
    Exported

    Examples
    --------
    >>> palmaug.export("shards", "exported").images
    {'train': 20, 'val': 4, 'test': 8}
    """
    folder = Path(out).absolute()
    wanted = [families] if isinstance(families, str) else list(families if families is not None else ())
    parts = {part: Dataset(set, split, part, families=wanted or (None if variants else ["original"])) for part in PARTS}
    train, manifest = parts["train"], parts["train"].manifest
    chosen = {part: np.arange(len(data)) for part, data in parts.items()}
    if equal:
        chosen["train"] = _equal_counts(train.index(chosen["train"])[0])
    total = sum(map(len, chosen.values()))
    check_output(folder, set=Path(set), photos=manifest.sources)
    needed = total * (manifest.recipe.roi.image_bytes + FILE_EXTRA_BYTES)
    check_space(folder, needed, "free some, or export fewer variants")
    samples = {k: n for photos in by_palm(manifest.whole().sources).values() for n, k in enumerate(photos, 1)}
    spaced = any(character.isspace() for character in str(folder))

    done, origins = 0, {}
    with new_folder(folder) as staging:
        for part in (part for part in PARTS if part != "val" or len(chosen[part])):
            (staging / part).mkdir()
            with (staging / f"{part}.txt").open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
                for image, label, source, variant in _images(parts[part], chosen[part]):
                    stem = f"{part}/{label + 1:04}_{samples[source]:04}"
                    name = f"{stem}_{variant:04}.bmp" if variant else f"{stem}.bmp"
                    (staging / name).write_bytes(_bmp(image))
                    lines.write(f"{name if spaced else folder / name} {label}\n")
                    origins[f"{stem}.bmp"] = manifest.sources[source].having(part=part)
                    done += 1
                    progress("exporting", done, total)
        (staging / EXPORT).write_bytes(to_json({"files": origins}))

    notes = _notes(train, Counter(train.index(chosen["train"])[0].tolist()))
    if spaced:
        notes.append(f"a space would break the lists, so their paths are relative: run the training in {folder}")
    return Exported({part: len(indices) for part, indices in chosen.items()}, notes)


def _equal_counts(labels: np.ndarray) -> np.ndarray:
    """The places of each label's first few images: as many as the rarest label has."""
    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    return np.sort(order[starts[:, None] + np.arange(counts.min(initial=len(labels)))], axis=None)


def _images(data: Dataset, indices: np.ndarray) -> Iterator[tuple[np.ndarray, int, int, int]]:
    for start in range(0, len(indices), BATCH):
        batch = data.take(indices[start : start + BATCH])
        yield from zip(batch.images, batch.labels.tolist(), batch.source.tolist(), batch.variant.tolist(), strict=True)


def _bmp(image: np.ndarray) -> bytes:
    """Pillow, writing to a file itself, does not notice a short write."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "BMP")
    return file.getvalue()


def _notes(train: Dataset, trained: Counter[int]) -> list[str]:
    """`trained` counts each palm's training images."""
    caveat = overlap(train.manifest, train.split).caveat if train.split else None
    notes = [*([caveat] if caveat else []), *set_notes(train.manifest)]
    if train.size != EXPECTED_SIZE:
        notes.append(
            f"the images are {train.size}×{train.size}, and CompNet and CCNet expect 128×128; build with --size 128"
        )
    counts = sorted(trained.values())
    if single := counts.count(1):
        notes.append(f"{counted(single, 'palm')} with one training image, on which CCNet and SF2Net never return")
    if counts and counts[0] != counts[-1]:
        notes.append(
            f"the palms have {counts[0]:,} to {counts[-1]:,} training images, and the test scripts of CompNet, CCNet "
            f"and PPNet insist on equal counts; export with --equal to give each {counts[0]:,}"
        )
    return notes
