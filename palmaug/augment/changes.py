"""The families that change a picture after it has been moved."""

from collections.abc import Callable

import numpy as np

from palmaug.augment import filters, light, noise, shading

# For each family: parameters to integer settings, and the kernel that changes `images[rows]` in place.
CHANGES: dict[str, tuple[Callable[..., np.ndarray], Callable[..., None]]] = {
    "lighting": (light.lighting_settings, light.lighting),
    "shading": (shading.shading_settings, shading.shading),
    "blur": (filters.blur_settings, filters.blur),
    "frequency": (filters.frequency_settings, filters.frequency),
    "gaussian": (noise.gaussian_settings, noise.gaussian),
    "salt_pepper": (noise.salt_pepper_settings, noise.salt_pepper),
}
