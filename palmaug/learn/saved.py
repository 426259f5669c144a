"""Evaluations as files in their run, and the false-accept rates that they measured."""

import contextlib
import re
from pathlib import Path

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.evaluation.results import Evaluation
from palmaug.system.files import read_json, to_json, write_atomic

PLAIN = "eval"  # the name of a run's evaluation on its own test part
NAME_CHARACTERS = 48


def save(result: Evaluation, name: str = PLAIN) -> Path:
    """Write a run's evaluation into the run, as JSON. `palmaug.compare` takes its false-accept rates from there.

    Parameters
    ----------
    result : Evaluation
    name : str
        Of the file, without ".json".

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> palmaug.learn.report.save(palmaug.evaluate("run", "originals"), "eval-originals").name
    'eval-originals.json'
    """
    if result.run is None:
        raise PalmaugError(f"{result.name} is not a run, so it has no folder; use result.save(FILE)")
    path = Path(result.run, f"{name}.json")
    write_atomic(path, to_json(result))
    return path


def file_name(result: Evaluation, own_set: bool, own_recipe: bool, chosen: bool, pairs: bool) -> str:
    """`eval` for the plain evaluation; any other is kept beside it.

    A digest tells apart two sets of one name, and tests whose photos, gallery or pairs were `chosen`.
    """
    words = [
        *([] if own_set else ["on", Path(result.set).name, result.split]),
        None if own_recipe else result.recipe,
        result.setup.test[:6] if result.setup and (chosen or not own_set) else None,
        "val" if result.part == "val" else None,
        "sample" if result.sampled_from else None,
        None if pairs else "no-pairs",
    ]
    return "-".join([PLAIN, *(re.sub(r"[^A-Za-z0-9_-]", "_", word[:NAME_CHARACTERS]) for word in words if word)])


def false_accept_rate(run: Path, score: float, tries: int) -> tuple[float, int] | tuple[None, None]:
    """Per cent of the run's measured impostor pairs that reach `score`, but at least one; and how many there were.

    It takes the plain evaluation, or else the one with the most pairs. Pairs of variants and results with a caveat
    would mislead, and do not count. The best of several `tries` is at most so many times as likely to reach a score.
    """
    measured = []
    for path in sorted(run.glob(f"{PLAIN}*.json")):
        with contextlib.suppress(PalmaugError):  # release 0.1 measured no pairs
            result = read_json(path, Evaluation, "evaluation")
            if result.impostor_pairs > 0 and result.roc.thresholds and not (result.pairs_of_variants or result.caveat):
                measured.append((path.stem == PLAIN, result.impostor_pairs, result.roc))
    if not measured:
        return None, None
    _, impostors, roc = max(measured, key=lambda each: each[:2])
    rate = float(np.interp(score, roc.thresholds[::-1], roc.false_accepts[::-1], right=100 / impostors))
    return min(tries * rate, 100.0), impostors
