"""The output folder of a build: what it holds already, and who may write to it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from palmaug.errors import PalmaugError, some
from palmaug.sources.source import Source
from palmaug.store.manifest import MANIFEST, PLAN, Manifest, Plan, read_plan
from palmaug.store.resumable import differences, holds_another, left_in, resuming
from palmaug.system.folders import sweep
from palmaug.version import VERSION

ELSEWHERE = "choose another --out (with --reuse of this one, unchanged photos keep their crops and parts)"
MARKS = (MANIFEST, PLAN)
SECTIONS = ("select", "roi", "split", "synthetic")


def earlier(out: Path, plan: Plan) -> Plan | None:
    """The manifest or plan that the same command left in `out`; None if that is empty; else an error."""
    if not (mark := left_in(out, MARKS)):
        return None
    finished = mark.name == MANIFEST
    try:
        found = read_plan(mark, Manifest if finished else Plan)
    except PalmaugError as error:
        raise PalmaugError(f"{out} already holds something else: {error}; choose a new or empty folder") from None
    if finished and found.format_1 and not plan.format_1:
        raise PalmaugError(
            f"{out} holds a set that palmaug 0.1.0 built; choose another --out, or mend it with "
            f"`palmaug rebuild {mark} --src PHOTOS --out {out}`"
        )
    phrases = _settings_differ(found, plan) or _photos_differ(found, plan)
    if not finished and found.palmaug != VERSION:  # its ROI search may have been another
        phrases.append(f"it was begun by palmaug {found.palmaug}")
    if phrases:
        raise holds_another(out, "a set" if finished else "an unfinished set", phrases, ELSEWHERE)
    return found


def _settings_differ(old: Plan, new: Plan) -> list[str]:
    def settings(plan: Plan) -> dict[str, object]:
        recipe = msgspec.to_builtins(plan.recipe)
        sections = {f"{part}.{key}": value for part in SECTIONS for key, value in recipe[part].items()}
        return {"seed": plan.seed, "input": plan.input, "lazy": plan.lazy, **sections}

    there = settings(old) | {"roi.finder": old.finder, "roi.rectify": bool(old.recipe.roi.rectify)}
    here = settings(new) | {"roi.finder": new.finder}
    if new.finder == "auto":  # it takes whichever was chosen then
        del here["roi.finder"]
    if new.recipe.roi.rectify is None or new.input == "roi":
        del here["roi.rectify"]
    phrases = differences(there, here)
    if old.recipe.variants != new.recipe.variants:
        phrases.append(f"its recipe ({old.recipe.name}) has other variants than this one ({new.recipe.name})")
    return phrases


def _photos_differ(old: Plan, new: Plan) -> list[str]:
    there, here = ({source.path: source for source in plan.sources} for plan in (old, new))
    both = [(path, there[path], here[path]) for path in here if path in there]
    kinds = {
        "new photos": [path for path in here if path not in there],
        "photos that are gone": [path for path in there if path not in here],
        "changed photos": [path for path, one, other in both if one.sha256 != other.sha256],
        "photos left out of only one": [
            path for path, one, other in both if (one.shard is None) != (other.shard is None)
        ],
        "photos with other labels": [path for path, one, other in both if one.as_named() != other.as_named()],
    }
    if any(source.roi_digest for source in new.sources):  # a rebuild, whose outcome is fixed
        kinds["other crops"] = [path for path, one, other in both if _content(one) != _content(other)]
        kinds["photos absent from only one"] = [path for path, one, other in both if one.status != other.status]
    return [f"{kind}: {some(paths, 3)}" for kind, paths in kinds.items() if paths]


def _content(source: Source) -> tuple[object, ...]:
    return source.geometry, source.sample_digest or source.digest


@contextlib.contextmanager
def lock_set(out: Path) -> Iterator[None]:
    """Be the only writer of a set's folder."""
    with resuming(out, MARKS):
        sweep(out / "splits")
        yield
