"""95 % intervals. A palm's photos succeed and fail together, so palms are what is resampled."""

import math

import numpy as np

RESAMPLES = 1000
MAX_RESAMPLED = 2000  # more palms than this are resampled in so many groups, which bounds the memory
Z_95 = 1.959964

Interval = tuple[float, float]  # per cent


def resampled(by_palm: np.ndarray) -> np.ndarray:
    """The sum of the rows in each resample of the palms. The draws depend only on the number of rows."""
    palms = len(by_palm)
    draws = np.random.default_rng(0).integers(palms, size=(RESAMPLES, palms)) + palms * np.arange(RESAMPLES)[:, None]
    times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    return times_drawn.astype(float) @ by_palm.astype(float)


def central(shares: np.ndarray, estimate: float) -> Interval:
    """The middle 95 % of the resamples' shares, stretched to hold the estimate."""
    low, high = np.percentile(shares.clip(0, 1), [2.5, 97.5])
    return 100 * min(float(low), estimate), 100 * max(float(high), estimate)


def wilson(share: float, trials: int) -> Interval:
    """Wilson's interval. Unlike resampling, it still has a width when no trial failed."""
    pull = Z_95**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return 100 * max(min(centre - reach, share), 0), 100 * min(max(centre + reach, share), 1)
