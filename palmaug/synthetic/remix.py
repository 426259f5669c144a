"""New palms, blended and bent from two donors each.

A picture is its broad *light* times the *detail* that lies on it. A remixed palm fixes two donors, a bend for each and
a mask that blends them. Each of its images takes other captures of the two, and lays their details on the light of any
photo, so it varies as the donors' own captures do. The arithmetic has the same bytes on every machine.
"""

# mypy: disable-error-code="arg-type, assignment, call-overload, return-value"
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import float32, int32, uint32, uint64

from palmaug.augment.fields import Spline, spline, weights_at, widen
from palmaug.sources.photos.shrink import shrunk
from palmaug.synthetic.chance import Chance
from palmaug.system.jit import inlined, kernel

LIGHT_CELLS = 7  # across a ROI: what is broader than one of them is light
DETAIL_UNIT = 256  # steps in which a detail counts the light's own level
LAYOUT_CELLS = 12  # across a ROI: enough to tell where its main lines run
PARTNERS = 4  # a palm's second donor is the likest of so many, so that left and right hands are seldom blended
# Smooth fields: the cells across a ROI, and the standard deviation.
BEND = 3, 0.022  # in sides of the ROI. Palms that share a donor then nearly share patches, and are hard to tell apart
MASK = 7, 0.8  # the first donor's share, about a half. It is so wide that most patches show one donor alone
CONTRAST = 4, 0.16  # the root of an image's contrast, about 1: lines deepen and fade as a hand bends

Row = tuple[np.uint64, float, float, float]  # of pixels: the first of its three lines, and their weights


