"""Counter-based randomness: every random choice is a pure function of a key, the same on every machine."""

import hashlib
from typing import Any

import numpy as np

# SplitMix64 (Steele, Lea and Flood 2014)
GAMMA, FIRST, SECOND = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def key_of(*parts: object) -> int:
    """A 64-bit key for a tuple of numbers and names, such as ("split", seed, a photo's hash)."""
    return int.from_bytes(hashlib.sha256("\0".join(map(str, parts)).encode()).digest()[:8], "little")


def word(key: Any, counter: Any) -> Any:
    """The `counter`-th 64 random bits of `key`, which can key another stream. Both uint64; arrays broadcast."""
    z = key + counter * GAMMA + GAMMA
    z = (z ^ (z >> np.uint64(30))) * FIRST
    z = (z ^ (z >> np.uint64(27))) * SECOND
    return z ^ (z >> np.uint64(31))
