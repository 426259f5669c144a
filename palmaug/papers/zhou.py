"""The headline of Zhou et al. (2018), and their tables 6 to 9, which test one trained network."""

import functools
import math
from collections.abc import Sequence

from palmaug.evaluation.results import rank_1
from palmaug.evaluation.zhou_tests import (
    DEGREES,
    DENSITIES,
    EVERY_HALF_DEGREE,
    MIXED,
    MIXTURES,
    VARIANCES,
    unseen_recipe,
)
from palmaug.learn.run import Run
from palmaug.papers import sweeps
from palmaug.papers.study import Bench, Extent, Paper, PaperCell, PaperTable, Study, below_size, run_name, shortfall
from palmaug.papers.sweeps import CAUTION, PEOPLE, TRAIN_IMAGES, paper_split
from palmaug.recipe.recipes import load
from palmaug.splits.split import split

ALL_PEOPLE, RUNS, HEADLINE_PERCENT = 310, 10, 99.95
HEADLINE_SEEDS = {PEOPLE: 3, 100: 1}  # by the number of people
EPOCHS = 12  # of the paper's 28
SCHEDULE = {"batch": 1024, "hardest": 128}

# The paper's error rates, in the order of `DEGREES`, `VARIANCES` and `DENSITIES`
ERRORS = {
    "rotation_lossless": (0, 0, 0.012, 0.013, 0.011, 0.012, 0.014, 0.013, 0, 0, 0, 0),
    "rotation_loss": (0, 0, 0, 0.013, 0.012, 0.011, 0.012, 0.012, 0, 0, 0, 0),
    "gaussian": (0, 0.003, 0.009, 0.012, 0, 0, 0, 0.013, 0.025, 0.012, 0.007),
    "salt_pepper": (0.002, 0, 0.025, 0, 0.025, 0.023, 0.013, 0.012, 0.025, 0.037, 0.012),
    MIXED: (0.027, 0.025, 0.025, 0.029),
}
PAIRS = [f"{variance}, {density}" for variance, density in zip(VARIANCES, DENSITIES, strict=True)]
RIVALS = ("gabor-lda", "lbp-lda", "mlbp-lda", "cnn")
BY_COUNT = {
    10: (85.50, 62.39, 86.36, 95.64),
    20: (92.05, 76.99, 92.70, 97.32),
    30: (94.37, 81.81, 94.99, 99.88),
    40: (95.92, 83.51, 96.32, 99.69),
    50: (96.80, 88.32, 96.80, 99.97),
}
RIVAL_TEST_IMAGES = 1000


def _images(people: int, extent: Extent) -> int:
    return math.ceil(EPOCHS * max(people, PEOPLE) * TRAIN_IMAGES * extent.effort)


def _network(bench: Bench, people: int, protocol: str = "paper", seed: int = 0) -> Run:
    """Both protocols give the network the same number of images."""
    name = paper_split(bench) if protocol == "paper" else split(bench.set, "photo", "photo", val=0).name
    options = {"split": name, "palms": people, "seed": seed, "images": _images(people, bench.extent)}
    options |= SCHEDULE | bench.extent.precision
    return bench.run(run_name("cnn", **options), "cnn", **options)


def _seeds(extent: Extent, most_people: int = ALL_PEOPLE) -> dict[int, int]:
    asked = [extent.palms] if extent.palms else HEADLINE_SEEDS
    sizes = [min(people, most_people) for people in asked]
    return {people: extent.repeats or (HEADLINE_SEEDS[PEOPLE] if people <= PEOPLE else 1) for people in sizes}


def _headline_work(extent: Extent) -> str:
    return "; ".join(
        f"{seeds + 1} networks on up to {people} people, each shown {_images(people, extent):,} images"
        for people, seeds in _seeds(extent, extent.palms or ALL_PEOPLE).items()
    )


