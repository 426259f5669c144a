"""A model as the evaluation sees it, and how a user's function, PyTorch module or Keras model becomes one."""

import contextlib
import functools
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.evaluation.caveats import Training
from palmaug.evaluation.pairs import Compare
from palmaug.evaluation.protocol import BATCH_IMAGES, ImageList
from palmaug.evaluation.ranks import Classifier
from palmaug.matching.scores import dot_products, unit_vectors

SAMPLE_IMAGES = 32  # on which a user's model is tried before its figures are believed
# Of the range of the sample's scores: what a score may differ by in the same batch again, and among other images.
SAME_BATCH_DRIFT, OTHER_BATCH_DRIFT = 1e-3, 1e-2
FLOAT32_GAP = 1e-3  # cosines that come nearer to 1 than this need float64 to be told apart
BLOCK_NUMBERS = 1 << 22  # a user's `compare` gets so few codes that it can hold this many numbers: a code for each pair
UINT8_NAMES = ("Byte", "unsigned char", "uint8")  # in PyTorch's errors

Function = Callable[..., Any]


@dataclass(frozen=True)
class Recogniser:
    """It has `embed`, `classifier` or both. Only one with `embed` can score a pair or enrol a palm."""

    name: str
    model: str
    embed: Callable[[ImageList], np.ndarray] | None  # a template for each image
    compare: Compare
    classifier: Classifier | None = None  # of the palms that it was trained on
    method: object = None  # equal for models that differ only by their training data or seed; None if unknown
    training: Training | None = None  # of a run
    learns: bool = True  # False for a baseline that needs no training
    vector_length: int | None = None  # of a user's vectors
    notes: tuple[str, ...] = ()


