"""AR-ELM's accuracy with one and with five training photos, over random draws of them, as Ergen and Tümen measure it.

python benchmarks/ar_elm.py PHOTOS WORK [--input roi] [--size 128] [--palms 386] [--draws 10]
"""

import argparse
import statistics
from pathlib import Path

import palmaug
from palmaug import learn

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--input", choices=["raw", "roi"])
    for option, default in {"--size": 128, "--palms": 386, "--draws": 10}.items():
        parser.add_argument(option, type=int, default=default)
    given = parser.parse_args()
    shards = given.work / "set"
    selection = {"max_per_palm": 10, "max_palms": given.palms}
    manifest = palmaug.build(given.photos, shards, "originals", input=given.input, size=given.size, jobs=1, **selection)
    sessions = sorted({str(manifest.sources[photo].session) for photo in manifest.photos})
    print(f"{len(manifest.palms)} palms, {len(manifest.photos)} photos, sessions {', '.join(sessions)}")
    for photos in (1, 5):
        accuracies = []
        for draw in range(given.draws):
            name = palmaug.split(shards, "photo", f"train{photos}-draw{draw}", seed=draw, train=photos).name
            accuracies.append(learn.evaluate(learn.train(shards, "ar-elm", given.work / name, name)).accuracy)
        spread = f"{min(accuracies):.2f} to {max(accuracies):.2f}"
        print(f"{photos} training photos: mean {statistics.mean(accuracies):.2f} % ({spread})")
