"""What the commands print about a set."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from palmaug.cli.console import printable
from palmaug.errors import counted
from palmaug.reports.description import SplitInfo, info
from palmaug.sources.source import Source, by_reason
from palmaug.sources.survey import NOT_SELECTED, Survey
from palmaug.store.manifest import Plan, read_manifest
from palmaug.system.files import in_units

EXAMPLES = 3  # photos named for each kind of reason

Row = tuple[str, str]


def describe_set(set: Path, seconds: float | None = None) -> str:
    about = info(set)
    families = ", ".join(f"{count} {family}" for family, count in about.families.items())
    rows = [
        *_photos(read_manifest(set).sources, about.layout, about.notes),
        ("images", f"{about.images:,} of {about.size}×{about.size}, by recipe {about.recipe} with seed {about.seed}"),
        ("each photo", families),
        ("size", f"{in_units(about.bytes)} in {counted(about.shards, 'shard')}{', lazy' if about.lazy else ''}"),
        *(row for name, split in about.splits.items() for row in _split(name, split)),
        ("fingerprint", about.fingerprint),
    ]
    return _table(rows + ([("time", f"{seconds:.1f} s")] if seconds else []))


def describe_plan(plan: Plan) -> str:
    size, count = plan.recipe.roi.size, len(plan.photos) * plan.recipe.count
    return _table(
        [
            *_photos(plan.sources, plan.layout, plan.notes),
            ("images", f"{count:,} of {size}×{size}, by recipe {plan.recipe.name}, if every photo gives a ROI"),
            ("size", f"about {in_units(plan.size_on_disk())} in {counted(len(plan.members()), 'shard')}"),
            ("dry run", "nothing was written"),
        ]
    )


def describe_crops(found: Survey) -> str:
    return _table(_photos(found.sources, found.layout, found.notes))


def describe_split(set: Path, name: str) -> str:
    return _table(_split(name, info(set).splits[name]))


def _photos(sources: Sequence[Source], layout: str, notes: Iterable[str]) -> list[Row]:
    used = [source for source in sources if source.ok]
    rows = [("photos", f"{len(used):,} used, {len(sources) - len(used):,} skipped")]
    for kind, skipped in by_reason(sources).items():
        rows.append(("", f"{len(skipped):,} {kind}"))
        rows += [
            ("", f"    {each.path}:{str(each.reason).partition(':')[2]}")
            for each in skipped[: 1 if kind == NOT_SELECTED else EXAMPLES]
        ]
    palms = len({source.palm for source in used} - {None})
    return [*rows, ("palms", f"{palms:,}, layout {layout}"), *(("note", note) for note in notes)]


def _split(name: str, split: SplitInfo) -> list[Row]:
    counts = f"{split.train:,} train, {split.val:,} val, {split.test:,} test {split.unit}"
    return [("split", f"{name}, protocol {split.protocol}: {counts}"), *(("note", note) for note in split.notes)]


def _table(rows: Iterable[Row]) -> str:
    return printable("\n".join(f"{name:<12} {text}" for name, text in rows))
