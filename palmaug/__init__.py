"""Augmented, reproducible training sets for palmprint recognition.

palmaug.build("CASIA", "shards")
for batch in palmaug.open("shards", part="train").batches(256):
    ...
"""

import lazy_loader

from palmaug.version import VERSION as __version__  # noqa: F401

# `__init__.pyi` lists the public names. Each loads on first use, so a program pays only for the libraries it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("torch")  # `from palmaug import *` must not need PyTorch, nor hide it
