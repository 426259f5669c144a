"""The field's figures from scores. It needs no PyTorch and no run."""