class OwnMatcher:
    """A user's `encode` and `compare` behind the two methods that palmaug's own models have.

    Without `compare` the codes are vectors, compared by cosine. `sample` is a few inputs to try it on.
    """

    def __init__(self, name: str, encode: Function, compare: Function | None, sample: Any) -> None:
        self.name, self._encode, self._compare = name, encode, compare
        output = encode(sample)
        self._device = getattr(output, "device", None) if hasattr(output, "detach") else None
        self._ragged = compare is not None and _is_ragged(output)
        codes = self._as_codes(output, len(sample))
        self.shape = codes.shape[1:]
        self._precision = None if compare else _precision_for(codes)
        self._check_repeatable(sample)

    def embed(self, inputs: Any) -> np.ndarray:
        codes = self._as_codes(self._encode(inputs), len(inputs))
        if codes.shape[1:] != self.shape:
            raise PalmaugError(f"{self.name} gives codes of the shapes {self.shape} and {codes.shape[1:]}; give one")
        return codes if self._compare else unit_vectors(codes.reshape(len(codes), -1).astype(float), self._precision)

    def compare(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        if self._compare is None:
            return dot_products(probes, gallery)
        side = max(math.isqrt(BLOCK_NUMBERS // max(math.prod(self.shape), 1)), 1)
        rows, columns = ([codes[k : k + side] for k in range(0, len(codes), side)] for codes in (probes, gallery))
        return np.block([[self._scores(some, others) for others in columns] for some in rows])

    def _scores(self, probes: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        assert self._compare
        with _without_gradients():
            scores = _as_array(self._compare(self._as_given(probes), self._as_given(gallery)))
        if scores.dtype.kind not in "biuf" or scores.shape != (len(probes), len(gallery)):
            raise PalmaugError(
                f"`compare` gives {scores.dtype} of the shape {scores.shape} for {len(probes)} and {len(gallery)} "
                f"codes; it must give a score for each pair, as ({len(probes)}, {len(gallery)})"
            )
        return scores.astype(float)

    def _as_given(self, codes: np.ndarray) -> Any:
        """As `encode` gave them, and a copy, which `compare` may change."""
        if self._ragged:
            return list(codes)
        return codes.copy() if self._device is None else sys.modules["torch"].tensor(codes, device=self._device)

    def _as_codes(self, output: Any, count: int) -> np.ndarray:
        if isinstance(output, tuple | dict):
            raise PalmaugError(f"{self.name} gives a {type(output).__name__}; wrap it so that it gives one array alone")
        codes = np.fromiter(output, object) if self._ragged else _as_array(output)
        vectors = codes.dtype.kind in "biuf" and codes.ndim > 1
        if not codes.ndim or len(codes) != count or not codes.size or not (vectors or self._compare):
            raise PalmaugError(
                f"{self.name} gives {codes.dtype} of the shape {codes.shape} for {count:,} images; "
                f"it must give one vector of numbers for each, as ({count}, dimensions)"
            )
        if self._compare is None and not np.isfinite(codes).all():
            raise PalmaugError(f"{self.name} gives vectors with NaN or infinity in them; a cosine needs finite numbers")
        return codes

    def _check_repeatable(self, sample: Any) -> None:
        """A pair's score must depend on that pair alone. Both trials keep the batch's size, and so its rounding."""
        half = (len(sample) + 1) // 2
        first, again = self.embed(sample).copy(), self.embed(sample).copy()
        among_others = self.embed(sample[np.arange(len(sample)).clip(max=half - 1)])[:half]
        scores = self.compare(first, first)
        finite = np.isfinite(scores)
        scale = np.ptp(scores[finite]) if finite.any() else 0
        rounding = 16 * np.finfo(self._precision or np.float32).eps * abs(scores[finite]).max(initial=0)

        def differ(found: np.ndarray, expected: np.ndarray, drift: float) -> bool:
            return not np.allclose(found, expected, 0, drift * scale + rounding, equal_nan=True)

        if differ(self.compare(again, first), scores, SAME_BATCH_DRIFT):
            raise PalmaugError(
                f"{self.name} gave two answers for the same batch, so its figures would be chance; leave random steps "
                "out of the transform, and put a network that a function calls in evaluation mode, with net.eval()"
            )
        if differ(self.compare(among_others, first[:half]), scores[:half, :half], OTHER_BATCH_DRIFT):
            raise PalmaugError(
                f"{self.name} gave two answers for the same pair in two batches, so its figures would depend on the "
                "batches; normalise each image by itself, and put a network in evaluation mode, with net.eval()"
            )


def of_function(
    function: Function, transform: Function | None, compare: Function | None, tested: ImageList, batch_size: int
) -> Recogniser:
    matcher = own_matcher(function, transform, compare, tested.sample(SAMPLE_IMAGES).pixels(), batch_size)
    return Recogniser(
        matcher.name,
        matcher.name,
        lambda images: matcher.embed(images.pixels()),
        matcher.compare,
        vector_length=None if compare else math.prod(matcher.shape),
    )


def own_matcher(
    function: Function,
    transform: Function | None,
    compare: Function | None,
    rois: np.ndarray,
    batch_size: int = BATCH_IMAGES,
) -> OwnMatcher:
    """A function gets NumPy images as `Dataset` gives them. A module, its method, and a function with a `transform`
    get tensors as `Loader` gives them. A Keras model, or its method, gets NumPy images with the channels last."""
    owner = getattr(function, "__self__", function)
    torch, keras = sys.modules.get("torch"), sys.modules.get("keras")  # a caller who has such a model has imported it
    encode: Function
    if keras and isinstance(owner, keras.Layer):
        encode = functools.partial(_call_keras, keras, function, transform)
    elif torch and isinstance(owner, torch.nn.Module):
        encode = _with_tensors(function, owner, transform)
    elif transform and torch:
        encode = _with_tensors(function, torch.nn.Identity(), transform)
    else:
        encode = functools.partial(_call_with_arrays, function, transform)
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    return OwnMatcher(name, encode, compare, rois[:batch_size])


def _call_with_arrays(function: Function, transform: Function | None, pixels: np.ndarray) -> Any:
    try:
        with _without_gradients():
            return function(_each(transform, pixels))
    except Exception as error:
        error.add_note(f"palmaug gave it NumPy images of uint8 {pixels.shape}; with a `transform` it would get tensors")
        raise


def _call_keras(keras: Any, model: Any, transform: Function | None, pixels: np.ndarray) -> Any:
    images = _each(transform, pixels.reshape(*pixels.shape[:3], -1)).astype(np.float32)
    with _without_gradients():
        output = model(images, training=False) if isinstance(model, keras.Layer) else model(images)
    return output if isinstance(output, tuple | dict) else keras.ops.convert_to_numpy(output)


def _each(transform: Function | None, pixels: np.ndarray) -> np.ndarray:
    """A copy, which a model may change."""
    return np.stack(list(map(transform, pixels.copy()))) if transform else pixels.copy()


def _with_tensors(function: Function, module: Any, transform: Function | None) -> Function:
    import torch

    from palmaug.torch.transforms import Transform

    transformed, keys = Transform(transform) if transform else None, itertools.count()

    def encode(pixels: np.ndarray) -> Any:
        images = torch.tensor(pixels)
        images = images[:, None] if images.ndim == 3 else images.permute(0, 3, 1, 2).contiguous()
        if transformed:
            images = transformed(images, next(keys))  # a new key each time, so that random draws show
        if not isinstance(images, torch.Tensor):
            raise PalmaugError("`transform` gives several views of an image; to test, give one that makes a single one")
        weights = next(itertools.chain(module.parameters(), module.buffers()), images)
        with _evaluation_mode(module), torch.no_grad():
            try:
                return function(images.to(weights.device))
            except RuntimeError as error:
                if images.is_floating_point() or not any(word in str(error) for word in UINT8_NAMES):
                    raise
                # Guessing the scale that it was trained on could give plausible but wrong figures.
                raise PalmaugError(
                    f"{type(module).__name__} does not take uint8 images ({error}); say how they were scaled in "
                    "training, such as transform=lambda image: image.float() / 255"
                ) from error

    return encode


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


def _without_gradients() -> contextlib.AbstractContextManager[Any]:
    torch = sys.modules.get("torch")
    return torch.no_grad() if torch else contextlib.nullcontext()


def _as_array(output: Any) -> np.ndarray:
    if hasattr(output, "detach"):  # a tensor, on any device; NumPy has no bfloat16
        output = output.detach().cpu()
        output = output.float() if output.is_floating_point() and output.element_size() < 4 else output
    try:
        return np.asarray(output)
    except ValueError:
        raise PalmaugError("the model gives a list of arrays of several shapes; wrap it so that it gives one") from None


def _is_ragged(output: Any) -> bool:
    """Whether it is a list of codes that make no array of numbers, such as each image's key points."""
    if not isinstance(output, list):
        return False
    try:
        return np.asarray(output).dtype == object
    except ValueError:
        return True


def _precision_for(vectors: np.ndarray) -> type:
    """Vectors with a large common offset have cosines so near to 1 that float32 would round them together."""
    units = unit_vectors(vectors.reshape(len(vectors), -1).astype(float))
    closest = np.triu(dot_products(units, units), 1).max()
    return np.float32 if len(units) > 1 and closest < 1 - FLOAT32_GAP else np.float64
