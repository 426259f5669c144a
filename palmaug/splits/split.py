"""`split`: adding a split to a set, by a protocol or from lists, and writing one out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, overload

from msgspec import Meta, structs

from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Seed
from palmaug.recipe.split_rule import Protocol, SplitRule
from palmaug.splits.lists import Entry, as_csv, match, read_list
from palmaug.splits.parts import TRAIN, Fold
from palmaug.splits.protocols import Assignment, check_session_order, protocol_for
from palmaug.splits.split_files import DEFAULT, NAME, Split, read_split, split_path, with_members
from palmaug.store.manifest import MANIFEST, Manifest, read_manifest
from palmaug.system.files import StrPath, checked, to_json, write_atomic
from palmaug.system.folders import lock_folder
from palmaug.system.guards import check_output

MAX_FOLDS = 100
Folds = Annotated[int, Meta(ge=2, le=MAX_FOLDS)]


@overload
def split(
    set: StrPath, protocol: str | None = ..., name: str | None = ..., *, folds: int, **options: Any
) -> list[Split]: ...
@overload
def split(
    set: StrPath, protocol: str | None = ..., name: str | None = ..., *, folds: None = ..., **options: Any
) -> Split: ...
def split(  # type: ignore[misc]
    set: StrPath,
    protocol: str | None = None,
    name: str | None = None,
    *,
    seed: int = 0,
    train: float | None = None,
    val: float | None = None,
    test: float | None = None,
    first: bool = False,
    train_session: str | int | None = None,
    folds: int | None = None,
    from_: StrPath | Sequence[StrPath] | None = None,
    csv: StrPath | None = None,
) -> Split | list[Split]:
    """Divide a set into train, val and test, and keep that as `SET/splits/NAME.json`.

    The same split again changes nothing, and another one under an existing name is refused.

    Parameters
    ----------
    set : path
        The folder that `palmaug.build` wrote.
    protocol : {"photo", "session", "subject", "palm", "given", "paper"}, optional
        What is divided: each palm's captures, its sessions, whole people, whole palms, nothing (the photos' own parts
        stand), or single images, which leaks. Without it and `from_`, the existing split `name` is read.
    name : str, optional
        By default the protocol's name.
    seed : int
        Decides what goes where.
    train, val, test : int or float, optional
        A count (int) or a share (float from 0 to 1) of what the protocol divides.
    first : bool
        Take captures, people or palms in their order, and not at random.
    train_session : str, optional
        Under `session`, the one that trains. By default each palm's earliest.
    folds : int, optional
        Write NAME-1 to NAME-K, which test each unit once.
    from_ : path or list of paths, optional
        Take the parts from a CSV with the columns `path` and `part`, from lists such as train.txt and test.txt or
        their folder, or from another set or one of its split files. Photos that they don't name stay unused.
    csv : path, optional
        Also write the split to this new file, with the columns `path` and `part`; with `folds`, one file each.

    Returns
    -------
    Split, or with `folds` a list of them

    Examples
    --------
    >>> palmaug.split("shards", "photo", "six-two", train=6, test=2)
    <palmaug Split six-two, protocol photo: 24 train, 0 val, 8 test photos>
    >>> [fold.name for fold in palmaug.split("shards", "palm", folds=2)]
    ['palm-1', 'palm-2']
    """
    session = None if train_session is None else str(train_session)
    asked = {"protocol": protocol, "train": train, "val": val, "test": test, "first": first, "train_session": session}
    rule, seed = checked(asked, SplitRule, "split"), checked(seed, Seed, "seed")
    folds = None if folds is None else checked(folds, Folds, "folds")
    if (from_ or not protocol) and (structs.replace(rule, protocol=None) != SplitRule() or folds or seed):
        raise PalmaugError("sizes, folds and a seed need a protocol, and do not go with lists to take the parts from")
    if from_ and protocol not in (None, "given"):
        raise PalmaugError("give a protocol or lists to take the parts from, not both")
    if not (protocol or from_ or csv):
        raise PalmaugError("say how to split: by a protocol, such as `photo`, or from lists")

    manifest = read_manifest(set)
    whole, made = manifest.whole(), []
    if from_:
        files = [from_] if isinstance(from_, str | os.PathLike) else from_
        made = [_from_lists(whole, name or "given", [Path(file) for file in files])]
    elif protocol:
        made = _by_protocol(whole, name or protocol, rule, seed, folds)
    # The files are those of the whole set; what is returned and listed lacks the photos that are absent here.
    here = [with_members(each, manifest, each.members()) for each in made or [read_split(set, whole, name or DEFAULT)]]
    tables = _tables(Path(set), manifest, here, Path(csv)) if csv else {}
    if made:
        _keep(Path(set), whole, made)
    for path, table in tables.items():
        write_atomic(path, table)
    return here if folds else here[0]


def _by_protocol(manifest: Manifest, name: str, rule: SplitRule, seed: int, folds: int | None) -> list[Split]:
    protocol = protocol_for(manifest.sources, rule)
    if folds:
        _check_folds(protocol, rule)
    elif protocol == "session":
        rule = structs.replace(rule, train_session=rule.train_session or manifest.recipe.split.train_session)
        check_session_order(manifest.sources, rule)
    made = []
    for fold in [Fold(number, folds) for number in range(1, folds + 1)] if folds else [None]:
        assignment = Assignment(manifest.sources, protocol, rule, seed, fold, format_1=manifest.format_1)
        own_name = f"{name}-{fold.number}" if fold else name
        empty = Split(name=own_name, protocol=protocol, seed=seed, rule=rule, fold=fold, fingerprint="")
        made.append(with_members(empty, manifest, {} if protocol == "paper" else assignment.parts()))
    if folds and not all(each.test for each in made):
        unit = "sessions" if protocol == "session" else "captures"
        raise PalmaugError(
            f"the palms have too few {unit} for {folds} folds, so some would test nothing; ask for fewer"
        )
    return made


def _check_folds(protocol: Protocol, rule: SplitRule) -> None:
    if protocol in ("given", "paper"):
        raise PalmaugError(f"the protocol `{protocol}` has no folds; use photo, session, subject or palm")
    if rule.train is not None or rule.test is not None or rule.train_session:
        raise PalmaugError("the folds decide what trains and what tests; only `val` takes a size")


def _from_lists(manifest: Manifest, name: str, files: Sequence[Path]) -> Split:
    generated = {index: TRAIN for index in manifest.photos if manifest.sources[index].synthetic}
    if len(generated) == len(manifest.photos):
        raise PalmaugError("the set holds generated palms alone, and those only train")
    members, unmatched = match([entry for file in files for entry in _entries(file)], manifest.sources)
    rule = SplitRule(protocol="given")
    empty = Split(name=name, protocol="given", seed=0, rule=rule, unmatched=unmatched, fingerprint="")
    return with_members(empty, manifest, members | generated)


def _entries(file: Path) -> list[Entry]:
    """Of a list, of another set's default split, or of one of its split files."""
    if (file / MANIFEST).exists() or file.name == MANIFEST:
        file = split_path(file if file.is_dir() else file.parent, DEFAULT)
    if file.suffix != ".json":
        return read_list(file)
    folder = file.absolute().parent.parent
    other = read_manifest(folder).whole()
    theirs = read_split(folder, other, file)
    if theirs.protocol == "paper":
        raise PalmaugError(f"the split {file} divides images and not photos, so it cannot be carried over")
    photos = ((other.sources[index], part) for index, part in theirs.members().items())
    return [
        Entry(each.path, part, f"{folder}: {each.path}", each.sha256) for each, part in photos if not each.synthetic
    ]


