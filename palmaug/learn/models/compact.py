"""A small network for new photos at any angle.

One stage learns from the turned variants which way is up. Another embeds the upright palm. The embedding picks a
shortlist of enrolled ROIs, and a match of their line codes, which forgives shifts and stretching, ranks it.
"""

import math
from typing import Annotated

import msgspec
import numpy as np
import torch
from torch.nn import functional

from palmaug.data.dataset import Batch
from palmaug.learn.model import Arrays, Effort, Job, Matcher, best_by_class, expect, expect_classes
from palmaug.learn.models.compact_net import DIMENSIONS, CompactNet
from palmaug.learn.neural import FORWARD_IMAGES, Neural, NeuralSettings
from palmaug.matching import codes
from palmaug.matching.codes import BLOCKS, PLANES
from palmaug.recipe.families import RotationLossless
from palmaug.recipe.variants import blocks

LEAST_IMAGES, IMAGES_A_PALM, MOST_IMAGES = 100_000, 800, 1_500_000
SHARPNESS, MARGIN = 30.0, 0.1  # of the additive cosine margin loss
TARGET_RADIANS = math.radians(3.5)  # deviation of the bell that the pose stage learns to put around the true turn
PEAK_RADIANS = math.radians(16)  # directions this close to the likeliest are one answer
ZOOM_LOSS = 10.0
LEFT_RADIANS = math.radians(6)  # of a turn may be left undone in training, as two ROIs of a palm differ by that
TRIES, DOUBT = 4, 0.01  # the black corners leave four turns open; each is tried if it is this likely
REACH_CELLS = 5
PALM_BONUS = 0.3  # in cosine: lifts each palm's likest ROI, so that a few palms cannot fill the shortlist
COSINE_SHARE = 0.1  # of a score; the rest is the likeness of the line codes

TEMPLATE = np.dtype([("vector", np.float32, DIMENSIONS), ("lines", np.uint64, (2 * PLANES, BLOCKS, BLOCKS))])


class CompactSettings(NeuralSettings, frozen=True, kw_only=True):
    batch: Annotated[int, msgspec.Meta(ge=4, le=8192)] = 64
    decay: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.05
    shortlist: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 64  # ROIs whose lines are matched; 0: the embedding alone


