"""What an evaluation gives, and its JSON file."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from palmaug.errors import PalmaugError
from palmaug.evaluation.intervals import Interval
from palmaug.store.manifest import MANIFEST, read_manifest
from palmaug.system.files import StrPath, checked, read_json, to_json, write_atomic
from palmaug.system.guards import SIGNATURE, check_output, check_replaceable

FARS = ("1e-2", "1e-3", "1e-4", "1e-5", "1e-6")
FPIRS = ("1e-1", "1e-2", "1e-3", "1e-4")
WORST_PAIRS = 100  # of each kind, that a result keeps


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


class ScoredPair(Struct, frozen=True):
    """Two photos by their `paths` in the manifest, the probe's first, and their `score`."""

    paths: tuple[str, str]
    score: float


class WorstPairs(NamedTuple):
    """The `genuine` pairs with the lowest scores and the `impostor` pairs with the highest, the worst first."""

    genuine: list[ScoredPair]
    impostor: list[ScoredPair]


class Setup(Struct, frozen=True):
    """Digests of all that two results have in common if they are repeats. Seeds and folds are not in them."""

    test: str  # the photos, the gallery and the pairs
    method: str | None = None  # the model and its settings; None for a user's model
    input: str | None = None  # the images' size, and the set and split that a run trained on


class Evaluation(Struct, frozen=True, kw_only=True):
    """The result of `palmaug.evaluate`. Rates are per cent, and intervals are 95 %, from resampling palms.

    Attributes
    ----------
    eer, eer_interval, threshold : float, (float, float), float
        The equal error rate over all pairs, and the score at which it holds. None for a classifier that cannot score a
        pair. Where the errors are too few to know the rate, its interval starts at 0 and is only a bound.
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
        Rank-1 of the probes whose palm is enrolled, and the share whose palm is among the first 1, 2, ... of the
        gallery's. A list of pairs gives none.
    tpir, tpir_intervals : dict
        The share of those probes that are named rightly and reach a threshold, by the share of strangers that reach
        it: "1e-1" to "1e-4". A rate is there only if the strangers' photos number at least three times its inverse.
    strangers, stranger_palms : int
        The probes whose palm is not enrolled, and their palms.
    failure_to_acquire, refused_photos : float, int
        The share and the number of the tested palms' photos that the finder refused. No other figure includes them.
    accuracy_originals, eer_originals : float
        The same figures on the unaugmented ROIs alone.
    families, variants, zhou
        Rank-1 by variant family, by variant, and at the new angles and noise levels of Zhou et al.
    palms, photos, images : int
        What rank-1 was tested on. `sampled_from` is the number of images there were, if only a sample was tested.
    gallery_palms, enrolled : int
        The palms to choose from, and the tested part's photos that served as the gallery.
    protocol, scenario : str
        The split's protocol or "whole set"; and the tested palms' relation to training, such as "open set".
    trained_photos, trained_palms : int
        How many of the tested ones a run trained on. None if that is unknown.
    findings : int
        How many of the compared photos the build took for misfiled or badly cropped.
    caveat, notes : str, list of str
        What must be said beside the result, or None; and remarks on the method.
    name, model, run, seed, set, split, fold, part, recipe, conditions
        What was tested, and on what. Results with one `group` differ only by seed or fold.

    Examples
    --------
    >>> result = palmaug.evaluate("run", "originals")
    >>> result.scenario, result.pairs, list(result.tar)
    ('closed set', 160, [])
    """

    signature: str = SIGNATURE  # first, so that palmaug knows its file
    name: str
    model: str
    run: str | None
    seed: int | None = None
    group: str
    setup: Setup | None = None  # None in a file of format 2
    set: str
    gallery_set: str | None = None
    split: str | None
    fold: int | None = None
    draw: str | None = None  # a digest of the tested split's parts, which differs between its seeds and folds
    protocol: str
    part: str | None
    recipe: str
    conditions: list[str] = []  # the selection, variants, gallery and list of pairs, in words
    scenario: str
    caveat: str | None
    notes: list[str]
    trained_photos: int | None
    trained_palms: int | None
    findings: int = 0
    refused_photos: int = 0
    failure_to_acquire: float | None = None

    palms: int
    images: int
    photos: int
    gallery_palms: int = 0
    enrolled: int = 0
    sampled_from: int | None = None
    accuracy: float | None = None
    interval: Interval | None = None
    cmc: list[float] = []
    accuracy_originals: float | None = None  # also None where the paper's split left no original in the part
    strangers: int = 0
    stranger_palms: int = 0
    tpir: dict[str, float] = {}
    tpir_intervals: dict[str, Interval] = {}

    pairing: str | None = None
    pairs_of_variants: bool = False
    pairs: int = 0
    genuine_pairs: int = 0
    impostor_pairs: int = 0
    eer: float | None = None
    eer_interval: Interval | None = None
    eer_originals: float | None = None
    threshold: float | None = None
    tar: dict[str, float] = {}
    tar_intervals: dict[str, Interval] = {}
    d_prime: float | None = None
    roc: Roc = Roc()
    histograms: Histograms = Histograms()
    worst_pairs: WorstPairs | None = None

    families: dict[str, Accuracy] = {}
    zhou: list[VariantAccuracy] = []
    variants: list[VariantAccuracy] = []

    @property
    def unpaired_variants(self) -> bool:
        """Whether `accuracy` includes variants that the pairs do not."""
        return not self.pairs_of_variants and bool(self.families.keys() - {"original"})

    def worst(self, count: int = 20) -> WorstPairs:
        """The pairs that the recogniser got most wrong. `palmaug.plot(result, "worst", file)` shows them.

        Parameters
        ----------
        count : int
            Pairs of each kind, up to 100.

        Returns
        -------
        genuine, impostor : list
            The lowest-scoring pairs of one palm and the highest-scoring of two. Each has its `paths` and its `score`.

        Examples
        --------
        >>> worst = palmaug.evaluate("compcode", on="shards").worst(3)
        >>> len(worst.genuine), worst.impostor[0].score < worst.genuine[0].score
        (3, True)
        """
        if not 0 <= checked(count, int, "count") <= WORST_PAIRS:
            raise PalmaugError(f"a result keeps the {WORST_PAIRS} worst pairs of each kind; ask for 0 to {WORST_PAIRS}")
        if self.worst_pairs is None:
            raise PalmaugError(
                f"the result of {self.name} holds no pairs; evaluate again, with a model that scores them"
            )
        return WorstPairs(self.worst_pairs.genuine[:count], self.worst_pairs.impostor[:count])

    def save(self, file: StrPath) -> Path:
        """Write the result as JSON, for `load`, `palmaug.table` and `palmaug.plot`.

        Parameters
        ----------
        file : path
            It may replace only a file that palmaug made.

        Returns
        -------
        Path

        Examples
        --------
        >>> palmaug.evaluate("compcode", on="shards").save("baseline.json").name
        'baseline.json'
        """
        check_writable(Path(file), [self])
        write_atomic(Path(file), to_json(self))
        return Path(file)

    @staticmethod
    def load(file: StrPath) -> "Evaluation":
        """Read what `save` wrote."""
        return read_json(Path(file), Evaluation, "the result")

    def __repr__(self) -> str:
        words = [self.scenario, f"{self.palms:,} palms"]
        if self.accuracy is not None:
            words.append(f"rank-1 {self.accuracy:.2f} %{' with variants' * self.unpaired_variants}")
        if self.eer is not None:
            words.append(f"EER {self.eer:.3f} % of {self.pairs:,} pairs")
        if self.refused_photos:
            words.append(f"failure to acquire {self.failure_to_acquire:.2f} %")
        return f"<Evaluation of {self.name}: {', '.join(words)}{f'; caution: {self.caveat}' if self.caveat else ''}>"


