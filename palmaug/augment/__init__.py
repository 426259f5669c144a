"""The kernels that make a ROI's variants. Their bytes are the same on every machine."""
