"""What every matcher takes: square grey ROIs."""

import numpy as np

from palmaug.errors import PalmaugError

LUMA_THOUSANDTHS = np.array([299, 587, 114], np.uint32)  # of red, green and blue (ITU-R BT.601)


def grey(images: np.ndarray, size: int | None = None) -> np.ndarray:
    """Grey or RGB uint8 ROIs as (n, size, size). Anything else is refused, since it would give meaningless scores."""
    images = np.asarray(images)
    if images.dtype != np.uint8:
        raise PalmaugError(f"the images are {images.dtype}; give uint8 grey levels from 0 to 255, without scaling them")
    side = size or (images.shape[1] if images.ndim > 1 else 0)
    if images.shape[1:] == (side, side, 3):
        return ((images @ LUMA_THOUSANDTHS + 500) // 1000).astype(np.uint8)
    if images.shape[1:] != (side, side):
        raise PalmaugError(
            f"the images have the shape {images.shape}; give ROIs of {side}×{side} pixels, "
            f"as (n, {side}, {side}) or in colour (n, {side}, {side}, 3)"
        )
    return images


def scaled(images: np.ndarray, size: int) -> np.ndarray:
    """ROIs at a model's size, scaled as `build --input roi` scales them."""
    if images.shape[1] == size:
        return images
    from palmaug.roi.cut import cut
    from palmaug.roi.geometry import whole

    return np.stack([cut(image, whole(*image.shape[:2]), size) for image in images])
