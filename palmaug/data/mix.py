"""The rule by which a training set suits the length of its run and the user's photos.

docs/training-sets.md states it in words, and docs/figures.md has what it is worth.
"""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import structs

from palmaug.data.options import OpenOptions
from palmaug.data.selection import Joined, Resampled, Selection, firsts, spread
from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Synthetic

TURNS = 130  # images from which a network learns a generated palm; a real one gets twice as many
LEAST_REAL_SHARE = 0.2
MOST_PALMS = 20_000  # generated ones
USUAL_OFFSET = 0.028  # between two captures, in sides of the ROI: the moves of a recipe are meant for such a set
WIDENINGS = 0.8, 2.5  # the least and the most by which the moves are multiplied
PAIRS, FEWEST_PAIRS = 400, 10  # of captures, from which the offset is measured


def mix(options: OpenOptions, real_palms: int, asked: Synthetic) -> tuple[float, Synthetic]:
    """The share of real images, and the generated palms. Their numbers change only under a recipe with `adapt`."""
    images, share = options.images, options.real_share
    if not real_palms:
        asked = structs.replace(asked, remixed=0)
    if options.synthetic == "only" or not real_palms:
        share = 0
    elif share is None:
        share = min(max(2 * TURNS * real_palms / images, LEAST_REAL_SHARE), 1) if images else 1
    if images and asked.adapt and (listed := asked.palms + asked.remixed):
        palms = min(-(-round((1 - share) * images) // TURNS), MOST_PALMS)
        remixed = palms * asked.remixed // listed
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


def widening(palms: Sequence[Sequence[int]], rois: Callable[[np.ndarray], np.ndarray]) -> float:
    """By how much to multiply the moves. `palms` has a photo of each capture, palm by palm."""
    from palmaug.matching.poses import offsets  # loads Numba

    # Each capture meets the one half way round, which is of another session if there are two.
    pairs = [(own[k], own[(k + len(own) // 2) % len(own)]) for own in palms if len(own) > 1 for k in range(len(own))]
    if len(pairs) < FEWEST_PAIRS:
        return 1
    first, second = np.array(spread(pairs, PAIRS)).T
    lengths = np.rint(offsets(rois(first), rois(second)) * 1000).astype(int)  # whole, so that their sum is exact
    return round(min(max(int(lengths.sum()) / 1000 / len(lengths) / USUAL_OFFSET, WIDENINGS[0]), WIDENINGS[1]), 1)
