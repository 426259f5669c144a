"""The quick audit in every build: do the labels as a whole look wrong?"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from palmaug.matching import ordinal, shortlist
from palmaug.matching.images import grey
from palmaug.reports.auditing.scores import CERTAIN, Rois, Strangers
from palmaug.sources.source import Source

MIN_PALMS = 6  # fewer show no pattern
SAMPLE_PALMS = 160  # one photo of each is searched for among the others
STRANGER_PAIRS = 96
PROBES, PARTNERS = 24, 2  # so many photos are each compared with so many more of their palm
FAINT = 3.0  # standard deviations above strangers at which a photo is believed to match its own palm
MIN_TWINS = 4  # sampled palms that match another; fewer may be single mistakes
TURNED_PROBES, TURN_DEGREES = 6, range(10, 360, 10)
MIN_SMOOTHNESS = 0.4
NOTE = "the labels look wrong: {}; check how the palms were told from the names, and see `palmaug audit` on this set"


def check_labels(sources: Sequence[Source], rois: Rois) -> list[str]:
    """A note if, in a random sample, most photos match nothing of their own palm or most palms have a twin."""
    palms: dict[str, list[int]] = {}
    for index, source in enumerate(sources):
        if source.ok and source.palm and not source.synthetic and not source.copy_of:
            palms.setdefault(source.palm, []).append(index)
    if len(palms) < MIN_PALMS:
        return []
    rng, photos = np.random.default_rng(0), list(palms.values())
    sample = [int(rng.choice(photos[palm])) for palm in rng.permutation(len(photos))[:SAMPLE_PALMS]]
    images = grey(rois(sample))
    if _smoothness(images) < MIN_SMOOTHNESS:
        return []
    bits, vectors = ordinal.describe(images)
    pairs = rng.permutation(np.transpose(np.tril_indices(len(sample), -1)))[:STRANGER_PAIRS]
    strangers = Strangers.of(ordinal.rigid(bits[pairs[:, 0]], bits[pairs[:, 1]]))

    if len(probes := _probes(photos, rng)) >= MIN_PALMS:
        own = grey(rois(probes.ravel().tolist()))
        codes = ordinal.describe(own)[0].reshape(*probes.shape, *bits.shape[1:])
        lost = ordinal.rigid(codes[:, :1], codes[:, 1:]).max(1) < strangers.above(FAINT)
        if lost.mean() > 0.5:
            turned = _only_turned(own[:: 1 + PARTNERS][lost], codes[lost, 1:], strangers)
            return [] if turned else [NOTE.format(f"{lost.sum()} of {len(lost)} photos tried match none of their palm")]

    each = np.arange(len(sample))
    closest = shortlist.nearest(shortlist.normalise(vectors), each, each, 1)[:, 0]
    twins = np.flatnonzero(ordinal.rigid(bits, bits[closest]) >= strangers.above(CERTAIN))
    sampled_share = len(sample) / len(palms)  # a twin shows only if it is in the sample too
    if len(twins) < MIN_TWINS or len(twins) / len(sample) <= 0.5 * sampled_share:
        return []
    one, other = sources[sample[twins[0]]], sources[sample[closest[twins[0]]]]
    return [NOTE.format(f"most palms seem to have a twin under another name; {one.path} matches {other.path}")]


def _probes(palms: Sequence[list[int]], rng: np.random.Generator) -> np.ndarray:
    """Rows of a random photo and its partners, which are other photos of its palm."""
    candidates = [(photo, own) for own in palms if len(own) > 1 for photo in own]
    rows = []
    for photo, own in (candidates[place] for place in rng.permutation(len(candidates))[:PROBES]):
        others = rng.permutation([other for other in own if other != photo])
        rows.append([photo, *np.resize(others, PARTNERS)])
    return np.array(rows)


def _smoothness(images: np.ndarray) -> float:
    """The correlation of neighbouring pixels in 16×16 thumbnails: near 1 for skin, and near 0 for noise."""
    small = np.array([Image.fromarray(image).resize((16, 16), Image.Resampling.BOX) for image in images], float)
    small -= small.mean((1, 2), keepdims=True)
    return float((small[..., 1:] * small[..., :-1]).mean() / max(small.var(), 1e-9))


def _only_turned(images: np.ndarray, partners: np.ndarray, strangers: Strangers) -> bool:
    """Whether most of these photos match their palm once turned. Then the crops are at fault, and not the labels."""
    found = []
    for image, own in zip(images[:TURNED_PROBES], partners, strict=False):
        similarities = ordinal.rigid(ordinal.turned(image, TURN_DEGREES)[:, None], own[None])
        found.append(similarities.max() >= strangers.above(CERTAIN))
    return 2 * sum(found) >= len(found)
