"""95 % intervals. A palm's photos succeed and fail together, so palms are what is resampled.

Errors come in lumps: one bad photo spoils all of its pairs. A small test often meets no lump, and resampling cannot
show what it did not meet. So each limit allows for one more bad capture and one more lump like those that were seen.
It is read from a beta distribution, which is as skewed as a small rate is.
`benchmarks/intervals.py` measures how often the intervals hold the truth.
"""

import numpy as np

RESAMPLES = 1000
MAX_RESAMPLED = 2000  # more palms than this are resampled in so many groups, which bounds the memory
TAIL = 0.025
LEAST_LUMPS = 2  # with no more than so many, the errors tell no lower limit

Interval = tuple[float, float]  # per cent


def resampled(by_palm: np.ndarray) -> np.ndarray:
    """The sum of the rows in each resample of the palms. The draws depend only on the number of rows."""
    palms = len(by_palm)
    draws = np.random.default_rng(0).integers(palms, size=(RESAMPLES, palms)) + palms * np.arange(RESAMPLES)[:, None]
    times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    return times_drawn.astype(float) @ by_palm.astype(float)


def of_errors(rate: float, drawn: np.ndarray, capture_share: float) -> Interval:
    """The interval of an error `rate`, from its value in each resample. All three arguments are shares.

    `capture_share` is what one bad capture would add to the rate. With too few errors, the interval starts at 0.
    """
    from scipy.special import betaincinv

    variance = float(drawn.var())
    seen_lump = variance / (rate * (1 - rate)) if 0 < rate < 1 else 0  # 1 / n, if n trials fail independently
    lump = capture_share + seen_lump

    def limit(outcome: int, quantile: float) -> float:
        mean = (rate + lump * outcome) / (1 + lump)
        spread = (variance + (lump * (outcome - rate)) ** 2) / (1 + lump) ** 2
        trials = mean * (1 - mean) / spread - 1
        return float(betaincinv(mean * trials, (1 - mean) * trials, quantile)) if trials > 0 else outcome

    low = 0 if rate**2 <= LEAST_LUMPS * variance else min(limit(0, TAIL), rate)
    high = 1 if (1 - rate) ** 2 <= LEAST_LUMPS * variance else max(limit(1, 1 - TAIL), rate)
    return 100.0 * low, 100.0 * high


def of_successes(rate: float, drawn: np.ndarray, capture_share: float) -> Interval:
    """The same for a rate of successes. Where the errors are too few, the interval ends at 100."""
    low, high = of_errors(1 - rate, 1 - drawn, capture_share)
    return 100 - high, 100 - low
