"""Finding the finger valleys with Google's pretrained MediaPipe hand models."""
