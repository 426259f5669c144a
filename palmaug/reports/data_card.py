"""What tells people and dataset hubs about exported folders: the data card, and each part's metadata."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from textwrap import indent

import msgspec

from palmaug.data.dataset import Dataset
from palmaug.sources.source import Source
from palmaug.store.manifest import Manifest
from palmaug.version import VERSION

CARD, METADATA = "README.md", "metadata.csv"  # the names that Hugging Face looks for
HUB_SPLITS = {"train": "train", "val": "validation", "test": "test"}

FREE = "**These images may be passed on.** Every palm is drawn from a seed, and belongs to nobody."
BIOMETRICS = (
    "**These images may not be passed on.** They come from a set of real people's hands. Those are biometrics, as are "
    "palms remixed from them, and palm databases forbid passing them on. Share the set's `manifest.json` instead."
)
TEXT = """\
---
{header}
---

# Palmprint images

{terms}

They are {size}×{size} {kind} regions of interest, written by palmaug as `PART/PALM/NAME.png`.

| part | images | palms |
|---|---|---|
{parts}

Each part's `metadata.csv` gives an image's `label`, its palm's `folder`, whether that palm is `generated`, and its
`family` of variants. A palm has one label in all parts. The labels of `train` are those that `ImageFolder` gives.

```python
datasets.load_dataset("THIS_FOLDER")
torchvision.datasets.ImageFolder("THIS_FOLDER/train")
```

## How they were made

{facts}

The whole recipe:

{recipe}
"""


def holds_biometrics(manifest: Manifest) -> bool:
    """Even a set's generated palms may be remixed from its real ones, so only a set without those is free."""
    return any(not source.synthetic for source in manifest.sources)


def write_metadata(file: Path, pictures: Iterable[tuple[str, int, Source, str]]) -> None:
    """`folder` stands for the palm. Bare names, read as numbers in one part and as text in another, would not load."""
    with file.open("w", encoding="utf-8", newline="") as text:
        rows = csv.writer(text, lineterminator="\n")
        rows.writerow(["file_name", "label", "folder", "generated", "family"])
        for path, label, source, family in pictures:
            name, folder = path.partition("/")[2], path.rpartition("/")[0]
            plain = name if name[0].isalnum() else f"./{name}"  # after "./", no spreadsheet takes it for a formula
            rows.writerow([plain, label, folder, source.synthetic, family])


def data_card(train: Dataset, palms: Mapping[str, Counter[str]], notes: Sequence[str]) -> str:
    """`palms` counts each palm's images, by part. Users' names stand only in code blocks, as text."""
    manifest, parts = train.manifest, {part: counts for part, counts in palms.items() if counts}
    facts = [
        f"recipe       {manifest.recipe.name}",
        f"seed         {manifest.seed}",
        f"version      built by palmaug {manifest.palmaug}, exported by {VERSION}",
        f"fingerprint  {manifest.fingerprint}",
        *([f"split        {train.split.name}, protocol {train.split.protocol}"] if train.split else []),
        *(f"note         {note}" for note in notes),
    ]
    return TEXT.format(
        header=_header(parts),
        terms=BIOMETRICS if holds_biometrics(manifest) else FREE,
        size=train.size,
        kind="RGB" if train.colour else "grey",
        parts="\n".join(f"| `{part}` | {counts.total():,} | {len(counts):,} |" for part, counts in parts.items()),
        facts=indent("\n".join(facts), "    "),
        recipe=indent(_yaml(msgspec.to_builtins(train.recipe)), "    "),
    )


def _header(parts: Iterable[str]) -> str:
    """The YAML that a hub reads. It names no classes, since `datasets` would take the label 9 for a palm called 9."""
    files = [{"split": HUB_SPLITS[part], "path": f"{part}/**"} for part in parts]
    fields = {
        "task_categories": ["image-classification"],
        "tags": ["palmprint", "palmaug"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    return _yaml(fields)


def _yaml(fields: Mapping[str, object]) -> str:
    """The values are JSON, which is YAML too."""
    return "\n".join(f"{name}: {json.dumps(value)}" for name, value in fields.items())
