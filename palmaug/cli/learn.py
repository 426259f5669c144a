"""The command that trains a recogniser."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import palmaug
from palmaug.cli.console import bars, printable, say
from palmaug.errors import PalmaugError

if TYPE_CHECKING:
    from palmaug.learn.run import Run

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
        str,
        Option(
            metavar="NAME", help="compact, compcode, linecode, cnn, ar-elm, gabor-lda, lbp-lda, mlbp-lda, pca or vnn."
        ),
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
    from palmaug.learn.registry import parse_settings

    named = {"epochs": epochs, "images": images, "batch": batch}
    settings = _settings(assignments) | {key: value for key, value in named.items() if value is not None}
    parse_settings(model, settings)  # or `--set seed=1` would collide with the argument of that name
    with bars() as progress:
        run = palmaug.train(set, model, out, split, recipe, palms, seed, progress, say, **settings)
    print(printable(_describe(run)))


def _describe(run: "Run") -> str:
    plan, effort = run.plan, run.record.effort
    generated = f" and {plan.generated:,} generated ones" if plan.generated else ""
    share = effort.seconds and (effort.waiting_seconds or 0) / effort.seconds
    waiting = f", {share:.1%} of it waiting for data" if share else ""
    chosen = "".join(f"; {name} {value:g}" for name, value in effort.chosen.items())
    lines = [
        f"{run.folder}: {plan.model} on {len(plan.palms):,} palms{generated}, "
        f"split {plan.split}, recipe {plan.recipe.name}",
        f"trained on {effort.images:,} images in {effort.seconds:,.1f} s ({effort.device}){waiting}{chosen}",
        plan.absent and f"caution: this copy of the set lacks {plan.absent:,} of its photos",
        plan.caveat and f"caution: {plan.caveat}",
    ]
    return "\n".join(line for line in lines if line)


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
