"""Scoring every pair of templates, a block at a time."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.evaluation.counting import Counts, Thresholds
from palmaug.evaluation.intervals import MAX_RESAMPLED
from palmaug.progress import Progress, silent

BLOCK_ROWS, BLOCK_COLUMNS = 256, 2048
MAX_GENUINE_THRESHOLDS = 1 << 20  # with more genuine pairs, the rates are exact to about one part in so many
RANGE_SAMPLE = 64  # templates a side, whose scores show the range of all

Compare = Callable[[np.ndarray, np.ndarray], np.ndarray]
Block = tuple[slice, slice]


@dataclass(frozen=True)
class Templates:
    """Images as a recogniser holds them, in the order of their palms. All three run along the first axis."""

    values: np.ndarray
    palms: np.ndarray  # labels, ascending
    captures: np.ndarray  # the same number for the variants, bands and copies of one capture

    def __len__(self) -> int:
        return len(self.palms)

    def __getitem__(self, rows: slice | np.ndarray) -> "Templates":
        return Templates(self.values[rows], self.palms[rows], self.captures[rows])

    def rows_by_palm(self) -> dict[int, range]:
        palms, starts = np.unique(self.palms, return_index=True)
        return dict(zip(palms.tolist(), map(range, starts, [*starts[1:], len(self)]), strict=True))


class Pairs:
    """Each probe with each of the gallery; without a gallery, all unordered pairs of the probes.

    Pairs within one capture are left out. `threads` is for a `compare` that runs on one core without the GIL.
    """

    def __init__(self, compare: Compare, probes: Templates, gallery: Templates | None = None, threads: int = 1) -> None:
        self.compare, self.threads, self.unordered = compare, threads, gallery is None
        self.probes, self.gallery = probes, probes if gallery is None else gallery

    def count(self, progress: Progress = silent) -> tuple[Counts, Counts] | None:
        """The counts of the genuine and of the impostor scores, or None if there are no pairs of either kind."""
        palms = np.union1d(self.probes.palms, self.gallery.palms)
        in_gallery = self.gallery.rows_by_palm()
        spans = [(rows, in_gallery[palm]) for palm, rows in self.probes.rows_by_palm().items() if palm in in_gallery]
        same_palm = [block for span in spans for block in self._blocks(*span)]
        step = 1 + sum(int(self._wanted(block, True).sum()) for block in same_palm) // MAX_GENUINE_THRESHOLDS
        kept = [scores[self._wanted(block, True)][::step].copy() for block, scores in self._scored(same_palm)]
        if len(palms) < 2 or not any(map(len, kept)):
            return None
        thresholds = Thresholds(np.concatenate(kept), self._some_impostors())
        row_groups, column_groups = (np.searchsorted(palms, side.palms) % MAX_RESAMPLED for side in self._sides())

        def counted(blocks: list[Block], genuine: bool, progress: Progress) -> Counts:
            counts = Counts(thresholds, min(len(palms), MAX_RESAMPLED))
            for done, (block, scores) in enumerate(self._scored(blocks), 1):
                counts.add(scores, self._wanted(block, genuine), row_groups[block[0]], column_groups[block[1]])
                progress("blocks of pairs", done, len(blocks))
            return counts

        every = list(self._blocks(range(len(self.probes)), range(len(self.gallery))))
        return counted(same_palm, True, silent), counted(every, False, progress)

    def _sides(self) -> tuple[Templates, Templates]:
        return self.probes, self.gallery

    def _some_impostors(self) -> np.ndarray:
        rows, columns = (slice(0, None, 1 + len(side) // RANGE_SAMPLE) for side in self._sides())
        return self._score((rows, columns))[self._wanted((rows, columns), False)]

    def _blocks(self, rows: range, columns: range) -> Iterator[Block]:
        for top in rows[::BLOCK_ROWS]:
            for left in range(top if self.unordered else columns.start, columns.stop, BLOCK_COLUMNS):
                yield slice(top, min(top + BLOCK_ROWS, rows.stop)), slice(left, min(left + BLOCK_COLUMNS, columns.stop))

    def _wanted(self, block: Block, genuine: bool) -> np.ndarray:
        """Which pairs count in a block. For genuine pairs, the block lies within one palm."""
        rows, columns = block
        probes, gallery = (side.captures if genuine else side.palms for side in self._sides())
        wanted = probes[rows, None] != gallery[columns]
        return np.triu(wanted, 1) if self.unordered and rows.start == columns.start else wanted

    def _scored(self, blocks: list[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        if self.threads == 1:
            yield from zip(blocks, map(self._score, blocks), strict=True)
            return
        waiting = iter(blocks)
        with ThreadPoolExecutor(self.threads) as pool:
            while some := list(itertools.islice(waiting, self.threads)):  # never all at once, to bound the memory
                yield from zip(some, pool.map(self._score, some), strict=True)

    def _score(self, block: Block) -> np.ndarray:
        scores = self.compare(self.probes.values[block[0]], self.gallery.values[block[1]])
        if not np.isfinite(scores).all():
            raise PalmaugError("the model gives scores that are not finite; train it again")
        return np.ascontiguousarray(scores, np.float32)
