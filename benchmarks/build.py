"""Time `palmaug build` beside its peers, in turns.

python benchmarks/build.py PHOTOS SCRATCH [--rounds 3] [--engines opencv disk direct albumentations]
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measure import PALMAUG, measure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("scratch", type=Path, help="a folder on the disk to be measured")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--jobs", type=int, default=2)
parser.add_argument("--engines", nargs="*", default=["opencv", "disk", "direct", "albumentations"])
options = parser.parse_args()

with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
    out, peers = Path(scratch, "out"), Path(__file__).with_name("peers.py")
    ours = [*PALMAUG, "build", "--src", options.photos, "--out", out, "--jobs", options.jobs]
    commands = {"palmaug": ours, "palmaug --lazy": [*ours, "--lazy"]}
    for recipe, size in (("robust", 64), ("robust", 128), ("open-set", 64)):
        commands[f"palmaug --lazy, {recipe} at {size}"] = [*ours, "--lazy", "--recipe", recipe, "--size", size]
    commands |= {name: [sys.executable, peers, name, options.photos, out, options.jobs] for name in options.engines}
    for recipe in ("paper", "robust", "open-set"):  # compiles the kernels
        shutil.rmtree(out, ignore_errors=True)
        measure(*ours, "--max-palms", 1, "--lazy", "--recipe", recipe)
    runs = {name: [] for name in commands}
    for _ in range(options.rounds):
        for name, command in commands.items():
            shutil.rmtree(out)
            os.sync()
            runs[name].append(measure(*command))

base = statistics.median(seconds for seconds, _ in runs["palmaug"])
print("| what | seconds, median | range | times palmaug's | peak MB |\n|---|---|---|---|---|")
for name, results in runs.items():
    seconds, memory = zip(*results, strict=True)
    median = statistics.median(seconds)
    print(
        f"| {name} | {median:.1f} | {min(seconds):.1f}–{max(seconds):.1f} | {median / base:.1f} | {max(memory):.0f} |"
    )
