"""Metrics as people and models ask for them: requests, results, and plain questions that need no model."""
