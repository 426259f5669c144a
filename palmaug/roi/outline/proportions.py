"""What a hand looks like, as the usual range of each measure. Lengths are in valley distances.

A measure inside its range costs nothing. Outside, its misfit is the square of the distance in tolerances.
"""

from math import inf
from typing import NamedTuple

Misfits = dict[str, float]


class Usual(NamedTuple):
    low: float
    high: float
    tolerance: float
    most: float = inf  # the misfit's cap, where a real hand may break the rule outright


USUAL = {
    # Of a silhouette.
    "level": Usual(-0.25, 0.25, 0.65),  # its threshold: 0 is Otsu's, ±1 the mean of either side
    "sharpness": Usual(3.3, inf, 0.35),  # slope along its outline over slope in the palm; a cropped ROI has under 2.3
    "rim": Usual(0, 0.55, 0.07, most=6),  # share of the picture's edge that it covers; a background covers most
    "radius": Usual(38, inf, 6, most=4),  # of the palm, in working pixels; scraps of background are small
    "redness": Usual(0.1, inf, 0.03, most=4),  # of the palm, in a colour photo; all skin is redder than grey
    # Of two notches in its outline.
    "inferred": Usual(0, 0, 0.7),  # 1 if one of them is out of sight, and placed by the other two valleys
    "lean": Usual(0, 24, 6),  # degrees from straight up to the mean direction of the two gaps
    "spread": Usual(-5, 75, 18),  # degrees between the two gaps
    "splay": Usual(-inf, 20, 15, most=4),  # of those, what no gap's width explains: a sideways slit is a crease
    "depth": Usual(0.7, 1, 0.15),  # of the blunter notch
    "edge": Usual(0.15, inf, 0.025),  # slope round the softer notch, over the hand's contrast; a shadow's is gentle
    "size": Usual(0.87, 1.35, 0.08),  # valley distance over the radius of the largest circle in the palm
    "bulk": Usual(0.85, 1, 0.1, most=4),  # that radius over the largest in all the silhouette
    "middle": Usual(0, 0.08, 0.05, most=4),  # how far off the middle valley is; it may be hidden
    "beyond": Usual(0, 0, 0.45, most=5),  # finger valleys further out, so that these are not the outer two
    # Of the silhouette about them.
    "holes": Usual(0, 0.02, 0.03),  # share of the palm that is background
    "inner edges": Usual(0, 0.008, 0.008, most=3),  # share of edges inside it, as when it has run into the background
    "unseen": Usual(0, 0.1, 0.075, most=3),  # share of the palm that is out of the picture; refused at the cap
    "wide side": Usual(0, 0.65, 0.1),  # from a valley out to the hand's side: about one finger
    "narrow side": Usual(0.28, inf, 0.06),
    "sides unseen": Usual(0, 0, 2),  # how many of the two are out of the picture
    "inner fingers": Usual(0.3, 1, 0.1),  # share of hand where a finger must start; a peg hides over half
    "outer fingers": Usual(0.35, 1, 0.12),
    "seam": Usual(0, 0.15, 0.05, most=8),  # darkness of a line that runs on from a valley: fingers, not yet palm
    "one finger": Usual(0, 0, 0.55),  # 1 if neither valley nor peg lies between them, and the hand goes on beside
    # Of the scene, unless it is a scanner's.
    "busy": Usual(0, 0.06, 0.05, most=5.5),  # standard deviation of the background, over the hand's contrast
    "ragged": Usual(0, 26, 5, most=4),  # pixels of outline about the hand
    "uneven": Usual(0, 0.6, 0.2, most=4),  # range of the field within the ROI, over the hand's contrast
}


def misfits(measures: dict[str, float]) -> Misfits:
    found = {}
    for name, value in measures.items():
        low, high, tolerance, most = USUAL[name]
        if not low <= value <= high:
            found[name] = min((max(low - value, value - high) / tolerance) ** 2, most)
    return found
