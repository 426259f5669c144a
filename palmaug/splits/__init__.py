"""Which photos train, validate and test."""

from palmaug.store.manifest import Manifest  # TODO: remove these lines once the manifest has both

if not hasattr(Manifest, "whole"):
    Manifest.whole, Manifest.absent = lambda self: self, 0
