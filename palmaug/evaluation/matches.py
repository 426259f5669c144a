"""A recogniser put to a trial: its ranks and its pairs. Each photo is embedded once."""

import functools

import numpy as np

from palmaug.data.dataset import Dataset
from palmaug.errors import PalmaugError, counted
from palmaug.evaluation.images import Images
from palmaug.evaluation.pairs import Pairs, Templates
from palmaug.evaluation.ranks import Ranks, nearest, rank
from palmaug.evaluation.recognisers import Classifier, Recogniser
from palmaug.evaluation.trials import DISJOINT_PALMS, Trial
from palmaug.progress import Progress


class Matches:
    def __init__(self, recogniser: Recogniser, trial: Trial, progress: Progress) -> None:
        self.recogniser, self.trial, self.progress = recogniser, trial, progress
        self.enrolled = np.empty(0, int)  # the tested photos that serve as the gallery, and so cannot be probes
        self.classifier = self._classifier()

    def probes(self, data: Dataset) -> Images:
        """The images in `data` that identification may be tested on."""
        return Images.of(data, np.setdiff1d(self.trial.tested.sources, self.enrolled))

    def ranks(self, probes: Images, stage: str) -> Ranks:
        return rank(self.classifier, probes, self.progress, stage)

    def pairs(self, variants: Images | None = None) -> tuple[Pairs, str]:
        """The pairs of the tested photos, or of these variants of them; and which pairs those are, in words."""
        probes = self._tested if variants is None else self._templates(variants.by_palm())
        kind = "photo" if variants is None else "image"
        if self._training is None:
            gallery, words = None, f"all unordered pairs of {counted(len(probes), kind)}"
        else:
            gallery = self._training
            words = f"each of {counted(len(probes), f'tested {kind}')} with each of {len(gallery):,} training photos"
        return Pairs(self.recogniser.compare, probes, gallery, self.recogniser.threads), words

    def _classifier(self) -> Classifier:
        """The model's own where it knows the palms; else the nearest template in a gallery."""
        own, trial = self.recogniser.classifier, self.trial
        if own and trial.protocol not in DISJOINT_PALMS and np.isin(trial.tested.palms, own.palms).any():
            return own
        if self.recogniser.embed is None:
            raise PalmaugError(
                f"this tests palms that training never saw, and {self.recogniser.model} can only name those it was "
                "trained on; train a model that gives templates, such as compact, or use a photo or session split"
            )
        gallery = self._training
        if gallery is None:
            self.enrolled = trial.enrolled()
            gallery = self._tested[np.isin(trial.tested.sources, self.enrolled)]
        return Classifier(*nearest(gallery.values, gallery.palms, self._embed_probes, self.recogniser.compare))

    def _embed_probes(self, images: Images) -> np.ndarray:
        assert self.recogniser.embed
        return (
            self.recogniser.embed(images) if images.variants.any() else self._tested.values[self._row[images.sources]]
        )

    @functools.cached_property
    def _tested(self) -> Templates:
        return self._templates(self.trial.tested)

    @functools.cached_property
    def _training(self) -> Templates | None:
        gallery = self.trial.closed_gallery
        return None if gallery is None else self._templates(gallery)

    @functools.cached_property
    def _row(self) -> np.ndarray:
        """By source: its row in `_tested`."""
        rows = np.zeros_like(self.trial.captures)
        rows[self.trial.tested.sources] = np.arange(len(self.trial.tested))
        return rows

    def _templates(self, images: Images) -> Templates:
        assert self.recogniser.embed
        values = images.embedded(self.recogniser.embed, self.progress)
        return Templates(values, images.palms, self.trial.captures[images.sources])
