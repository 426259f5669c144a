"""Palm-line codes as bits, and their comparison under small shifts.

A code is some planes of 32×32 bits. A block of 8×8 bits is one word, so a packed code is (planes, 4, 4) uint64.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from palmaug.system.jit import kernel

CELLS = 32  # along a code's side
BLOCK = 8  # cells along a word's side
BLOCKS = CELLS // BLOCK
PLANES = 3  # that tell six orientations apart
STRIP = 512  # codes of a gallery that are compared at a time, so that they stay in the cache
ELASTIC_STRIP = 128  # the same for the elastic match, which keeps a sum for every shift


def pack(bits: np.ndarray) -> np.ndarray:
    """(n, planes, 32, 32) booleans as (n, planes, 4, 4) words. Byte r of a word is its row r, and bit c column c."""
    rows = np.packbits(bits, axis=-1, bitorder="little").reshape(*bits.shape[:2], BLOCKS, BLOCK, BLOCKS)
    return np.ascontiguousarray(rows.swapaxes(-1, -2)).view("<u8")[..., 0]


@kernel
def least_distances(probes: np.ndarray, gallery: np.ndarray, reach: int) -> np.ndarray:
    """(probes, gallery): the share of differing bits in two codes' overlap, at the best shift up to `reach` cells."""
    least = np.ones((len(probes), len(gallery)), np.float32)
    inside = _windows(np.full((1, BLOCKS, BLOCKS), ~np.uint64(0)), reach)[0]
    counts = np.empty(STRIP, np.int64)
    for start in range(0, len(gallery), STRIP):
        strip = np.ascontiguousarray(gallery[start : start + STRIP].transpose(2, 3, 1, 0))
        width = strip.shape[3]
        for probe in range(len(probes)):
            seen, out = _windows(probes[probe], reach), least[probe, start:]
            for down, across in np.ndindex(2 * reach + 1, 2 * reach + 1):
                counts[:] = 0
                for row, column in np.ndindex(BLOCKS, BLOCKS):
                    y, x, held = BLOCK * row + down, BLOCK * column + across, strip[row, column]
                    a, b, c, mask = seen[0, y, x], seen[1, y, x], seen[2, y, x], inside[y, x]
                    for k in range(width):
                        counts[k] += (
                            _ones((a ^ held[0, k]) & mask)
                            + _ones((b ^ held[1, k]) & mask)
                            + _ones((c ^ held[2, k]) & mask)
                        )
                share = np.float32(1 / (PLANES * (CELLS - abs(down - reach)) * (CELLS - abs(across - reach))))
                for k in range(width):
                    out[k] = min(out[k], np.float32(np.int32(counts[k])) * share)
    return least


def symmetric_similarity(
    probes: np.ndarray, gallery: np.ndarray, reach: int, wanted: np.ndarray | bool = True
) -> np.ndarray:
    """(probes, gallery): the `elastic_similarity` of each `wanted` pair, and 0 for the others.

    That depends a little on which code is shifted, so it is always the one that sorts first.
    """
    both = np.concatenate([probes, gallery])
    ranks = np.unique(both, axis=0, return_inverse=True)[1].ravel()
    first = ranks[: len(probes), None] <= ranks[len(probes) :]
    probes, gallery = both[: len(probes)], both[len(probes) :]
    there = np.where(wanted & first, np.arange(len(gallery)), -1)
    back = np.where((wanted & ~first).T, np.arange(len(probes)), -1).copy()
    return elastic_similarity(probes, gallery, there, reach) + elastic_similarity(gallery, probes, back, reach).T


