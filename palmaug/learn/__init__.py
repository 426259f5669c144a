"""Recognisers: train, evaluate, and reproduce the papers."""
