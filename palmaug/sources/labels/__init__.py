"""Whose palm each photo shows, from its path or from a file that says so. `detect.py` is the way in."""
