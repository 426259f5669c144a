"""The rule by which a training set suits the length of its run.

docs/training-sets.md states it in words, and docs/figures.md has what it is worth.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from palmaug.data.options import OpenOptions
from palmaug.data.selection import Joined, Resampled, Selection, firsts
from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Synthetic

PALM_IMAGES = 60  # a short run can learn one palm for every so many images
PALMS_BY_ROOT = 2.5  # a long one, so many times the square root of its images
REAL_WEIGHT = 2  # a real palm is shown so many times as often as a generated one
LEAST_REAL_SHARE = 0.3
MOST_PALMS = 20_000  # generated ones


def mix(options: OpenOptions, real_palms: int, asked: Synthetic) -> tuple[float, Synthetic]:
    """The share of real images, and the generated palms. Their numbers change only under a recipe with `adapt`."""
    images, share = options.images, options.real_share
    if not real_palms:
        asked = structs.replace(asked, remixed=0)
    if options.synthetic == "only" or not real_palms:
        share = 0
    if not images:
        return 1 if share is None else share, asked
    learnable = min(images / PALM_IMAGES, PALMS_BY_ROOT * math.sqrt(images))
    if share is None:
        palms = max(math.ceil(learnable) - real_palms, 0)
        weights = REAL_WEIGHT * real_palms, palms if asked.adapt or not asked.count else asked.count
        share = max(weights[0] / sum(weights), LEAST_REAL_SHARE)
    else:
        palms = math.ceil((1 - share) * learnable)
    if asked.adapt and asked.count:
        palms = min(palms, MOST_PALMS)
        remixed = palms * asked.remixed // asked.count
        asked = structs.replace(asked, palms=palms - remixed, remixed=remixed)
    return share, asked


def resampled(
    selections: Sequence[Selection], real: np.ndarray, options: OpenOptions, share: float, table: int
) -> Joined:
    """The selections at the length and with the share of real images that the run gets. `real` tells each photo."""
    lengths = np.array([len(each) for each in selections])
    is_real = np.array([real[each.photos[:1]].all() for each in selections])
    if not lengths.any():
        raise PalmaugError("these arguments leave no image to train on")
    if not lengths[is_real].any() or not lengths[~is_real].any():
        share = float(lengths[is_real].any())
    if options.real_share not in (None, share):
        lacking = 'generated palm; pass recipe="open-set"' if share else "real photo"
        raise PalmaugError(f"real_share is {options.real_share}, and there is no {lacking}")
    images, counts = options.images or int(lengths.sum()), np.zeros_like(lengths)
    for kind, count in ((is_real, round(share * images)), (~is_real, images - round(share * images))):
        counts[kind] = np.diff(firsts(lengths[kind]) * count // max(lengths[kind].sum(), 1))
    return Joined([Resampled(each, count, table) for each, count in zip(selections, counts.tolist(), strict=True)])
