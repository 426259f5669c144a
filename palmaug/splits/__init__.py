"""Which photos train, validate and test."""
