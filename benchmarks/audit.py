"""How many misfiled photos the audit finds, how many others it names, and how long it takes.

    python benchmarks/audit.py SET... [--seeds 3]
    python benchmarks/audit.py SET --grow 50000      the time for a larger set, of this one's ROIs turned and inverted

Each seed files 1.5 % of the photos under another palm. The sets are only read.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

from palmaug.reports.audit import audit, examine
from palmaug.store.images import rois_of
from palmaug.store.manifest import read_manifest

MISFILED_SHARE = 0.015


def misfile(sources, seed):
    """The sources with some under wrong palms, and the true palm of each of those by its path."""
    rng, sources = np.random.default_rng(seed), list(sources)
    photos = [index for index, source in enumerate(sources) if source.ok]
    palms, truth = sorted({sources[index].palm for index in photos}), {}
    for index in rng.choice(photos, round(MISFILED_SHARE * len(photos)), replace=False):
        source = sources[index]
        truth[source.path] = source.palm
        wrong = rng.choice([palm for palm in palms if palm != source.palm])
        sources[index] = source.having(palm=str(wrong), capture=None)
    return sources, truth


def measure(folder, seeds):
    started = time.perf_counter()
    result = audit(folder)
    kinds = Counter(finding.kind for finding in result.findings)
    print(f"{folder}: {result.photos:,} photos in {time.perf_counter() - started:.1f} s; as it is: {dict(kinds)}")
    manifest = read_manifest(folder)
    sources, rois = manifest.sources, rois_of(folder, manifest)
    misfiled = found = placed = others = 0
    for seed in range(seeds):
        wrong, truth = misfile(sources, seed)
        named = {path: finding.other_palm for finding in examine(wrong, rois, {}) for path in finding.paths}
        misfiled += len(truth)
        found += len(named.keys() & truth.keys())
        placed += sum(named.get(path) == palm for path, palm in truth.items())
        others += len(named.keys() - truth.keys())
    if seeds:
        print(
            f"  of {misfiled} misfiled: {found / misfiled:.1%} found, {placed / misfiled:.1%} with their true palm; "
            f"{others / (seeds * result.photos - misfiled):.2%} of the rest named"
        )


def grow(folder, count):
    """Each quarter turn, plain and with light and dark swapped, makes new palms."""
    manifest = read_manifest(folder)
    rois = rois_of(folder, manifest)
    places = [(index, turn) for turn in range(8) for index in manifest.photos][:count]
    sources = [manifest.sources[k].having(palm=f"{manifest.sources[k].palm}/{turn}") for k, turn in places]

    def turned(indices):
        images, turns = rois([places[k][0] for k in indices]), [places[k][1] for k in indices]
        return np.stack([np.rot90(255 - image if k > 3 else image, k) for image, k in zip(images, turns, strict=True)])

    started = time.process_time()
    findings = examine(sources, turned, {})
    print(
        f"{len(sources):,} photos in {time.process_time() - started:.1f} s of processor time, {len(findings)} findings"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--grow", type=int)
    arguments = parser.parse_args()
    for each in arguments.sets:
        grow(each, arguments.grow) if arguments.grow else measure(each, arguments.seeds)
