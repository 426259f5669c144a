"""Photo files: listing, decoding, and telling which are one picture."""
