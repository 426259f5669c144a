"""What a recipe may say, and the variants that follow from it."""
