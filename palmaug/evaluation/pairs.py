"""Which pairs are compared, and scoring them a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.evaluation.counting import Counts, Thresholds
from palmaug.evaluation.intervals import MAX_RESAMPLED
from palmaug.progress import Progress, silent

BLOCK_ROWS, BLOCK_COLUMNS = 256, 2048
MAX_GENUINE_THRESHOLDS = 1 << 20  # with more genuine pairs, the rates are exact to about one part in so many
RANGE_SAMPLE = 64  # templates a side, whose scores show the range of all

Compare = Callable[[np.ndarray, np.ndarray], np.ndarray]
Block = tuple[slice, slice | np.ndarray]  # some probes, and some of the gallery


@dataclass(frozen=True)
class Templates:
    """Images as a recogniser holds them, in the order of their palms. All three run along the first axis."""

    values: np.ndarray
    palms: np.ndarray  # ascending
    captures: np.ndarray  # the same number for the variants, bands and copies of one capture

    def __len__(self) -> int:
        return len(self.palms)

    def __getitem__(self, rows: slice | np.ndarray) -> "Templates":
        return Templates(self.values[rows], self.palms[rows], self.captures[rows])

    def rows_by_palm(self) -> dict[int, range]:
        palms, starts = np.unique(self.palms, return_index=True)
        return dict(zip(palms.tolist(), map(range, starts, [*starts[1:], len(self)]), strict=True))


class PairCounts(NamedTuple):
    genuine: Counts
    impostor: Counts
    capture_share: float  # of the genuine pairs, how many would fail with one bad capture


class AllPairs:
    """Each probe with each of the gallery; without a gallery, all unordered pairs of the probes.

    Pairs within one capture are left out.
    """

    def __init__(self, compare: Compare, probes: Templates, gallery: Templates | None = None) -> None:
        self.compare, self.unordered = compare, gallery is None
        self.probes, self.gallery = probes, probes if gallery is None else gallery

    def count(self, progress: Progress = silent) -> PairCounts | None:
        """The counts of the genuine and of the impostor scores, or None unless there are pairs of both kinds."""
        genuine_blocks, impostor_blocks = self._genuine_blocks(), self._impostor_blocks()
        genuine_pairs, capture_share = self._genuine_pairs(genuine_blocks)
        if not genuine_pairs:
            return None
        step = 1 + genuine_pairs // MAX_GENUINE_THRESHOLDS
        kept = [scores[wanted][::step].copy() for _, scores, wanted in self._scored(genuine_blocks, True)]
        some = [scores[wanted] for _, scores, wanted in self._scored(self._sample_blocks(), False)]
        thresholds = Thresholds(np.concatenate(kept), np.concatenate([np.empty(0), *some]))
        genuine = self._counted(genuine_blocks, True, thresholds, silent)
        impostor = self._counted(impostor_blocks, False, thresholds, progress)
        return PairCounts(genuine, impostor, capture_share) if impostor.total else None

    def _genuine_blocks(self) -> list[Block]:
        in_gallery = self.gallery.rows_by_palm()
        spans = [(rows, in_gallery[palm]) for palm, rows in self.probes.rows_by_palm().items() if palm in in_gallery]
        return [block for span in spans for block in self._tiles(*span)]

    def _impostor_blocks(self) -> list[Block]:
        return list(self._tiles(range(len(self.probes)), range(len(self.gallery))))

    def _sample_blocks(self) -> list[Block]:
        """A few impostor pairs from all over."""
        rows, columns = (slice(0, None, 1 + len(side) // RANGE_SAMPLE) for side in (self.probes, self.gallery))
        return [(rows, columns)]

    def _tiles(self, rows: range, columns: range) -> Iterator[Block]:
        for top in rows[::BLOCK_ROWS]:
            for left in range(top if self.unordered else columns.start, columns.stop, BLOCK_COLUMNS):
                yield slice(top, min(top + BLOCK_ROWS, rows.stop)), slice(left, min(left + BLOCK_COLUMNS, columns.stop))

    def _wanted(self, block: Block, genuine: bool) -> np.ndarray:
        """Which pairs count in a block. For genuine pairs, the block lies within one palm."""
        rows, columns = block
        probes, gallery = (side.captures if genuine else side.palms for side in (self.probes, self.gallery))
        wanted = probes[rows, None] != gallery[columns]
        on_diagonal = self.unordered and isinstance(columns, slice) and rows.start == columns.start
        return np.triu(wanted, 1) if on_diagonal else wanted

    def _genuine_pairs(self, blocks: list[Block]) -> tuple[int, float]:
        """Their number, and the share of them in which a typical capture takes part."""
        pairs = np.zeros(1 + max(self.probes.captures.max(), self.gallery.captures.max()))  # by capture
        for block in blocks:
            wanted = self._wanted(block, True)
            np.add.at(pairs, self.probes.captures[block[0]], wanted.sum(1))
            np.add.at(pairs, self.gallery.captures[block[1]], wanted.sum(0))
        total = round(pairs.sum() / 2)
        return total, total and float(np.average(pairs, weights=pairs)) / total

    def _counted(self, blocks: list[Block], genuine: bool, thresholds: Thresholds, progress: Progress) -> Counts:
        sides = self.probes, self.gallery
        palms = np.union1d(self.probes.palms, self.gallery.palms)
        row_groups, column_groups = (np.searchsorted(palms, side.palms) % MAX_RESAMPLED for side in sides)
        row_numbers, column_numbers = (np.arange(len(side)) for side in sides)
        counts = Counts(thresholds, min(len(palms), MAX_RESAMPLED), genuine)
        for done, ((rows, columns), scores, wanted) in enumerate(self._scored(blocks, genuine), 1):
            counts.add(scores, wanted, row_groups[rows], column_groups[columns])
            counts.worst.add(scores, wanted, row_numbers[rows], column_numbers[columns])
            progress("blocks of pairs", done, len(blocks))
        return counts

    def _scored(self, blocks: list[Block], genuine: bool) -> Iterator[tuple[Block, np.ndarray, np.ndarray]]:
        """Each block, its scores, and which of them count."""
        for block in blocks:
            scores = self.compare(self.probes.values[block[0]], self.gallery.values[block[1]])
            wanted = self._wanted(block, genuine)
            yield block, checked_scores(scores, wanted), wanted


class ListedPairs(AllPairs):
    """Only some pairs: `listed` has a row for each, with its place among the probes and in the gallery."""

    def __init__(self, compare: Compare, probes: Templates, gallery: Templates, listed: np.ndarray) -> None:
        super().__init__(compare, probes, gallery)
        self.listed = listed[np.argsort(listed[:, 0], kind="stable")]
        self.genuine = probes.palms[self.listed[:, 0]] == gallery.palms[self.listed[:, 1]]

    def _genuine_blocks(self) -> list[Block]:
        return _by_probe(self.listed[self.genuine])

    def _impostor_blocks(self) -> list[Block]:
        return _by_probe(self.listed[~self.genuine])

    def _sample_blocks(self) -> list[Block]:
        return self._impostor_blocks()[:RANGE_SAMPLE]


def _by_probe(listed: np.ndarray) -> list[Block]:
    probes, starts = np.unique(listed[:, 0], return_index=True)
    mates = np.split(listed[:, 1], starts)[1:]
    return [(slice(probe, probe + 1), own) for probe, own in zip(probes.tolist(), mates, strict=True)]


def checked_scores(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """As floats that lose nothing. A pair that does not count, such as a photo with itself, may have any score."""
    if not np.isfinite(scores).all() and not np.isfinite(scores[wanted]).all():
        raise PalmaugError("a pair's score is NaN or infinite; give a pair that cannot be matched a low finite score")
    return np.ascontiguousarray(scores, np.float32 if scores.dtype == np.float32 else float)
