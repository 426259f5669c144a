"""Palm-line codes as bits, and their comparison under small shifts.

A code is some planes of 32×32 bits. A block of 8×8 bits is one word, so a packed code is (planes, 4, 4) uint64.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba.extending import intrinsic

from palmaug.system.jit import inlined, kernel, lean_kernel

CELLS = 32  # along a code's side
BLOCK = 8  # cells along a word's side
BLOCKS = CELLS // BLOCK
PLANES = 3  # that tell six orientations apart
STRIP = 512  # codes of a gallery that are compared at a time, so that they stay in the cache
ELASTIC_STRIP = 32  # the same for the elastic match, which keeps a sum for every shift
THREAD_PAIRS = 8192  # fewer are not worth a thread


def pack(bits: np.ndarray) -> np.ndarray:
    """(n, planes, 32, 32) booleans as (n, planes, 4, 4) words. Byte r of a word is its row r, and bit c column c."""
    rows = np.packbits(bits, axis=-1, bitorder="little").reshape(*bits.shape[:2], BLOCKS, BLOCK, BLOCKS)
    return np.ascontiguousarray(rows.swapaxes(-1, -2)).view("<u8")[..., 0]


def _on_all_cores(compare: Callable[[slice], np.ndarray], probes: int, others: int) -> np.ndarray:
    """What `compare` gives for all the probes, each of which meets so many `others`. The kernels release the GIL."""
    if (threads := min(probes * others // THREAD_PAIRS, probes)) < 2:
        return compare(slice(None))
    from joblib import cpu_count

    threads = min(threads, cpu_count())
    shares = [slice(probes * k // threads, probes * (k + 1) // threads) for k in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(compare, shares)))


def least_distances(probes: np.ndarray, gallery: np.ndarray, reach: int) -> np.ndarray:
    """(probes, gallery): the share of differing bits in two codes' overlap, at the best shift up to `reach` cells."""
    return _on_all_cores(lambda rows: _least_distances(probes[rows], gallery, reach), len(probes), len(gallery))


@kernel
def _least_distances(probes: np.ndarray, gallery: np.ndarray, reach: int) -> np.ndarray:
    least = np.ones((len(probes), len(gallery)), np.float32)
    inside = _windows(np.full((1, BLOCKS, BLOCKS), ~np.uint64(0)), reach)[0]
    counts = np.empty((2 * reach + 1, 2 * reach + 1, STRIP), np.int16)
    for start in range(0, len(gallery), STRIP):
        strip = np.ascontiguousarray(gallery[start : start + STRIP].transpose(2, 3, 1, 0))
        for probe in range(len(probes)):
            _lower(_windows(probes[probe], reach), inside, strip, counts, least[probe, start:])
    return least


@lean_kernel
def _lower(seen: np.ndarray, inside: np.ndarray, strip: np.ndarray, counts: np.ndarray, least: np.ndarray) -> None:
    """Bring `least` down to one code's distance from each code of a strip. A block is loaded once for all shifts."""
    side, reach, width = len(counts), len(counts) // 2, strip.shape[3]
    counts[:] = 0
    for row, column in np.ndindex(BLOCKS, BLOCKS):
        held = strip[row, column]
        for down, across in np.ndindex(side, side):
            at, count = (BLOCK * row + down) * side + across, counts[down, across]
            a, b, c, mask = seen[0, column, at], seen[1, column, at], seen[2, column, at], inside[column, at]
            for k in range(width):
                first, second, third = a ^ held[0, k], b ^ held[1, k], c ^ held[2, k]
                count[k] += ones(first & mask) + ones(second & mask) + ones(third & mask)
    for down, across in np.ndindex(side, side):
        share = np.float32(1 / (PLANES * (CELLS - abs(down - reach)) * (CELLS - abs(across - reach))))
        for k in range(width):
            least[k] = min(least[k], np.float32(counts[down, across, k]) * share)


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


def elastic_similarity(probes: np.ndarray, gallery: np.ndarray, picks: np.ndarray, reach: int) -> np.ndarray:
    """Shaped as `picks`: how alike each probe is to those codes of the gallery, from −1 to 1. A pick of −1 gives 0.

    These codes hold −1, 0 or 1 in a cell: three planes of signs, then three that say where it is not 0. The similarity
    is their cosine at the best shift, from which each block may stray by one more cell, up to `reach` in all. That
    absorbs a change of scale or tilt, and skin that stretches.
    """
    return _on_all_cores(lambda rows: _elastic_similarity(probes[rows], gallery, picks[rows], reach), *picks.shape)


