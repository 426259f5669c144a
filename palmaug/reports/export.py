"""A split as image files: with the lists that CompNet and CCNet read, or in a folder a palm with a data card."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, counted, unknown
from palmaug.progress import Progress, silent
from palmaug.reports.data_card import CARD, METADATA, data_card, holds_biometrics, write_metadata
from palmaug.reports.info import absent_note
from palmaug.sources.labels.side_files import EXPORT
from palmaug.sources.paths import file_names
from palmaug.sources.photos.encode import encode
from palmaug.sources.source import Source, by_palm
from palmaug.splits.overlap import overlap
from palmaug.splits.parts import PARTS
from palmaug.splits.split_files import DEFAULT
from palmaug.system.files import StrPath, to_json
from palmaug.system.folders import check_space, new_folder
from palmaug.system.guards import check_output

SUFFIXES = {"lists": "bmp", "folders": "png"}  # by format
EXPECTED_SIZE = 128  # pixels
FILE_EXTRA_BYTES = 4096  # a picture's header and palette, and the rest of its last block
BATCH = 256
HARMLESS_SHARE = 0.9  # `--equal` is advised only if it keeps so many of the real training images


@dataclass(frozen=True)
class Exported:
    """What `palmaug.export` wrote.

    Attributes
    ----------
    images, classes : dict
        How many files each part has, and of how many palms. The labels of `train` run from 0 without gaps, and
        palms that only the other parts have follow on.
    notes : list of str
        What would trip up the code that reads them, or must be said beside its results.
    """

    images: dict[str, int]
    classes: dict[str, int]
    notes: list[str]


class _Part(NamedTuple):
    """The images of one part that are to be written."""

    data: Dataset
    indices: np.ndarray

    def counts(self, synthetic: bool | None = None) -> Counter[str]:
        """Each palm's number of images, in the order of the labels; with `synthetic`, of that kind of palm alone."""
        labels, sources, _ = self.data.index(self.indices)
        found = zip(*np.unique(labels, return_index=True, return_counts=True), strict=True)
        return Counter(
            {
                self.data.classes[label]: int(count)
                for label, first, count in found
                if synthetic in (None, self.data.sources[sources[first]].synthetic)
            }
        )


