"""The tests of Zhou et al.'s tables 6 to 8, as a recipe: angles, noise levels and mixtures that their set lacks."""

import math

from palmaug.recipe.recipes import Border, Recipe, parse

EVERY_HALF_DEGREE = tuple(0.5 + k for k in range(360))
DEGREES = EVERY_HALF_DEGREE[::30]
VARIANCES = (0.0041, 0.0047, 0.0052, 0.0058, 0.0064, 0.007, 0.008, 0.009, 0.01, 0.011, 0.012)  # on a 0..1 scale
DENSITIES = (0.031, 0.033, 0.034, 0.035, 0.037, 0.038, 0.04, 0.042, 0.043, 0.045, 0.047)
MIXTURES = 4  # the first so many pairs of the two
MIXED = "both_noises"


def unseen_recipe(border: Border, degrees: tuple[float, ...] = DEGREES, mixtures: int = MIXTURES) -> Recipe:
    """The paper's border is black, which lets a model read the angle from the corners."""
    sigmas = [255 * math.sqrt(variance) for variance in VARIANCES]

    def noises(sigma: object, density: object) -> list[dict[str, object]]:
        return [{"family": "gaussian", "sigma_levels": sigma}, {"family": "salt_pepper", "density": density}]

    turns = [{"family": family, "degrees": degrees} for family in ("rotation_lossless", "rotation_loss")]
    mixed = [{"family": "chain", "name": MIXED, "steps": noises(sigmas[k], DENSITIES[k])} for k in range(mixtures)]
    variants = [*turns, *noises(sigmas, DENSITIES), *mixed]
    return parse({"name": "zhou-tests", "roi": {"border": border}, "variants": variants})