@dataclass(frozen=True)
class Donors:
    """The captures of some palms, palm after palm."""

    details: np.ndarray  # (captures, size, size) int8, grey
    lights: np.ndarray  # (captures, planes, knots, knots) float32, in grey levels
    firsts: np.ndarray  # each palm's first capture, and then the number of captures

    @classmethod
    def of(cls, rois: np.ndarray, firsts: np.ndarray) -> "Donors":
        means = shrunk(rois, LIGHT_CELLS).reshape(len(rois), LIGHT_CELLS, LIGHT_CELLS, -1).transpose(0, 3, 1, 2)
        lights = np.ascontiguousarray(np.pad(means, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge"), float32)
        green = lights.shape[1] // 2  # of three planes it holds the lines best
        details = np.empty(rois.shape[:3], np.int8)
        _details(np.ascontiguousarray(rois.reshape(*details.shape, -1)[..., green]), lights[:, green].copy(), details)
        return cls(details, lights, firsts)

    @classmethod
    def joined(cls, groups: Sequence["Donors"]) -> "Donors":
        counts = np.concatenate([[0], *(np.diff(each.firsts) for each in groups)])
        details = np.concatenate([each.details for each in groups])
        return cls(details, np.concatenate([each.lights for each in groups]), np.cumsum(counts))

    @property
    def palms(self) -> int:
        return len(self.firsts) - 1

    def pairs(self, palm_keys: np.ndarray) -> np.ndarray:
        """(palms, 2): the donors of the palms with these keys. Each is as often the first."""
        levels = self.details[self.firsts[:-1]].view(np.uint8) ^ np.uint8(128)
        layouts = shrunk(levels, LAYOUT_CELLS).reshape(self.palms, -1) - 128.0  # whole, so any order of summing will do
        likeness = layouts @ layouts.T / np.sqrt(1 + (layouts * layouts).sum(axis=1))
        first = np.arange(len(palm_keys)) % self.palms
        others = (first[:, None] + 1 + Chance(~palm_keys).below(max(self.palms - 1, 1), PARTNERS)) % self.palms
        likest = likeness[first[:, None], others].argmax(axis=1)
        return np.stack([first, others[np.arange(len(first)), likest]], axis=1)


def remix(
    donors: Donors, lights: np.ndarray, pairs: np.ndarray, palm_keys: np.ndarray, image_keys: np.ndarray
) -> np.ndarray:
    """A uint8 ROI for each image's key, of the palm with that key and pair of donors, under one of `lights`."""
    palm, image = Chance(palm_keys), Chance(image_keys)
    starts, size = donors.firsts[pairs], donors.details.shape[1]
    captures = starts + image.below(donors.firsts[pairs + 1] - starts, 2)
    light = lights[image.below(len(lights))]
    places, masks, contrasts = _places(palm, size), palm.lattices(*MASK) + 0.5, image.lattices(*CONTRAST) + 1
    planes = np.empty((len(pairs), light.shape[1], size, size), np.uint8)
    _remix(donors.details, captures, places, masks, contrasts, light, planes)
    return planes[:, 0] if light.shape[1] == 1 else np.ascontiguousarray(planes.transpose(0, 2, 3, 1))


def _places(palm: Chance, size: int) -> np.ndarray:
    """Four lattices for each palm: where its first donor is sampled, across and down in pixels, and its second."""
    cells = BEND[0]
    steps = (np.arange(cells + 2) - 0.5) / cells - 0.5
    x, y = np.where(palm.uniform(0, 1, 1, 1) < 0.5, -steps, steps), steps[:, None]
    places = [axis + palm.lattices(*BEND) for axis in (x, y, x, y)]
    return (size * (np.stack(places, axis=1) + 0.5)).astype(float32)


@inlined
def _at(lines: np.ndarray, row: Row, x: int) -> float:
    first, a, b, c = row
    return a * lines[first, x] + b * lines[first + uint64(1), x] + c * lines[first + uint64(2), x]


@kernel
def _details(rois: np.ndarray, lights: np.ndarray, details: np.ndarray) -> None:
    size = rois.shape[1]
    curve, lines = spline(LIGHT_CELLS, size), np.empty((LIGHT_CELLS + 2, size), float32)
    for k in range(len(rois)):
        widen(lights[k].ravel(), curve, lines)
        for y in range(size):
            row = weights_at(curve, y)
            for x in range(size):
                share = (float32(rois[k, y, x]) + float32(1)) / (_at(lines, row, x) + float32(1))
                level = int32(share * float32(DETAIL_UNIT) + float32(0.5)) - DETAIL_UNIT
                details[k, y, x] = min(max(level, -127), 127)


@kernel
def _remix(
    details: np.ndarray, captures: np.ndarray, places: np.ndarray, masks: np.ndarray, contrasts: np.ndarray,
    lights: np.ndarray, images: np.ndarray,
) -> None:  # fmt: skip
    size = images.shape[2]
    (bend, _), (mask, mask_lines) = _scratch(places, size), _scratch(masks, size)
    (contrast, contrast_lines), (light, light_lines) = _scratch(contrasts, size), _scratch(lights, size)
    lines, blend = np.empty((4, places.shape[2], size), float32), np.empty((size, size), float32)
    seen, cells = np.empty((2, size), np.int8), np.empty(size, uint32)
    for k in range(len(images)):
        for axis in range(4):
            widen(places[k, axis].ravel(), bend, lines[axis])
        widen(masks[k].ravel(), mask, mask_lines)
        widen(contrasts[k].ravel(), contrast, contrast_lines)
        for y in range(size):
            for donor in range(2):
                detail = details[captures[k, donor]].ravel()
                _sample(detail, lines[2 * donor], lines[2 * donor + 1], weights_at(bend, y), cells, seen[donor])
            _blend(seen, mask_lines, weights_at(mask, y), contrast_lines, weights_at(contrast, y), blend[y])
        for plane in range(images.shape[1]):
            _shine(blend, lights[k, plane], light, light_lines, images[k, plane])


@inlined
def _scratch(lattices: np.ndarray, size: int) -> tuple[Spline, np.ndarray]:
    """The spline of these lattices, and room for the rows of one as lines of pixels."""
    knots = lattices.shape[-1]
    return spline(knots - 2, size), np.empty((knots, size), float32)


@inlined
def _folded(place: float, size: int) -> int:
    """The pixel at this place, where the picture is mirrored at its edges."""
    pixel = int32(abs(place))
    return max(min(pixel, int32(2 * size - 1 - pixel)), int32(0))


@inlined
def _sample(
    detail: np.ndarray, across: np.ndarray, down: np.ndarray, row: Row, cells: np.ndarray, seen: np.ndarray
) -> None:
    """The nearest pixels, so that a remixed palm is as sharp as its donors."""
    size = len(seen)
    for x in range(size):
        cells[x] = _folded(_at(down, row, x), size) * int32(size) + _folded(_at(across, row, x), size)
    for x in range(size):  # a pass of its own, as it alone cannot be vectorised
        seen[x] = detail[cells[x]]


@inlined
def _blend(
    seen: np.ndarray, mask: np.ndarray, mask_row: Row, contrast: np.ndarray, contrast_row: Row, blend: np.ndarray
) -> None:
    """A mean of two details would be fainter than either, so the shares are scaled to keep the contrast."""
    for x in range(len(blend)):
        first, root = min(max(_at(mask, mask_row, x), float32(0)), float32(1)), _at(contrast, contrast_row, x)
        second = float32(1) - first
        gain = root * root / (np.sqrt(first * first + second * second) * float32(DETAIL_UNIT))
        blend[x] = max(float32(1) + gain * (first * float32(seen[0, x]) + second * float32(seen[1, x])), float32(0))


@kernel
def _shine(blend: np.ndarray, light: np.ndarray, curve: Spline, lines: np.ndarray, image: np.ndarray) -> None:
    widen(light.ravel(), curve, lines)
    for y in range(len(image)):
        row = weights_at(curve, y)
        for x in range(len(image)):
            image[y, x] = min(int32(blend[y, x] * _at(lines, row, x) + float32(0.5)), int32(255))
