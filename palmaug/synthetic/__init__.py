"""Hands and palms that belong to nobody."""