@kernel
def _elastic_similarity(probes: np.ndarray, gallery: np.ndarray, picks: np.ndarray, reach: int) -> np.ndarray:
    similarity, side = np.zeros(picks.shape, np.float32), 2 * reach + 1
    lengths = np.array([_length(code) for code in gallery])
    work, products = np.empty((3, ELASTIC_STRIP * side * side), np.int16), np.empty(ELASTIC_STRIP, np.int16)
    for probe in range(len(probes)):
        wanted = np.flatnonzero(picks[probe] >= 0)
        if not len(wanted):
            continue
        seen, length = _windows(probes[probe], reach), _length(probes[probe])
        for start in range(0, len(wanted), ELASTIC_STRIP):
            places = wanted[start : start + ELASTIC_STRIP]
            some = picks[probe][places]
            _best_products(seen, gallery, some, side, work, products)
            for k in range(len(some)):
                similarity[probe, places[k]] = min(products[k] / (length * lengths[some[k]]), 1.0)
    return similarity


@lean_kernel
def _best_products(
    seen: np.ndarray, gallery: np.ndarray, some: np.ndarray, side: int, work: np.ndarray, best: np.ndarray
) -> None:
    """The highest dot product of one code's windows with some codes of the gallery.

    The innermost loop runs over a block's shifts, so it is long however few the codes are.
    """
    shifts = side * side
    sums, widened, totals = work[0, : len(some) * shifts], work[1, : len(some) * shifts], work[2]
    totals[: len(sums)] = 0
    for row in range(BLOCKS):
        for column in range(BLOCKS):
            first = BLOCK * row * side
            for k in range(len(some)):
                held, out = gallery[some[k], :, row, column], sums[k * shifts :]
                a, b, c, in_a, in_b, in_c = held[0], held[1], held[2], held[3], held[4], held[5]
                for at in range(shifts):
                    own = np.uint64(first + at)
                    out[at] = (
                        _product(a ^ seen[0, column, own], in_a & seen[3, column, own])
                        + _product(b ^ seen[1, column, own], in_b & seen[4, column, own])
                        + _product(c ^ seen[2, column, own], in_c & seen[5, column, own])
                    )
            widened[:] = 0
            _add_best_of_three(sums, 1, widened)
            _add_best_of_three(widened, side, totals)
    for k in range(len(some)):
        best[k] = totals[k * shifts]
        for down in range(side - 2):  # the last two shifts have no three neighbours of their own
            for across in range(side - 2):
                best[k] = max(best[k], totals[k * shifts + down * side + across])


@inlined
def _add_best_of_three(values: np.ndarray, stride: int, out: np.ndarray) -> None:
    second, third = values[stride:], values[2 * stride :]
    for at in range(len(third)):
        out[at] += max(values[at], second[at], third[at])


@inlined
def _product(differ: np.uint64, both: np.uint64) -> int:
    return ones(both) - 2 * ones(differ & both)


@kernel
def _length(code: np.ndarray) -> float:
    count = 0
    for word in code[PLANES:].flat:
        count += ones(word)
    return np.sqrt(max(count, 1))


@kernel
def _windows(code: np.ndarray, reach: int) -> np.ndarray:
    """[plane, column, y × side + x] is the word whose first cell is (y − reach, 8 × column + x − reach).

    `side` is the number of shifts along an axis. Cells outside the code are 0.
    """
    side, height = 2 * reach + 1, CELLS + 2 * reach
    windows = np.empty((len(code), BLOCKS, (height - BLOCK + 1) * side), np.uint64)
    lines, byte = np.zeros(height * side, np.uint64), np.uint64(0xFF)
    for plane in range(len(code)):
        for y in range(CELLS):
            line = np.uint64(0)
            for column in range(BLOCKS):
                piece = (code[plane, y // BLOCK, column] >> np.uint64(BLOCK * (y % BLOCK))) & byte
                line |= piece << np.uint64(BLOCK * column + reach)
            for x in range(side):
                lines[np.uint64((y + reach) * side + x)] = line >> np.uint64(x)
        for column in range(BLOCKS):
            for at in range(windows.shape[2]):
                word = np.uint64(0)
                for row in range(BLOCK):
                    piece = (lines[np.uint64(at + row * side)] >> np.uint64(BLOCK * column)) & byte
                    word |= piece << np.uint64(BLOCK * row)
                windows[plane, column, at] = word
    return windows


@intrinsic
def ones(_: Any, word: Any) -> Any:
    """The number of set bits, as the processor's own instruction."""
    return word.from_bitwidth(64, signed=True)(word), lambda context, builder, signature, words: builder.ctpop(words[0])