@kernel
def elastic_similarity(probes: np.ndarray, gallery: np.ndarray, picks: np.ndarray, reach: int) -> np.ndarray:
    """Shaped as `picks`: how alike each probe is to those codes of the gallery, from −1 to 1. A pick of −1 gives 0.

    These codes hold −1, 0 or 1 in a cell: three planes of signs, then three that say where it is not 0. The similarity
    is their cosine at the best shift, from which each block may stray by one more cell, up to `reach` in all. That
    absorbs a change of scale or tilt, and skin that stretches.
    """
    similarity = np.zeros(picks.shape, np.float32)
    lengths = np.array([_length(code) for code in gallery])
    for probe in range(len(probes)):
        seen, length = _windows(probes[probe], reach), _length(probes[probe])
        wanted = np.flatnonzero(picks[probe] >= 0)
        for start in range(0, len(wanted), ELASTIC_STRIP):
            places = wanted[start : start + ELASTIC_STRIP]
            some = picks[probe][places]
            products = _best_products(seen, np.ascontiguousarray(gallery[some].transpose(2, 3, 1, 0)), reach)
            for k in range(len(some)):
                similarity[probe, places[k]] = min(products[k] / (length * lengths[some[k]]), 1.0)
    return similarity


@kernel
def _best_products(seen: np.ndarray, strip: np.ndarray, reach: int) -> np.ndarray:
    """The highest dot product of one code's windows with each code of a strip."""
    side, width = 2 * reach + 1, strip.shape[3]
    sums, totals = np.empty(side * side * width, np.int16), np.zeros(side * side * width, np.int16)
    widened = np.empty(len(sums) - 2 * width, np.int16)
    for row, column in np.ndindex(BLOCKS, BLOCKS):
        held = strip[row, column]
        for down, across in np.ndindex(side, side):
            y, x, out = BLOCK * row + down, BLOCK * column + across, sums[(down * side + across) * width :]
            a, b, c = seen[0, y, x], seen[1, y, x], seen[2, y, x]
            in_a, in_b, in_c = seen[3, y, x], seen[4, y, x], seen[5, y, x]
            for k in range(width):
                out[k] = (
                    _product(a ^ held[0, k], in_a & held[3, k])
                    + _product(b ^ held[1, k], in_b & held[4, k])
                    + _product(c ^ held[2, k], in_c & held[5, k])
                )
        widened[:] = 0
        _add_best_of_three(sums, width, widened)
        _add_best_of_three(widened, side * width, totals)
    best = totals[:width].copy()
    for down, across in np.ndindex(side - 2, side - 2):  # the last two shifts have no three neighbours of their own
        shift = totals[(down * side + across) * width :]
        for k in range(width):
            best[k] = max(best[k], shift[k])
    return best


@kernel
def _add_best_of_three(values: np.ndarray, stride: int, out: np.ndarray) -> None:
    second, third = values[stride:], values[2 * stride :]
    for at in range(len(third)):
        out[at] += max(values[at], second[at], third[at])


@kernel
def _product(differ: np.uint64, both: np.uint64) -> int:
    return _ones(both) - 2 * _ones(differ & both)


@kernel
def _length(code: np.ndarray) -> float:
    count = 0
    for word in code[PLANES:].flat:
        count += _ones(word)
    return np.sqrt(max(count, 1))


@kernel
def _windows(code: np.ndarray, reach: int) -> np.ndarray:
    """[plane, y, x] is the word whose first cell is (y − reach, x − reach). Cells outside the code are 0."""
    side = CELLS - BLOCK + 2 * reach + 1
    windows = np.zeros((len(code), side + BLOCK, side), np.uint64)
    byte, bits = np.uint64(0xFF), np.uint64(BLOCK)
    for plane in range(len(code)):
        for y in range(side + BLOCK - 1):
            line = np.uint64(0)
            if 0 <= y - reach < CELLS:
                row, within = divmod(y - reach, BLOCK)
                for column in range(BLOCKS):
                    piece = (code[plane, row, column] >> np.uint64(BLOCK * within)) & byte
                    line |= piece << np.uint64(BLOCK * column + reach)
            above, here = windows[plane, y], windows[plane, y + 1]
            for x in range(side):  # the window above loses its first row and gains this one
                here[x] = (above[x] >> bits) | ((line >> np.uint64(x)) << np.uint64(64 - BLOCK))
    return windows[:, BLOCK:]


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    """The number of set bits, as the processor's own instruction."""
    return word.from_bitwidth(64, signed=True)(word), lambda context, builder, signature, words: builder.ctpop(words[0])
