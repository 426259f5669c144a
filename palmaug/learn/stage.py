"""One stage of Zhou's network on a CPU, with its gradients: 5×5 convolution, sigmoid, 2×2 mean pool.

With so few channels PyTorch's convolutions leave most vector lanes empty. These kernels take one image at a time, in
the cache, and run along its pixels instead. A map is flat, so a tap lies a fixed distance from its pixel and one loop
covers all rows; the last four sums of a row straddle two rows and are never used.
"""

import math

import numpy as np

from palmaug.learn.lanes import LANES, add_product, load, spread, store, total
from palmaug.system.jit import kernel

TAPS = 5  # a kernel's side
AREA = TAPS * TAPS
BLOCK = 6  # maps that are summed at once; their number is padded to a multiple
LINE_BYTES = 64
SATURATED = 16.0  # beyond it a float32 sigmoid is 0 or 1

f32, index = np.float32, np.uint64  # unsigned indices spare a loop Numba's test for negative ones


def forward(maps: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pooled maps (n, outputs, half, half) from maps (n, inputs, side, side), and the sigmoids for `backward`."""
    count, inputs, side, _ = maps.shape
    half = (side - TAPS + 1) // 2
    taps = _in_blocks(weights)
    sigmoids = _aligned(count, len(taps), _round_up(2 * half * side, LANES))
    pooled = np.empty((count, len(biases), half, half), f32)
    _forward(maps.reshape(count, -1), side, *_source(inputs, side, side * side), taps, biases, sigmoids, pooled)
    return pooled, sigmoids


def backward(
    maps: np.ndarray, weights: np.ndarray, sigmoids: np.ndarray, by_pooled: np.ndarray, want_maps: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The loss's gradients by maps (empty unless wanted), weights and biases, from its gradient by the pooled maps."""
    count, inputs, side, _ = maps.shape
    outputs, rows = len(weights), sigmoids.shape[1]
    # With zeros on both sides of the sums' gradient, that by the maps is the same correlation with flipped kernels.
    reach = (TAPS - 1) * (side + 1)
    margin = _round_up(reach, LANES)
    pitch = _round_up(margin + side * side, LANES)
    padded, padded_offsets = _source(rows, side, pitch)
    flipped = _in_blocks(weights.swapaxes(0, 1)[:, :, ::-1, ::-1])
    by_maps = np.empty((count if want_maps else 0, len(flipped), _round_up(side * side, LANES)), f32)
    by_taps, by_biases = np.zeros((rows, inputs * AREA), f32), np.zeros(outputs, f32)
    _backward(
        (maps.reshape(count, -1), side, *_source(inputs, side, side * side), sigmoids, by_pooled),
        (padded[margin:], pitch, padded[margin - reach :], padded_offsets[: outputs * AREA], flipped),
        (by_maps, by_taps, by_biases),
    )
    cropped = by_maps[:, :inputs, : side * side].reshape(len(by_maps), inputs, side, side)
    return cropped, by_taps[:outputs].reshape(weights.shape), by_biases


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def _aligned(*shape: int) -> np.ndarray:
    """An empty array that starts on a cache line: a vector that straddles two costs two loads."""
    size = math.prod(shape)
    room = np.empty(size + LANES, f32)
    return room[-room.ctypes.data % LINE_BYTES // room.itemsize :][:size].reshape(shape)


def _in_blocks(weights: np.ndarray) -> np.ndarray:
    taps = np.zeros((_round_up(len(weights), BLOCK), weights[0].size), f32)
    taps[: len(weights)] = weights.reshape(len(weights), -1)
    return taps


def _source(planes: int, side: int, pitch: int) -> tuple[np.ndarray, np.ndarray]:
    """Zeros for `planes` flat maps, with room for the last vector to overhang, and each tap's distance in them."""
    zeros = _aligned(planes * pitch + TAPS + LANES)
    zeros[:] = 0
    plane, y, x = np.indices((planes, TAPS, TAPS), sparse=True)
    return zeros, (plane * pitch + y * side + x).ravel()


@kernel
def _forward(
    maps: np.ndarray,
    side: int,
    source: np.ndarray,
    offsets: np.ndarray,
    taps: np.ndarray,
    biases: np.ndarray,
    sigmoids: np.ndarray,
    pooled: np.ndarray,
) -> None:
    for image in range(len(maps)):
        _copy(maps[image], source)
        _correlate(source, offsets, taps, sigmoids[image])
        for o in range(len(biases)):
            _sigmoid(sigmoids[image, o], biases[o])
            _pool(sigmoids[image, o], side, pooled[image, o])


@kernel
def _backward(given: tuple, scratch: tuple, results: tuple) -> None:
    maps, side, source, offsets, sigmoids, by_pooled = given
    by_sums, pitch, padded, padded_offsets, flipped = scratch  # by_sums is a view into padded
    by_maps, by_taps, by_biases = results
    for image in range(len(maps)):
        for o in range(len(by_biases)):
            _unpool(by_pooled[image, o], side, by_sums[o * pitch :])
            by_biases[o] += _through_sigmoid(sigmoids[image, o], by_sums[o * pitch :])
        _copy(maps[image], source)
        _add_tap_sums(source, offsets, by_sums, pitch, sigmoids.shape[2], by_taps)
        if len(by_maps):
            _correlate(padded, padded_offsets, flipped, by_maps[image])


@kernel
def _copy(values: np.ndarray, target: np.ndarray) -> None:
    for p in range(len(values)):  # several times as fast as Numba's assignment to a slice
        target[p] = values[p]


@kernel
def _correlate(source: np.ndarray, offsets: np.ndarray, taps: np.ndarray, sums: np.ndarray) -> None:
    """sums[o, p] = Σ over t of taps[o, t] · source[p + offsets[t]]."""
    length = sums.shape[1]
    for first in range(0, len(taps), BLOCK):
        block = taps[first:]
        for p in range(0, length, LANES):
            a = b = c = d = e = f = spread(0)
            for t in range(len(offsets)):
                pixels = load(source, p + offsets[t])
                a = add_product(a, pixels, spread(block[0, t]))
                b = add_product(b, pixels, spread(block[1, t]))
                c = add_product(c, pixels, spread(block[2, t]))
                d = add_product(d, pixels, spread(block[3, t]))
                e = add_product(e, pixels, spread(block[4, t]))
                f = add_product(f, pixels, spread(block[5, t]))
            for o, vector in enumerate((a, b, c, d, e, f)):
                store(sums, (first + o) * length + p, vector)


@kernel
def _add_tap_sums(
    source: np.ndarray, offsets: np.ndarray, by_sums: np.ndarray, pitch: int, length: int, by_taps: np.ndarray
) -> None:
    """by_taps[o, t] += Σ over p of by_sums[o · pitch + p] · source[p + offsets[t]]."""
    for first in range(0, len(by_taps), BLOCK):
        block = by_sums[first * pitch :]
        for t in range(len(offsets)):
            a = b = c = d = e = f = spread(0)
            for p in range(0, length, LANES):
                pixels = load(source, p + offsets[t])
                a = add_product(a, pixels, load(block, p))
                b = add_product(b, pixels, load(block, p + pitch))
                c = add_product(c, pixels, load(block, p + 2 * pitch))
                d = add_product(d, pixels, load(block, p + 3 * pitch))
                e = add_product(e, pixels, load(block, p + 4 * pitch))
                f = add_product(f, pixels, load(block, p + 5 * pitch))
            for o, vector in enumerate((a, b, c, d, e, f)):
                by_taps[first + o, t] += total(vector)


@kernel
def _sigmoid(values: np.ndarray, bias: np.float32) -> None:
    # exp(-v) as the 16th power of a short Taylor series, because a call to exp would keep the loop from vectorising.
    for p in range(len(values)):
        t = min(max(values[p] + bias, f32(-SATURATED)), f32(SATURATED)) * f32(-1 / 16)
        power = f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))
        power = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * power)))
        for _ in range(4):
            power *= power
        values[p] = f32(1) / (f32(1) + power)


