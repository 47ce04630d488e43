"""The engines of `compute` and `combine`."""
