"""Choosing the two notches of a silhouette that are most like a hand's outer valleys."""

import cmath
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from palmaug.roi.outline.frame import PALM, Frame, Span
from palmaug.roi.outline.notches import Notch, followed, notches, walls
from palmaug.roi.outline.proportions import USUAL, Misfits, misfits
from palmaug.roi.outline.seams import darkness
from palmaug.roi.outline.silhouettes import MIN_RADIUS, NEIGHBOURS, Silhouette, square
from palmaug.roi.pictures import CELL

Ends = tuple[Notch, Notch]  # left and right

INFERRED = misfits({"inferred": 1})["inferred"]  # the least misfit of a pair with a valley out of sight
HAND, UNSEEN = 255, 128  # in a view of the mask
EDGE, EDGE_OVER_GRAIN = 0.2, 5  # least slope of an edge: over the hand's contrast, and over the palm's slope
NEAREST, FURTHEST = 0.4, 2.5  # palm radii between two notches that are worth measuring
UPWARD = 0.4  # least cosine between a finger gap and straight up
SPREAD_PER_MOUTH = 100  # degrees of spread that a gap's width explains: fingers that nearly touch are nearly parallel
FINGER_DEPTH = 0.6  # least depth of a notch that is surely between fingers

# In valley distances. Of a pair of spans the first is x, given for the right half of the hand, and the second y.
STEP = 0.05
VIEW = (-1.6, 1.6), (-0.2, 1.3)
PALM_CENTRE, PALM_CENTRE_SLACK = 0.9j, 0.35
KNUCKLES = (-1.2, 1.2), (-0.2, 0.8)
SIDE = (0.5, 1.6), (0.25, 0.25)
INNER_FINGER = (0.1, 0.45), (-0.15, 0.0)
OUTER_FINGER = (0.6, 1.0), (-0.2, 0.0)
MIDDLE_VALLEY = (-0.22, -0.02)  # y only
BETWEEN, SOLID = ((-0.25, 0.25), (-0.5, -0.2)), 0.65  # where a peg lies, and the share of hand that rules one out
ONWARD = 1 / (0.5 - 0.116j)  # from the left valley to the right one, over the way from it to the middle one
AT_EDGE = 0.15  # a valley this near to the picture's edge, on either side of it, may leave no notch
PEG_CORNER = (0.0, 0.36), (-0.3, 0.25)
ABOVE_PEG = (-0.45, -0.1)  # y only
NEXT_VALLEY = (0.66, 1.3), (-0.3, 0.42)  # the thumb's lies lower
THIRD_VALLEY = (1.3, 1.9), (-0.3, 0.7)  # where it lies if the two are neighbours
PAST_VALLEY = (-0.2, 0.2), (0.1, 0.4)  # from the valley, along its own gap


@dataclass(frozen=True)
class Pair:
    frame: Frame
    silhouette: Silhouette
    misfits: Misfits

    @property
    def misfit(self) -> float:
        return sum(self.misfits.values())


def best_pair(silhouette: Silhouette, grey: np.ndarray, limit: float) -> Pair | None:
    """The pair with the least misfit, if any has under `limit`."""
    if sum(silhouette.misfits.values()) >= limit:
        return None
    found = notches(silhouette)
    pairs = [_left_first(a, b) for a, b in itertools.combinations(found, 2)]
    best = _best(pairs, found, silhouette, grey, limit)
    if best and best.misfit <= INFERRED:
        return best
    return _best(_inferred(pairs, silhouette.mask), found, silhouette, grey, best.misfit if best else limit) or best


def _best(
    pairs: Iterable[Ends], found: list[Notch], silhouette: Silhouette, grey: np.ndarray, limit: float
) -> Pair | None:
    candidates = []
    for left, right in pairs:
        if max(MIN_RADIUS, NEAREST * silhouette.radius) < abs(right.tip - left.tip) < FURTHEST * silhouette.radius:
            so_far = silhouette.misfits | misfits(_gaps(left, right, found, silhouette))
            candidates.append((sum(so_far.values()), so_far, left, right))
    best = None
    for least, so_far, left, right in sorted(candidates, key=lambda candidate: candidate[0]):
        if least >= limit:
            break
        ends = [followed(notch, silhouette, abs(right.tip - left.tip)) for notch in (left, right)]
        frame = Frame(ends[0].tip, ends[1].tip)
        seam = max(_seam(grey, notch, abs(frame.across)) for notch in ends)
        measures = _surroundings(frame, silhouette) | {"seam": seam}
        if so_far.get("middle") == USUAL["middle"].most and measures["wide side"] > USUAL["wide side"].high:
            measures["one finger"] = _share(frame.view(silhouette.mask, *BETWEEN, STEP, outside=0)) > SOLID
        pair = Pair(frame, silhouette, so_far | misfits(measures))
        if pair.misfit < limit:
            best, limit = pair, pair.misfit
    return best


def _left_first(a: Notch, b: Notch) -> Ends:
    return (a, b) if ((a.opening + b.opening).conjugate() * (b.tip - a.tip)).imag > 0 else (b, a)


