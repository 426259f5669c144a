"""The families that change a picture after it has been moved."""

from collections.abc import Callable

import numpy as np

from palmaug.augment import blur, frequency, light, noise, shading

# For each family: parameters to integer settings, and the function that changes the planes of `images[rows]` in place.
CHANGES: dict[str, tuple[Callable[..., np.ndarray], Callable[..., None]]] = {
    "lighting": (light.lighting_settings, light.lighting),
    "shading": (shading.shading_settings, shading.shading),
    "blur": (blur.blur_settings, blur.blur),
    "frequency": (frequency.frequency_settings, frequency.frequency),
    "gaussian": (noise.gaussian_settings, noise.gaussian),
    "salt_pepper": (noise.salt_pepper_settings, noise.salt_pepper),
}
