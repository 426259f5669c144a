"""Augmented, reproducible training sets for palmprint recognition.

palmaug.build("CASIA", "shards")
for batch in palmaug.open("shards", part="train").batches(256):
    ...
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from palmaug.errors import PalmaugError
from palmaug.version import VERSION as __version__

if TYPE_CHECKING:
    from palmaug.build import build
    from palmaug.dataset import Batch, Dataset, open
    from palmaug.demo import demo
    from palmaug.export import export
    from palmaug.info import info
    from palmaug.preview import preview
    from palmaug.rebuild import rebuild
    from palmaug.rois import write_rois
    from palmaug.splits import split
    from palmaug.store.verify import verify

# Each name's module loads on first use, so that a program pays only for the libraries it needs.
_HOMES = {
    **{name: name for name in ("build", "demo", "export", "info", "preview", "rebuild")},
    **dict.fromkeys(("Batch", "Dataset", "open"), "dataset"),
    **{"split": "splits", "verify": "store.verify", "write_rois": "rois"},
}
__all__ = [
    "Batch", "Dataset", "PalmaugError", "__version__", "build", "demo", "export", "info", "open", "preview",
    "rebuild", "split", "verify", "write_rois",
]  # fmt: skip


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in ("learn", "recipe", "torch"):
            return importlib.import_module(f"palmaug.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'palmaug' has no attribute {name!r}")
        return getattr(importlib.import_module(f"palmaug.{_HOMES[name]}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `palmaug.build` must not hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return __all__


sys.modules[__name__].__class__ = _Package
