"""Finding and cutting the region of interest (ROI) of a palm photo."""
