"""What other programs wrote: vectors or scores in an `.npz` file, and a list of pairs. They name photos by path."""

import csv
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from palmaug.errors import PalmaugError, counted, some
from palmaug.evaluation.protocol import Experiment, ImageList, PairList, Roster
from palmaug.evaluation.recognisers import SAMPLE_IMAGES, Function, OwnMatcher, Recogniser
from palmaug.sources.labels.side_files import EXPORT, photos_listed_in
from palmaug.sources.paths import PathIndex
from palmaug.sources.photos.scan import SUFFIXES
from palmaug.sources.source import Source
from palmaug.system.archives import MAX_BYTES, read_archive
from palmaug.system.files import read_text

HOW = "write it with np.savez(file, paths=[str, ...], vectors=array), or with scores=array in place of the vectors"
EXPORT_DEPTH = 3  # folders and file, below the folder that `export` wrote
MAX_LIST_BYTES = 256 << 20
SEPARATORS = ",;\t| "
VERDICTS = {"1": True, "true": True, "genuine": True, "0": False, "-1": False, "false": False, "impostor": False}
NOWHERE = -1  # in place of an index


def of_file(file: Path, compare: Function | None, experiment: Experiment) -> Recogniser:
    """A recogniser that looks each photo up. Rows for files that are not in the set are ignored."""
    paths, name, values = _read_npz(file)
    rosters = dict.fromkeys([experiment.tested.roster, experiment.gallery.roster])
    rows = {roster: _rows_of_sources(paths, roster, file) for roster in rosters}
    _check_sets_differ(rows, paths, file)

    def rows_of(images: ImageList) -> np.ndarray:
        if images.variants.any():
            raise PalmaugError(f"{file} has one row for each photo, so it cannot be tested on variants")
        own = rows[images.roster][images.sources]
        if missing := [photo.path for photo in images[own == NOWHERE].photos()]:
            raise PalmaugError(
                f"{file} has no {name[:-1]} for {some(missing, 3)}; each of its paths, such as {paths[0]!r}, must end "
                "with a photo's path in the set's manifest, or lead to a file that `export` wrote"
            )
        return own

    unknown = len(paths) - len(np.setdiff1d(np.concatenate(list(rows.values())), NOWHERE))
    notes = (f"{counted(unknown, 'row')} of files that are not in the set were ignored",) if unknown else ()
    if name == "scores":
        if compare:
            raise PalmaugError(f"{file} holds scores, so there is nothing to `compare`")
        return Recogniser(str(file), name, rows_of, _looked_up(values), notes=notes)
    sample = experiment.tested.sample(SAMPLE_IMAGES)
    rows_of(experiment.tested)  # so that the first photos that are missing are named
    matcher = OwnMatcher(str(file), lambda images: values[rows_of(images)], compare, sample)
    length = None if compare else values[0].size
    return Recogniser(str(file), name, matcher.embed, matcher.compare, vector_length=length, notes=notes)


def _read_npz(file: Path) -> tuple[list[str], str, np.ndarray]:
    """Its paths, and the name and content of its other array."""
    try:
        arrays = read_archive(file, MAX_BYTES)
        names = [name for name in ("vectors", "scores") if name in arrays]
        if "paths" not in arrays or len(names) != 1:
            raise ValueError(f"it holds {some(list(arrays)) or 'nothing'}, and not `paths` with `vectors` or `scores`")
        paths = arrays["paths"]
        if paths.dtype.kind not in "US" or paths.ndim != 1 or not paths.size * paths.itemsize:
            raise ValueError(f"`paths` is {paths.dtype} of the shape {paths.shape}, and not a list of texts")
        if paths.dtype.kind == "U" and paths.astype(str).view(np.uint32).max() > sys.maxunicode:
            raise ValueError("`paths` holds characters beyond Unicode")
        texts = (np.char.decode(paths, "utf-8") if paths.dtype.kind == "S" else paths).tolist()
    except ValueError as error:
        raise PalmaugError(f"{file} is not a file of vectors or scores: {error}; {HOW}") from None
    name, values = names[0], arrays[names[0]]
    if name == "scores" and (values.shape != (len(texts), len(texts)) or values.dtype.kind not in "biuf"):
        raise PalmaugError(
            f"{file} has {len(texts):,} paths, and scores of {values.dtype} {values.shape}; give numbers, with a row "
            "and a column for each path. Pairs that are not tested may be NaN"
        )
    if values.ndim < 2 or len(values) != len(texts):
        raise PalmaugError(f"{file} has {len(texts):,} paths and vectors of the shape {values.shape}; give one a path")
    return texts, name, values


