"""Shots that are nearly the same picture, and so one capture: bursts, frames of a clip, edited and turned copies.

A laboratory's separate samples can be as alike as two frames of a clip, so the pictures alone cannot tell. A name or
the time of a shot proposes a pair, and the thumbnails check it. Without such a hint, the photos must agree
down to their finest detail.
"""

import contextlib
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

import numpy as np
from PIL import Image, ImageFilter

from palmaug.sources.groups import connected, members
from palmaug.sources.labels.identity import first_clash
from palmaug.sources.labels.vocabulary import folders_of, is_roboflow_copy, stem_of
from palmaug.sources.photos.copies import SIDE, cells_of
from palmaug.sources.source import Source, by_palm

Pair = tuple[int, int]

DERIVED = re.compile(
    r"(?<![a-z])(?:edit(?:ed)?|aug(?:ment(?:ed|ation)?)?|rot(?:at(?:ed?|ion))?|turn(?:ed)?|[hv]?flip(?:ped)?"
    r"|mirror(?:ed)?|crop(?:ped)?|trim(?:med)?|bright(?:er|ness|ened)?|dark(?:er)?|contrast|enhanced|blur(?:red)?|nois[ey]"
    r"|shift(?:ed)?|zoom(?:ed)?|scaled?|resized?|copy|bearbeitet|modifié|editado|burst|frame)(?![a-z])"
)
SERIES = re.compile(r"(?<![a-z])(?:burst|frame|aug)(?![a-z])")  # not `crop_1`, `crop_2`: those are separate shots
SEPARATORS = re.compile(r"[ _.(~-]+")
TIME_IN_NAME = re.compile(r"(20[0-9]{6})[ _T-]?([0-9]{6})")  # as phones write it
MAX_FRAME_GAP = 4  # so many frames on are tried, so that one jerk does not cut a clip in two
BURST_SECONDS = 2  # between two shots of a burst, at most
# What is left of two thumbnails' difference once they are aligned, as a share of their contrast.
HINTED_SHARE, UNHINTED_SHARE, UNHINTED_CROPS_SHARE = 0.2, 0.05, 0.02
UNALIGNED_SHARE = 0.15  # beyond which a pair without a hint is not examined
MIN_DETAIL = 0.4  # correlation of two photos' finest detail, at the best shift
DETAIL_SIDE = 480  # pixels; larger photos are reduced to about this for it
DETAIL_QUANTILE = 0.8  # stronger detail is cut off here, so that the hand's outline does not decide
BLOCK_PHOTOS = 256  # of a palm, in their order, among which such pairs are sought
BLOCK_PAIRS = 2048  # aligned at a time


def join_by_names(sources: Sequence[Source], stated: Container[str]) -> list[Source]:
    """Join the photos whose names say that they come from one: Roboflow's copies, `IMG_1-edited`, `0_aug1`.

    The photos whose captures are `stated` keep them, unless Roboflow made them.
    """
    links = []
    for photos in _occasions(sources):
        stems = {index: stem_of(sources[index].path).lower() for index in photos}
        roboflow = {stems[index] for index in photos if is_roboflow_copy(sources[index].path)}
        originals = _originals({stems[index] for index in photos if sources[index].path not in stated})
        named = roboflow | set(originals.values())
        # Where one name stands in two folders, each numbers its photos afresh.
        afresh = not roboflow and first_clash((stems[index], folders_of(sources[index].path)) for index in photos)
        first: dict[object, int] = {}
        for index in photos:
            if (name := originals.get(stems[index], stems[index])) in named:
                links.append((first.setdefault((name, afresh and folders_of(sources[index].path)), index), index))
    return _joined(sources, links)