def check_writable(file: Path, results: Iterable[Evaluation]) -> None:
    """A file about results goes neither over another's file, nor among the photos or shards of their sets."""
    check_replaceable(file)
    for folder in {Path(result.set) for result in results}:
        with contextlib.suppress(OSError):  # the set may be on another machine
            if (folder / MANIFEST).is_file():
                check_output(file, set=folder, photos=read_manifest(folder).sources)


def rank_1(result: Evaluation) -> Accuracy:
    """Over all tested images, of a result that has ranks."""
    assert result.accuracy is not None and result.interval is not None
    return Accuracy(result.accuracy, result.interval, result.images, result.photos)


Results = Evaluation | StrPath | Iterable[Evaluation | StrPath]


def loaded(results: Results) -> list[Evaluation]:
    """From results and their files. A file may also hold a list of them, as `palmaug eval --json` prints it."""
    if isinstance(results, Evaluation):
        return [results]
    if isinstance(results, str | os.PathLike):
        found = read_json(Path(results), Evaluation | list[Evaluation], "the result")  # type: ignore[arg-type]
        return found if isinstance(found, list) else [found]
    if not isinstance(results, Iterable):
        raise PalmaugError(f"give results of palmaug.evaluate or their JSON files, and not {results!r:.60}")
    return [result for each in results for result in loaded(each)]