def export(
    set: StrPath,
    out: StrPath,
    split: StrPath = DEFAULT,
    *,
    format: str = "lists",
    synthetic: bool | Literal["only"] = True,
    variants: bool = False,
    families: str | Iterable[str] | None = None,
    equal: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write a split as image files, for training code that reads files and for dataset hubs.

    `export.json` beside them says which photo each file came from, so that `palmaug.build` can read the folder back.

    Parameters
    ----------
    set : path
        The folder that `palmaug.build` wrote.
    out : path
        A new or empty folder. Its files appear when all are written.
    split : str or path
        A split's name, or its JSON file.
    format : {"lists", "folders"}
        `lists` writes BMP files with train.txt, val.txt and test.txt, as CompNet and CCNet read them. `folders` writes
        PART/PALM/NAME.png with metadata.csv and a data card, for ImageFolder and Hugging Face's `datasets`.
    synthetic : bool or "only"
        Whether to write the generated palms, as for `palmaug.open`.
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
    >>> palmaug.export("shards", "for-a-hub", format="folders").classes
    {'train': 4, 'val': 4, 'test': 4}
    """
    if format not in SUFFIXES:
        raise unknown("format", format, SUFFIXES)
    folder = Path(out).absolute()
    wanted = [families] if isinstance(families, str) else list(families if families is not None else ())
    train = Dataset(set, split, "train", families=wanted or (None if variants else ["original"]), synthetic=synthetic)
    opened = {part: train if part == "train" else train.reopened(part=part) for part in PARTS}
    parts = {part: _Part(data, np.arange(len(data))) for part, data in opened.items()}
    if equal:
        parts["train"] = _with_equal_counts(parts["train"])
    images = {name: len(part.indices) for name, part in parts.items()}
    if not any(images.values()):
        raise PalmaugError(f"nothing to export: the set {set} has no such images")
    check_output(folder, set=Path(set), photos=train.manifest.sources)
    needed = sum(images.values()) * (train.recipe.roi.image_bytes + FILE_EXTRA_BYTES)
    check_space(folder, needed, "free some, or export fewer variants")

    palms = {name: part.counts() for name, part in parts.items()}
    notes = _caveats(train, parts["train"])
    with new_folder(folder) as staging:
        writer = _Writer(staging, format, palms, progress)
        if format == "lists":
            notes += _notes_on_lists(parts["train"], folder)
            for name in (name for name in PARTS if images[name] or name != "val"):
                (staging / name).mkdir()
                _write_list(staging / f"{name}.txt", writer.write(name, parts[name]), folder)
        else:
            for name in (name for name in PARTS if images[name]):
                (staging / name).mkdir()
                write_metadata(staging / name / METADATA, writer.write(name, parts[name]))
            notes += _notes_on_folders(palms)
            (staging / CARD).write_text(data_card(train, palms, notes), "utf-8", "replace")
            if holds_biometrics(train.manifest):
                notes.append("these images come from real people's hands, and may not be passed on")
        (staging / EXPORT).write_bytes(to_json({"files": writer.origins}))
    return Exported(images, {name: len(counts) for name, counts in palms.items()}, notes)


def _with_equal_counts(part: _Part) -> _Part:
    """Each palm's first few images: as many as the palm with the fewest has."""
    real, generated = (min(part.counts(synthetic).values(), default=None) for synthetic in (False, True))
    if real and generated and generated < real:
        raise PalmaugError(
            f"--equal would cut every real palm to the {counted(generated, 'image')} of a generated one; "
            "pass --synthetic no with it"
        )
    labels = part.data.index(part.indices)[0]
    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    kept = order[starts[:, None] + np.arange(counts.min(initial=len(labels)))]
    return _Part(part.data, np.sort(kept, axis=None))


class _Writer:
    """Names and writes the pictures. One palm has one label in all parts."""

    def __init__(self, folder: Path, format: str, palms: Mapping[str, Counter[str]], progress: Progress) -> None:
        self.folder, self.format, self.progress = folder, format, progress
        self.done, self.total = 0, sum(counts.total() for counts in palms.values())
        self.folders = file_names(((palm, palm) for counts in palms.values() for palm in counts), METADATA)
        self.origins: dict[str, Source] = {}  # by the path of each photo's unaugmented picture
        self.labels: dict[str, int] = {}
        for part in ("train", "test", "val"):
            # ImageFolder numbers a part's palms in the order of their folders' names.
            for palm in sorted(palms[part], key=self.folders.__getitem__) if format == "folders" else palms[part]:
                self.labels.setdefault(palm, len(self.labels))

    def write(self, name: str, part: _Part) -> Iterator[tuple[str, int, Source, str]]:
        """Write a part's pictures, and yield each one's path in the export, its label, its source and its family."""
        data, suffix = part.data, SUFFIXES[self.format]
        samples = _sample_numbers(data)
        for start in range(0, len(part.indices), BATCH):
            batch = data.take(part.indices[start : start + BATCH])
            for image, own, index, variant in zip(batch.images, batch.labels, batch.source, batch.variant, strict=True):
                palm, source = data.classes[own], data.sources[index]
                inside = f"{name}/{self.folders[palm]}" if self.format == "folders" else name
                stem = f"{inside}/{self.labels[palm] + 1:04}_{samples[index]:04}"
                path = f"{stem}_{variant:04}.{suffix}" if variant else f"{stem}.{suffix}"
                (self.folder / inside).mkdir(exist_ok=True)
                (self.folder / path).write_bytes(encode(image, f".{suffix}"))
                self.origins[f"{stem}.{suffix}"] = source.having(part=name)
                self.done += 1
                self.progress("exporting", self.done, self.total)
                yield path, self.labels[palm], source, data.variants[variant].family


def _sample_numbers(data: Dataset) -> dict[int, int]:
    """Each source's place among those of its palm, from 1. A copy that lacks photos numbers them as the whole set."""
    sources = [each.having(status="ok") if each.status == "absent" else each for each in data.sources]
    palms = by_palm(sources, data.manifest.recipe.split.train_session)
    return {index: number for photos in palms.values() for number, index in enumerate(photos, 1)}


def _write_list(file: Path, pictures: Iterable[tuple[str, int, Source, str]], folder: Path) -> None:
    root = Path() if _has_space(folder) else folder
    with file.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
        lines.writelines(f"{root / path} {label}\n" for path, label, *_ in pictures)


def _has_space(folder: Path) -> bool:
    return any(character.isspace() for character in str(folder))


def _caveats(data: Dataset, train: _Part) -> list[str]:
    """What must be said beside any result on these files."""
    notes = [overlap(data.manifest, data.split).caveat if data.split else None, absent_note(data.manifest)]
    if generated := train.counts(synthetic=True):
        notes.append(f"{len(generated):,} of the {len(train.counts()):,} training palms are generated")
    return [note for note in notes if note]


def _notes_on_lists(train: _Part, folder: Path) -> list[str]:
    """What would trip up CompNet and its kin."""
    notes, size, counts = [], train.data.size, sorted(train.counts().values())
    if size != EXPECTED_SIZE:
        notes.append(f"the images are {size}×{size}, and CompNet and CCNet expect 128×128; build with --size 128")
    if single := counts.count(1):
        notes.append(f"{counted(single, 'palm')} with one training image, on which CCNet and SF2Net never return")
    if counts and counts[0] != counts[-1]:
        notes.append(
            f"the palms have {counts[0]:,} to {counts[-1]:,} training images, and the test scripts of CompNet, CCNet "
            f"and PPNet insist on equal counts; {_advice_on_counts(train)}"
        )
    if _has_space(folder):
        notes.append(f"a space would break the lists, so their paths are relative: run the training in {folder}")
    return notes


def _advice_on_counts(train: _Part) -> str:
    counts = train.counts(synthetic=False) or train.counts()
    kept, options = min(counts.values()) * len(counts), []
    if kept < HARMLESS_SHARE * counts.total():
        return f"remove that check, since equal counts would keep only {kept:,} of {counts.total():,} images"
    if len(counts) < len(train.counts()):
        options.append("--synthetic no")
    if kept < counts.total():
        options.append("--equal")
    return f"for those scripts, export with {' '.join(options)}, which keeps {kept:,} of {counts.total():,} real images"


def _notes_on_folders(palms: Mapping[str, Counter[str]]) -> list[str]:
    """ImageFolder numbers each part's palms by themselves, which misleads where a part shares only some of them."""
    train = palms["train"].keys()
    return [
        f"{part}/ has only some of the palms of train/, or more, so ImageFolder numbers them otherwise; "
        f"go by its `classes`, or by the labels in {METADATA}"
        for part, own in palms.items()
        if own.keys() & train and own.keys() != train
    ]
