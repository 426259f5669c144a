"""The command that trains a recogniser."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from palmaug.cli.console import bars, printable
from palmaug.errors import PalmaugError

Seed = Annotated[int, Option(metavar="N", help="Of the first weights, the order and every other draw.")]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Any setting of the model, such as order=100 or kernels=5,5. Repeatable."
    ),
]


def train(
    set: Annotated[Path, Argument(help="The set's folder.")],
    model: Annotated[
        str, Option(metavar="NAME", help="compact, compcode, cnn, ar-elm, gabor-lda, lbp-lda, mlbp-lda, pca or vnn.")
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. The same command again resumes it.")],
    split: Annotated[str, Option(metavar="NAME", help="The split whose train part is used.")] = "default",
    recipe: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Train on this recipe's variants of the ROIs.")
    ] = None,
    palms: Annotated[int | None, Option(metavar="N", help="Keep to the set's first N palms.")] = None,
    seed: Seed = 0,
    epochs: Annotated[float | None, Option(metavar="N", help="Networks: passes over the train part.")] = None,
    images: Annotated[int | None, Option(metavar="N", help="Networks: images to show in all.")] = None,
    batch: Annotated[int | None, Option(metavar="N", help="Networks: images a step.")] = None,
    assignments: Assignments = None,
) -> None:
    """Train a recogniser on a set."""
    from palmaug import learn
    from palmaug.learn.registry import parse_settings
    from palmaug.learn.report import describe_run

    named = {"epochs": epochs, "images": images, "batch": batch}
    settings = _settings(assignments) | {key: value for key, value in named.items() if value is not None}
    parse_settings(model, settings)  # or `--set seed=1` would collide with the argument of that name
    with bars() as progress:
        run = learn.train(set, model, out, split, recipe, palms, seed, progress, **settings)
    print(printable(describe_run(run)))


def _settings(assignments: list[str] | None) -> dict[str, Any]:
    settings = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise PalmaugError(f"--set takes KEY=VALUE, not {assignment!r}")
        settings[key.strip().replace("-", "_")] = _value(text)
    return settings


def _value(text: str) -> Any:
    """JSON, a list without its brackets, or else a word."""
    for spelling in (text, f"[{text}]"):
        try:
            return json.loads(spelling)
        except (ValueError, RecursionError):
            continue
    return text


COMMANDS = {"train": train}
