"""The models by name. A model's file is imported on first use, so that one model's libraries don't burden the rest."""

import importlib
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import msgspec

from palmaug.errors import PalmaugError, unknown
from palmaug.learn.model import Model, ModelSettings

MODELS = {
    "compact": "compact.Compact",
    "compcode": "compcode.CompCode",
    "cnn": "cnn.Cnn",
    "ar-elm": "ar_elm.ArElm",
    "gabor-lda": "subspace.GaborLda",
    "lbp-lda": "subspace.LbpLda",
    "mlbp-lda": "subspace.MultiBlockLbpLda",
    "pca": "subspace.Pca",
    "vnn": "vnn.Vnn",
}
EXTRA_PACKAGES = ("matplotlib", "skimage", "sklearn", "torch", "pytorch_optimizer")


class ExtraMissing(PalmaugError):
    """A library of the extra `train` is not installed."""


def import_for(what: str, module: str) -> ModuleType:
    """The module of this full name, which may need the extra `train`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in EXTRA_PACKAGES:
            raise
        raise ExtraMissing(f'{what} needs {package}; in a clone of palmaug, run: pip install ".[train]"') from None


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    module, _, attribute = MODELS[name].rpartition(".")
    return getattr(import_for(f"the model {name}", f"palmaug.learn.models.{module}"), attribute)


def parse_settings(name: str, given: Mapping[str, Any]) -> ModelSettings:
    """The model's defaults with `given` laid over them, checked."""
    kind = model_class(name).Settings
    for key in given:
        if key not in kind.__struct_fields__:
            raise unknown(f"{name} setting", key, kind.__struct_fields__)
    try:
        return msgspec.convert(dict(given), kind)
    except msgspec.ValidationError as error:
        raise PalmaugError(f"bad {name} setting: {error}") from None
