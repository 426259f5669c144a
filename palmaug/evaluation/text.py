"""One evaluation as text."""

from collections.abc import Sequence
from pathlib import Path

from palmaug.errors import counted
from palmaug.evaluation.intervals import Interval
from palmaug.evaluation.results import FARS, FPIRS, Evaluation, rank_1

SHOWN_RANKS = (5, 10)


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Columns of even width: the first `left` of them flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]).rstrip()
        for row in rows
    ]


def describe(result: Evaluation) -> str:
    """An evaluation as `palmaug eval` prints it.

    Parameters
    ----------
    result : Evaluation

    Returns
    -------
    str
        What was tested, the figures with their intervals, and any notes and caveat.

    Examples
    --------
    >>> "EER" in palmaug.learn.report.describe(palmaug.evaluate("run", "originals"))
    True
    """
    model = result.name if result.name == result.model else f"{result.name}: {result.model}"
    data = f"the {result.part} part of the split {result.split} ({result.protocol})" if result.part else "the whole"
    lines = [f"{model} on {data} of {Path(result.set).name}; {result.scenario}, recipe {result.recipe}"]
    if result.conditions:
        lines.append(", ".join(result.conditions))
    if result.refused_photos:
        lines.append(
            f"failure to acquire {result.failure_to_acquire:.2f} %: the finder refused {result.refused_photos:,} of "
            "the tested palms' photos, and the other figures leave them out"
        )
    lines += [*_identification(result), *_strangers(result), *_verification(result), *_zhou(result)]
    remarks = [*(f"note: {note}" for note in result.notes), *([f"caution: {result.caveat}"] if result.caveat else [])]
    return "\n".join([*lines, *([""] if remarks else []), *remarks])


def _identification(result: Evaluation) -> list[str]:
    if result.accuracy is None:
        return []
    gallery = f", enrolled from {counted(result.enrolled, 'other photo')}" if result.enrolled else ""
    lines = ["", f"Identification: {counted(result.palms, 'palm')} tested, among {result.gallery_palms:,}{gallery}"]
    if result.sampled_from:
        lines.append(f"a random {result.images:,} of {result.sampled_from:,} images were tested, and every original")
    overall = {"all": rank_1(result)}
    rows = [
        [name, f"{each.accuracy:.2f}", _span(each.interval, 1), f"{each.images:,}", f"{each.photos:,}"]
        for name, each in (
            result.families if list(result.families) == ["original"] else overall | result.families
        ).items()
    ]
    lines += aligned([["", "rank-1 %", "95 % interval", "images", "photos"], *rows])
    ranks = [f"rank-{rank} {result.cmc[rank - 1]:.2f} %" for rank in SHOWN_RANKS if rank < len(result.cmc)]
    return [*lines, ", ".join(ranks)] if ranks else lines


def _strangers(result: Evaluation) -> list[str]:
    if not result.strangers:
        return []
    title = f"Open set: {counted(result.strangers, 'probe')} of {counted(result.stranger_palms, 'palm')} not enrolled"
    rows = [
        [f"TPIR at FPIR {fpir}", f"{tpir:.2f}", _span(result.tpir_intervals[fpir], 2)]
        for fpir, tpir in result.tpir.items()
    ]
    lines = aligned([["", "%", "95 % interval"], *rows]) if rows else [f"too few for an FPIR of {FPIRS[0]}"]
    return ["", title, *lines]


def _verification(result: Evaluation) -> list[str]:
    if result.eer is None or result.eer_interval is None:
        return []
    rows = [["EER", f"{result.eer:.3f}", _span(result.eer_interval, 3)]]
    rows += [
        [f"TAR at FAR {far}", f"{tar:.2f}", _span(result.tar_intervals[far], 2)] for far, tar in result.tar.items()
    ]
    remarks = [] if result.d_prime is None else [f"d' {result.d_prime:.2f}"]
    if result.threshold is not None:
        remarks.append(f"threshold at the EER {result.threshold:.6g}")
    if result.pairs_of_variants and result.eer_originals is not None:
        remarks.append(f"EER on the originals {result.eer_originals:.3f} %")
    if len(result.tar) < len(FARS):
        remarks.append(f"too few pairs for a FAR of {FARS[len(result.tar)]}")
    return [
        "",
        f"Verification: {result.pairing}",
        f"{result.pairs:,} pairs: {result.genuine_pairs:,} genuine and {result.impostor_pairs:,} impostor",
        *aligned([["", "%", "95 % interval"], *rows]),
        "; ".join(remarks),
    ]


def _zhou(result: Evaluation) -> list[str]:
    if not result.zhou:
        return []
    families: dict[str, list[float]] = {}
    for test in result.zhou:
        families.setdefault(test.family, []).append(test.accuracy)
    rows = [[name, f"{sum(values) / len(values):.2f}", f"{min(values):.2f}"] for name, values in families.items()]
    title = f"Zhou's tests at new angles and noise levels: rank-1 on {counted(result.zhou[0].images, 'photo')}"
    return ["", title, *aligned([["", "mean %", "worst %"], *rows])]


def _span(interval: Interval, decimals: int) -> str:
    return "–".join(f"{bound:.{decimals}f}" for bound in interval)