def join_shots(
    sources: Sequence[Source], thumbnails: Mapping[int, np.ndarray], load: Callable[[int], np.ndarray],
    times: Mapping[str, datetime], cropped: bool,
) -> list[Source]:  # fmt: skip
    """Join the near shots among the photos that have `thumbnails`.

    `load` decodes the photo of an index, and `times` are from EXIF, by path. Pictures that are `cropped` already no
    longer show the hand's pose, so there a hint is enough.
    """
    if len(set(times.values())) == 1:  # a camera without a clock
        times = {}
    hinted, unhinted = list[Pair](), list[Pair]()
    for photos in _occasions(sources):
        photos = [index for index in photos if index in thumbnails]
        hinted += _hints({index: sources[index].path for index in photos}, times)
        for start in range(0, len(photos), BLOCK_PHOTOS):
            unhinted += _lookalikes(photos[max(start - 1, 0) : start + BLOCK_PHOTOS], thumbnails)
    joined = _joined(sources, hinted if cropped else list(_alike(hinted, thumbnails, HINTED_SHARE)))
    unhinted = [pair for pair in unhinted if len({joined[k].copy_of or joined[k].path for k in pair}) > 1]
    near = _alike(unhinted, thumbnails, UNHINTED_CROPS_SHARE if cropped else UNHINTED_SHARE)
    return _joined(joined, [(a, b) for (a, b), turn in near.items() if _same_detail(load(a), load(b), turn)])


def _occasions(sources: Sequence[Source]) -> Iterator[list[int]]:
    """The photos of each palm, session and band, in the order in which they were taken."""
    for photos in by_palm(sources).values():
        occasions = defaultdict(list)
        for index in photos:
            occasions[sources[index].session, sources[index].band].append(index)
        yield from occasions.values() if sources[photos[0]].palm else ()


def _joined(sources: Sequence[Source], links: Sequence[Pair]) -> list[Source]:
    """With `copy_of` naming the first photo of each group that the links and the known copies make."""
    if not links:
        return list(sources)
    first: dict[object, int] = {}
    known = [
        (first.setdefault((each.palm, each.copy_of or each.path), k), k) for k, each in enumerate(sources) if each.ok
    ]
    joined = list(sources)
    for group in members(connected(len(sources), *np.transpose([*links, *known]))):
        if len(group) > 1:
            original = min((sources[index] for index in group), key=Source.taken)
            for index in group:
                joined[index] = sources[index].having(copy_of=None if sources[index] is original else original.path)
    return joined


def _originals(stems: set[str]) -> dict[str, str]:
    """For the names with a word such as `edited`: the name of the photo, burst or clip that they come from."""
    heads = {stem: _head(stem) for stem in stems if DERIVED.search(stem)}
    # One head for all, as in `p1_crop_1` and `p1_crop_2`, may name the palm and not a photo.
    numbered = {head for head in heads.values() if head[-1:].isdigit()}
    known = stems | (numbered if len(numbered) > 1 else set())
    originals = {}
    for stem, head in heads.items():
        tails = (stem[cut.end() :] for cut in SEPARATORS.finditer(stem))  # as in `copy of IMG_1`
        if name := head if head in known else next((tail for tail in tails if tail in stems), None):
            originals[stem] = name
    return originals


def _head(stem: str) -> str:
    """What stands before the first word such as `edited`."""
    return DERIVED.split(stem)[0].rstrip(" _.(~-")


def _hints(paths: Mapping[int, str], times: Mapping[str, datetime]) -> Iterator[Pair]:
    """Pairs of photos that follow each other in a clip or within seconds, or whose names differ by a word."""
    stems = {index: stem_of(path).lower() for index, path in paths.items()}
    series = defaultdict(list)
    for index, stem in stems.items():
        if SERIES.search(stem):
            series[_head(stem)].append(index)
    for photos, gap in itertools.product(series.values(), range(1, MAX_FRAME_GAP + 1)):
        yield from zip(photos, photos[gap:], strict=False)

    index_of = {stem: index for index, stem in stems.items()}
    for index, stem in stems.items():
        for cut in SEPARATORS.finditer(stem):  # a number alone is no hint: `image (2)` is how a browser names any file
            if stem[: cut.start()] in index_of and any(map(str.isalpha, stem[cut.end() :])):
                yield index_of[stem[: cut.start()]], index

    timed = sorted((time, k) for k, path in paths.items() if (time := times.get(path) or _time_in(stems[k])))
    for (earlier, one), (later, other) in itertools.pairwise(timed):
        if (later - earlier).total_seconds() <= BURST_SECONDS:
            yield one, other


def _time_in(stem: str) -> datetime | None:
    if match := TIME_IN_NAME.search(stem):
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(f"{match[1]}T{match[2]}")
    return None


