"""A small network for new photos at any angle.

One network learns from the turned variants which way is up. Another embeds the upright palm. Two ROIs score by the
cosine of their vectors and, mostly, by a match of their line codes that forgives shifts and stretching.
"""

import math
from typing import Annotated

import numpy as np
import torch
from msgspec import Meta
from torch import Tensor
from torch.nn import functional

from palmaug.data.batch import Batch
from palmaug.learn.arrays import Arrays, expect, expect_classes
from palmaug.learn.model import Effort, Matcher, TrainingData
from palmaug.learn.models.compact_net import DIMENSIONS, CompactNet, Embedder, Format1Net
from palmaug.learn.neural import Decay, Neural, NeuralSettings
from palmaug.matching import codes
from palmaug.matching.lines import REACH_CELLS
from palmaug.matching.scores import best_by_class
from palmaug.recipe.families import RotationLossless
from palmaug.recipe.variants import blocks

LEAST_IMAGES, IMAGES_A_PALM, MOST_IMAGES = 100_000, 800, 1_500_000
SHARPNESS, MARGIN, ZOOM_LOSS = 30.0, 0.1, 10.0  # of the additive cosine margin loss, and the weight of the zoom's error
TARGET_RADIANS = math.radians(3.5)  # deviation of the bell that the pose network learns to put around the true turn
RESIDUAL_RADIANS = math.radians(6)  # residual rotation in training: two ROIs of one palm differ by about this much
TRIES, LEAST_CHANCE = 4, 0.01  # `scores` tries so many turns of an image, if each is at least this likely
PALM_BONUS = 0.3  # added to the cosine of each palm's nearest ROI, so that a few palms cannot fill the shortlist
COSINE_SHARE, PAIR_COSINE_SHARE = 0.1, 0.05  # in `scores` and in `compare`; the rest is the line codes' similarity
UNTURNED_COSINE = 0.95  # a ROI whose vector changes less than this by being turned upright was upright already

VIEW = [("vector", np.float32, DIMENSIONS), ("lines", np.uint64, (2 * codes.PLANES, codes.BLOCKS, codes.BLOCKS))]
TEMPLATE = [*VIEW, ("as_given", VIEW)]  # the ROI at its likeliest turn, and as it came


class CompactSettings(NeuralSettings, frozen=True, kw_only=True):
    batch: Annotated[int, Meta(ge=4, le=8192)] = 64
    decay: Decay = 0.05
    shortlist: Annotated[int, Meta(ge=0, le=4096)] = 64  # enrolled ROIs whose lines `scores` matches; 0: vectors alone


