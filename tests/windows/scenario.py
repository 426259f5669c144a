"""A user's day with palmaug: `scenario.py FOLDER NAME` writes what came of it to FOLDER/NAME.json.

`tests/windows/run` plays it as `linux` and then as `windows`, and the two files must be equal. Both build from the
photos, and rebuild from the manifest, that the first run left.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import palmaug

PALMAUG = [sys.executable, "-m", "palmaug"]


def command(*arguments, ok=True):
    print("palmaug", ascii(" ".join(map(str, arguments))), flush=True)
    done = subprocess.run([*PALMAUG, *map(str, arguments)], capture_output=True, text=True, errors="replace")
    assert (done.returncode == 0) == ok and "Traceback" not in done.stderr, ascii(done.stderr).replace("\\n", "\n")
    return done.stdout if ok else done.stderr


def digest(pieces):
    return hashlib.sha256(b"".join(pieces)).hexdigest()


def files(folder, pattern):
    return {path.name: digest([path.read_bytes()]) for path in sorted(folder.glob(pattern))}


def fingerprint(set):
    return palmaug.verify(set).fingerprint


def pixels(batches):
    return digest(np.asarray(each).tobytes() for images, labels in batches for each in (images, labels))


def killed_build(*arguments, out):
    """Kill a build as soon as it has begun. Its output closes only when its workers are gone too."""
    process = subprocess.Popen(
        [*PALMAUG, "build", *arguments, "--out", out], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    while process.poll() is None and not any(out.glob("*shard*")):
        time.sleep(0.01)
    process.kill()
    process.communicate(timeout=60)


def building(here, first):
    photos, stored = first / "Zoë's photos", here / "stored"
    options = ["--src", photos, "--jobs", "2", "--shard-photos", "4"]
    killed_build(*options, out=stored)
    command("build", *options, "--out", stored)
    command("build", "--src", photos, "--out", here / "lazy", "--recipe", "robust", "--lazy", "--jobs", 1)
    command(
        "rebuild", first / "stored/manifest.json", "--src", photos, "--out", here / "rebuilt", "--lazy", "--jobs", 1
    )
    assert "source folder" in command("export", stored, "--out", photos / "export", ok=False)
    palmaug.synth(4, here / "generated", jobs=1)
    found = {name: fingerprint(here / name) for name in ("stored", "lazy", "rebuilt", "generated")}
    assert json.loads(command("info", stored, "--json"))["fingerprint"] in command("verify", stored)
    return found


def cropping(here, first):
    """The landmark models compute in floating point, so only the number of crops must agree."""
    palmaug.write_rois(first / "Zoë's photos/palm-001", here / "crops", finder="landmarks", jobs=1)
    return len(list(here.glob("crops/*/*.png")))


def splitting(here):
    command("split", here / "stored", "--protocol", "palm", "--folds", 2, "--csv", here / "fold.csv")
    command("split", here / "stored", "--from", here / "fold-1.csv")
    command("export", here / "stored", "--out", here / "export")
    return files(here, "stored/splits/*.json") | files(here, "*.csv") | files(here, "export/test/*.bmp")


def streaming(here):
    from torch.utils.data import DataLoader

    from palmaug.torch import Loader

    stored, lazy = (palmaug.open(here / name, part="val") for name in ("stored", "lazy"))
    return {
        "stored": pixels(stored.batches(256, seed=1)),
        "lazy": pixels(lazy.batches(256, seed=1)),
        "Loader with workers": pixels(Loader(stored, 256, num_workers=2)),
        "DataLoader with workers": pixels(DataLoader(stored, 256, num_workers=2)),
    }


def training(here):
    """Floating point differs between systems, so a network need only learn."""
    command("train", here / "stored", "--model", "compcode", "--out", here / "compcode")
    command("train", here / "stored", "--model", "cnn", "--out", here / "cnn", "--set", "epochs=1")
    compcode, cnn = (palmaug.evaluate(here / name).accuracy for name in ("compcode", "cnn"))
    assert cnn > 50, cnn
    return {"compcode": compcode}


def main(work, name):
    here, first = work / name, work / "linux"
    command("demo", "--out", here / "demo")
    if here == first:
        shutil.copytree(here / "demo/photos", first / "Zoë's photos")
    results = {
        "demo": fingerprint(here / "demo/shards"),
        "fingerprints": building(here, first),
        "crops by landmarks": cropping(here, first),
        "splits and export": splitting(here),
        "streams": streaming(here),
        "training": training(here),
    }
    (work / f"{name}.json").write_bytes(json.dumps(results, indent=1).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
