"""Palm-line codes and their comparison, without training."""
