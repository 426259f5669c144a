"""Reading the pixels that a set stores."""

from pathlib import Path

import numpy as np

from palmaug.store.manifest import Manifest
from palmaug.store.shard_checks import check_shards
from palmaug.system.mapping import Records


class Mapped:
    """A set's stored images, by photo (counted among those in the set) and variant."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        check_shards(folder, manifest)
        roi, shards = manifest.recipe.roi, manifest.shards
        files = [folder / shard.file for shard in shards]
        self._images, self._surroundings = Records(files, roi.shape), Records(files, roi.shape_with(manifest.margin))
        self._image_bytes = roi.image_bytes
        counts = [shard.images // manifest.stored_per_photo for shard in shards]
        rows = np.concatenate([np.arange(count) for count in counts])  # of each photo, within its shard

        def starts(offsets: list[int], photo_bytes: int) -> np.ndarray:
            return np.repeat(self._images.starts + offsets, counts) + rows * photo_bytes

        self._image_starts = starts([shard.offset for shard in shards], manifest.photo_bytes)
        offsets = [shard.surroundings_offset or 0 for shard in shards]
        self._surroundings_starts = starts(offsets, manifest.surroundings_bytes)

    def gather(self, photos: np.ndarray, variants: np.ndarray | int) -> np.ndarray:
        return self._images.gather(self._image_starts[photos] + variants * self._image_bytes)

    def one(self, photo: int, variant: int) -> np.ndarray:
        return self._images.one(self._image_starts.item(photo) + variant * self._image_bytes)

    def pictures(self, photos: np.ndarray, surrounded: bool) -> tuple[np.ndarray, np.ndarray]:
        """A read-only array, and the indices in it of these photos' ROIs. Nothing is copied.

        If `surrounded`, each has the manifest's `margin` around it. Only a set's real photos have that.
        """
        records, starts = (
            (self._surroundings, self._surroundings_starts) if surrounded else (self._images, self._image_starts)
        )
        return records.in_place(starts[photos]), starts[photos]
