"""How often the 95 % intervals hold the truth, and how wide they are, in tests of 25, 40 and 100 palms.

    python benchmarks/intervals.py [--draws 200]                  # made-up palms, whose true rates are known
    python benchmarks/intervals.py --set CASIA --palms 300 620    # draws of these palms; the truth is of them all

`spread` is the width of the middle 95 % of the draws' own figures: what an interval that knew the truth would need.
"""

import argparse

import numpy as np

import palmaug
from palmaug.evaluation.metrics import verification
from palmaug.evaluation.pairs import AllPairs, Templates
from palmaug.learn.registry import BASELINES, baseline
from palmaug.matching.scores import dot_products, unit_vectors

SIZES, TRUE_EERS, FAR = (25, 40, 100), (0.3, 3.0), "1e-3"
PHOTOS, DIMENSIONS = 8, 64
# The factor on each photo's noise, from a random generator and the photos' palms.
WORLDS = {
    "all alike": lambda rng, palms: np.ones(len(palms)),
    "palms differ": lambda rng, palms: rng.lognormal(0, 0.25, palms[-1] + 1)[palms],
    "photos differ": lambda rng, palms: rng.lognormal(0, 0.25, len(palms)),
    "3 % bad palms": lambda rng, palms: np.where(rng.random(palms[-1] + 1) < 0.03, 2.2, 1)[palms],
}


def made_up(world, noise, count, photos, rng):
    palms = np.repeat(np.arange(count), photos)
    vectors = rng.standard_normal((count, DIMENSIONS))[palms]
    vectors += noise * WORLDS[world](rng, palms)[:, None] * rng.standard_normal(vectors.shape)
    return Templates(unit_vectors(vectors, np.float32), palms, np.arange(len(palms)))


def true_rates(world, noise, palms):
    """The EER and the TAR, by plain counting of one genuine pair a palm and two million impostor pairs."""
    vectors = made_up(world, noise, palms, 2, np.random.default_rng(0)).values
    genuine = np.sort((vectors[::2] * vectors[1::2]).sum(1))
    impostor = np.sort(vectors[:2000:2] @ vectors[2000:6000:2].T, axis=None)
    far = 1 - np.searchsorted(impostor, genuine) / len(impostor)
    return 100 * np.minimum(np.arange(palms) / palms, far).max(), 100 * np.mean(far <= float(FAR))


def simulated(draws):
    for world in WORLDS:
        for eer in TRUE_EERS:
            low, high = 0.3, 2.0
            while high - low > 0.002:
                noise = (low + high) / 2
                low, high = (noise, high) if true_rates(world, noise, 50_000)[0] < eer else (low, noise)
            truth = true_rates(world, noise, 400_000)
            for size in SIZES:
                rng = np.random.default_rng(size)
                tests = (made_up(world, noise, size, PHOTOS, rng) for _ in range(draws))
                report(world, size, truth, [figures(dot_products, test) for test in tests])


def drawn_from(set, labels, draws):
    data = palmaug.open(set, palms=labels, families=["original"])
    images, palms = data.take(np.argsort(data.targets, kind="stable"))
    every = Templates(np.arange(len(palms)), palms, np.arange(len(palms)))
    for name in BASELINES:
        matcher = baseline(name, data.size)
        codes = matcher.embed(images)
        scores = matcher.compare(codes, codes)

        def compare(rows, columns, scores=scores):
            return scores[np.ix_(rows, columns)]

        truth = [value for value, _ in figures(compare, every)]
        for size in SIZES:
            rng = np.random.default_rng(size)
            tests = (every[np.isin(palms, rng.choice(labels, size, replace=False))] for _ in range(draws))
            report(name, size, truth, [figures(compare, test) for test in tests])


def figures(compare, templates):
    found = verification(AllPairs(compare, templates).count())
    return (found["eer"], found["eer_interval"]), (found["tar"][FAR], found["tar_intervals"][FAR])


def report(name, size, truth, draws):
    cells = [name, size]
    for true, own in zip(truth, zip(*draws, strict=True), strict=True):
        values, limits = map(np.array, zip(*own, strict=True))
        held = 100 * np.mean((limits[:, 0] <= true) & (true <= limits[:, 1]))
        spread = np.ptp(np.percentile(values, [2.5, 97.5]))
        cells += [f"{true:.2f}", f"{held:.1f}", f"{np.median(np.diff(limits)):.2f}", f"{spread:.2f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--set")
    parser.add_argument("--palms", type=int, nargs=2, metavar=("FIRST", "STOP"))
    parser.add_argument("--draws", type=int, default=200)
    given = parser.parse_args()
    print(f"| | palms | EER % | held % | median width | spread | TAR % at {FAR} | held % | median width | spread |")
    if given.set:
        drawn_from(given.set, np.arange(*given.palms or [len(palmaug.open(given.set).palms)]), given.draws)
    else:
        simulated(given.draws)