def _looked_up(scores: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """A row is a probe. Where only the pair's other order was scored, that counts."""
    lower, upper = (_one_value_below_diagonal(each) for each in (scores, scores.T))

    def compare(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        found = scores[np.ix_(rows, columns)]
        unscored = np.isnan(found)
        if lower != upper:
            unscored |= rows[:, None] > columns if lower else rows[:, None] < columns
        return np.where(unscored, scores[np.ix_(columns, rows)].T, found) if unscored.any() else found

    return compare


def _one_value_below_diagonal(scores: np.ndarray) -> bool:
    """As in a matrix of zeros, of which only the other triangle was filled in."""
    return all((row[:k] == scores[-1, 0]).all() for k, row in enumerate(scores))


def _rows_of_sources(paths: list[str], roster: Roster, file: Path) -> np.ndarray:
    rows = np.full(len(roster.sources), NOWHERE)
    for row, source in enumerate(find_photos(paths, roster.sources, file.parent)):
        if source == NOWHERE:
            continue
        if rows[source] != NOWHERE:
            raise PalmaugError(
                f"{file} has two vectors or scores for the photo {roster.sources[source].path}, under "
                f"{paths[rows[source]]!r} and {paths[row]!r}; keep one"
            )
        rows[source] = row
    return rows


def _check_sets_differ(rows: dict[Roster, np.ndarray], paths: Sequence[str], file: Path) -> None:
    """One path may fit a photo in each of two sets, but then it cannot tell which it means."""
    digests: dict[int, str | None] = {}
    for roster, own in rows.items():
        for source, row in zip(roster.sources, own.tolist(), strict=True):
            if row != NOWHERE and digests.setdefault(row, source.sha256) != source.sha256:
                raise PalmaugError(
                    f"the path {paths[row]!r} in {file} fits a photo in each of the two sets; build one set of both "
                    "folders, and choose the gallery with `select`"
                )


def find_photos(paths: Sequence[str], sources: Sequence[Source], home: Path) -> list[int]:
    """The source that each path means, or NOWHERE. A relative path may start here or from the folder `home`."""
    by_path = {source.path: k for k, source in enumerate(sources)}
    by_digest = {digest: k for k, each in enumerate(sources) if each.ok for digest in (each.sha256, each.cut_from)}
    exported = _exported_photos(paths, home)
    own_names, exported_names = PathIndex(list(by_path)), PathIndex(list(exported))

    def find(path: str) -> int:
        # An exported file is asked for first, since its name may be that of another photo in the set.
        origins = exported_names.fit(path).photos
        if len(origins) == 1 and (digest := exported[origins[0]].sha256) in by_digest:
            return by_digest[digest]
        photos = own_names.fit(path).photos
        return by_path[photos[0]] if len(photos) == 1 else NOWHERE

    return list(map(find, paths))


def _exported_photos(paths: Sequence[str], home: Path) -> dict[str, Source]:
    """The photo behind each file of the export in which these paths lie, or beside whose list `home` is."""
    above = {PurePosixPath(path.replace("\\", "/")).parents[:EXPORT_DEPTH] for path in (paths[0], paths[-1])}
    folders = [start / folder for parents in above for folder in parents for start in (Path(), home)]
    lists = (folder / EXPORT for folder in (*folders, home))
    found = next((file for file in lists if os.path.isfile(file)), None)  # noqa: PTH113  (Path's raises on odd names)
    return photos_listed_in(found) if found else {}


def with_pair_list(experiment: Experiment, file: Path) -> Experiment:
    """The experiment narrowed to the listed pairs. Each is of a tested photo, and one that it may be compared with."""
    tested, others = experiment.tested, experiment.gallery
    if experiment.gallery_from != "caller":
        originals = tested.data.reopened(part=None, select=None)
        others = ImageList.of(originals, tested.roster, np.union1d(tested.sources, others.sources)).by_palm()
    lines, sides = _pairs_by_line(file), (tested, others)
    paths = list(dict.fromkeys(path for cells in lines.values() for path in cells[:2]))
    probes, gallery = (
        dict(zip(paths, find_photos(paths, side.roster.sources, file.parent), strict=True)) for side in sides
    )
    present = [set(side.sources.tolist()) for side in sides]
    pairs, without_roi = [], 0
    for line, (first, second, *more) in lines.items():
        orders = [(probes[first], gallery[second]), (probes[second], gallery[first])]
        pair = next((pair for pair in orders if pair[0] in present[0] and pair[1] in present[1]), None)
        if pair is None:
            _check_skipped(orders, sides, f"{file}, line {line}: {first} and {second}")
            without_roi += 1
            continue
        same = tested.roster.palms[pair[0]] == others.roster.palms[pair[1]]
        if len(more) == 1 and VERDICTS.get(more[0].lower(), same) != same:
            raise PalmaugError(
                f"{file}, line {line}: {more[0]!r} disagrees with the set, where {first} and {second} are of "
                f"{'one palm' if same else 'two palms'}; mend the set's labels, or keep only the paths in the list"
            )
        pairs.append(pair)
    if not pairs:
        raise PalmaugError(f"the set has no ROIs for any pair in {file}")
    listed = PairList(file, np.array(pairs), without_roi)
    tested = tested[np.isin(tested.sources, listed.sources if others.roster is tested.roster else listed.sources[:, 0])]
    others = others[np.isin(others.sources, listed.sources[:, 1])]
    return replace(experiment, tested=tested, probes=tested, gallery=others, pair_list=listed)


def _check_skipped(orders: list[tuple[int, int]], sides: Sequence[ImageList], pair: str) -> None:
    """A listed pair may be missing only because the build skipped one of its photos."""
    known = [order for order in orders if NOWHERE not in order]
    if not known:
        raise PalmaugError(f"{pair}: one of them fits no photo of the set, or several; give each photo's whole path")
    if all(side.roster.sources[source].ok for side, source in zip(sides, known[0], strict=True)):
        raise PalmaugError(f"{pair} are not a tested photo and one to compare it with; test on the whole set")


def _pairs_by_line(file: Path) -> dict[int, list[str]]:
    """The cells of each line that holds a pair. Lines without a photo's name are titles, headers or comments."""
    lines = read_text(file, "the list of pairs", MAX_LIST_BYTES).splitlines()
    named = {number: line for number, line in enumerate(lines, 1) if any(end in line.lower() for end in SUFFIXES)}

    def pair(line: str, separator: str) -> list[str] | None:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        photos = [cell for cell in cells if cell.lower().endswith(SUFFIXES)]
        return photos + [cell for cell in cells if cell and cell not in photos] if len(photos) == 2 else None

    if not named:
        raise PalmaugError(f"the list of pairs {file} names no photo; give two paths a line, with a comma between them")
    pairs = {}
    for number, line in named.items():
        try:
            pairs[number] = next(filter(None, (pair(line, separator) for separator in SEPARATORS)))
        except (StopIteration, csv.Error):
            raise PalmaugError(f"{file}, line {number}: {line!r:.80} is not two paths with a comma between") from None
    return pairs
