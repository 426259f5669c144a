"""What the commands print about a set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from palmaug.cli.console import printable
from palmaug.errors import counted, some
from palmaug.reports.info import SplitInfo, info, info_of
from palmaug.sources.source import NOT_SELECTED, Source, by_reason
from palmaug.sources.survey import Survey
from palmaug.store.manifest import Plan, read_manifest
from palmaug.system.files import in_units

EXAMPLES = 3  # photos named for each kind of reason
DRY_RUN_PATHS = 5  # shown with what was read from them; other summaries show one
READ_FIELDS = ("palm", "subject", "hand", "session", "capture", "band", "device", "part")

Line = tuple[str, str]


def describe_set(set: Path, seconds: float | None = None) -> str:
    manifest = read_manifest(set)
    about = info_of(set, manifest)
    families = ", ".join(f"{count} {family}" for family, count in about.families.items())
    rows = [
        *_photos(manifest.sources, about.layout, about.notes),
        *_crops(manifest),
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
            *_photos(plan.sources, plan.layout, plan.notes, DRY_RUN_PATHS),
            *_crops(plan),
            ("images", f"{count:,} of {size}×{size}, by recipe {plan.recipe.name}, if every photo gives a ROI"),
            ("size", f"about {in_units(plan.size_on_disk())} in {counted(len(plan.members()), 'shard')}"),
            ("dry run", "nothing was written"),
        ]
    )


def describe_crops(found: Survey) -> str:
    return _table(_photos(found.sources, found.layout, found.notes))


def describe_splits(set: Path, names: Sequence[str]) -> str:
    splits = info(set).splits
    return _table(row for name in names for row in _split(name, splits[name]))


def _photos(sources: Sequence[Source], layout: str, notes: Iterable[str], paths: int = 1) -> list[Line]:
    real = [source for source in sources if not source.synthetic]
    used = [source for source in real if source.ok]
    rows = [*_counts(real), *_palms(used, layout), *_examples(used, paths)] if real else []
    if copies := [source for source in used if source.copy_of]:
        example = f"{copies[0].path} goes with {copies[0].copy_of}"
        rows.append(("copies", f"{len(copies):,}, each one capture with a photo that is nearly the same; {example}"))
    if findings := Counter(source.finding for source in used if source.finding):
        kinds = ", ".join(f"{count:,} {kind!r}" for kind, count in findings.most_common())
        rows.append(("findings", f"{counted(findings.total(), 'photo')} to check with `palmaug audit`: {kinds}"))
    if generated := Counter(source.palm for source in sources if source.synthetic and source.ok):
        rows.append(("generated", f"{counted(len(generated), 'palm')} with {counted(generated.total(), 'capture')}"))
    return rows + [("note", note) for note in notes]


def _counts(sources: Sequence[Source]) -> list[Line]:
    """How many photos are used, and why the others are not."""
    statuses = Counter(source.status for source in sources)
    rows = [("photos", f"{statuses['ok']:,} used, {statuses['skipped']:,} skipped")]
    for kind, skipped in by_reason([source for source in sources if source.status == "skipped"]).items():
        rows.append(("", f"{len(skipped):,} {kind}"))
        rows += [
            ("", f"    {each.path}:{str(each.reason).partition(':')[2]}")
            for each in skipped[: 1 if kind == NOT_SELECTED else EXAMPLES]
        ]
    if absent := [source.path for source in sources if source.status == "absent"]:
        rows.append(("absent", f"{counted(len(absent), 'photo')} of the whole set: {some(absent, EXAMPLES)}"))
    return rows


def _palms(used: Sequence[Source], layout: str) -> list[Line]:
    photos = Counter(source.palm for source in used if source.palm).values()
    facts = [f"{len(photos):,}", f"{'pattern' if '{' in layout else 'layout'} {layout}"]
    if photos:
        fewest = f"{min(photos):,} to " if min(photos) < max(photos) else ""
        facts.append(f"{fewest}{counted(max(photos), 'photo')} a palm")
    for field in ("subject", "session", "band", "device"):
        if values := {getattr(source, field) for source in used} - {None}:
            facts.append(counted(len(values), field))
    return [("palms", ", ".join(facts))]


def _examples(used: Sequence[Source], count: int) -> list[Line]:
    """Paths from the first to the last, each with what was read from it."""
    places = sorted({k * (len(used) - 1) // max(count - 1, 1) for k in range(count)}) if used else []
    rows: list[Line] = []
    for source in (used[place] for place in places):
        read = ", ".join(f"{field} {value}" for field in READ_FIELDS if (value := getattr(source, field)))
        rows.append(("" if rows else "example", f"{source.path}: {read or 'no palm'}"))
    return rows


def _crops(plan: Plan) -> list[Line]:
    """How the ROIs were made, if any were cut from photos."""
    roi = plan.recipe.roi
    facts = [
        "taken as they are" if plan.input == "roi" else f"finder {plan.finder}",
        roi.colour and "in colour",
        roi.mirror and f"{roi.mirror} hands mirrored",
        roi.turn and f"turned by {roi.turn}°",
        plan.white and f"white at {plan.white:,.0f} in deep files",
    ]
    real = not all(source.synthetic for source in plan.sources)
    return [("crops", ", ".join(str(fact) for fact in facts if fact))] if real else []


def _split(name: str, split: SplitInfo) -> list[Line]:
    counts = f"{split.train:,} train, {split.val:,} val, {split.test:,} test {split.unit}"
    return [("split", f"{name}, protocol {split.protocol}: {counts}"), *(("note", note) for note in split.notes)]


def _table(rows: Iterable[Line]) -> str:
    return printable("\n".join(f"{name:<12} {text}" for name, text in rows))