@kernel
def _through_sigmoid(sigmoids: np.ndarray, gradients: np.ndarray) -> np.float32:
    """Carry the gradients back through the sigmoid, in place, and return their sum."""
    sums, one, minus = spread(0), spread(1), spread(-1)
    for p in range(0, len(sigmoids), LANES):
        values = load(sigmoids, p)
        slopes = add_product(values, values, add_product(spread(0), values, minus))
        gradient = add_product(spread(0), load(gradients, p), slopes)
        store(gradients, p, gradient)
        sums = add_product(sums, gradient, one)
    return total(sums)


@kernel
def _pool(values: np.ndarray, side: int, pooled: np.ndarray) -> None:
    for y in range(len(pooled)):
        for x in range(len(pooled)):
            top, low = 2 * (y * side + x), 2 * (y * side + x) + side
            four = values[index(top)] + values[index(top + 1)] + values[index(low)] + values[index(low + 1)]
            pooled[y, x] = four * f32(1 / 4)


@kernel
def _unpool(by_pooled: np.ndarray, side: int, by_values: np.ndarray) -> None:
    for y in range(len(by_pooled)):
        for x in range(len(by_pooled)):
            top, low = 2 * (y * side + x), 2 * (y * side + x) + side
            share = by_pooled[y, x] * f32(1 / 4)
            by_values[index(top)] = by_values[index(top + 1)] = by_values[index(low)] = by_values[index(low + 1)] = (
                share
            )
