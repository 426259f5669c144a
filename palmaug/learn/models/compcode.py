"""The competitive code of Kong and Zhang (2004): the direction of the darkest line at each of 32×32 places."""

import functools
from typing import Annotated

import msgspec
import numpy as np

from palmaug.learn.model import Arrays, Effort, Job, Matcher, Settings, best_by_class, expect, expect_classes
from palmaug.matching import codes
from palmaug.matching.codes import BLOCKS, CELLS, PLANES

ORIENTATIONS = 2 * PLANES
# The round Gabor filter that palmprint codes commonly use at 128 pixels, scaled to any size.
SIGMA_SIDES = 5.6179 / 128
CYCLES_A_SIDE = 0.0916 * 128
RADIUS_SIGMAS = 3


class CompCodeSettings(Settings, frozen=True, kw_only=True):
    reach: Annotated[int, msgspec.Meta(ge=0, le=8)] = 2  # cells, each 1/32 of the side, that a code shifts either way


class CompCode(Matcher):
    """Keeps the code of every unaugmented training ROI. A palm scores as its nearest."""

    Settings = CompCodeSettings

    def fit(self, job: Job) -> Effort:
        chunks = [(self.embed(images), classes) for images, classes in job.chunks(job.originals)]
        self.gallery, self.classes = map(np.concatenate, zip(*chunks, strict=True))
        return Effort(images=len(self.gallery))

    def scores(self, images: np.ndarray) -> np.ndarray:
        return best_by_class(self.compare(self.embed(images), self.gallery), self.classes, self.palms)

    def embed(self, images: np.ndarray) -> np.ndarray:
        """Three bits a place, of which as many differ as two directions are steps of 30° apart."""
        winner = responses(images).argmin(1)
        return codes.pack((winner[:, None] - np.arange(1, PLANES + 1)[:, None, None]) % ORIENTATIONS < PLANES)

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """1 less the angular distance: 1 for the same code, and a little over ½ for strangers."""
        return 1 - codes.least_distances(probes, gallery, self.settings.reach)

    def save(self) -> Arrays:
        return {"gallery": self.gallery, "classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        self.gallery = expect(arrays, "gallery", (None, PLANES, BLOCKS, BLOCKS), np.uint64)
        self.classes = expect_classes(arrays, "classes", len(self.gallery), self.palms)


def responses(images: np.ndarray) -> np.ndarray:
    """(n, 6, 32, 32): the real part of each Gabor filter, less its answer to flat grey, at the centre of each cell."""
    down, across = _filters(images.shape[1])
    rows = down.reshape(-1, down.shape[-1]) @ images.astype(np.float32)
    return (rows.reshape(len(images), *down.shape) @ across).sum(2)


@functools.cache
def _filters(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each filter is a sum of four separable ones: (6, 4, 32, size) matrices for the left, and their mates."""
    sigma = SIGMA_SIDES * size
    offsets = np.arange(size) - ((np.arange(CELLS)[:, None] + 0.5) * size / CELLS - 0.5)
    bell = np.exp(-(offsets**2) / (2 * sigma**2)) * (abs(offsets) <= RADIUS_SIGMAS * sigma)
    bell /= bell.sum(1, keepdims=True)
    angles = np.pi * np.arange(ORIENTATIONS)[:, None, None] / ORIENTATIONS
    factors = []
    for part in (np.sin(angles), np.cos(angles)):
        wave = bell * np.exp(2j * np.pi * CYCLES_A_SIDE / size * part * offsets)
        factors.append((wave, wave.sum(2, keepdims=True) * bell))
    # At the edge the bell is cut off, so the answer to flat grey differs from cell to cell.
    (wave_y, flat_y), (wave_x, flat_x) = factors
    down = np.stack([wave_y.real, -wave_y.imag, -flat_y.real, flat_y.imag], 1)
    across = np.stack([wave_x.real, wave_x.imag, flat_x.real, flat_x.imag], 1)
    return down.astype(np.float32), np.ascontiguousarray(across.swapaxes(2, 3), np.float32)
