"""Recognisers: train them on a set, keep them as runs, and use them on new photos."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