def _keep(folder: Path, manifest: Manifest, made: Sequence[Split]) -> None:
    """Write those splits that the set lacks; none of them, if it has another under one of their names."""
    for each in made:
        if not NAME.fullmatch(each.name) or each.name.endswith(".json"):
            raise PalmaugError(f"{each.name!r} cannot name a split; use up to 64 letters, digits, dots and dashes")
    paths = [split_path(folder, each.name) for each in made]
    with lock_folder(paths[0].parent, wait=True):
        for each, path in zip(made, paths, strict=True):
            if path.exists() and structs.replace(read_split(folder, manifest, path), format=each.format) != each:
                raise PalmaugError(f"the split {path} exists, and runs may rest on it; choose another name")
        for each, path in zip(made, paths, strict=True):
            if not path.exists():
                write_atomic(path, to_json(each))


def _tables(folder: Path, manifest: Manifest, splits: Sequence[Split], csv: Path) -> dict[Path, bytes]:
    """The content of each CSV file to write."""
    if splits[0].protocol == "paper":
        raise PalmaugError("the protocol `paper` divides images and not photos, so it has no list of paths")
    check_output(csv, set=folder, photos=manifest.sources)
    paths = [csv.with_stem(f"{csv.stem}-{number}") for number in range(1, len(splits) + 1)] if splits[1:] else [csv]
    tables = {path: as_csv(each, manifest.sources) for path, each in zip(paths, splits, strict=True)}
    for path, table in tables.items():
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == table):
            raise PalmaugError(f"{path} exists and holds something else; choose another name")
    return tables
