"""From photos to a set: `build`, `rebuild` and `roi`, and the workers that do their tasks."""
