"""Batches as tensors: in a loop of your own, under DDP, Lightning and Accelerate, with any workers."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError('palmaug.torch needs PyTorch; in a clone of palmaug: pip install ".[train]"') from error

from palmaug.torch.batch import Batch
from palmaug.torch.loader import Loader
from palmaug.torch.transforms import standardise

__all__ = ["Batch", "Loader", "standardise"]
