"""Augmented, reproducible training sets for palmprint recognition."""
