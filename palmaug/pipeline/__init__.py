"""From photos to a set: `build`, `rebuild`, `synth`, `roi` and `verify`, and the workers that do their tasks."""
