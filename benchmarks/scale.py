"""Seconds and memory of each command and its Python twin as the number of photos grows.

    python benchmarks/scale.py SCRATCH [PHOTOS ...]

The photos are drawn hands, five a palm. The sets are lazy, by the recipe `paper`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import PALMAUG, measure

from palmaug.synthetic.hands import write_hands

A_PALM = 5


def tasks(src, out, count):
    """For each, the command's arguments and the same call in Python."""
    made, manifest, photo = out / "set", out / "set/manifest.json", src / "palm-001/01.jpg"
    build, result = ["build", "--src", src, "--out", made, "--lazy"], out / "result.json"
    return {
        "build": (build, f"build('{src}', '{made}', lazy=True)"),
        "build again, with the review page": (
            [*build, "--review", out / "page.html"],
            f"build('{src}', '{made}', lazy=True, review='{out}/page.html')",
        ),
        "rebuild": (
            ["rebuild", manifest, "--src", src, "--out", out / "again"],
            f"rebuild('{manifest}', '{src}', '{out}/again')",
        ),
        "roi": (["roi", "--src", src, "--out", out / "rois"], f"write_rois('{src}', '{out}/rois')"),
        "verify": (["verify", made], f"verify('{made}')"),
        "split": (["split", made, "--protocol", "photo", "--name", "a"], f"split('{made}', 'photo', 'a')"),
        "info": (["info", made], f"info('{made}')"),
        "preview": (["preview", made, "--out", out / "a.png"], f"preview('{made}', '{out}/a.png')"),
        "export": (["export", made, "--out", out / "files"], f"export('{made}', '{out}/files')"),
        "export as folders": (
            ["export", made, "--format", "folders", "--out", out / "folders"],
            f"export('{made}', '{out}/folders', format='folders')",
        ),
        "audit": (["audit", made], f"audit('{made}')"),
        "train compcode": (
            ["train", made, "--model", "compcode", "--out", out / "run"],
            f"train('{made}', 'compcode', '{out}/run')",
        ),
        "eval, on the originals": (
            ["eval", out / "run", "--recipe", "originals", "--out", result],
            f"evaluate('{out}/run', 'originals').save('{result}')",
        ),
        "table": (["table", result, "--out", out / "a.tex"], f"table(['{result}'], out='{out}/a.tex')"),
        "plot": (["plot", result, "--out", out / "a.pdf"], f"plot(['{result}'], 'det', '{out}/a.pdf')"),
        "identify one photo": (["identify", out / "run", photo], f"identify('{out}/run', '{photo}')"),
        "compare two photos": (["compare", photo, photo], f"compare('{photo}', '{photo}')"),
        "synth, as many palms as photos": (
            ["synth", "--palms", count, "--out", out / "generated"],
            f"synth({count}, '{out}/generated')",
        ),
        "open": (None, f"open('{made}', part='train')"),
        "open and the first batch": (None, f"open('{made}', part='train').batches(256).__next__()"),
        "the same for a run of a million images": (
            None,
            f"open('{made}', part='train', recipe='open-set', images=1_000_000).batches(256).__next__()",
        ),
    }


def main(scratch, counts, twins_up_to=2500):
    write_hands(scratch / "drawn", 10, A_PALM)
    rows = {}
    measure(*PALMAUG, "build", "--src", scratch / "drawn", "--out", scratch / "warm", "--lazy")
    for count in counts:
        src, out = scratch / "src", scratch / "out"
        write_hands(src, count // A_PALM, A_PALM)
        cells = {name: [] for name in tasks(src, out, count)}
        for python in (False, True):
            for name, (arguments, call) in tasks(src, out, count).items():
                if arguments and not python:
                    cells[name].append(measure(*PALMAUG, *arguments))
                elif (arguments is None and not python) or (arguments and count <= twins_up_to):
                    cells[name].append(measure(sys.executable, "-c", f"import palmaug; palmaug.{call}"))
            shutil.rmtree(out, ignore_errors=True)
        shutil.rmtree(src)
        for name, results in cells.items():
            seconds = " / ".join(f"{seconds:.1f}" for seconds, _ in results)
            rows.setdefault(name, []).append(f"{seconds} s, {max(memory for _, memory in results):.0f} MB")
    print(f"| command / Python | {' | '.join(f'{count:,} photos' for count in counts)} |\n|---|{'---|' * len(counts)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        main(Path(folder), list(map(int, sys.argv[2:])) or [10, 250, 2500, 25_000])
