"""Generated palms as sources of a set: their entries in the manifest, and their pictures."""

import hashlib
import re

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Synthetic
from palmaug.sources.source import Source
from palmaug.store.manifest import Plan

PATH = re.compile(r"generated-([0-9]{6})/([0-9]{1,4})")  # the palm and its capture, both from 1


def generated_sources(wanted: Synthetic, seed: int) -> tuple[Source, ...]:
    """The entries of a set that `synth` makes."""
    palms = [f"generated-{number:06}" for number in range(1, wanted.palms + 1)]
    return tuple(_source(palm, capture, seed) for palm in palms for capture in range(1, wanted.samples + 1))


def _source(palm: str, capture: int, seed: int) -> Source:
    path = f"{palm}/{capture}"
    sha256 = hashlib.sha256(f"{seed} {path}".encode()).hexdigest()
    return Source(path=path, sha256=sha256, palm=palm, subject=palm, capture=str(capture), synthetic=True)


def draw(plan: Plan) -> np.ndarray:
    """The ROIs of a plan whose sources are all generated."""
    from palmaug.synthetic.palms import draw_palms

    palms, captures = np.array([_numbers(source.path) for source in plan.sources]).T
    return draw_palms(plan.seed, palms, captures, plan.recipe.roi.size, plan.recipe.roi.colour)


def _numbers(path: str) -> tuple[int, int]:
    if not (match := PATH.fullmatch(path)):
        raise PalmaugError(f"the manifest was edited: {path!r} is not the name of a generated palm's capture")
    return int(match[1]) - 1, int(match[2]) - 1
