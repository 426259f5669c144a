"""What differs between two captures of a generated palm: its pose, its bending, the light and the skin's flush."""

# mypy: disable-error-code="arg-type, assignment, call-overload"
import numpy as np
from numpy import float32, int32, uint64

from palmaug.augment.fields import add_lattices
from palmaug.synthetic.chance import Chance
from palmaug.synthetic.relief import draw_relief
from palmaug.synthetic.skin import Skin
from palmaug.synthetic.strokes import SPAN
from palmaug.system.jit import kernel

SHIFT, STRAIN = 0.01, 0.01  # standard deviations: in sides of the ROI, and of each entry of the pose's matrix
LAMP_SLANT = 0.8  # the standard deviation of the light's direction, across and down
GROOVE = 0.003  # how deep a crease is, in sides of the ROI, for each share by which it is darker
# Smooth fields: for each number of cells across the ROI, the standard deviation.
BEND = {3: 0.005}  # in sides of the ROI
CONTRAST = {3: 0.3}  # as the skin is stretched here and bunched there
BLOTCHES = {1: 0.04, 10: 0.016, 24: 0.01, 64: 0.008}  # uneven light, the skin's flush, and the sensor's grain


def capture(chance: Chance, skin: Skin, which: np.ndarray, size: int) -> np.ndarray:
    """(n, size, size) uint8: a capture of each palm `which[k]` of `skin`."""
    lamps = LAMP_SLANT * chance.normal(2)
    gains = np.stack([chance.uniform(0.75, 1.25), chance.uniform(0.6, 1.4)], axis=1)
    poses = np.eye(2, 3) + chance.normal(2, 3) * (STRAIN, STRAIN, SHIFT)
    bends = chance.field(size, BEND), chance.field(size, BEND)
    canvas, seen = np.zeros(skin.mottle.shape[1:], float32), np.empty_like(bends[0])
    for k, palm in enumerate(which):
        _light_skin(skin.mottle[palm], skin.creases[palm], gains[k], lamps[k], canvas)
        _sample(canvas, poses[k], bends[0][k], bends[1][k], seen[k])
    seen *= chance.field(size, CONTRAST, about=1)
    seen += chance.field(size, BLOTCHES, about=1)
    add_lattices(draw_relief(chance, skin.courses[which], lamps), seen)
    images = _expose(seen, chance.uniform(130, 200), chance.uniform(0, 0.55))
    mirrored = skin.mirrored[which]
    images[mirrored] = images[mirrored, :, ::-1]
    return images


@kernel
def _light_skin(mottle: np.ndarray, creases: np.ndarray, gains: np.ndarray, lamp: np.ndarray, out: np.ndarray) -> None:
    """The skin's brightness about 0, but for the outermost pixels. A crease is dark, and one of its walls is lit."""
    side = len(out)
    flush, depth, steepness = float32(gains[0]), float32(gains[1]), GROOVE * side / SPAN / 2
    across, down = float32(lamp[0] * steepness), float32(lamp[1] * steepness)
    shade, tone, above = out.ravel()[side:-side], mottle.ravel()[side:], creases.ravel()
    left, middle, right, below = above[side - 1 :], above[side:], above[side + 1 :], above[2 * side :]
    for at in range(len(shade)):
        slope = across * (left[at] - right[at]) + down * (above[at] - below[at])
        shade[at] = flush * tone[at] - depth * middle[at] + slope


@kernel
def _sample(canvas: np.ndarray, pose: np.ndarray, bend_x: np.ndarray, bend_y: np.ndarray, out: np.ndarray) -> None:
    """Take bilinear samples of the canvas. `pose` takes a pixel's place, from the centre, to the sample's."""
    size, side, flat = len(out), len(canvas), canvas.ravel()
    scale, centre, first, last = float32(side / SPAN), float32((side - 1) / 2), float32(1), float32(side - 2)
    (a, b, c), (d, e, f), places = pose[0].astype(float32), pose[1].astype(float32), _places(size)
    cells, rights, lows = np.empty(size, int32), np.empty(size, float32), np.empty(size, float32)
    for y in range(size):
        for x in range(size):
            u = min(max((a * places[x] + b * places[y] + c + bend_x[y, x]) * scale + centre, first), last)
            v = min(max((d * places[x] + e * places[y] + f + bend_y[y, x]) * scale + centre, first), last)
            cells[x], rights[x], lows[x] = int32(v) * side + int32(u), u - np.floor(u), v - np.floor(v)
        for x in range(size):  # a pass of its own, as it alone cannot be vectorised
            upper, lower, one = uint64(cells[x]), uint64(cells[x] + side), uint64(1)
            top = flat[upper] + rights[x] * (flat[upper + one] - flat[upper])
            bottom = flat[lower] + rights[x] * (flat[lower + one] - flat[lower])
            out[y, x] = top + lows[x] * (bottom - top)


@kernel
def _expose(seen: np.ndarray, levels: np.ndarray, falloffs: np.ndarray) -> np.ndarray:
    """Round to grey levels. The light falls off from a little below the centre."""
    size, images = seen.shape[1], np.empty(seen.shape, np.uint8)
    places = _places(size)
    for k in range(len(seen)):
        curve = float32(levels[k] * falloffs[k])
        for y in range(size):
            middle = float32(levels[k] - curve * (places[y] - 0.1) * (places[y] - 0.1))
            for x in range(size):
                lit = int32(seen[k, y, x] * (middle - curve * places[x] * places[x]) + float32(0.5))
                images[k, y, x] = min(max(lit, int32(0)), int32(255))
    return images


@kernel
def _places(size: int) -> np.ndarray:
    """Of the pixels of a line, in sides of the ROI from its centre."""
    return ((np.arange(size) + 0.5) / size - 0.5).astype(float32)
