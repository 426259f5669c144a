"""Building again with corrections: what an unchanged photo keeps from the earlier set."""

from pathlib import Path

from msgspec import structs

from palmaug.splits.sizes import PARTS
from palmaug.splits.split_files import DEFAULT, read_split
from palmaug.store.folder import same_identity
from palmaug.store.manifest import Plan
from palmaug.store.reading import read_manifest


def reusing(plan: Plan, earlier_set: Path) -> Plan:
    """The plan with the earlier set's finder, and with its geometry and default part for each unchanged photo."""
    old = read_manifest(earlier_set)
    split = read_split(earlier_set, old, DEFAULT)
    parts = {index: part for part in (*PARTS, "unused") for index in getattr(split, part)}
    known = {old.sources[index].sha256: (old.sources[index], parts.get(index)) for index in old.photos}
    roi, old_roi = plan.recipe.roi, old.recipe.roi
    if roi.finder == "auto" and old.finder:
        roi = structs.replace(roi, finder=old.finder)
    same_search = (plan.input, plan.white, roi.offset, roi.side) == (old.input, old.white, old_roi.offset, old_roi.side)
    same_search &= plan.input == "roi" or roi.finder == old.finder
    same_rule = (plan.recipe.split, plan.seed) == (old.recipe.split, old.seed)

    sources = []
    for source in plan.sources:
        if source.ok and not source.synthetic and source.sha256 in known:
            before, part = known[source.sha256]
            if same_search and (source.valleys, source.ordered) == (before.valleys, before.ordered):
                source = source.having(
                    geometry=before.geometry, confidence=before.confidence, seen_hand=before.seen_hand
                )
            if same_rule and same_identity(before, source, ("palm", "subject", "session", "part")):
                source = source.having(kept_part=part)
        sources.append(source)
    return plan.plan(recipe=structs.replace(plan.recipe, roi=roi), sources=tuple(sources))
