"""The quick audit in every build: do the labels as a whole look wrong?"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from palmaug.matching import ordinal, shortlist
from palmaug.matching.images import grey
from palmaug.reports.auditing.scores import CERTAIN, Rois, Strangers
from palmaug.sources.source import Source

MIN_PALMS = 6  # fewer show no pattern
SAMPLE_PALMS = 160  # one photo of each is read
PROBED_PALMS, PARTNERS = 24, 2  # the photo of so many palms is also compared with so many more of its palm
MIN_TWINS = 4  # sampled palms that match another; fewer may be single mistakes
FAINT = 3.0  # standard deviations above strangers at which a photo is believed to match its own palm
TURN_DEGREES = range(10, 360, 10)
MIN_SMOOTHNESS = 0.4
ADVICE = "check how the palms were told from the names, and see `palmaug audit` on this set"


def check_labels(sources: Sequence[Source], rois: Rois) -> list[str]:
    """A note if, in a random sample, most photos match nothing of their own palm or most palms have a twin."""
    palms: dict[str, list[int]] = {}
    for index, source in enumerate(sources):
        if source.ok and source.palm and not source.synthetic and not source.copy_of:
            palms.setdefault(source.palm, []).append(index)
    if len(palms) < MIN_PALMS:
        return []
    rng, photos = np.random.default_rng(0), list(palms.values())
    sample = [rng.permutation(photos[k]).tolist() for k in rng.permutation(len(photos))[:SAMPLE_PALMS]]
    images = grey(rois([own[0] for own in sample]))
    if _smoothness(images) < MIN_SMOOTHNESS:
        return []
    bits, vectors = ordinal.describe(images)
    strangers = Strangers.of(ordinal.rigid(*bits[_neighbours(len(bits))]))

    probed = [k for k, own in enumerate(sample) if len(own) > 1][:PROBED_PALMS]
    if len(probed) >= MIN_PALMS:
        partners = ordinal.describe(rois([int(k) for each in probed for k in np.resize(sample[each][1:], PARTNERS)]))[0]
        partners = partners.reshape(len(probed), PARTNERS, *bits.shape[1:])
        lost = np.flatnonzero(ordinal.rigid(bits[probed, None], partners).max(1) < strangers.above(FAINT))
        if 2 * len(lost) > len(probed) and not _only_turned(images[probed][lost], partners[lost], strangers):
            return [
                f"the labels look wrong: {len(lost)} of {len(probed)} photos tried match none of their palm; {ADVICE}"
            ]

    each = np.arange(len(sample))
    closest = shortlist.nearest(shortlist.normalise(vectors), each, each, 1)[:, 0]
    twins = np.flatnonzero(ordinal.rigid(bits, bits[closest]) >= strangers.above(CERTAIN))
    # A twin shows only if it is in the sample too.
    if len(twins) >= MIN_TWINS and 2 * len(twins) > len(sample) ** 2 / len(palms):
        one, other = (sources[sample[k][0]] for k in (twins[0], closest[twins[0]]))
        return [
            f"the labels look wrong: most palms seem to have a twin under another name, such as {one.palm} and "
            f"{other.palm} ({one.path} matches {other.path}); {ADVICE}"
        ]
    return []


def _neighbours(count: int, pairs: int = 64) -> np.ndarray:
    """(2, pairs or fewer): pairs of different numbers below `count`."""
    return np.array(np.tril_indices(count, -1))[:, :: max(1, count * (count - 1) // 2 // pairs)]


def _smoothness(images: np.ndarray) -> float:
    """The correlation of neighbouring pixels in 16×16 thumbnails: near 1 for skin, and near 0 for noise."""
    small = np.stack([Image.fromarray(image).resize((16, 16), Image.Resampling.BOX) for image in images]).astype(float)
    small -= small.mean((1, 2), keepdims=True)
    return float((small[..., 1:] * small[..., :-1]).mean() / max(small.var(), 1e-9))


def _only_turned(images: np.ndarray, partners: np.ndarray, strangers: Strangers, tried: int = 6) -> bool:
    """Whether most of these photos match their palm once turned. Then the crops are at fault, and not the labels."""
    found = []
    for image, own in zip(images[:tried], partners, strict=False):
        picture = Image.fromarray(image)
        turned = np.stack([picture.rotate(degrees, Image.Resampling.BILINEAR) for degrees in TURN_DEGREES])
        found.append(ordinal.rigid(ordinal.describe(turned)[0][:, None], own[None]).max() >= strangers.above(CERTAIN))
    return 2 * sum(found) >= len(found)