def _headline(bench: Bench) -> PaperTable:
    cells, notes, sizes = [], [], _seeds(bench.extent, bench.set_palms)
    for people, seeds in sizes.items():
        seen = [rank_1(bench.test(_network(bench, people, seed=seed))).accuracy for seed in range(seeds)]
        result = bench.test(_network(bench, people, "photo"))
        new = rank_1(result)
        cells += [
            PaperCell(str(people), "paper's split, worst run", min(seen), HEADLINE_PERCENT),
            PaperCell(str(people), "new photos, all variants", new.accuracy),
            PaperCell(str(people), "new photos, unaugmented", result.families["original"].accuracy),
        ]
        notes.append(
            f"{people} people: the paper's split gave {', '.join(f'{accuracy:.3f}' for accuracy in seen)}. "
            f"The 95 % interval on the {new.photos} new photos is {new.interval[0]:.1f} to {new.interval[1]:.1f}."
        )
    notes += [*shortfall(max(sizes), ALL_PEOPLE, "people"), *shortfall(min(sizes.values()), RUNS, "runs")]
    notes += [*_effort(bench), CAUTION, "For new photos the same network trains without a quarter of each palm's."]
    return PaperTable("Headline: accuracy (%) of the network", "people", 3, cells, notes)


def _unseen(title: str, corner: str, rows: Sequence[object], families: Sequence[str], bench: Bench) -> PaperTable:
    people = bench.palms(PEOPLE)
    tests = bench.test(_network(bench, people)).zhou
    cells = [
        PaperCell(str(row), family, 1 - test.accuracy / 100, paper)
        for family in families
        for row, test, paper in zip(
            rows, [each for each in tests if each.family == family], ERRORS[family], strict=True
        )
    ]
    size = f"The headline's first network on {people} people; one image of each of {tests[0].images} photos a cell."
    return PaperTable(title, corner, 4, cells, [size, *shortfall(people, PEOPLE, "people"), *_effort(bench), CAUTION])


def _rivals(bench: Bench) -> PaperTable:
    people, recipe = bench.palms(PEOPLE), unseen_recipe("black", EVERY_HALF_DEGREE, mixtures=0)
    network = bench.test(
        _network(bench, people), "reproduce-table9.json", recipe=recipe, sample=RIVAL_TEST_IMAGES, zhou=False
    )
    cells = []
    for count, row in BY_COUNT.items():
        for model, paper in zip(RIVALS, row, strict=True):
            options = {"split": paper_split(bench), "palms": people, "per_palm": count}
            name = run_name(model, **options)
            ours = (
                rank_1(network).accuracy
                if model == "cnn"
                else bench.accuracy(name, model, RIVAL_TEST_IMAGES, recipe=recipe, **options)
            )
            cells.append(PaperCell(str(count), model, ours, paper))
    interpretation = (
        "In outline only. The paper calls N the number of test images, yet its accuracy rises with N. Here the LDA "
        "models train on N images a person, drawn from every half degree and the noise levels of table 7, and are "
        f"tested on {RIVAL_TEST_IMAGES:,} others. The network is the headline's, so N doesn't bear on it."
    )
    notes = [f"{people} people.", interpretation, *shortfall(people, PEOPLE, "people"), *_effort(bench), CAUTION]
    return PaperTable("Table 9: accuracy (%) against classical features", "N", 2, cells, notes)


def _effort(bench: Bench) -> list[str]:
    effort = bench.extent.effort
    return below_size(effort < 1, f"the networks had {100 * effort:g} % of their default training")


def _tests(title: str, corner: str, rows: Sequence[object], *families: str) -> Study:
    def work(extent: Extent) -> str:
        tests = len(rows) * len(families)
        return f"{tests} tests of the headline's first network, on up to {extent.palms or PEOPLE} people"

    return Study("cnn", work, functools.partial(_unseen, title, corner, rows, families))


def _rivals_work(extent: Extent) -> str:
    return f"{len(BY_COUNT) * (len(RIVALS) - 1)} LDA models and that network, on up to {extent.palms or PEOPLE} people"


STUDIES = sweeps.STUDIES | {
    "6": _tests("Table 6: error rate at new angles", "degrees", DEGREES, "rotation_lossless", "rotation_loss"),
    "7": _tests("Table 7: error rate at new noise levels", "variance, density", PAIRS, "gaussian", "salt_pepper"),
    "8": _tests("Table 8: error rate under both noises", "variance, density", PAIRS[:MIXTURES], MIXED),
    "9": Study("gabor-lda", _rivals_work, _rivals),
}
ZHOU = Paper(
    "Zhou, Wang, Guo, Hao and Zhuo (2018): Palm-print Recognition based on CNN against Rotation and Noise",
    lambda: load("zhou2018"),
    {"headline": Study("cnn", _headline_work, _headline)} | {name: STUDIES[name] for name in sorted(STUDIES, key=int)},
    ("headline", "6", "7", "8", "9"),
)
