"""The models by name. A model's file is imported on first use, so that one model's libraries don't burden the rest."""

from collections.abc import Mapping
from typing import Any, cast

from palmaug.errors import unknown
from palmaug.extras import import_for
from palmaug.learn.model import Matcher, Model, ModelSettings
from palmaug.system.files import checked

MODELS = {
    "compact": "compact.Compact",
    "compcode": "compcode.CompCode",
    "linecode": "linecode.LineCode",
    "cnn": "cnn.Cnn",
    "ar-elm": "ar_elm.ArElm",
    "gabor-lda": "subspace.GaborLda",
    "lbp-lda": "subspace.LbpLda",
    "mlbp-lda": "subspace.MultiBlockLbpLda",
    "pca": "subspace.Pca",
    "vnn": "vnn.Vnn",
}
BASELINES = ("linecode", "compcode")  # they learn nothing, so they can be used without a run


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    module, _, attribute = MODELS[name].rpartition(".")
    return getattr(import_for(f"the model {name}", f"palmaug.learn.models.{module}"), attribute)


def baseline(name: str, size: int) -> Matcher:
    """One of the `BASELINES` for ROIs of this size, with nobody enrolled."""
    return cast(Matcher, model_class(name)(parse_settings(name, {}), 0, size))


def parse_settings(name: str, given: Mapping[str, Any]) -> ModelSettings:
    """The model's defaults with `given` laid over them, checked."""
    kind = model_class(name).Settings
    for key in given:
        if key not in kind.__struct_fields__:
            raise unknown(f"{name} setting", key, kind.__struct_fields__)
    return checked(dict(given), kind, f"bad {name} setting")
