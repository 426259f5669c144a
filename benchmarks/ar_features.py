"""Time AR-ELM's features against a plain NumPy and statsmodels loop, on one thread, and check that they agree.

python benchmarks/ar_features.py SET
"""

import argparse
import time

import numpy as np
from statsmodels.regression.linear_model import yule_walker
from threadpoolctl import threadpool_limits

import palmaug
from palmaug.learn.model import CHUNK
from palmaug.matching.spectrum import ar_features, spiral

ORDER = 200
REPEATS = 5


def plain_loop(images):
    scan = spiral(images.shape[1])
    signals = (np.abs(np.fft.fft2(image) / image.size).ravel()[scan] for image in images)
    return np.array([yule_walker(signal, ORDER, method="mle", demean=False)[0] for signal in signals])


def timed(function, images):
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        features = function(images)
        seconds.append(time.process_time() - start)
    return features, 1e6 * min(seconds) / len(images)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    data = palmaug.open(parser.parse_args().set, families=["original"])
    images = data.take(np.arange(min(len(data), CHUNK))).images
    with threadpool_limits(1):
        theirs, plain_us = timed(plain_loop, images)
        ours, our_us = timed(lambda images: ar_features(images, "absolute", ORDER), images)
    print(f"{len(images)} images of {data.size} pixels a side, p = {ORDER}, CPU time an image")
    print(f"NumPy and statsmodels {plain_us:.0f} µs, palmaug {our_us:.0f} µs: {plain_us / our_us:.1f} times as fast")
    print(f"largest difference {abs(ours - theirs).max():.1e}")
