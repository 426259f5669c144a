"""The order of a training set of real and generated palms: each palm at even intervals, and real ones last."""

from dataclasses import dataclass

import numpy as np

from palmaug.data.order import Arrangement, Order, Sharding, permute
from palmaug.data.selection import firsts
from palmaug.recipe.keys import key_of

FEWEST_TURNS = 64  # images of a palm, for even intervals: they slow a network's start, which a short run never regains
SHORTEST_SWEEP = 128  # images; shorter ones would cost more to plan than to read
# The ending has so many images, or this share of a long run, whose batches are larger. Batch norm needs 25 batches.
ENDING_IMAGES, ENDING_SHARE = 3000, 0.02


@dataclass(frozen=True)
class MixedOrder(Order):
    """A shuffle of parts with these `lengths`, of which some are `real`. No palm has fewer than `turns` images.

    A classifier loses track of a palm that stays away long. So each *sweep* takes images at one stride from another
    start, and shuffles them. A palm's images stand together, so it comes about as often in each sweep.

    A network is tested with the statistics of its last batches, so those are real. They take at most half of the real
    images.
    """

    lengths: np.ndarray
    real: np.ndarray
    turns: int

    def round_sharding(self, rank: int, world_size: int) -> Sharding:
        return Sharding(int(self.lengths.sum()), self.size, rank, world_size, True, self.drop_last)

    def arrange(self, round: int) -> Arrangement:
        key, count = ("mixed", self.seed, round), int(self.lengths.sum())
        ending = self._ending(max(ENDING_IMAGES, int(ENDING_SHARE * count)), key_of(*key, "ending"))
        before, gaps = count - len(ending), np.sort(ending) - np.arange(len(ending))
        swept = self._sweeps(before, key)

        def indices_at(positions: np.ndarray) -> np.ndarray:
            early, found = positions < before, np.empty(len(positions), np.int64)
            places = swept(positions[early])
            found[early] = places + np.searchsorted(gaps, places, "right")  # past those that the ending has taken
            found[~early] = ending[positions[~early] - before]
            return found

        return indices_at

    def _ending(self, wanted: int, key: int) -> np.ndarray:
        """The indices of some real images, shuffled."""
        bounds = firsts(self.lengths[self.real])
        chosen = permute(np.arange(min(wanted, bounds[-1] // 2)), int(bounds[-1]), key)
        skipped = firsts(self.lengths)[:-1][self.real] - bounds[:-1]
        return chosen + skipped[np.searchsorted(bounds, chosen, "right") - 1]

    def _sweeps(self, count: int, key: tuple[str, int, int]) -> Arrangement:
        """A shuffle of range(count). There is one sweep more than a palm has turns, so each meets other variants."""
        stride = max(min(self.turns + 1, count // SHORTEST_SWEEP), 1) if self.turns >= FEWEST_TURNS else 1
        starts = permute(np.arange(stride), stride, key_of(*key))
        bounds = firsts((count - starts + stride - 1) // stride)

        def places_at(positions: np.ndarray) -> np.ndarray:
            sweeps, found = np.searchsorted(bounds, positions, "right") - 1, np.empty(len(positions), np.int64)
            for k in np.unique(sweeps).tolist():
                places = permute(positions[sweeps == k] - bounds[k], bounds[k + 1] - bounds[k], key_of(*key, k))
                found[sweeps == k] = starts[k] + stride * places
            return found

        return places_at