class Compact(Neural, Matcher):
    Settings = CompactSettings
    RECIPE = "robust"
    net: CompactNet
    gallery: np.ndarray | None = None  # a template of each unaugmented training ROI, once training is over

    def network(self) -> CompactNet:
        return CompactNet(self.size, self.palms)

    def budget(self, job: Job) -> int:
        return min(LEAST_IMAGES + IMAGES_A_PALM * self.palms, MOST_IMAGES)

    def fit(self, job: Job) -> Effort:
        self._train = job.train
        self._lossless = np.zeros(len(job.train.variants), bool)
        for block in blocks(job.train.recipe.variants):
            self._lossless[block.start : block.stop] = any(isinstance(step, RotationLossless) for step in block.steps)
        effort = super().fit(job)
        # The set's own ROIs are what upright means, so the pose stage gets no chance to err on them.
        chunks = [(self._templates(images, False)[0], classes) for images, classes in job.chunks(job.originals)]
        self.gallery, self.classes = map(np.concatenate, zip(*chunks, strict=True))
        return effort

    def loss(
        self, images: torch.Tensor, classes: torch.Tensor, done: float, batch: Batch
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Both stages learn at once, and the embedding need not wait: the recipe says how each image was turned."""
        net = self.net
        degrees = np.nan_to_num(self._train.parameters(batch).get("degrees", np.zeros(len(images))))
        radians = images.new_tensor(np.radians(degrees))
        log_zoom = (radians.cos().abs() + radians.sin().abs()).log() * images.new_tensor(self._lossless[batch.variant])
        even = net.even_out(images)
        net.train(len(images) > 1)  # an epoch can end on a batch too small for batch normalisation

        logits, zoom = net.pose(even)
        bell = ((radians[:, None] - net.directions).cos() / TARGET_RADIANS**2).softmax(1)
        loss = functional.cross_entropy(logits, bell) + ZOOM_LOSS * functional.l1_loss(zoom, log_zoom)

        left = LEFT_RADIANS * (2 * torch.rand_like(radians) - 1) * (radians != 0)
        cosines = net.cosines(net.embed(net.upright(even.detail, radians + left, log_zoom)))
        margins = MARGIN * functional.one_hot(classes, self.palms)
        return loss + functional.cross_entropy(SHARPNESS * (cosines - margins), classes), SHARPNESS * cosines

    def _embed(self, images: np.ndarray) -> np.ndarray:
        """Records of a unit `vector` of 256 numbers and a code of the `lines`, at the likeliest turn."""
        templates, of = self._templates(images, True)
        return templates[np.unique(of, return_index=True)[1]]

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        cosines = probes["vector"] @ gallery["vector"].T
        if not self.settings.shortlist:
            return cosines
        first, second = (np.ascontiguousarray(templates["lines"]) for templates in (probes, gallery))
        there = codes.elastic_likeness(first, second, np.indices(cosines.shape)[1], REACH_CELLS)
        back = codes.elastic_likeness(second, first, np.indices(cosines.T.shape)[1], REACH_CELLS)
        return COSINE_SHARE * cosines + (1 - COSINE_SHARE) / 2 * (there + back.T)

    def _scores(self, images: np.ndarray) -> np.ndarray:
        """Up to 1. In mid-training, when nothing is enrolled, they are the cosines with the palms' centres."""
        templates, of = self._templates(images, True)
        if self.gallery is None:
            tries = self.net.cosines(torch.tensor(templates["vector"]).to(self.device)).numpy(force=True)
        else:
            tries = best_by_class(self._match(templates, self.gallery, self.classes), self.classes, self.palms)
        return best_by_class(tries.T, of, len(images)).T

    def save(self) -> Arrays:
        assert self.gallery is not None
        return self.weights() | {name: self.gallery[name] for name in ("vector", "lines")} | {"classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        vectors = expect(arrays, "vector", (None, DIMENSIONS), np.float32)
        lines = expect(arrays, "lines", (len(vectors), *TEMPLATE["lines"].shape), np.uint64)
        self.gallery = _records(vectors, lines)
        self.classes = expect_classes(arrays, "classes", len(vectors), self.palms)

    @torch.no_grad()
    def _templates(self, images: np.ndarray, turned: bool) -> tuple[np.ndarray, np.ndarray]:
        """A template for each turn worth trying, an image's likeliest first; and the image that each is of."""
        net, templates, images_of = self.net.eval(), [], []
        for start in range(0, len(images), FORWARD_IMAGES):
            even = net.even_out(self.pixels(images[start : start + FORWARD_IMAGES]))
            upright, of = even.detail, torch.arange(len(even.detail))
            if turned:
                logits, log_zoom = net.pose(even)
                of, radians = likely_turns(logits.softmax(1), net.directions)
                upright = net.upright(even.detail[of], radians, log_zoom[of])
            lines = codes.pack(net.lines(upright).numpy(force=True))
            templates.append(_records(net.embed(upright).numpy(force=True), lines))
            images_of.append(start + of.numpy(force=True))
        return np.concatenate(templates), np.concatenate(images_of)

    def _match(self, probes: np.ndarray, gallery: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
        """(probes, gallery). Lines that are not on the shortlist count as unrelated."""
        cosines = torch.tensor(probes["vector"]) @ torch.tensor(gallery["vector"]).T
        if not self.settings.shortlist:
            return cosines.numpy()
        ranks = cosines
        if classes is not None:
            best = best_by_class(cosines.numpy(), classes, self.palms)
            ranks = cosines + PALM_BONUS * torch.from_numpy(cosines.numpy() == best[:, classes])
        picks = ranks.topk(min(self.settings.shortlist, len(gallery)), sorted=False).indices
        lines = [np.ascontiguousarray(templates["lines"]) for templates in (probes, gallery)]
        likeness = torch.from_numpy(codes.elastic_likeness(*lines, picks.numpy(), REACH_CELLS))
        return cosines.mul_(COSINE_SHARE).scatter_add_(1, picks, (1 - COSINE_SHARE) * likeness).numpy()


def likely_turns(chances: torch.Tensor, directions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows of `chances` and turns in radians: every row's highest peak, then the lesser peaks worth a try."""
    peaks = []
    for _ in range(TRIES):
        peaks.append(chances * ((directions[chances.argmax(1), None] - directions).cos() > math.cos(PEAK_RADIANS)))
        chances = chances - peaks[-1]
    every = torch.stack(peaks)
    worth = every.sum(2) > DOUBT
    worth[0] = True
    return worth.nonzero()[:, 1], torch.atan2(every[worth] @ directions.sin(), every[worth] @ directions.cos())


def _records(vectors: np.ndarray, lines: np.ndarray) -> np.ndarray:
    templates = np.empty(len(vectors), TEMPLATE)
    templates["vector"], templates["lines"] = vectors, lines
    return templates
