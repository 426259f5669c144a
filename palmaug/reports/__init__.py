"""What shows a set to people and to other programs."""
