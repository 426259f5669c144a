"""Runs and evaluations as text, and evaluations as files."""

import re
from collections.abc import Sequence
from pathlib import Path

from palmaug.evaluation.metrics import Score
from palmaug.learn.evaluation import Evaluation
from palmaug.learn.registry import import_for
from palmaug.learn.run import Run
from palmaug.system.files import StrPath, to_json, write_atomic


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns of even width: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def describe_run(run: Run) -> str:
    plan, effort = run.plan, run.record.effort
    chosen = "".join(f"; {name} {value:g}" for name, value in effort.chosen.items())
    waiting = (
        f", {effort.waiting_seconds / effort.seconds:.1%} of it waiting for data"
        if effort.waiting_seconds and effort.seconds
        else ""
    )
    lines = [
        f"{run.folder}: {plan.model} on {len(plan.palms):,} palms, split {plan.split}, recipe {plan.recipe.name}",
        f"trained on {effort.images:,} images in {effort.seconds:,.1f} s ({effort.device}){waiting}{chosen}",
    ]
    return "\n".join(lines + _caution(plan.caveat))


def describe(result: Evaluation) -> str:
    overall = Score(result.accuracy, result.interval, result.images, result.photos)
    rows = [
        [
            name,
            f"{score.accuracy:.2f}",
            "{:.1f}–{:.1f}".format(*score.interval),
            f"{score.images:,}",
            f"{score.photos:,}",
        ]
        for name, score in [("all", overall), *result.families.items()]
    ]
    lines = [
        f"{result.run}: {result.model} on the {result.part} part of the split {result.split} ({result.protocol}), "
        f"{result.palms:,} palms, recipe {result.recipe}"
    ]
    if result.enrolled:
        lines.append(
            f"these palms never trained: {result.enrolled:,} of their photos were enrolled and the rest tested"
        )
    if result.sampled_from:
        lines.append(f"a random {result.images:,} of {result.sampled_from:,} images were tested, and every original")
    lines += aligned([["", "rank-1 %", "95 % interval", "images", "photos"], *rows])
    eers = {"all images": result.eer, "originals": result.eer_originals}
    lines.append("EER: " + ", ".join(f"{eer:.3f} % on {name}" for name, eer in eers.items() if eer is not None))
    if result.zhou:
        lines.append(f"Zhou's tests at new angles and noise levels, on {result.zhou[0].images:,} photos:")
        lines += aligned([["", "mean %", "worst %"], *_zhou_rows(result)])
    return "\n".join(lines + _caution(result.caveat))


def save(result: Evaluation, name: str = "eval") -> Path:
    """Write the evaluation as JSON into its run."""
    path = Path(result.run, f"{name}.json")
    write_atomic(path, to_json(result))
    return path


def file_name(result: Evaluation, own_recipe: bool) -> str:
    """`eval` for the plain evaluation; any other is kept beside it."""
    words = [
        "" if own_recipe else result.recipe[:64],
        "val" * (result.part == "val"),
        "sample" * bool(result.sampled_from),
    ]
    return "-".join(["eval", *(re.sub(r"[^A-Za-z0-9_-]", "_", word) for word in words if word)])


def plot(results: Sequence[Evaluation], path: StrPath) -> None:
    """Draw one evaluation, or several together, as a PNG. Needs the extra `train`."""
    import_for("drawing plots", "plots").draw(results, Path(path))


def _zhou_rows(result: Evaluation) -> list[list[str]]:
    families: dict[str, list[float]] = {}
    for reading in result.zhou:
        families.setdefault(reading.family, []).append(reading.accuracy)
    return [[name, f"{sum(values) / len(values):.2f}", f"{min(values):.2f}"] for name, values in families.items()]


def _caution(caveat: str | None) -> list[str]:
    return [f"caution: {caveat}"] if caveat else []
