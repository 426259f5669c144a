"""Exact turns of a flattened square picture."""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
import numpy as np
from numpy import uint64

from palmaug.system.jit import inlined

QUADS, PAIRS, BYTES = 0x00000000FFFFFFFF, 0x0000FFFF0000FFFF, 0x00FF00FF00FF00FF  # every other one of a word's


@inlined
def half_turn(source: np.ndarray, image: np.ndarray) -> None:
    for k in range(len(image)):
        image[k] = source[uint64(len(image) - 1 - k)]


@inlined
def _swap(upper: int, lower: int, bits: int, mask: int) -> tuple[int, int]:
    moved = ((upper >> uint64(bits)) ^ lower) & uint64(mask)
    return upper ^ (moved << uint64(bits)), lower ^ moved


@inlined
def quarter_turn(source: np.ndarray, words: int, image: np.ndarray) -> None:
    """Anticlockwise, by transposing 8×8 blocks held in eight little-endian words; a line has `words` of them."""
    step = uint64(words)
    for row in range(words):
        for column in range(words):
            at = uint64(8 * row * words + column)
            a, b, c, d = source[at], source[at + step], source[at + uint64(2) * step], source[at + uint64(3) * step]
            at += uint64(4) * step
            e, f, g, h = source[at], source[at + step], source[at + uint64(2) * step], source[at + uint64(3) * step]
            (a, e), (b, f) = _swap(a, e, 32, QUADS), _swap(b, f, 32, QUADS)
            (c, g), (d, h) = _swap(c, g, 32, QUADS), _swap(d, h, 32, QUADS)
            (a, c), (b, d) = _swap(a, c, 16, PAIRS), _swap(b, d, 16, PAIRS)
            (e, g), (f, h) = _swap(e, g, 16, PAIRS), _swap(f, h, 16, PAIRS)
            (a, b), (c, d) = _swap(a, b, 8, BYTES), _swap(c, d, 8, BYTES)
            (e, f), (g, h) = _swap(e, f, 8, BYTES), _swap(g, h, 8, BYTES)
            at = uint64(8 * (words - 1 - column) * words + row)
            image[at], image[at + step], image[at + uint64(2) * step], image[at + uint64(3) * step] = h, g, f, e
            at += uint64(4) * step
            image[at], image[at + step], image[at + uint64(2) * step], image[at + uint64(3) * step] = d, c, b, a