def _lookalikes(photos: Sequence[int], thumbnails: Mapping[int, np.ndarray]) -> list[Pair]:
    """Each photo with the most similar earlier one, turned or mirrored, where that is near enough to examine."""
    rows = _cells(photos, thumbnails).reshape(len(photos), -1)
    correlations = (rows.take(_turned_cells(), axis=1) @ rows.T).max(1) / rows.shape[1]
    earlier = np.tril(correlations, -1)
    near = np.flatnonzero(earlier.max(1) >= 1 - UNALIGNED_SHARE**2 / 2)
    return [(photos[int(earlier[place].argmax())], photos[place]) for place in near.tolist()]


def _alike(pairs: Sequence[Pair], thumbnails: Mapping[int, np.ndarray], share: float) -> dict[Pair, int]:
    """The pairs that differ by no more than this, apart from their light and a slight shift, turn or stretch.

    With each comes the symmetry that brings its second photo onto its first.
    """
    kept = dict[Pair, int]()
    for start in range(0, len(pairs), BLOCK_PAIRS):
        block = pairs[start : start + BLOCK_PAIRS]
        one, other = (_cells(side, thumbnails) for side in zip(*block, strict=True))
        turned = np.stack(_symmetries(other))
        turns = (turned * one).sum((2, 3)).argmax(0)
        near = _unexplained(one, turned[turns, np.arange(len(block))]) <= share
        kept.update(itertools.compress(zip(block, turns.tolist(), strict=True), near))
    return kept


def _same_detail(one: np.ndarray, other: np.ndarray, turn: int) -> bool:
    """The closer look, at two decoded photos."""
    other = _symmetries(other[None])[turn][0]
    height, width = min(one.shape[:2], other.shape[:2])
    step = max(1, min(height, width) // DETAIL_SIDE)
    spectra = []
    for pixels in (one, other):
        grey = Image.fromarray(pixels).convert("L").resize((width // step, height // step), Image.Resampling.BOX)
        detail = np.asarray(grey, np.float32) - np.asarray(grey.filter(ImageFilter.GaussianBlur(1.2)), np.float32)
        limit = max(float(np.quantile(abs(detail), DETAIL_QUANTILE)), 1.0)
        detail = detail.clip(-limit, limit)
        spectra.append(np.fft.rfft2(detail / (np.linalg.norm(detail) + 1e-6)))
    return bool(np.fft.irfft2(spectra[0] * spectra[1].conj(), detail.shape).max() >= MIN_DETAIL)


def _unexplained(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The root of each pair's mean square difference, after a linear fit of the moves and of the light."""
    down, across = np.gradient((one + other) / 2, axis=(1, 2))
    y, x = np.indices(one.shape[1:]) - len(one[0]) / 2
    causes = np.stack([down, across, down * x, down * y, across * x, across * y, one, one**2, one**0], -1)
    causes = causes[:, 1:-1, 1:-1].reshape(len(one), -1, causes.shape[-1])  # a move brings new things into the edge
    difference = (one - other)[:, 1:-1, 1:-1].reshape(len(one), -1, 1)
    return np.sqrt(np.square(difference - causes @ (np.linalg.pinv(causes) @ difference)).mean((1, 2)))


def _cells(photos: Iterable[int], thumbnails: Mapping[int, np.ndarray]) -> np.ndarray:
    """With a mean of 0 and a contrast of 1."""
    cells = cells_of(np.stack([thumbnails[index] for index in photos]))
    cells -= cells.mean((1, 2), keepdims=True)
    return cells / (cells.std((1, 2), keepdims=True) + np.float32(1e-6))


def _symmetries(pictures: np.ndarray) -> list[np.ndarray]:
    """A stack of pictures at each quarter turn, plain and mirrored."""
    return [np.rot90(side, turns, (1, 2)) for side in (pictures, pictures[:, :, ::-1]) for turns in range(4)]


@functools.cache
def _turned_cells() -> np.ndarray:
    """For each symmetry, where each of a thumbnail's flat cells comes from."""
    return np.reshape(_symmetries(np.arange(SIDE**2).reshape(1, SIDE, SIDE)), (-1, SIDE**2))
