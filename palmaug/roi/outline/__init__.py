"""Finding the finger valleys from a hand's outline, without a trained model."""
