"""What an evaluation gives."""

from msgspec import Struct

from palmaug.evaluation.intervals import Interval

FARS = ("1e-2", "1e-3", "1e-4", "1e-5", "1e-6")
# The rule of three: with fewer than 3 / FAR impostor pairs, not even zero false accepts would show that FAR.
LEAST_FALSE_ACCEPTS = 3


class Accuracy(Struct, frozen=True):
    """Rank-1 accuracy in per cent, with its 95 % interval, over so many images of so many photos."""

    accuracy: float
    interval: Interval
    images: int
    photos: int


class VariantAccuracy(Struct, frozen=True):
    """Rank-1 accuracy in per cent on one variant."""

    family: str
    parameters: dict[str, float]
    accuracy: float
    images: int


class Roc(Struct, frozen=True):
    """Per cent of the impostor and of the genuine pairs that reach each threshold, from the highest threshold down."""

    false_accepts: list[float] = []
    true_accepts: list[float] = []
    thresholds: list[float] = []

    def __post_init__(self) -> None:
        if not len(self.false_accepts) == len(self.true_accepts) == len(self.thresholds):
            raise ValueError("the lists of a ROC must have one length")

    def __repr__(self) -> str:
        return f"<Roc of {len(self.thresholds)} points>"


class Histograms(Struct, frozen=True):
    """The numbers of genuine and of impostor scores between neighbouring `edges`."""

    edges: list[float] = []
    genuine: list[int] = []
    impostor: list[int] = []

    def __repr__(self) -> str:
        return f"<Histograms of {len(self.genuine)} bars>"


class Evaluation(Struct, frozen=True, kw_only=True):
    """The result of `palmaug.evaluate`. Rates are per cent, and intervals are 95 %, from resampling palms.

    Attributes
    ----------
    eer, eer_interval : float, (float, float)
        The equal error rate over all pairs. None for a classifier that cannot score a pair.
    tar, tar_intervals : dict
        The true-accept rate by false-accept rate, "1e-2" to "1e-6". A rate is there only if the impostor pairs number
        at least three times its inverse.
    d_prime : float
        The distance between the mean genuine and impostor scores, in pooled standard deviations.
    pairs, genuine_pairs, impostor_pairs : int
        How many pairs were scored. `pairing` says which, in words.
    roc, histograms
        Lists to draw: `false_accepts`, `true_accepts` and `thresholds`; `edges`, `genuine` and `impostor`.
    accuracy, interval, cmc : float, (float, float), list of float
        Rank-1 over the tested images, and the share whose palm is among the first 1, 2, ... of the gallery's.
    accuracy_originals, eer_originals : float
        The same figures on the unaugmented ROIs alone.
    families, variants, zhou
        Rank-1 by variant family, by variant, and at the new angles and noise levels of Zhou et al.
    palms, photos, images : int
        What rank-1 was tested on. `sampled_from` is the number of images there were, if only a sample was tested.
    gallery_palms, enrolled : int
        The palms to choose from, and the tested part's photos that served as the gallery.
    protocol, scenario : str
        The split's protocol or "whole set"; and "closed set", "open set", "across databases" or "all pairs".
    trained_photos, trained_palms : int
        How many of the tested ones the model trained on, by the photos' digests. None if that is unknown.
    caveat, notes : str, list of str
        What must be said beside the result, or None; and remarks on the method.
    name, model, run, set, split, part, recipe : str
        What was tested, and on what. Results with one `group` differ only by seed or fold.

    Examples
    --------
    >>> result = palmaug.evaluate("run", "originals")
    >>> result.scenario, result.pairs, list(result.tar)
    ('closed set', 160, [])
    """

    name: str
    model: str
    run: str | None
    group: str
    set: str
    split: str | None
    protocol: str
    part: str | None
    recipe: str
    scenario: str
    caveat: str | None
    notes: list[str]
    trained_photos: int | None
    trained_palms: int | None

    palms: int
    gallery_palms: int
    enrolled: int
    sampled_from: int | None
    images: int
    photos: int
    accuracy: float
    interval: Interval
    cmc: list[float]
    accuracy_originals: float | None  # None where the paper's split left no original in the part

    pairing: str | None = None
    pairs_of_variants: bool = False
    pairs: int = 0
    genuine_pairs: int = 0
    impostor_pairs: int = 0
    eer: float | None = None
    eer_interval: Interval | None = None
    eer_originals: float | None = None
    tar: dict[str, float] = {}
    tar_intervals: dict[str, Interval] = {}
    d_prime: float | None = None
    roc: Roc = Roc()
    histograms: Histograms = Histograms()

    families: dict[str, Accuracy]
    zhou: list[VariantAccuracy]
    variants: list[VariantAccuracy]

    @property
    def unpaired_variants(self) -> bool:
        """Whether `accuracy` includes variants that the pairs do not."""
        return not self.pairs_of_variants and list(self.families) != ["original"]

    def __repr__(self) -> str:
        eer = "" if self.eer is None else f", EER {self.eer:.3f} % of {self.pairs:,} pairs"
        caveat = f"; caution: {self.caveat}" if self.caveat else ""
        accuracy = f"rank-1 {self.accuracy:.2f} %{' with variants' * self.unpaired_variants}"
        return f"<Evaluation of {self.name}: {self.scenario}, {self.palms:,} palms, {accuracy}{eer}{caveat}>"