def _inferred(pairs: list[Ends], mask: np.ndarray) -> Iterator[Ends]:
    """The outer valleys if a pair is one of them and the middle one, and the other lies at the picture's edge."""
    height, width = mask.shape
    for left, right in pairs:
        for outer, middle, step in ((left, right, ONWARD), (right, left, ONWARD.conjugate())):
            tip = outer.tip + step * (middle.tip - outer.tip)
            inside = min(tip.real, tip.imag, width - 1 - tip.real, height - 1 - tip.imag)
            if abs(inside) < AT_EDGE * abs(tip - outer.tip):
                third = dataclasses.replace(middle, tip=tip, opening=middle.opening**2 / outer.opening, seen=False)
                yield (outer, third) if outer is left else (third, outer)


def _gaps(left: Notch, right: Notch, found: list[Notch], silhouette: Silhouette) -> dict[str, float]:
    """The cheap measures, of the notches alone. They rule out most pairs."""
    frame = Frame(left.tip, right.tip)
    up = -1j * frame.across / abs(frame.across)
    first, second = (math.degrees(cmath.phase(notch.opening / up)) for notch in (left, right))
    others = [
        (frame.to_hand(notch.tip), notch.depth)
        for notch in found
        if notch is not left and notch is not right and (notch.opening / up).real > UPWARD
    ]
    top, bottom = MIDDLE_VALLEY
    middles = [math.hypot(at.real, max(at.imag - bottom, top - at.imag, 0)) for at, _ in others]
    # A peg leaves two notches, one to each side, with no finger between them.
    corners = [at for at, _ in others if _within(at, *PEG_CORNER)]
    pegs = [(a + b) / 2 for a, b in itertools.combinations(corners, 2) if a.real * b.real < 0]
    for at in pegs:
        if not frame.view(silhouette.mask, (at.real, at.real), ABOVE_PEG, STEP, outside=HAND).all():
            middles.append(abs(at.real))
    return {
        "inferred": not (left.seen and right.seen),
        "lean": abs(first + second) / 2,
        "spread": second - first,
        "splay": second - first - SPREAD_PER_MOUTH * min(left.mouth, right.mouth),
        "depth": min(left.depth, right.depth),
        "edge": min(left.slope, right.slope) / silhouette.contrast,
        "middle": min(middles, default=math.inf),
        "beyond": sum(
            depth > FINGER_DEPTH and (_within(at, *NEXT_VALLEY) or _within(at, *THIRD_VALLEY)) for at, depth in others
        ),
    }


def _surroundings(frame: Frame, silhouette: Silhouette) -> dict[str, float]:
    """Whether there is a palm below the pair, a finger to each side of both notches, and no more."""
    distance = abs(frame.across)
    centres = square(frame.to_picture(PALM_CENTRE) / CELL, PALM_CENTRE_SLACK * distance / CELL)
    radius = float(silhouette.clearance[centres].max(initial=1))
    open_radius = float(silhouette.open_clearance[centres].max(initial=1))
    view = frame.view(silhouette.mask, *VIEW, STEP, outside=UNSEEN)
    halves = view, view[:, ::-1]
    palm = _part(view, *PALM)
    rows = [_part(half, *SIDE).tobytes() for half in halves]
    rests = [row.lstrip(bytes([HAND])) for row in rows]
    sides = [
        ((len(row) - len(rest)) * STEP, rest[:1] != bytes([UNSEEN])) for row, rest in zip(rows, rests, strict=True)
    ]
    steep = max(EDGE * silhouette.contrast, EDGE_OVER_GRAIN * silhouette.grain)
    interior = cv2.erode(view, NEIGHBOURS) == HAND
    edges = interior & (frame.view(silhouette.slope, *VIEW, STEP, outside=0) > steep)
    return {
        "inner edges": _share(_part(edges, *KNUCKLES)),
        "size": distance / min(max(distance, radius), open_radius),  # a palm cut by the edge may be any size between
        "bulk": radius / silhouette.radius,
        "holes": _share(palm == 0),
        "unseen": _share(palm == UNSEEN),
        "wide side": max(length for length, _ in sides),
        "narrow side": min((length for length, seen in sides if seen), default=math.inf),
        "sides unseen": sum(not seen for _, seen in sides),
        "inner fingers": min(_share(_part(half, *INNER_FINGER) == HAND) for half in halves),
        "outer fingers": min(_share(_part(half, *OUTER_FINGER)) for half in halves),
    }


def _seam(grey: np.ndarray, notch: Notch, distance: float) -> float:
    """The darkness of the darkest line that carries the gap on past the notch."""
    past = notch.frame(distance).view(grey, *PAST_VALLEY, STEP / 3)
    profile = cv2.reduce(past, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    return float(darkness(profile, walls(profile)).max())


def _within(point: complex, x: Span, y: Span) -> bool:
    return x[0] <= abs(point.real) < x[1] and y[0] < point.imag < y[1]


def _part(view: np.ndarray, x: Span, y: Span) -> np.ndarray:
    (left, _), (top, _) = VIEW
    rows = slice(round((y[0] - top) / STEP), round((y[1] - top) / STEP) + 1)
    return view[rows, round((x[0] - left) / STEP) : round((x[1] - left) / STEP) + 1]


def _share(samples: np.ndarray) -> float:
    return int(np.count_nonzero(samples)) / samples.size
