"""Recognisers: train them on a set, evaluate them and use them."""

import lazy_loader

import palmaug

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return palmaug.reproduce if name == "reproduce" else _own(name)
