"""The output folder of a build: what it holds already, and who may write to it."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from palmaug.errors import PalmaugError, some
from palmaug.recipe.recipes import Hand
from palmaug.sources.source import Identity, Source
from palmaug.store.manifest import MANIFEST, PLAN, Manifest, Plan
from palmaug.store.reading import read_plan
from palmaug.system.folders import check_empty, lock_folder, sweep

ELSEWHERE = "choose another --out (with --reuse of this one, unchanged photos keep their crops and parts), or delete it"
SECTIONS = ("select", "roi", "split", "synthetic")
FORMAT_1_IDENTITY = ("palm", "subject", "hand", "session", "capture", "valleys")


def earlier(out: Path, plan: Plan) -> Plan | None:
    """The manifest or plan that the same command left in `out`; None if that is empty; else an error."""
    name, kind = (MANIFEST, Manifest) if (out / MANIFEST).exists() else (PLAN, Plan)
    if not (out / name).exists():
        check_empty(out)
        return None
    try:
        found = read_plan(out / name, kind)
    except PalmaugError as error:
        raise PalmaugError(f"{out} already holds something else: {error}; choose a new or empty folder") from None
    differences = _settings_differ(found, plan) or _photos_differ(found, plan)
    if name == PLAN and found.palmaug != plan.palmaug:  # its ROI search may have been another
        differences.append(f"it was begun by palmaug {found.palmaug}")
    if differences:
        state = "a set" if name == MANIFEST else "an unfinished set"
        raise PalmaugError(f"{out} holds {state} that differs: {'; '.join(differences)}\n{ELSEWHERE}")
    return found


def _settings_differ(old: Plan, new: Plan) -> list[str]:
    def settings(plan: Plan) -> dict[str, object]:
        recipe = msgspec.to_builtins(plan.recipe)
        sections = {f"{part}.{key}": value for part in SECTIONS for key, value in recipe[part].items()}
        return {"seed": plan.seed, "input": plan.input, "lazy": plan.lazy, **sections}

    there, here = settings(old) | {"roi.finder": old.finder}, settings(new) | {"roi.finder": new.finder}
    if new.finder == "auto":  # it takes whichever was chosen then
        del here["roi.finder"]
    differences = [f"{name} is {there[name]} there and {here[name]} here" for name in here if there[name] != here[name]]
    if old.recipe.variants != new.recipe.variants:
        differences.append(f"its recipe ({old.recipe.name}) has other variants than this one ({new.recipe.name})")
    return differences


def _photos_differ(old: Plan, new: Plan) -> list[str]:
    fields = FORMAT_1_IDENTITY if old.format == 1 else Identity.__struct_fields__
    there, here = ({source.path: source for source in plan.sources} for plan in (old, new))
    both = [(path, there[path], here[path]) for path in here if path in there]
    kinds = {
        "new photos": [path for path in here if path not in there],
        "photos that are gone": [path for path in there if path not in here],
        "changed photos": [path for path, one, other in both if one.sha256 != other.sha256],
        "photos with other labels": [path for path, one, other in both if not same_identity(one, other, fields)],
    }
    if any(source.roi_digest for source in new.sources):  # a rebuild, whose outcome is fixed
        kinds["other crops"] = [path for path, one, other in both if _content(one) != _content(other)]
        kinds["photos absent from only one"] = [path for path, one, other in both if one.status != other.status]
    return [f"{kind}: {some(paths, 3)}" for kind, paths in kinds.items() if paths]


def _content(source: Source) -> tuple[object, ...]:
    return source.geometry, source.sample_digest or source.digest


def same_identity(recorded: Source, read: Source, fields: Sequence[str]) -> bool:
    """Whether a set's photo is as its name reads today, allowing for a build having parted its palm by hand."""
    readings = [read, as_own_palm(read, recorded.seen_hand)] if recorded.seen_hand else [read]
    return any(all(getattr(recorded, name) == getattr(each, name) for name in fields) for each in readings)


def as_own_palm(source: Source, hand: Hand) -> Source:
    """A photo from a folder that holds both hands of a person, under the palm of its own hand."""
    return source.having(palm=f"{source.palm}_{hand}", subject=source.subject or source.palm, hand=hand)


@contextlib.contextmanager
def lock_set(out: Path) -> Iterator[None]:
    """Be the only writer of a set's folder. No lock file goes into a folder that holds something else."""
    if not (out / MANIFEST).exists() and not (out / PLAN).exists():
        check_empty(out)
    with lock_folder(out):
        sweep(out / "splits")
        yield
