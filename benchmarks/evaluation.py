"""Time the figures over all pairs of made-up vectors, beside scikit-learn and PyEER, and compare what they give.

    python benchmarks/evaluation.py [--photos 6000] [--peers sklearn pyeer]

Each contender goes from the vectors to the EER and the TAR at FAR 1e-4, in a process of its own. Its time is the
second of two calls, so that no import counts. The memory is the whole process's peak.
"""

import argparse
import subprocess
import sys
import time

import numpy as np

PHOTOS_A_PALM, DIMENSIONS, NOISE, FAR = 20, 256, 1.6, 1e-4
WARM_UP_PHOTOS = 400


def made_up(photos):
    rng, palms = np.random.default_rng(0), np.arange(photos) // PHOTOS_A_PALM
    vectors = rng.standard_normal((palms[-1] + 1, DIMENSIONS), np.float32)[palms]
    vectors += NOISE * rng.standard_normal(vectors.shape, np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), palms


def palmaug(vectors, palms):
    """It also gives the intervals, d', the ROC and the histograms."""
    from palmaug.evaluation.metrics import verification
    from palmaug.evaluation.pairs import AllPairs, Templates
    from palmaug.matching.scores import dot_products

    found = verification(AllPairs(dot_products, Templates(vectors, palms, np.arange(len(palms)))).count())
    return found["eer"], found["tar"]["1e-4"]


def all_scores(vectors, palms):
    upper = np.triu(np.ones((len(palms), len(palms)), bool), 1)
    return (vectors @ vectors.T)[upper], (palms[:, None] == palms)[upper]


def sklearn(vectors, palms):
    from sklearn.metrics import roc_curve

    scores, same = all_scores(vectors, palms)
    false, true, _ = roc_curve(same, scores)
    return 100 * np.interp(1, false + true, false), 100 * true[false <= FAR].max()


def pyeer(vectors, palms):
    from pyeer import eer_stats

    scores, same = all_scores(vectors, palms)
    _, fmr, fnmr = eer_stats.calculate_roc(scores[same], scores[~same])
    return 100 * eer_stats.get_eer_values(fmr, fnmr)[3], 100 - 100 * eer_stats.get_fmr_op(fmr, fnmr, FAR)[1]


CONTENDERS = {function.__name__: function for function in (palmaug, sklearn, pyeer)}


def run_one(name, photos):
    import resource

    CONTENDERS[name](*made_up(WARM_UP_PHOTOS))
    data, began, cpu_began = made_up(photos), time.perf_counter(), time.process_time()
    eer, tar = CONTENDERS[name](*data)
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"| {name} | {seconds:.2f} | {cpu_seconds:.2f} | {megabytes:,.0f} | {eer:.4f} | {tar:.4f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--photos", type=int, default=6000)
    parser.add_argument("--peers", nargs="*", choices=list(CONTENDERS)[1:], default=list(CONTENDERS)[1:])
    parser.add_argument("--only", choices=CONTENDERS, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.only:
        run_one(given.only, given.photos)
    else:
        print(f"{given.photos * (given.photos - 1) // 2:,} pairs of {given.photos:,} photos")
        print("| | seconds | CPU seconds | peak MB | EER % | TAR % at 1e-4 |", flush=True)
        for name in ("palmaug", *given.peers):
            subprocess.run([sys.executable, __file__, "--photos", str(given.photos), "--only", name], check=True)
