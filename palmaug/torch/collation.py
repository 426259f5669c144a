"""A quick way for PyTorch's default collate function to stack a dataset's samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.collate import default_collate_fn_map


class Sample(tuple[np.ndarray, int]):
    """An image and its label."""

    __slots__ = ()


def _collate(samples: Sequence[Sample], **_: Any) -> list[torch.Tensor]:
    """What the default gives for plain tuples, without making a tensor of every image first."""
    images, labels = zip(*samples, strict=True)
    return [torch.from_numpy(np.array(images)), torch.from_numpy(np.array(labels))]


default_collate_fn_map[Sample] = _collate  # the extension point that PyTorch documents under `collate`
