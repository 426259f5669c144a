"""A model as the evaluation sees it, whether it is a run, a function, a PyTorch module or a file of vectors."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.evaluation.caveats import Training
from palmaug.evaluation.pairs import Compare
from palmaug.evaluation.protocol import Images


def dot_products(probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    return probes @ gallery.T


@dataclass(frozen=True)
class Classifier:
    """Scores images against the palms that it was trained on."""

    scores: Callable[[Images], np.ndarray]
    palms: np.ndarray  # the set's label of each column, ascending


@dataclass(frozen=True)
class Recogniser:
    """It has `embed`, `classifier` or both. Only one with `embed` can score a pair or enrol a palm."""

    name: str
    model: str
    embed: Callable[[Images], np.ndarray] | None  # a template for each image
    compare: Compare = dot_products
    threads: int = 1  # that `compare` can use side by side
    classifier: Classifier | None = None
    run: str | None = None
    training: Training | None = None
    configuration: object = None  # equal for models that differ only by seed or fold
    notes: tuple[str, ...] = ()


def of_function(function: Callable[[Any], Any], transform: Callable[[Any], Any] | None = None) -> Recogniser:
    """A function gets NumPy images as `Dataset` gives them, and a module gets tensors as `Loader` does."""
    torch = sys.modules.get("torch")  # a caller who has a module or returns tensors has imported it
    is_module = torch is not None and isinstance(function, torch.nn.Module)
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    if transform and not is_module:
        raise PalmaugError("`transform` is for a PyTorch module; let a function prepare its images itself")
    lengths = set()

    def embed(images: Images) -> np.ndarray:
        pixels = images.pixels()
        with torch.no_grad() if torch else contextlib.nullcontext():
            output = _forward(torch, function, pixels, transform) if is_module else _call(function, pixels)
        vectors = unit_vectors(_as_array(output, name), len(images), name)
        lengths.add(vectors.shape[1])
        if len(lengths) > 1:
            raise PalmaugError(f"{name} gives vectors of the lengths {sorted(lengths)}; they must all have one length")
        return vectors

    return Recogniser(name, name, embed)


def unit_vectors(array: np.ndarray, count: int, origin: str) -> np.ndarray:
    """`count` float32 rows of length 1, so that their dot products are cosines. A row of zeros stays."""
    if array.dtype.kind not in "biuf" or array.ndim < 2 or len(array) != count or not array.size:
        raise PalmaugError(
            f"{origin} gives {array.dtype} of the shape {array.shape} for {count:,} images; "
            f"it must give one vector of numbers for each, as ({count}, dimensions)"
        )
    vectors = array.reshape(count, -1).astype(float)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        raise PalmaugError(f"{origin} gives vectors with NaN or infinity in them; a cosine needs finite numbers")
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def scaled(images: np.ndarray, size: int) -> np.ndarray:
    """ROIs at a model's size, scaled as `build --input roi` scales them."""
    if images.shape[1] == size:
        return images
    from palmaug.roi.cut import cut
    from palmaug.roi.geometry import whole

    return np.stack([cut(image, whole(*image.shape[:2]), size) for image in images])


def _call(function: Callable[[Any], Any], pixels: np.ndarray) -> Any:
    try:
        return function(pixels)
    except Exception as error:
        error.add_note(f"palmaug.evaluate gave it NumPy images of uint8 {pixels.shape}; only a module gets tensors")
        raise


def _forward(torch: Any, module: Any, pixels: np.ndarray, transform: Callable[[Any], Any] | None) -> Any:
    images = torch.from_numpy(pixels)
    images = images[:, None] if images.ndim == 3 else images.permute(0, 3, 1, 2).contiguous()
    images = torch.stack(list(map(transform, images))) if transform else images
    weights = next(itertools.chain(module.parameters(), module.buffers()), images)
    with _evaluation_mode(module):
        try:
            return module(images.to(weights.device))
        except RuntimeError as error:
            if images.is_floating_point() or not any(word in str(error) for word in ("Byte", "unsigned char", "uint8")):
                raise
            # Guessing the scale that it was trained on could give plausible but wrong figures.
            raise PalmaugError(
                f"{type(module).__name__} does not take uint8 images ({error}); say how they were scaled in training, "
                "such as transform=lambda image: image.float() / 255"
            ) from error


@contextlib.contextmanager
def _evaluation_mode(module: Any) -> Iterator[None]:
    """Each layer gets its own mode back, since some may have been frozen in training."""
    modes = {layer: layer.training for layer in module.modules()}
    with contextlib.suppress(NotImplementedError):  # a module from torch.export has its mode built in
        module.eval()
    try:
        yield
    finally:
        for layer, training in modes.items():
            layer.training = training


def _as_array(output: Any, name: str) -> np.ndarray:
    if isinstance(output, tuple | dict):
        raise PalmaugError(f"{name} gives a {type(output).__name__}; wrap it so that it gives the vectors alone")
    if hasattr(output, "detach"):  # a tensor, on any device and of any precision
        output = output.detach().cpu().double()
    return np.asarray(output)
