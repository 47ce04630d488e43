"""Runs that wait, without a worker, for a person's decision or another service's work."""
