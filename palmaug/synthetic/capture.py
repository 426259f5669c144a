"""What differs between two captures of a generated palm: its pose, its bending, the light and the skin's flush."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import float32, uint64

from palmaug.synthetic.chance import Chance
from palmaug.synthetic.skin import SPAN, Skin
from palmaug.system.jit import kernel

SHIFT, STRAIN = 0.012, 0.012  # standard deviations: in sides of the ROI, and of each entry of the pose's matrix
BEND = {2: 0.004}
FLUSH = {10: 0.007, 24: 0.007}
LIGHT = {1: 0.04}
GRAIN = {64: 0.008}


def capture(chance: Chance, skin: Skin, which: np.ndarray, size: int) -> np.ndarray:
    """The levels, not yet rounded, of a capture of each palm `which[k]` of `skin`."""
    count = len(which)
    gains = np.stack([chance.uniform(0.75, 1.25), chance.uniform(0.6, 1.4)], axis=1)
    lamps = 0.8 * chance.normal(2)
    shades = _shade(skin.mottle, skin.creases, skin.height, which, gains.astype(float32), lamps.astype(float32))
    places = ((np.arange(size) + 0.5) / size - 0.5).astype(float32)
    x, y = places[None, None, :], places[None, :, None]
    pose = np.eye(2, 3) + chance.normal(2, 3) * (STRAIN, STRAIN, SHIFT)
    pose[skin.mirrored[which], 0] *= -1
    across, down = (
        chance.field(size, BEND) + (row[0] * x + row[2]) + row[1] * y
        for row in pose.astype(float32).transpose(1, 2, 0).reshape(2, 3, count, 1, 1)
    )
    seen = chance.field(size, FLUSH | LIGHT | GRAIN)
    _add_samples(shades, across, down, seen)
    dome, level = chance.uniform(0, 0.55, 1, 1).astype(float32), chance.uniform(110, 180, 1, 1).astype(float32)
    seen *= level - level * dome * (x * x + (y - 0.1) * (y - 0.1))
    return seen


@kernel
def _shade(
    mottle: np.ndarray, creases: np.ndarray, height: np.ndarray, which: np.ndarray, gains: np.ndarray, lamps: np.ndarray
) -> np.ndarray:
    """The skin's brightness about 1. Slopes that face the lamp are brighter, those of the creases too."""
    side = mottle.shape[1]
    shades, surface = np.ones((len(which), side * side), float32), np.empty(side * side, float32)
    for k, palm in enumerate(which):
        tone, lines, mounds = mottle[palm].ravel(), creases[palm].ravel(), height[palm].ravel()
        for at in range(len(surface)):
            surface[at] = mounds[at] - float32(0.003) * lines[at]
        flush, depth, steep = gains[k, 0], gains[k, 1], float32(side / SPAN / 2)
        sideways, downwards = lamps[k, 0] * steep, lamps[k, 1] * steep
        shade, tone, lines = shades[k, side:-side], tone[side:], lines[side:]
        left, right, below = surface[side - 1 :], surface[side + 1 :], surface[2 * side :]
        for at in range(len(shade)):
            slope = sideways * (right[at] - left[at]) + downwards * (below[at] - surface[at])
            shade[at] += flush * tone[at] - depth * lines[at] + slope
    return shades.reshape(-1, side, side)


@kernel
def _add_samples(shades: np.ndarray, across: np.ndarray, down: np.ndarray, out: np.ndarray) -> None:
    """Add bilinear samples, taken at places in sides of the ROI from the centre. The outermost pixels have no slope."""
    side, one = shades.shape[1], uint64(1)
    scale, centre, first, last = float32(side / SPAN), float32(side / 2 - 0.5), float32(1), float32(side - 2)
    for k in range(len(out)):
        shade, xs, ys, seen = shades[k], across[k].ravel(), down[k].ravel(), out[k].ravel()
        for at in range(len(seen)):
            x, y = min(max(xs[at] * scale + centre, first), last), min(max(ys[at] * scale + centre, first), last)
            column, row = np.int32(x), np.int32(y)
            right, low, i, j = x - float32(column), y - float32(row), uint64(row), uint64(column)
            top = shade[i, j] + right * (shade[i, j + one] - shade[i, j])
            bottom = shade[i + one, j] + right * (shade[i + one, j + one] - shade[i + one, j])
            seen[at] += top + low * (bottom - top)
