"""The output folder of a build: what it holds already, and who may write to it."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from palmaug.errors import PalmaugError, some
from palmaug.sources.source import Identity, Source
from palmaug.store.manifest import MANIFEST, PLAN, Manifest, Plan, read_plan
from palmaug.system.files import PARTIAL, cannot_write, check_empty

ELSEWHERE = "choose another --out, or delete that folder to start again"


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
        sections = {
            f"{part}.{key}": value for part in ("select", "roi", "split") for key, value in recipe[part].items()
        }
        return {"seed": plan.seed, "input": plan.input, "lazy": plan.lazy, **sections}

    there, here = settings(old), settings(new)
    differences = [f"{name} is {there[name]} there and {here[name]} here" for name in here if there[name] != here[name]]
    if old.recipe.variants != new.recipe.variants:
        differences.append(f"its recipe ({old.recipe.name}) has other variants than this one ({new.recipe.name})")
    return differences


def _photos_differ(old: Plan, new: Plan) -> list[str]:
    def identity(source: Source) -> list[object]:
        return [getattr(source, name) for name in Identity.__struct_fields__]

    there, here = ({source.path: source for source in plan.sources} for plan in (old, new))
    both = [(path, there[path], here[path]) for path in here if path in there]
    kinds = {
        "new photos": [path for path in here if path not in there],
        "photos that are gone": [path for path in there if path not in here],
        "changed photos": [path for path, one, other in both if one.sha256 != other.sha256],
        "photos with other labels": [path for path, one, other in both if identity(one) != identity(other)],
    }
    if any(source.digest for source in new.sources):  # a rebuild, whose outcome is fixed
        kinds["other crops"] = [
            path for path, one, other in both if (one.geometry, one.digest) != (other.geometry, other.digest)
        ]
    return [f"{kind}: {some(paths, 3)}" for kind, paths in kinds.items() if paths]


@contextlib.contextmanager
def claim(out: Path) -> Iterator[None]:
    """Keep other builds out of `out`, and unfinished files out of it before and after.

    The lock dies with the process. Where the file system has none the build goes on: a shard gets its name only when
    whole, and two builds of one plan make the same shards.
    """
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise cannot_write(out, error) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PalmaugError(f"another build is writing to {out}; wait for it, or choose another --out") from None
        except OSError:
            pass
        _sweep(out)
        try:
            yield
        finally:
            _sweep(out)
    finally:
        os.close(lock)


def _sweep(out: Path) -> None:
    for partial in out.glob(f"**/.*{PARTIAL}"):
        with contextlib.suppress(OSError):
            partial.unlink()