class Compact(Neural, Matcher):
    Settings = CompactSettings
    RECIPE = "any-angle"
    net: CompactNet
    gallery = np.empty(0, VIEW)  # until training is over
    classes = np.empty(0, np.int64)
    _kind = CompactNet

    def network(self) -> CompactNet:
        return self._kind(self.size, self.palms + self.generated)

    @staticmethod
    def budget(palms: int, images: int) -> int:
        return min(LEAST_IMAGES + IMAGES_A_PALM * palms, MOST_IMAGES)

    def fit(self, training: TrainingData) -> Effort:
        self._train, self._lossless = training.train, np.zeros(len(training.train.variants), bool)
        for block in blocks(training.train.recipe.variants):
            self._lossless[block.start : block.stop] = any(isinstance(step, RotationLossless) for step in block.steps)
        effort = super().fit(training)
        if self.palms:  # The set's own ROIs are what upright means, so the pose network gets no chance to err on them.
            self.gallery, self.classes = training.collect(self._as_given, training.originals)
        return effort

    def loss(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        """Both networks learn at once, and the embedder need not wait: the recipe says how each image was turned."""
        net, images = self.net.train(len(classes) > 1), self.pixels(batch.images)  # batch normalisation needs two
        degrees = np.nan_to_num(self._train.parameters(batch).get("degrees", np.zeros(len(images))))
        radians, lossless = images.new_tensor(np.radians(degrees)), torch.from_numpy(self._lossless[batch.variant])
        log_zoom = (radians.cos().abs() + radians.sin().abs()).log() * lossless.to(images)
        # Every other turn is shown as the paper does, blended into black. The rest teach a zoom by the palm alone.
        if (framed := torch.from_numpy((degrees != 0) & (batch.variant % 2 == 0))).any():
            inside = net.upright(torch.ones_like(images[framed]), -radians[framed], -log_zoom[framed])
            images[framed] *= functional.interpolate(inside, self.size, mode="bilinear")
        even = net.even_out(images)

        logits, zoom = net.pose(even)
        bell = ((radians[:, None] - net.directions).cos() / TARGET_RADIANS**2).softmax(1)
        loss = functional.cross_entropy(logits, bell) + ZOOM_LOSS * functional.l1_loss(zoom, log_zoom)

        residual = RESIDUAL_RADIANS * (2 * torch.rand_like(radians) - 1) * (radians != 0)
        cosines = net.cosines(net.embed(net.upright(even.detail, radians + residual, log_zoom)))
        margins = MARGIN * functional.one_hot(classes, cosines.shape[1])
        return loss + functional.cross_entropy(SHARPNESS * (cosines - margins), classes), SHARPNESS * cosines

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """The better of two matches: both ROIs as they came, and, if either seems turned, both turned upright."""
        as_given = self._match(probes["as_given"], gallery["as_given"], True)
        turned = _seem_turned(probes)[:, None] | _seem_turned(gallery)
        return np.maximum(as_given, self._match(probes, gallery, turned), out=as_given, where=turned)

    def embedder(self) -> Embedder:
        """A module on the CPU from uint8 ROIs (n, 1, size, size) to unit vectors (n, 256), with nobody's template."""
        with torch.random.fork_rng([]):
            module = Embedder(self.size)
        module.load_state_dict({**self.net.state_dict(), "disc": self.net.disc}, strict=False)
        return module.to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]

    def save(self) -> Arrays:
        return super().save() | {name: self.gallery[name] for name in ("vector", "lines")} | {"classes": self.classes}

    def load(self, arrays: Arrays) -> None:
        self._kind = CompactNet if "disc" in arrays else Format1Net
        super().load(arrays)
        if self.palms:
            self.gallery = np.empty(len(expect(arrays, "vector", (None, DIMENSIONS), np.float32)), VIEW)
            self.gallery["vector"] = arrays["vector"]
            self.gallery["lines"] = expect(arrays, "lines", self.gallery["lines"].shape, np.uint64)
            self.classes = expect_classes(arrays, len(self.gallery), self.palms)

    def _embed(self, images: np.ndarray) -> np.ndarray:
        templates, turned = np.empty(len(images), TEMPLATE), self._turned(images, 1)[0]
        templates[["vector", "lines"]], templates["as_given"] = turned, self._as_given(images)
        return templates

    def _scores(self, images: np.ndarray) -> np.ndarray:
        """Up to 1. While nothing is enrolled, they are the cosines with the palms' centres."""
        views, owners = self._turned(images, TRIES)
        if len(self.gallery):
            tries = best_by_class(self._search(views), self.classes, self.palms)
        else:
            tries = self.net.cosines(torch.tensor(views["vector"]).to(self.device)).numpy(force=True)[:, : self.palms]
        return best_by_class(tries.T, owners, len(images)).T

    def _match(self, probes: np.ndarray, gallery: np.ndarray, wanted: np.ndarray | bool) -> np.ndarray:
        cosines = probes["vector"] @ gallery["vector"].T
        if not self.settings.shortlist:
            return cosines
        lines = codes.symmetric_similarity(probes["lines"], gallery["lines"], REACH_CELLS, wanted)
        return PAIR_COSINE_SHARE * cosines + (1 - PAIR_COSINE_SHARE) * lines

    def _search(self, views: np.ndarray) -> np.ndarray:
        """(views, gallery). The vectors pick a shortlist, and lines that are not on it count as unrelated."""
        cosines = views["vector"] @ self.gallery["vector"].T
        if not self.settings.shortlist:
            return cosines
        ranks = cosines + PALM_BONUS * (cosines == best_by_class(cosines, self.classes, self.palms)[:, self.classes])
        shortlist = np.argpartition(-ranks, min(self.settings.shortlist, len(self.gallery)) - 1)
        shortlist = shortlist[:, : self.settings.shortlist].copy()
        lines = codes.elastic_similarity(views["lines"].copy(), self.gallery["lines"].copy(), shortlist, REACH_CELLS)
        scores = COSINE_SHARE * cosines
        scores[np.arange(len(views))[:, None], shortlist] += (1 - COSINE_SHARE) * lines
        return scores

    def _as_given(self, images: np.ndarray) -> np.ndarray:
        return self._views(self.net.even_out(self.pixels(images)).detail)

    @torch.no_grad()
    def _turned(self, images: np.ndarray, tries: int) -> tuple[np.ndarray, np.ndarray]:
        """A view of each image at its likeliest turn, then at other turns worth a try; and the image of each view."""
        net = self.net.eval()
        even = net.even_out(self.pixels(images))
        logits, log_zoom = net.pose(even)
        peaks = [net.peak(logits.softmax(1))]
        while len(peaks) < tries:
            peaks.append(net.peak(logits.softmax(1) - sum(peaks)))
        chances = torch.stack(peaks)
        worth = chances.sum(2) > LEAST_CHANCE
        worth[0] = True
        owners = worth.nonzero()[:, 1]
        upright = net.upright(even.detail[owners], net.mean_turn(chances[worth]), log_zoom[owners])
        return self._views(upright), owners.numpy(force=True)

    @torch.no_grad()
    def _views(self, upright: Tensor) -> np.ndarray:
        views = np.empty(len(upright), VIEW)
        views["vector"] = self.net.eval().embed(upright).numpy(force=True)
        views["lines"] = codes.pack(self.net.lines(upright).numpy(force=True))
        return views


def _seem_turned(templates: np.ndarray) -> np.ndarray:
    return (templates["vector"] * templates["as_given"]["vector"]).sum(1) < UNTURNED_COSINE
