"""Importing what needs the extra `train`, with an error that says how to install it."""

import importlib
from types import ModuleType

from palmaug.errors import PalmaugError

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
